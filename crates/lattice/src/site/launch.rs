//! Runs a site kernel: the interior while ghost cells travel, and then the boundary.

use kerngrad::{Argument, Arguments, Range};

use super::SiteKernel;
use super::code::{Fact, ROWS};
use super::exchange::exchange_during;
use super::stencil::Blocks;
use crate::field::RawField;
use crate::{Error, Lattice, Result};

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
        // Ghost cells are written through shared references, so threads take turns with them.
        let _turn = lattice.turn_with_ghosts();
        exchange_during(&lattice, self.kernel.name(), &haloed, interior)?;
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
}
