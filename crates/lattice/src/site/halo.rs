//! Which sites ranks send each other, for a field that is read at some offsets.
//!
//! The exchange for the negated offsets is the transpose of this one. That is the adjoint which
//! derivatives use: they gather cotangents from the ranks that read the site.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Mutex;

use kerngrad::Buffer;
use rustc_hash::FxHashMap;

use super::Offset;
use super::moves::Move;
use super::tables::Ghosts;
use crate::element::Shape;
use crate::lattice::geometry::Point;
use crate::lattice::lock;
use crate::{Lattice, Result};

pub(super) struct Halo {
    pub sent: Parcels,
    pub received: Parcels,
    /// The blocks that a field needs to hold its ghost cells.
    pub blocks: usize,
}

/// The sites that go one way, by rank and then by coordinates: an order that both ends know.
pub(super) struct Parcels {
    /// Each rank with its number of sites.
    pub counts: Vec<(usize, usize)>,
    slots: Buffer<i32>,
    /// Device memory for the packed sites, by the size of an element.
    staging: Mutex<FxHashMap<usize, Buffer<u8>>>,
}

type Sites = BTreeMap<usize, BTreeSet<Point>>;

impl Halo {
    pub fn new(lattice: &Lattice, ghosts: &mut Ghosts, offsets: &[Offset]) -> Result<Self> {
        let geometry = lattice.geometry();
        let foreign = |site, offset| {
            let other = geometry.neighbour(site, offset)?;
            Some((geometry.owner(other), other)).filter(|&(rank, _)| rank != geometry.rank)
        };
        let (mut sent, mut received) = (Sites::new(), Sites::new());
        for site in lattice.local_sites() {
            for offset in offsets.iter().map(|offset| offset.map(i64::from)) {
                if let Some((owner, ghost)) = foreign(site, offset) {
                    received.entry(owner).or_default().insert(ghost);
                }
                if let Some((reader, _)) = foreign(site, offset.map(|step| -step)) {
                    sent.entry(reader).or_default().insert(site);
                }
            }
        }
        let last = received.values().flatten().map(|&site| ghosts.slot(geometry, site)).max();
        Ok(Self {
            sent: Parcels::new(lattice, &sent, |site| geometry.slot(site))?,
            received: Parcels::new(lattice, &received, |site| ghosts.slot(geometry, site))?,
            blocks: last.map_or(0, |slot| slot / geometry.lanes + 1),
        })
    }

    /// The elements of `field` that other ranks read.
    pub fn pack(&self, lattice: &Lattice, shape: Shape, field: &Buffer<u8>) -> Result<Vec<u8>> {
        let packed = self.sent.staging(lattice, shape)?;
        Move::Pack.ghosts(lattice, shape, &self.sent.slots, [field, &packed])?;
        Ok(packed.read()?)
    }

    /// Fills the ghost cells of `field`.
    pub fn unpack(
        &self,
        lattice: &Lattice,
        shape: Shape,
        elements: &[u8],
        field: &Buffer<u8>,
    ) -> Result<()> {
        let packed = self.received.staging(lattice, shape)?;
        packed.write(elements)?;
        Move::Unpack.ghosts(lattice, shape, &self.received.slots, [field, &packed])
    }
}

impl Parcels {
    fn new(lattice: &Lattice, sites: &Sites, mut slot: impl FnMut(Point) -> usize) -> Result<Self> {
        let slots = Vec::from_iter(sites.values().flatten().map(|&site| slot(site) as i32));
        let counts = sites.iter().map(|(&rank, sites)| (rank, sites.len())).collect();
        Ok(Self { counts, slots: lattice.queue().upload(&slots)?, staging: Mutex::default() })
    }

    fn staging(&self, lattice: &Lattice, shape: Shape) -> Result<Buffer<u8>> {
        let mut staging = lock(&self.staging);
        if let Some(known) = staging.get(&shape.bytes()) {
            return Ok(known.clone());
        }
        let packed = lattice.queue().zeros(self.slots.len() * shape.bytes())?;
        Ok(staging.entry(shape.bytes()).or_insert(packed).clone())
    }
}
