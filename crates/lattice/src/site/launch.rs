//! Runs a site kernel: the interior while ghost cells travel, and then the boundary.

use std::collections::BTreeMap;

use kerngrad::{Argument, Arguments, Buffer, Range};

use super::SiteKernel;
use super::code::{Fact, ROWS};
use super::halo::Halo;
use super::stencil::Blocks;
use crate::element::Shape;
use crate::field::RawField;
use crate::{Error, Lattice, Result};

/// An input that has ghost cells.
type Haloed<'a> = (&'a Halo, Shape, &'a Buffer<u8>);

impl SiteKernel {
    /// The fields must be on the lattice that it was built for.
    pub fn launch(
        &self,
        inputs: &[&RawField],
        outputs: &mut [&mut RawField],
        scalars: &[Argument],
    ) -> Result<()> {
        let Some(lattice) = outputs.first().map(|output| output.lattice().clone()) else {
            return Ok(());
        };
        self.check(&lattice, inputs.iter().copied().chain(outputs.iter().map(|it| &**it)))?;
        // A field that is passed twice must have its final size before either buffer is taken.
        for (input, halo) in inputs.iter().zip(&self.halos) {
            input.device_buffer_of(halo.as_ref().map_or(0, |halo| halo.blocks))?;
        }
        let mut buffers = inputs.iter().map(|it| it.device_buffer()).collect::<Result<Vec<_>>>()?;
        for (output, &(.., access)) in outputs.iter_mut().zip(&self.signature.outputs) {
            buffers.push(output.device_buffer_mut(access)?);
        }
        let own = buffers.iter().map(Argument::untyped_buffer).chain(scalars.iter().cloned());
        let own = Vec::from_iter(own);
        let haloed = self.halos.iter().zip(inputs).zip(&buffers);
        let haloed =
            haloed.filter_map(|((halo, input), it)| Some((halo.as_deref()?, input.shape(), it)));
        let haloed = Vec::from_iter(haloed);

        let interior = || self.run(&lattice, &own, &self.stencil.interior);
        if haloed.is_empty() {
            return interior();
        }
        self.exchange_during(&lattice, &haloed, interior)?;
        self.run(&lattice, &own, &self.stencil.boundary)
    }

    fn check<'a>(
        &self,
        lattice: &Lattice,
        fields: impl Iterator<Item = &'a RawField>,
    ) -> Result<()> {
        let inputs = self.signature.inputs.iter().map(|(name, shape)| (name, shape));
        let outputs = self.signature.outputs.iter().map(|(name, shape, _)| (name, shape));
        for (field, (name, &shape)) in fields.zip(inputs.chain(outputs)) {
            assert_eq!(field.shape(), shape, "`{name}` has the type that the kernel was built for");
            if field.lattice() != lattice || *lattice.geometry() != self.geometry {
                return Err(Error::usage(format!("`{name}` is a field of another lattice"))
                    .with_help("make all the fields of a loop from one `Lattice`, or its clones"));
            }
        }
        Ok(())
    }

    fn run(&self, lattice: &Lattice, own: &[Argument], blocks: &Blocks) -> Result<()> {
        if blocks.count == 0 {
            return Ok(());
        }
        let facts = self.facts.iter().map(|fact| match fact {
            (_, Some(argument)) => argument.clone(),
            (Fact::Blocks, None) => (&blocks.list).into(),
            (_, None) => (blocks.count as i32).into(),
        });
        let arguments = own.iter().cloned().chain(facts).enumerate();
        let arguments =
            arguments.fold(Arguments::new(), |all, (position, it)| all.arg(position, it));
        let lanes = lattice.lanes();
        let range = Range::new([blocks.count.div_ceil(ROWS) * lanes, ROWS]).local([lanes, ROWS]);
        // SAFETY: `SiteCode` made every address from tables of this lattice, each field has room for
        // the ghost cells that it is read at, and a work-item writes only its own site.
        #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
        unsafe {
            Ok(self.kernel.launch(lattice.queue(), &range, &arguments)?)
        }
    }

    /// Fills the ghost cells of all fields, with one message to each rank.
    fn exchange_during(
        &self,
        lattice: &Lattice,
        fields: &[Haloed],
        interior: impl FnOnce() -> Result<()> + Send,
    ) -> Result<()> {
        let (mut sent, mut sizes) = (BTreeMap::<_, Vec<u8>>::new(), BTreeMap::new());
        for &(halo, shape, buffer) in fields {
            let packed = halo.pack(lattice, shape, buffer)?;
            let mut rest = &packed[..];
            for &(rank, sites) in &halo.sent.counts {
                sent.entry(rank).or_default().extend(take(&mut rest, sites * shape.bytes()));
            }
            for &(rank, sites) in &halo.received.counts {
                *sizes.entry(rank).or_default() += sites * shape.bytes();
            }
        }
        let purpose = format!("exchanging the ghost cells of `{}`", self.kernel.name());
        let sources = Vec::from_iter(sizes.iter().map(|(&rank, &size)| (rank, Some(size))));
        let exchange = || lattice.ranks().exchange(&purpose, Vec::from_iter(sent), &sources);
        let received = match self.stencil.interior.count {
            0 => exchange()?,
            _ if lattice.queue().device().is_gpu() => interior().and_then(|()| exchange())?,
            // A launch on `cpu` returns when it is done, and MPI moves data only while it is called.
            _ => std::thread::scope(|scope| {
                let (interior, received) = (scope.spawn(interior), exchange());
                interior.join().unwrap_or_else(|it| std::panic::resume_unwind(it)).and(received)
            })?,
        };
        let mut rests = BTreeMap::from_iter(sizes.keys().zip(received.iter().map(Vec::as_slice)));
        for &(halo, shape, buffer) in fields {
            let mut packed = Vec::new();
            for (rank, sites) in &halo.received.counts {
                packed.extend(take(rests.entry(rank).or_default(), sites * shape.bytes()));
            }
            halo.unpack(lattice, shape, &packed, buffer)?;
        }
        Ok(())
    }
}

fn take<'a>(rest: &mut &'a [u8], bytes: usize) -> &'a [u8] {
    rest.split_off(..bytes).expect("the size of each message is checked")
}
