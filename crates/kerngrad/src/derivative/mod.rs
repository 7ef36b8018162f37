//! A derivative of a kernel: what it takes and gives, and how it was made.

mod launch;
mod tape;

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kerngrad_diff as diff;
pub use tape::Tape;

use crate::tuning::Tuner;
use crate::variants::{Variants, fit_to_launch};
use crate::{Kernel, Mode, Note, Parameter, ParameterKind, Queue, Range};
use crate::{Request, Result, Target, Tuning};

/// The kernels and the plan that compute one derivative. It can be launched on any queue, and
/// clones are cheap.
#[derive(Clone)]
pub struct Derivative(Arc<Family>);

struct Family {
    kernel: Kernel,
    memory_budget: Option<u64>,
    items: Option<u64>,
    seeds: Vec<Parameter>,
    results: Vec<Parameter>,
    tangents: Vec<Parameter>,
    gradients: Vec<Parameter>,
    variants: Variants,
    tuner: Option<Tuner>,
    peak_scratch: AtomicU64,
}

impl Kernel {
    /// As [`derivative`](Self::derivative), but generates only the form that launches of this range
    /// on this queue use, and not the general one first. The [source](Derivative::emit), plan and
    /// notes are those of that form. Other launches still work.
    pub fn derivative_for(
        &self,
        request: &Request,
        queue: &Queue,
        range: &Range,
    ) -> Result<Derivative> {
        let whole = self.rounded_up(range)?.map(|(_, whole)| whole);
        let geometry = self.geometry(queue, whole.as_ref().unwrap_or(range))?;
        Derivative::fitted(self, request, |request| {
            // A matrix's mode is chosen at launch. Until then one is enough to find a refusal.
            request.matrix.direction = Some(kerngrad_ir::Direction::Forward);
            fit_to_launch(request, queue, &geometry);
        })
    }
}

impl Derivative {
    pub(crate) fn new(kernel: &Kernel, asked: &Request) -> Result<Self> {
        Self::fitted(kernel, asked, |_| ())
    }

    fn fitted(
        kernel: &Kernel,
        asked: &Request,
        fit: impl FnOnce(&mut diff::Request),
    ) -> Result<Self> {
        let mut request = asked.resolve(kernel)?;
        kernel.refuse_kept_pointers()?;
        let tuner = asked.autotune.then(|| Tuner::new(kernel.function(), &request.disabled));
        fit(&mut request);
        let (seeds, results): (&[usize], &[usize]) = match asked.mode {
            Mode::Forward => (&request.wrt, &request.of),
            Mode::Reverse | Mode::Split | Mode::Hvp => (&request.of, &request.wrt),
            Mode::Jacobian => (&[], &[]),
            Mode::Hessian | Mode::HessianDiagonal => (&request.of, &[]),
        };
        let width = request.width.map(|width| width as usize);
        let shadows = |positions: &[usize], is_result, width| {
            positions.iter().map(|&at| shadow(&kernel.parameters()[at], is_result, width)).collect()
        };
        let has_tangents = asked.mode == Mode::Hvp || asked.mixed;
        let is_first = !asked.mode.is_of_second_order();
        Ok(Self(Arc::new(Family {
            tuner: tuner.flatten(),
            kernel: kernel.clone(),
            memory_budget: asked.memory_budget,
            items: asked.items.as_ref().and_then(|items| items.count).map(|count| count as u64),
            seeds: shadows(seeds, false, width.filter(|_| is_first)),
            results: shadows(results, true, width),
            tangents: shadows(if has_tangents { &request.wrt } else { &[] }, false, width),
            gradients: shadows(if request.gradient { &request.wrt } else { &[] }, true, None),
            variants: Variants::new(kernel, request)?,
            peak_scratch: AtomicU64::new(0),
        })))
    }

    /// The kernel's parameters that are in `wrt`, in its order.
    pub fn inputs(&self) -> Vec<&Parameter> {
        self.parameters(&self.0.variants.asked.request.wrt)
    }

    /// The kernel's parameters that are in `of`, in its order.
    pub fn outputs(&self) -> Vec<&Parameter> {
        self.parameters(&self.0.variants.asked.request.of)
    }

    /// Whether it gives a [matrix](crate::Matrix), and so is launched by [`launch_into`](Self::launch_into).
    pub fn gives_matrix(&self) -> bool {
        diff::matrix::Form::of(self.0.variants.asked.request.mode).is_some()
    }

    /// What a launch reads besides the arguments: the tangents of `wrt` in forward mode, and
    /// otherwise the cotangents of `of`.
    ///
    /// Each is laid out as its argument, except that a `half` buffer's holds `float`s.
    pub fn seeds(&self) -> &[Parameter] {
        &self.0.seeds
    }

    /// What a launch writes: the tangents of `of` in forward mode, the Hessian's product for each
    /// of `wrt` in [`Mode::Hvp`], and otherwise the cotangents of `wrt`.
    ///
    /// Each is laid out as a seed is. That of a by-value argument is a buffer of one element.
    pub fn results(&self) -> &[Parameter] {
        &self.0.results
    }

    /// In [`Mode::Hvp`], the direction that the Hessian multiplies: a tangent for each of `wrt`,
    /// laid out as the seeds of forward mode are. A [mixed](Request::mixed) derivative has them too.
    pub fn tangents(&self) -> &[Parameter] {
        &self.0.tangents
    }

    /// The results of reverse mode, where a [request](Request::gradient) asks for them besides.
    pub fn gradients(&self) -> &[Parameter] {
        &self.0.gradients
    }

    /// A self-contained source file with the kernels that the [plan](Self::plan_json) launches.
    pub fn emit(&self, target: Target) -> Result<String> {
        self.0.variants.asked.programs.emit(target, self.0.kernel.files())
    }

    /// As [`emit`](Self::emit), for any target, whether or not it is text.
    pub fn emit_bytes(&self, target: Target) -> Result<Vec<u8>> {
        self.0.variants.asked.programs.emit_bytes(target, self.0.kernel.files())
    }

    /// The guards, scratch sizes and launches, for a host that runs the [source](Self::emit) itself.
    pub fn plan_json(&self) -> String {
        self.0.variants.asked.plan.to_json()
    }

    /// What is taped, recomputed and accumulated atomically, and why, in the order of the source.
    pub fn notes(&self) -> Vec<Note> {
        self.0
            .variants
            .asked
            .notes
            .iter()
            .map(|note| Note::new(note, self.0.kernel.files()))
            .collect()
    }

    /// The most bytes of scratch memory that one of its launches has held so far.
    pub fn peak_scratch(&self) -> u64 {
        self.0.peak_scratch.load(Ordering::Relaxed)
    }

    /// What [autotuning](Request::autotune) has chosen so far, for each shape of launch in turn.
    pub fn tunings(&self) -> Vec<Tuning> {
        self.0.tuner.as_ref().map_or(Vec::new(), Tuner::tunings)
    }

    fn parameters(&self, positions: &[usize]) -> Vec<&Parameter> {
        positions.iter().map(|&at| &self.0.kernel.parameters()[at]).collect()
    }
}

fn shadow(parameter: &Parameter, is_result: bool, width: Option<usize>) -> Parameter {
    let kind = if parameter.is_buffer() || is_result || width.is_some() {
        ParameterKind::Buffer(parameter.layout().derivative())
    } else {
        parameter.seed().kind
    };
    Parameter { kind, written: is_result, width, ..parameter.clone() }
}

impl fmt::Debug for Derivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivative")
            .field("kernel", &self.0.kernel)
            .field("mode", &self.0.variants.asked.request.mode)
            .finish_non_exhaustive()
    }
}
