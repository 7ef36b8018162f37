//! Cheaper forms of `Accumulate` and `Take`, and of the clears and copies around a launch.
//!
//! Both operations are right as they stand, as atomics. Each pass here replaces some by what is
//! cheaper, and says at its top when it may. Whatever its proofs need of the launch ends in the
//! guard of a [`Variant`], behind which stands one that needs less.

mod fill;
mod gather;
mod home;
mod initial;
mod lattice;
mod lowering;
mod memory;
mod merge;
mod owned;

mod rank;
mod shared;
mod sink;
mod slice;
mod strays;
#[cfg(test)]
mod tests;
mod tiles;
mod transpose;

pub(crate) use gather::is_gathered;
use kerngrad_ir::Function;
use kerngrad_plan::{Expr, Step};
use lowering::{Lowering, Pass};
pub(crate) use memory::{Repeatable, is_nonzero, perform_plainly};
pub(crate) use owned::ownership;
pub use shared::{Coarsening, PRIVATE_BYTES, SharedSums};
pub(crate) use slice::{Role, Slice};

use crate::index::{Geometry, Trust};
use crate::{Note, Request};

/// The names of the passes that may be switched off.
pub const PASSES: &[&str] = &Pass::NAMES;

const COARSEN: &str = "coarsen";
const STRIPS: &str = "strips";
pub(crate) const ROTATE: &str = "rotate";

/// A pointer parameter whose contents the plan prepares.
#[derive(Clone, Debug)]
pub struct Buffer {
    /// The parameter's name, which the plan knows it by.
    pub name: String,
    /// A lowering that writes every element may spare the plan from preparing this.
    pub initial: Initial,
    /// Its bytes, if the plan allocates it and nobody reads it afterwards.
    pub scratch: Option<Expr>,
}

impl Buffer {
    /// The steps that allocate it, and give it its initial contents from the byte `start` on.
    pub(crate) fn setup(&self, start: Expr) -> Vec<Step> {
        let Self { name, initial, scratch } = self.clone();
        let allocation = scratch.map(|bytes| Step::Allocate { buffer: name.clone(), bytes });
        let filling = match initial {
            Initial::Zero => Some(Step::Clear { buffer: name, start }),
            Initial::CopyOf(from) => Some(Step::Copy { from, to: name, start }),
            Initial::Given => None,
        };
        allocation.into_iter().chain(filling).collect()
    }
}

/// What a buffer must seem to hold when the kernel starts.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Initial {
    /// All bytes are zero.
    Zero,
    /// The contents of another parameter, which is never written.
    CopyOf(String),
    /// Whatever it holds.
    Given,
}

/// One way to run a kernel, right for the launches that satisfy its guard.
#[derive(Clone, Debug)]
pub struct Variant {
    /// Evaluated on the host, for each launch.
    pub guard: Expr,
    /// What proofs about it may take the launch to be.
    pub geometry: Geometry,
    /// The allocations, clears and copies that must come before the launch.
    pub setup: Vec<Step>,
    /// The kernel with its accumulations lowered.
    pub kernel: Function,
    /// That of `kernel`.
    pub regridding: Regridding,
    /// A kernel to launch after it, for the same geometry.
    pub sequel: Option<Function>,
    /// That of `sequel`.
    pub sequel_regridding: Regridding,
    /// The schedule must check that its local variables fit beside the local arguments.
    pub needs_room: bool,
    /// What became of each accumulation.
    pub notes: Vec<Note>,
}

/// What the schedule must do to give a kernel a grid of its own.
#[derive(Clone, Debug, Default)]
pub struct Regridding {
    /// How many rows each work-item takes.
    pub rows: Option<u32>,
    /// Set if each group does the work of several, to keep sums between them.
    pub coarsening: Option<Coarsening>,
}

impl Regridding {
    fn is_needed(&self) -> bool {
        self.rows.is_some() || self.coarsening.is_some()
    }
}

/// `request` without the passes that need a grid of their own.
pub(crate) fn on_callers_grid(request: &Request) -> Request {
    request.without(COARSEN).without(STRIPS)
}

impl Variant {
    fn is_regridded(&self) -> bool {
        self.regridding.is_needed() || self.sequel_regridding.is_needed()
    }

    /// A kernel that needs no lowering and no preparation.
    pub(crate) fn plain(kernel: Function) -> Self {
        let (guard, geometry) = (1.into(), Geometry::new(&kernel, Trust::Nothing, 3));
        let (setup, notes) = (Vec::new(), Vec::new());
        Self {
            guard,
            geometry,
            setup,
            kernel,
            sequel: None,
            regridding: Regridding::default(),
            sequel_regridding: Regridding::default(),
            needs_room: false,
            notes,
        }
    }
}

/// The variants of `kernel`, fastest first, all with its parameters and then any scratch
/// buffers of their own. The last has the guard 1. Guards name only the first `bindings` parameters.
pub fn lower(
    kernel: &Function,
    bindings: usize,
    buffers: &[Buffer],
    request: &Request,
) -> Vec<Variant> {
    let mut variants: Vec<Variant> = Vec::new();
    let run =
        |request, trust| Lowering::new(kernel.clone(), bindings, buffers, request, trust).run();
    let plain = on_callers_grid(request);
    let candidates =
        [Trust::Nothing, Trust::Launch, Trust::Arguments].into_iter().flat_map(|trust| {
            let best = run(request, trust);
            // The schedule has conditions of its own for another grid.
            best.is_regridded().then(|| run(&plain, trust)).into_iter().chain([best])
        });
    for variant in candidates {
        let is_same = |other: &Variant| {
            other.setup == variant.setup
                && other.regridding.rows == variant.regridding.rows
                && other.is_regridded() == variant.is_regridded()
                && other.kernel.to_string() == variant.kernel.to_string()
        };
        if variant.guard == 1.into() && !variant.is_regridded() && !variant.needs_room {
            variants = vec![variant];
        } else if !variants.iter().any(is_same) {
            variants.insert(0, variant);
        }
    }
    variants
}

/// Lowers what is right for any launch and any aliasing.
pub fn lower_unguarded(f: &mut Function) {
    *f = Lowering::new(f.clone(), f.params.len(), &[], &Request::default(), Trust::NoPlan)
        .run()
        .kernel;
}
