//! Lattices: their shape, their device and their ranks.

mod builder;
pub(crate) mod geometry;
mod grids;

use std::fmt;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

pub use builder::LatticeBuilder;
use geometry::{Geometry, Point, volume};
use kerngrad::Queue;

use crate::field::Pool;
use crate::run::Kernels;
use crate::site::Tables;
use crate::{Error, Ranks, Result};

/// The lanes of a block on a GPU.
const WARP: usize = 32;

/// A box of sites in one to four dimensions, on one device for each of its ranks.
///
/// Clones are the same lattice. Two that were built apart are different ones, whatever their
/// extents, and their fields do not mix.
///
/// ```
/// use kerngrad_lattice::Lattice;
///
/// let lattice = Lattice::builder([8, 8, 16]).open(2).simd_grid([2, 2, 4]).build()?;
/// assert_eq!(lattice.volume(), 1024);
/// # Ok::<(), kerngrad_lattice::Error>(())
/// ```
#[derive(Clone)]
pub struct Lattice(Arc<Shared>);

struct Shared {
    geometry: Geometry,
    queue: Queue,
    ranks: Ranks,
    slots: OnceLock<Vec<u32>>,
    tables: Mutex<Tables>,
    ghost_cells: Mutex<()>,
    pool: Pool,
    kernels: Kernels,
}

impl Lattice {
    /// A periodic lattice in this process alone, on a GPU if there is one.
    #[track_caller]
    pub fn new(extents: impl AsRef<[usize]>) -> Result<Self> {
        Self::builder(extents).build()
    }

    /// Starts a lattice with other boundaries, devices, ranks or layout.
    pub fn builder(extents: impl AsRef<[usize]>) -> LatticeBuilder {
        LatticeBuilder::new(extents.as_ref())
    }

    fn assemble(geometry: Geometry, queue: Queue, ranks: Ranks) -> Self {
        let (slots, tables, ghost_cells, pool, kernels) = Default::default();
        Self(Arc::new(Shared { geometry, queue, ranks, slots, tables, ghost_cells, pool, kernels }))
    }

    /// The number of axes.
    pub fn dimensions(&self) -> usize {
        self.geometry().dimensions
    }

    /// The number of sites along each axis.
    pub fn extents(&self) -> &[usize] {
        &self.geometry().extents[..self.dimensions()]
    }

    /// The number of sites, on all ranks together.
    pub fn volume(&self) -> usize {
        volume(self.geometry().extents)
    }

    /// Whether it has this axis, and that is open.
    pub fn is_open(&self, axis: usize) -> bool {
        self.geometry().open.get(axis) == Some(&true)
    }

    /// The number of ranks along each axis.
    pub fn rank_grid(&self) -> &[usize] {
        &self.geometry().rank_grid[..self.dimensions()]
    }

    /// The number of parts along each axis that vector lanes walk in step.
    pub fn simd_grid(&self) -> &[usize] {
        &self.geometry().simd_grid[..self.dimensions()]
    }

    /// The coordinates of this rank's sites, in the order of a [`View`](crate::View): axis 0 is
    /// the fastest. They are zero on the axes that the lattice lacks.
    pub fn local_sites(&self) -> impl ExactSizeIterator<Item = [usize; 4]> + use<> {
        self.geometry().own_sites()
    }

    /// The queue that runs its loops.
    pub fn queue(&self) -> &Queue {
        &self.0.queue
    }

    /// The processes that share it.
    pub fn ranks(&self) -> &Ranks {
        &self.0.ranks
    }

    pub(crate) fn geometry(&self) -> &Geometry {
        &self.0.geometry
    }

    /// Whether its layout and kernels are those for a GPU.
    pub(crate) fn suits_gpu(&self) -> bool {
        self.lanes() == WARP
    }

    pub(crate) fn lanes(&self) -> usize {
        self.geometry().lanes
    }

    pub(crate) fn blocks(&self) -> usize {
        self.geometry().blocks()
    }

    /// The slot of each site of a view.
    pub(crate) fn slots(&self) -> &[u32] {
        let slot = |site| self.geometry().slot(site) as u32;
        self.0.slots.get_or_init(|| self.local_sites().map(slot).collect())
    }

    pub(crate) fn tables(&self) -> MutexGuard<'_, Tables> {
        lock(&self.0.tables)
    }

    pub(crate) fn turn_with_ghosts(&self) -> MutexGuard<'_, ()> {
        lock(&self.0.ghost_cells)
    }

    pub(crate) fn pool(&self) -> &Pool {
        &self.0.pool
    }

    pub(crate) fn kernel_cache(&self) -> &Kernels {
        &self.0.kernels
    }

    /// Checks the user's coordinates, which may go on with zeros up to four.
    pub(crate) fn site(&self, coordinates: &[usize]) -> Result<Point> {
        let site = grids::padded(coordinates, 0);
        let is_inside = site.iter().zip(self.geometry().extents).all(|(&at, extent)| at < extent);
        if is_inside && (self.dimensions()..=4).contains(&coordinates.len()) {
            return Ok(site);
        }
        Err(Error::usage(format!("the lattice {:?} has no site {coordinates:?}", self.extents())))
    }
}

pub(crate) fn check_axes(extents: &[usize], mut axes: impl Iterator<Item = usize>) -> Result<()> {
    axes.find(|&axis| axis >= extents.len()).map_or(Ok(()), |axis| {
        Err(Error::usage(format!("the lattice {extents:?} has no axis {axis}"))
            .with_help("axes are counted from zero"))
    })
}

/// No state of this crate is left inconsistent by a panic.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

impl PartialEq for Lattice {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Lattice {}

impl fmt::Debug for Lattice {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Lattice")
            .field("extents", &self.extents())
            .field("open", &Vec::from_iter((0..4).filter(|&axis| self.is_open(axis))))
            .field("rank_grid", &self.rank_grid())
            .field("simd_grid", &self.simd_grid())
            .field("device", &self.queue().device().selector())
            .finish()
    }
}
