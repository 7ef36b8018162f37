//! What a lattice has worked out about neighbours, which its kernels share.

use std::sync::Arc;

use kerngrad::Buffer;
use rustc_hash::FxHashMap;

use super::halo::Halo;
use super::stencil::Stencil;
use super::{Offset, indexable};
use crate::lattice::geometry::{Geometry, Point};
use crate::{Lattice, Result};

#[derive(Default)]
pub(crate) struct Tables {
    ghosts: Ghosts,
    stencils: FxHashMap<Vec<Offset>, Arc<Stencil>>,
    halos: FxHashMap<Vec<Offset>, Arc<Halo>>,
    coordinates: Option<Buffer<i32>>,
}

/// The slots of other ranks' sites. One is given out when a stencil first reaches the site, so
/// there is no depth to declare, and corners are no special case.
#[derive(Default)]
pub(super) struct Ghosts(FxHashMap<Point, usize>);

impl Ghosts {
    pub fn slot(&mut self, geometry: &Geometry, site: Point) -> usize {
        let next = (geometry.blocks() + 1) * geometry.lanes + self.0.len();
        *self.0.entry(site).or_insert(next)
    }
}

impl Tables {
    pub(super) fn stencil(
        &mut self,
        lattice: &Lattice,
        offsets: &[Offset],
    ) -> Result<Arc<Stencil>> {
        if let Some(known) = self.stencils.get(offsets) {
            return Ok(known.clone());
        }
        let stencil = Arc::new(Stencil::new(lattice, &mut self.ghosts, offsets)?);
        Ok(self.stencils.entry(offsets.into()).or_insert(stencil).clone())
    }

    /// The ghost cells of a field that is read at these offsets. All ranks have some, or none.
    pub(super) fn halo(
        &mut self,
        lattice: &Lattice,
        offsets: &[Offset],
    ) -> Result<Option<Arc<Halo>>> {
        let mut offsets = offsets.to_vec();
        offsets.retain(|&offset| lattice.geometry().crosses_ranks(offset));
        offsets.sort_unstable();
        if !offsets.is_empty() && !self.halos.contains_key(&offsets) {
            let halo = Halo::new(lattice, &mut self.ghosts, &offsets)?;
            self.halos.insert(offsets.clone(), Arc::new(halo));
        }
        Ok(self.halos.get(&offsets).cloned())
    }

    /// Each site's global coordinates, laid out as a field.
    pub(super) fn coordinates(&mut self, lattice: &Lattice) -> Result<Buffer<i32>> {
        if let Some(known) = &self.coordinates {
            return Ok(known.clone());
        }
        let lanes = lattice.lanes();
        let mut table = vec![0; indexable("a table of coordinates", lattice.blocks() * 4 * lanes)?];
        for (site, &slot) in lattice.local_sites().zip(lattice.slots()) {
            let (block, lane) = (slot as usize / lanes, slot as usize % lanes);
            for (axis, coordinate) in site.into_iter().enumerate() {
                table[(4 * block + axis) * lanes + lane] = coordinate as i32;
            }
        }
        Ok(self.coordinates.insert(lattice.queue().upload(&table)?).clone())
    }
}
