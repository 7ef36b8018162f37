//! The options of a lattice, and their checks.

use std::panic::Location;

use kerngrad::{Device, Queue};

use super::geometry::{Geometry, Point, divided, volume};
use super::{Lattice, WARP, check_axes, grids};
use crate::{Error, Ranks, Result};

/// Slots and coordinates are 32-bit numbers in kernels, and ghost cells need room too.
const MAX_SITES: usize = 1 << 30;
/// The lanes of a block on a CPU: a gang of the `cpu` device.
const GANG: usize = 16;

/// The description of a [`Lattice`], from [`Lattice::builder`].
#[derive(Clone, Debug)]
#[must_use]
pub struct LatticeBuilder {
    extents: Vec<usize>,
    open: Vec<usize>,
    queue: Option<Queue>,
    ranks: Ranks,
    rank_grid: Option<Vec<usize>>,
    simd_grid: Option<Vec<usize>>,
}

impl LatticeBuilder {
    pub(super) fn new(extents: &[usize]) -> Self {
        let (extents, ranks) = (extents.into(), Ranks::single());
        Self { extents, open: Vec::new(), queue: None, ranks, rank_grid: None, simd_grid: None }
    }

    /// Makes an axis open, so that every field is zero beyond its ends. Others are periodic.
    pub fn open(mut self, axis: usize) -> Self {
        self.open.push(axis);
        self
    }

    /// Keeps the fields on this device, in place of [`Queue::preferred`].
    pub fn queue(self, queue: &Queue) -> Self {
        Self { queue: Some(queue.clone()), ..self }
    }

    /// Spreads the lattice over these processes, each of which must build it alike.
    pub fn ranks(self, ranks: &Ranks) -> Self {
        Self { ranks: ranks.clone(), ..self }
    }

    /// Sets the number of ranks along each axis. By default their boxes have the least surface.
    pub fn rank_grid(self, grid: impl AsRef<[usize]>) -> Self {
        Self { rank_grid: Some(grid.as_ref().into()), ..self }
    }

    /// Cuts each rank's box into so many parts along each axis, which vector lanes walk in step.
    /// The default fills the device's lanes if the extents allow it.
    pub fn simd_grid(self, grid: impl AsRef<[usize]>) -> Self {
        Self { simd_grid: Some(grid.as_ref().into()), ..self }
    }

    /// Checks the description, and opens the device.
    #[track_caller]
    pub fn build(self) -> Result<Lattice> {
        let caller = Location::caller();
        self.ranks.agree(self.build_here()).and_then(alike_on_all_ranks).map_err(|it| it.at(caller))
    }

    fn build_here(&self) -> Result<Lattice> {
        let (extents, dimensions) = (self.checked_extents()?, self.extents.len());
        check_axes(&self.extents, self.open.iter().copied())?;
        let rank_grid = self.checked_rank_grid(extents)?;
        let local = divided(extents, rank_grid);
        if volume(local) > MAX_SITES {
            return Err(self.too_large());
        }
        let queue = self.queue.clone().map_or_else(Queue::preferred, Ok)?;
        // Tests can ask for a GPU's layout and kernels anywhere.
        let is_gpu = queue.device().is_gpu() || std::env::var_os("KERNGRAD_ALL_PASSES").is_some();
        let lanes = if is_gpu { WARP } else { GANG };
        let simd_grid = match &self.simd_grid {
            Some(grid) => grids::given("SIMD grid", grid, "a rank's box", &local[..dimensions])?,
            None if is_gpu => grids::for_warps(local, rank_grid, lanes),
            None => grids::for_vectors(local, rank_grid, lanes),
        };
        let (open, rank) = ([0, 1, 2, 3].map(|axis| self.open.contains(&axis)), self.ranks.rank());
        let permutes = !is_gpu && has_quick_permutations(&queue.device());
        let geometry = Geometry {
            dimensions,
            extents,
            open,
            rank_grid,
            simd_grid,
            lanes,
            permutes,
            rank,
            local,
        };
        Ok(Lattice::assemble(geometry, queue, self.ranks.clone()))
    }

    fn checked_extents(&self) -> Result<Point> {
        let extents = &self.extents;
        if !(1..=4).contains(&extents.len()) || extents.contains(&0) {
            return Err(Error::usage(format!("there is no lattice with the extents {extents:?}"))
                .with_help("give one to four extents, none of them zero"));
        }
        let sites = extents.iter().try_fold(1_usize, |sites, &extent| sites.checked_mul(extent));
        match sites {
            Some(_) if extents.iter().all(|&it| it <= MAX_SITES) => Ok(grids::padded(extents, 1)),
            _ => Err(self.too_large()),
        }
    }

    fn too_large(&self) -> Error {
        Error::usage(format!("the lattice {:?} is too large", self.extents))
            .with_help(format!("an axis, and a rank's box, can have {MAX_SITES} sites"))
    }

    fn checked_rank_grid(&self, extents: Point) -> Result<Point> {
        let count = self.ranks.count();
        let Some(given) = &self.rank_grid else {
            return grids::for_ranks(extents, count).ok_or_else(|| {
                let extents = &self.extents;
                Error::usage(format!("no grid of {count} ranks divides the lattice {extents:?}"))
                    .with_help("start a number of ranks that divides the volume")
            });
        };
        let grid = grids::given("rank grid", given, "the lattice", &self.extents)?;
        match volume(grid) {
            needed if needed == count => Ok(grid),
            needed => Err(Error::usage(format!(
                "the rank grid {given:?} is for {needed} ranks, and the lattice has {count}"
            ))
            .with_help(format!(
                "start {needed} with `mpirun`, and pass `Ranks::mpi()` to `ranks`"
            ))),
        }
    }
}

/// Ranks may differ in their devices and SIMD grids, but in nothing else.
fn alike_on_all_ranks(lattice: Lattice) -> Result<Lattice> {
    let (extents, grid) = (lattice.extents(), lattice.rank_grid());
    let open = &lattice.geometry().open[..extents.len()];
    let own = format!("extents {extents:?}, open {open:?} and rank grid {grid:?}");
    let all = lattice.ranks().gather("building a lattice", own.into())?;
    match all.iter().position(|other| *other != all[0]) {
        None => Ok(lattice),
        Some(rank) => {
            let [first, other] = [0, rank].map(|rank| String::from_utf8_lossy(&all[rank]));
            Err(Error::usage(format!(
                "the lattice has {first} on rank 0, but {other} on rank {rank}"
            )))
        }
    }
}

/// Narrower vectors than AVX-512's take longer to permute a block than to gather it.
fn has_quick_permutations(device: &Device) -> bool {
    device.selector().starts_with("cpu") && device.name().ends_with("avx512")
}
