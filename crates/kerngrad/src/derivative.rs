//! A derivative of a kernel, and its launches.

use std::fmt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use kerngrad_diff as diff;
use kerngrad_plan::Role;
use kerngrad_runtime::{Arg, Run};

use crate::error::from_runtime;
use crate::launch::Launch;
use crate::matrix::{Matrix, Shape};
use crate::tuning::{Switched, Tuner};
use crate::variants::{Variant, Variants, fit_to_launch};
use crate::{Arguments, Error, Kernel, Mode, Note, Parameter, ParameterKind, Queue, Range};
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
        let geometry = self.geometry(queue, range)?;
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
        let (is_hvp, is_first) = (asked.mode == Mode::Hvp, !asked.mode.is_of_second_order());
        Ok(Self(Arc::new(Family {
            tuner: tuner.flatten(),
            kernel: kernel.clone(),
            memory_budget: asked.memory_budget,
            items: asked.items.as_ref().and_then(|items| items.count).map(|count| count as u64),
            seeds: shadows(seeds, false, width.filter(|_| is_first)),
            results: shadows(results, true, width),
            tangents: shadows(if is_hvp { &request.wrt } else { &[] }, false, width),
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

    /// Whether it gives a [`Matrix`], and so is launched by [`launch_into`](Self::launch_into).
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
    /// laid out as the seeds of forward mode are.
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

    /// Queues the whole derivative; in split mode, both of its parts.
    ///
    /// One buffer passed as two arguments is one variable, with one seed or result.
    ///
    /// The first launch with each size of work-group and each such sharing generates and compiles
    /// code for it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`] with this range and these arguments.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<()> {
        if self.gives_matrix() {
            return Err(Error::usage("this derivative gives a matrix, and has nowhere to put it")
                .with_help("make one with `Derivative::matrix`, and call `launch_into`"));
        }
        self.run(&self.prepare(queue, range, arguments)?, arguments, Vec::new())
    }

    /// Allocates the matrix that a launch with this range and such arguments gives. One that is too
    /// large for the device is refused here, with its size and the alternative.
    pub fn matrix(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<Matrix> {
        Matrix::new(queue, &self.shape(&self.prepare(queue, range, arguments)?)?)
    }

    /// Queues all the launches that fill a [matrix](Self::matrix).
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`] with this range and these arguments.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch_into(
        &self,
        matrix: &Matrix,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<()> {
        let launch = self.prepare(queue, range, arguments)?;
        let shape = self.shape(&launch)?;
        self.run(&launch, arguments, matrix.bind(&shape)?).map_err(|error| shape.explain(error))
    }

    /// Queues the primal of a [split](Mode::Split) derivative, which keeps what the reverse sweep
    /// will need. Only the kernel's own arguments are used.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`].
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn record(
        &self,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Tape> {
        if !self.is_split() {
            return Err(Error::usage("only a derivative in split mode can be recorded"));
        }
        let launch = self.prepare(queue, range, arguments)?;
        let variant = self.choose(&launch, launch.variant(&Switched::new())?, None)?;
        let run = launch.start(&variant, &[]).inspect(|run| self.measure(run))?;
        Ok(Tape { derivative: self.clone(), variant, run })
    }

    /// Queues the whole plan, whose last bindings are those of the `matrix`.
    fn run(&self, launch: &Launch<'_>, arguments: &Arguments, matrix: Vec<Arg>) -> Result<()> {
        let usual = launch.variant(&Switched::new())?;
        let shadows = [self.seeds_and_results(&usual, arguments)?, matrix].concat();
        let variant = self.choose(launch, usual, Some(&shadows))?;
        launch.run_whole(&variant, &shadows).map(|run| self.measure(&run))
    }

    fn shape(&self, launch: &Launch<'_>) -> Result<Shape> {
        let shape = self.0.variants.shape(launch)?;
        shape.ok_or_else(|| Error::usage("a derivative in this mode gives no matrix"))
    }

    fn parameters(&self, positions: &[usize]) -> Vec<&Parameter> {
        positions.iter().map(|&at| &self.0.kernel.parameters()[at]).collect()
    }

    fn is_split(&self) -> bool {
        self.0.variants.asked.request.mode == diff::Mode::Split
    }

    fn prepare<'a>(
        &'a self,
        queue: &'a Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<Launch<'a>> {
        let Family { kernel, variants, memory_budget, items, .. } = &*self.0;
        let args = arguments.args.lower_all(kernel.parameters())?;
        let geometry = kernel.geometry(queue, range)?;
        let (memory_budget, items) = (*memory_budget, *items);
        Ok(Launch { kernel, variants, memory_budget, items, queue, geometry, args })
    }

    fn choose(
        &self,
        launch: &Launch<'_>,
        usual: Arc<Variant>,
        shadows: Option<&[Arg]>,
    ) -> Result<Arc<Variant>> {
        match &self.0.tuner {
            Some(tuner) => tuner.choose(launch, usual, shadows),
            None => Ok(usual),
        }
    }

    /// What the plan binds after the kernel's own arguments.
    fn seeds_and_results(&self, variant: &Variant, arguments: &Arguments) -> Result<Vec<Arg>> {
        let signature = self.0.kernel.parameters();
        let seeds = arguments.seeds.lower("seed", signature, self.seeds())?;
        let results = arguments.results.lower("result", signature, self.results())?;
        let tangents = arguments.tangents.lower("tangent", signature, self.tangents())?;
        let gradients = arguments.gradients.lower("gradient", signature, self.gradients())?;
        let bindings = variant.plan.bindings.iter().filter(|it| it.parameter < signature.len());
        let picks = bindings.filter_map(|binding| {
            let (role, expected, given) = match binding.role {
                Role::Argument => return None,
                Role::Seed => ("seed", self.seeds(), &seeds),
                Role::Result => ("result", self.results(), &results),
                Role::Tangent => ("tangent", self.tangents(), &tangents),
                Role::Gradient => ("gradient", self.gradients(), &gradients),
            };
            Some(variant.aliasing.pick(binding.parameter, role, expected, given))
        });
        picks.collect()
    }

    fn resume(&self, run: &mut Run, seeds_and_results: &[Arg]) -> Result<()> {
        run.resume(seeds_and_results).map(|()| self.measure(run)).map_err(from_runtime)
    }

    fn measure(&self, run: &Run) {
        self.0.peak_scratch.fetch_max(run.peak_scratch(), Ordering::Relaxed);
    }
}

fn shadow(parameter: &Parameter, is_result: bool, width: Option<usize>) -> Parameter {
    let kind = if parameter.is_buffer() || is_result || width.is_some() {
        ParameterKind::Buffer(parameter.layout().widened())
    } else {
        parameter.kind.clone()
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

/// What one [recorded](Derivative::record) launch has kept. Dropping it frees that memory.
pub struct Tape {
    derivative: Derivative,
    variant: Arc<Variant>,
    run: Run,
}

impl Tape {
    /// Queues the reverse sweep, using only the seeds and results of `arguments`. It may be called
    /// again with others.
    ///
    /// # Safety
    ///
    /// The sweep may read the kernel's buffers again, indices included: they must hold what the
    /// recorded launch left in them.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn reverse(&mut self, arguments: &Arguments) -> Result<()> {
        let shadows = self.derivative.seeds_and_results(&self.variant, arguments)?;
        self.derivative.resume(&mut self.run, &shadows)
    }
}

impl fmt::Debug for Tape {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tape").field("derivative", &self.derivative).finish_non_exhaustive()
    }
}
