//! A derivative of a kernel, and its launches.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_diff as diff;
use kerngrad_plan::{Plan, Role};
use kerngrad_runtime::{Arg, Run};

use crate::aliasing::Aliasing;
use crate::error::from_runtime;
use crate::programs::Programs;
use crate::{Arguments, Error, Kernel, Mode, Note, Parameter, ParameterKind, Queue, Range};
use crate::{Request, Result, Target};

/// The kernels and the plan that compute one derivative. It can be launched on any queue, and
/// clones are cheap.
#[derive(Clone)]
pub struct Derivative(Arc<Family>);

/// The derivative for distinct buffers, and those for each aliasing that a launch has had.
struct Family {
    kernel: Kernel,
    request: diff::Request,
    memory_budget: Option<u64>,
    seeds: Vec<Parameter>,
    results: Vec<Parameter>,
    distinct: Arc<Variant>,
    aliased: Mutex<Vec<Arc<Variant>>>,
    peak_scratch: AtomicU64,
}

struct Variant {
    aliasing: Aliasing,
    plan: Plan,
    notes: Vec<diff::Note>,
    programs: Programs,
}

impl Variant {
    fn new(kernel: &Kernel, request: &diff::Request, aliasing: Aliasing) -> Result<Arc<Self>> {
        let diff::Derivative { kernels, plan, mut notes } =
            diff::differentiate(kernel.function(), &aliasing.apply(request))
                .map_err(|diagnostic| kernel.files().refusal(diagnostic))?;
        notes.sort();
        notes.dedup();
        Ok(Arc::new(Self { aliasing, plan, notes, programs: Programs::new(kernels) }))
    }
}

impl Derivative {
    pub(crate) fn new(kernel: &Kernel, asked: &Request) -> Result<Self> {
        let request = asked.resolve(kernel)?;
        let (seeds, results) = match asked.mode {
            Mode::Forward => (&request.wrt, &request.of),
            Mode::Reverse | Mode::Split => (&request.of, &request.wrt),
        };
        let shadows = |positions: &[usize], is_result| {
            positions.iter().map(|&at| shadow(&kernel.parameters()[at], is_result)).collect()
        };
        Ok(Self(Arc::new(Family {
            kernel: kernel.clone(),
            memory_budget: asked.memory_budget,
            seeds: shadows(seeds, false),
            results: shadows(results, true),
            distinct: Variant::new(kernel, &request, Aliasing::default())?,
            aliased: Mutex::default(),
            peak_scratch: AtomicU64::new(0),
            request,
        })))
    }

    /// What a launch reads besides the arguments: the tangents of `wrt` in forward mode, and
    /// otherwise the cotangents of `of`.
    ///
    /// Each is laid out as its argument, except that a `half` buffer's holds `float`s.
    pub fn seeds(&self) -> &[Parameter] {
        &self.0.seeds
    }

    /// What a launch writes: the tangents of `of` in forward mode, and otherwise the cotangents of
    /// `wrt`.
    ///
    /// Each is laid out as a seed is. That of a by-value argument is a buffer of one element.
    pub fn results(&self) -> &[Parameter] {
        &self.0.results
    }

    /// A self-contained source file with the kernels that the [plan](Self::plan_json) launches.
    pub fn emit(&self, target: Target) -> Result<String> {
        self.0.distinct.programs.emit(target, self.0.kernel.files())
    }

    /// The guards, scratch sizes and launches, for a host that runs the [source](Self::emit) itself.
    pub fn plan_json(&self) -> String {
        self.0.distinct.plan.to_json()
    }

    /// What is taped, recomputed and accumulated atomically, and why, in the order of the source.
    pub fn notes(&self) -> Vec<Note> {
        self.0.distinct.notes.iter().map(|note| Note::new(note, self.0.kernel.files())).collect()
    }

    /// The most bytes of scratch memory that one of its launches has held so far.
    pub fn peak_scratch(&self) -> u64 {
        self.0.peak_scratch.load(Ordering::Relaxed)
    }

    /// Queues the whole derivative; in split mode, both of its parts.
    ///
    /// One buffer passed as two arguments is one variable, with one seed or result. The first launch
    /// with such sharing generates the derivative for it.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`] with this range and these arguments.
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn launch(&self, queue: &Queue, range: &Range, arguments: &Arguments) -> Result<()> {
        let (variant, mut args) = self.prepare(arguments)?;
        let shadows = self.seeds_and_results(&variant, arguments)?;
        if self.is_split() {
            return self.resume(&mut self.start(&variant, queue, range, &args)?, &shadows);
        }
        args.extend(shadows);
        self.start(&variant, queue, range, &args).map(drop)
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
        let (variant, args) = self.prepare(arguments)?;
        let run = self.start(&variant, queue, range, &args)?;
        Ok(Tape { derivative: self.clone(), variant, run })
    }

    fn is_split(&self) -> bool {
        self.0.request.mode == diff::Mode::Split
    }

    /// The kernel's own arguments, and the variant for the way they share buffers.
    fn prepare(&self, arguments: &Arguments) -> Result<(Arc<Variant>, Vec<Arg>)> {
        let Family { kernel, request, distinct, aliased, .. } = &*self.0;
        let args = arguments.args.lower_all(kernel.parameters())?;
        let aliasing = Aliasing::of(&args, kernel.parameters(), request);
        let mut aliased = aliased.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = aliased.iter().chain([distinct]).find(|it| it.aliasing == aliasing) {
            return Ok((known.clone(), args));
        }
        let variant = Variant::new(kernel, request, aliasing)?;
        aliased.push(variant.clone());
        Ok((variant, args))
    }

    /// What the plan binds after the kernel's own arguments.
    fn seeds_and_results(&self, variant: &Variant, arguments: &Arguments) -> Result<Vec<Arg>> {
        let signature = self.0.kernel.parameters();
        let seeds = arguments.seeds.lower("seed", signature, self.seeds())?;
        let results = arguments.results.lower("result", signature, self.results())?;
        let picks = variant.plan.bindings.iter().filter_map(|binding| {
            let (role, expected, given) = match binding.role {
                Role::Argument => return None,
                Role::Seed => ("seed", self.seeds(), &seeds),
                Role::Result => ("result", self.results(), &results),
            };
            Some(variant.aliasing.pick(binding.parameter, role, expected, given))
        });
        picks.collect()
    }

    fn start(&self, variant: &Variant, queue: &Queue, range: &Range, args: &[Arg]) -> Result<Run> {
        let geometry = self.0.kernel.geometry(queue, range)?;
        let program = variant.programs.on(queue, self.0.kernel.files())?;
        let run = program.run(&variant.plan, args, &geometry, self.0.memory_budget);
        run.inspect(|run| self.measure(run)).map_err(from_runtime)
    }

    fn resume(&self, run: &mut Run, seeds_and_results: &[Arg]) -> Result<()> {
        run.resume(seeds_and_results).map(|()| self.measure(run)).map_err(from_runtime)
    }

    fn measure(&self, run: &Run) {
        self.0.peak_scratch.fetch_max(run.peak_scratch(), Ordering::Relaxed);
    }
}

fn shadow(parameter: &Parameter, is_result: bool) -> Parameter {
    let kind = if parameter.is_buffer() || is_result {
        ParameterKind::Buffer(parameter.layout().widened())
    } else {
        parameter.kind.clone()
    };
    Parameter { kind, written: is_result, ..parameter.clone() }
}

impl fmt::Debug for Derivative {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Derivative")
            .field("kernel", &self.0.kernel)
            .field("mode", &self.0.request.mode)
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
