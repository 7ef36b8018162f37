//! What is asked of differentiation, and what it answers.

use std::collections::BTreeSet;

use kerngrad_ir::{Function, Location, Value};
use kerngrad_plan::Plan;

use crate::matrix;

/// Which derivative to make.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub enum Mode {
    /// The Jacobian times tangents of `wrt`.
    Forward,
    /// Seeds of `of` times the Jacobian.
    #[default]
    Reverse,
    /// Reverse mode in two parts: the primal, which keeps a history, and later the adjoint.
    Split,
    /// The matrix of every `of` by every `wrt`, from several passes of another mode.
    Jacobian,
    /// The Hessian of ⟨seed, `of`⟩ times a tangent of `wrt`.
    Hvp,
    /// That Hessian itself, from several such products.
    Hessian,
    /// Its diagonal alone, likewise.
    HessianDiagonal,
}

/// Parameters are given by position.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Request {
    /// The kind of derivative.
    pub mode: Mode,
    /// The parameters whose initial values are the inputs.
    pub wrt: Vec<usize>,
    /// The buffers whose final contents are the outputs.
    pub of: Vec<usize>,
    /// In forward mode, how many times to differentiate along the seeds, if not once.
    pub order: Option<u32>,
    /// With an order, all the sweeps but the last go along tangents of their own.
    pub mixed: bool,
    /// With [`Mode::Hvp`], the gradient is a result too.
    pub gradient: bool,
    /// Results are added to, not overwritten.
    pub accumulate: bool,
    /// Parameters whose result is their shadow, just as it is given, and which take no seed. It
    /// starts as the seed would, or as what is to be added to.
    pub in_place: Vec<usize>,
    /// The kernel's buffers end as the primal leaves them. Split mode implies it.
    pub keep_primal: bool,
    /// The results have the same bits on every run, or the request is refused.
    pub deterministic: bool,
    /// For vector mode, the number of lanes in each seed and result. A seed is then a buffer even
    /// if its argument is passed by value. A matrix gets so many rows or columns from each pass.
    pub width: Option<u32>,
    /// How a matrix is laid out and made.
    pub matrix: matrix::Options,
    /// Several launches must agree, so that no mode may depend on the order of work-items.
    pub is_repeated: bool,
    /// Forward mode carries [tags](crate::matrix::tags) in place of tangents.
    pub carries_tags: bool,
    /// [Another engine](crate::foreign) is to make the sweeps.
    pub is_foreign: bool,
    /// Pairs `(later, first)` of parameters that are one buffer. All others must be disjoint from
    /// every written buffer. The later one stays in the signature, unused.
    pub aliases: Vec<(usize, usize)>,
    /// The work-group size of every launch, if it is known. The plan checks it.
    pub group_size: Option<[u32; 3]>,
    /// The work-items are the lanes of a CPU's vectors, where a foreseen branch costs next to nothing.
    pub is_for_lanes: bool,
    /// The names of the [optional passes](crate::optional_passes) to leave out.
    pub disabled: BTreeSet<String>,
}

impl Request {
    pub(crate) fn allows(&self, pass: &str) -> bool {
        !self.disabled.contains(pass)
    }

    pub(crate) fn is_in_place(&self, f: &Function, root: Value) -> bool {
        f.param_index(root).is_some_and(|index| self.in_place.contains(&index))
    }

    pub(crate) fn without(&self, pass: &str) -> Self {
        let mut request = self.clone();
        request.disabled.insert(pass.into());
        request
    }
}

/// The answer to a [`Request`].
#[derive(Clone, Debug)]
pub struct Derivative {
    /// The kernels that the plan launches.
    pub kernels: Vec<Function>,
    /// What to allocate, prepare and launch, in which order.
    pub plan: Plan,
    /// The decisions that went into the kernels.
    pub notes: Vec<Note>,
}

/// One decision about one place in the source, for `kerngrad explain`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Note {
    /// The operation that it is about.
    pub location: Location,
    /// The kind of decision.
    pub topic: Topic,
    /// The decision and its cause, for the user.
    pub text: String,
}

/// What a [`Note`] is about.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Topic {
    /// A value is kept in scratch memory.
    Taped,
    /// A value is kept in registers or private memory.
    Kept,
    /// A value is computed again in the backward sweep.
    Recomputed,
    /// An accumulation stays atomic.
    Atomic,
    /// An accumulation or a clear was made cheaper.
    Lowered,
}
