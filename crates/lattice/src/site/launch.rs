//! Runs a site kernel: the interior while ghost cells travel, and then the boundary.

use kerngrad::{Argument, Arguments, Range};

use super::SiteKernel;
use super::code::ROWS;
use super::exchange::exchange_during;
use super::parameters::Fact;
use super::stencil::Blocks;
use crate::field::RawField;
use crate::{Lattice, Result};

impl SiteKernel {
    /// The fields must be on the lattice that it was built for. `scalars` has the bits of each.
    pub fn launch(
        &self,
        inputs: &[&RawField],
        outputs: &mut [&mut RawField],
        scalars: &[u64],
    ) -> Result<()> {
        let Some(lattice) = outputs.first().map(|output| output.lattice().clone()) else {
            return Ok(());
        };
        let fields = inputs.iter().copied().chain(outputs.iter().map(|it| &**it));
        assert!(self.fits(&lattice, fields), "a program gets the fields that it was traced for");
        // A field that is passed twice must have its final size before either buffer is taken.
        for (input, halo) in inputs.iter().zip(&self.halos) {
            input.device_buffer_of(halo.as_ref().map_or(0, |halo| halo.blocks))?;
        }
        let mut buffers = inputs.iter().map(|it| it.device_buffer()).collect::<Result<Vec<_>>>()?;
        for (output, &(.., access)) in outputs.iter_mut().zip(&self.signature.outputs) {
            buffers.push(output.device_buffer_mut(access)?);
        }
        let own = buffers.iter().map(Argument::untyped_buffer);
        let own = Vec::from_iter(own.chain(self.scalars(&lattice, scalars)?));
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

    fn fits<'a>(&self, lattice: &Lattice, fields: impl Iterator<Item = &'a RawField>) -> bool {
        let inputs = self.signature.inputs.iter().map(|(_, shape)| shape);
        let shapes = inputs.chain(self.signature.outputs.iter().map(|(_, shape, _)| shape));
        *lattice.geometry() == self.geometry
            && fields.zip(shapes).all(|(it, &shape)| it.lattice() == lattice && it.shape() == shape)
    }

    fn scalars(&self, lattice: &Lattice, bits: &[u64]) -> Result<Vec<Argument>> {
        if self.signature.has_table() {
            let table = lattice.queue().scratch(bits.len())?;
            table.write(bits)?;
            return Ok(vec![Argument::untyped_buffer(&table)]);
        }
        let values =
            bits.iter().zip(&self.signature.scalars).map(|(&bits, (_, ty))| match ty.bytes() {
                4 => Argument::untyped_value(&(bits as u32).to_ne_bytes()),
                _ => Argument::untyped_value(&bits.to_ne_bytes()),
            });
        Ok(values.collect())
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
