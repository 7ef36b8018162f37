//! Kernels that run once for each site: their addresses, and their launch around an exchange of
//! ghost cells.

mod code;
mod exchange;
mod halo;
mod launch;
pub(crate) mod moves;
mod parameters;
mod stencil;
mod tables;

use std::sync::Arc;

use code::ROWS;
pub(crate) use code::SiteCode;
use halo::Halo;
use kerngrad::{Argument, Kernel};
use kerngrad_ir::{Builder, Function};
use parameters::Fact;
pub(crate) use parameters::{Access, Signature, Slot};
use stencil::Stencil;
pub(crate) use tables::Tables;

use crate::lattice::geometry::Geometry;
use crate::{Error, Lattice, Result};

/// The steps along each axis from a site to another.
pub(crate) type Offset = [i32; 4];

/// Checks the size of something that kernels index, which they do with `i32`.
pub(crate) fn indexable(what: &str, numbers: usize) -> Result<usize> {
    i32::try_from(numbers).map(|_| numbers).map_err(|_| {
        Error::usage(format!("{what} of {numbers} numbers is too large for a rank"))
            .with_help("spread the lattice over more ranks")
    })
}

/// A kernel for one lattice, which it does not keep alive.
pub(crate) struct SiteKernel {
    kernel: Kernel,
    signature: Signature,
    geometry: Geometry,
    /// The parameters after those of the signature. Each has its argument, unless that depends on
    /// the blocks that a launch covers.
    facts: Vec<(Fact, Option<Argument>)>,
    stencil: Arc<Stencil>,
    /// For each input, the ghost cells that it needs.
    halos: Vec<Option<Arc<Halo>>>,
}

impl SiteKernel {
    /// `body` writes the code of one site.
    pub fn build(
        lattice: &Lattice,
        name: &str,
        signature: &Signature,
        body: impl FnOnce(&mut Builder, &mut SiteCode),
    ) -> Result<Self> {
        let geometry = lattice.geometry().clone();
        let mut function = Function::new(name, true);
        function.required_group_size = Some([geometry.lanes as u32, ROWS as u32, 1]);
        let code = SiteCode::write(&mut function, &geometry, signature, body);
        let kernel = Kernel::from_ir(function)?;

        let mut tables = lattice.tables();
        let stencil = tables.stencil(lattice, &code.offsets)?;
        let halos = code.reach.iter().map(|offsets| tables.halo(lattice, offsets));
        let halos = halos.collect::<Result<_>>()?;
        let mut argument = |fact| {
            let int = |number: usize| Some(Argument::from(number as i32));
            Ok::<_, Error>(match fact {
                Fact::Blocks | Fact::BlockCount => None,
                Fact::Sites => int(geometry.sites()),
                Fact::Extent(axis) => int(geometry.extents[axis]),
                Fact::LinkCount => int(code.offsets.len()),
                Fact::Links => Some((&stencil.links).into()),
                Fact::Patterns => Some((&stencil.patterns).into()),
                Fact::Coordinates => Some((&tables.coordinates(lattice)?).into()),
            })
        };
        let facts = code.facts.iter().map(|&(fact, _)| Ok((fact, argument(fact)?)));
        let facts = facts.collect::<Result<_>>()?;
        Ok(Self { kernel, signature: signature.clone(), geometry, facts, stencil, halos })
    }

    pub fn kernel(&self) -> &Kernel {
        &self.kernel
    }
}
