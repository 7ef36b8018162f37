//! Bounds on the rounding error of a launch.

mod json;
mod report;
mod request;
mod table;

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_diff::{self as diff, rounding};
use kerngrad_ir as ir;
use kerngrad_plan::Plan;
use kerngrad_runtime::Arg;
pub use report::{ErrorReport, LineError, OutputError, VariableError};
pub use request::{ErrorRequest, Operation, Roundoff};

use crate::aliasing::Aliasing;
use crate::error::from_runtime;
use crate::programs::Programs;
use crate::replica::{Floats, Replica, number};
use crate::{Arguments, Kernel, Note, Parameter, Queue, Range, Result, Target};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/estimates.md")]
struct Manual;

impl Kernel {
    /// Generates the kernels that bound each output's rounding error, or refuses at a line that has
    /// no derivative.
    pub fn error_analysis(&self, asked: &ErrorRequest) -> Result<ErrorAnalysis> {
        let request = asked.resolve(self)?;
        let seeds = request.of.iter().map(|&at| self.parameters()[at].seed()).collect();
        let first = Variant::new(self, asked, request)?;
        let variants = Mutex::new(vec![first.clone()]);
        Ok(ErrorAnalysis { kernel: self.clone(), asked: asked.clone(), seeds, first, variants })
    }
}

/// The kernels and the plan that bound the rounding errors of one kernel, on any queue.
pub struct ErrorAnalysis {
    kernel: Kernel,
    asked: ErrorRequest,
    seeds: Vec<Parameter>,
    first: Arc<Variant>,
    /// One for each sharing of buffers that has been launched.
    variants: Mutex<Vec<Arc<Variant>>>,
}

struct Variant {
    request: diff::Request,
    programs: Programs,
    plan: Plan,
    notes: Vec<diff::Note>,
    sources: Vec<Vec<rounding::Source>>,
    sum: ir::Type,
}

impl Variant {
    fn new(kernel: &Kernel, asked: &ErrorRequest, request: diff::Request) -> Result<Arc<Self>> {
        let model = |operation: &rounding::Operation| asked.roundoff(operation, kernel.files());
        let rounding::Analysis { derivative, sources, sum } =
            rounding::analyse(kernel.function(), &request, &model)
                .map_err(|diagnostic| kernel.files().refusal(diagnostic))?;
        let diff::Derivative { kernels, plan, notes } = derivative;
        let programs = Programs::new(kernels);
        Ok(Arc::new(Self { request, programs, plan, notes, sources, sum: sum.into() }))
    }
}

impl ErrorAnalysis {
    /// The outputs. A [seed](Arguments::seed) for one is optional, and its zeros leave those numbers
    /// out. It is laid out as the [seed of a derivative](crate::Derivative::seeds).
    pub fn seeds(&self) -> &[Parameter] {
        &self.seeds
    }

    /// A self-contained source file with the kernels that the [plan](Self::plan_json) launches.
    pub fn emit(&self, target: Target) -> Result<String> {
        self.first.programs.emit(target, self.kernel.files())
    }

    /// The same as bytes, which SPIR-V needs.
    pub fn emit_bytes(&self, target: Target) -> Result<Vec<u8>> {
        self.first.programs.emit_bytes(target, self.kernel.files())
    }

    /// The launches, for a host that runs the [source](Self::emit) itself.
    pub fn plan_json(&self) -> String {
        self.first.plan.to_json()
    }

    /// As [`Derivative::notes`](crate::Derivative::notes).
    pub fn notes(&self) -> Vec<Note> {
        self.first.notes.iter().map(|note| Note::new(note, self.kernel.files())).collect()
    }

    /// Bounds the errors of this launch, and waits. The arguments are left as they were.
    ///
    /// # Safety
    ///
    /// As for [`Kernel::launch`].
    #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
    pub unsafe fn run(
        &self,
        queue: &Queue,
        range: &Range,
        arguments: &Arguments,
    ) -> Result<ErrorReport> {
        let (kernel, signature) = (&self.kernel, self.kernel.parameters());
        let args = kernel.with_variables(queue, arguments)?.args.lower_all(signature)?;
        let given = arguments.seeds.lower("seed", signature, &self.seeds)?;
        let (geometry, variant) = (kernel.geometry(queue, range)?, self.variant(&args)?);
        let (mut seeds, mut results) = (Vec::new(), Vec::new());
        for (&position, sources) in variant.request.of.iter().zip(&variant.sources) {
            let slots = Slots::of(&signature[position], &args[position]);
            let seed = (0..args.len()).filter(|&at| args[at] == args[position]);
            let seed = seed.filter_map(|at| given[at].clone()).next();
            seeds.push(seed.map_or_else(|| slots.ones(queue), Ok)?);
            let table = (sources.len().max(1) * rounding::STRIPES) as u64 * variant.sum.bytes();
            for bytes in [slots.bytes as u64, table] {
                results.push(Arg::Buffer(queue.0.zeros(bytes).map_err(from_runtime)?));
            }
        }
        let program = variant.programs.on(queue, kernel.files())?;
        let (bound, budget) =
            ([&args[..], &seeds, &results].concat(), self.asked.request.memory_budget);
        program.run(&variant.plan, &bound, &geometry, budget).map_err(from_runtime)?;

        // SAFETY: it is the caller's launch, on copies.
        let mut primal = unsafe { Replica::new(kernel, None, queue, range, &args)? };
        primal.run(&[])?;
        let mut outputs = Vec::new();
        for (at, &position) in variant.request.of.iter().enumerate() {
            let slots = Slots::of(&signature[position], &args[position]);
            let table = contents(&results[2 * at + 1])?;
            let row_sum = |row: &[u8]| {
                row.chunks(variant.sum.bytes() as usize).map(|it| number(it, variant.sum)).sum()
            };
            let sums = table.chunks(rounding::STRIPES * variant.sum.bytes() as usize).map(row_sum);
            let measured = report::Measured {
                values: primal.last(position)?,
                bounds: slots.read(&results[2 * at])?,
                chosen: slots.read(&seeds[at])?,
                sums: variant.sources[at].iter().cloned().zip(sums).collect(),
            };
            outputs.push(OutputError::new(signature[position].name(), measured, kernel.files()));
        }
        Ok(ErrorReport { kernel: kernel.name().into(), outputs })
    }

    fn variant(&self, args: &[Arg]) -> Result<Arc<Variant>> {
        let asked = &self.first.request;
        let request = Aliasing::of(args, self.kernel.parameters(), asked).apply(asked);
        let mut variants = self.variants.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = variants.iter().find(|variant| variant.request == request) {
            return Ok(known.clone());
        }
        let variant = Variant::new(&self.kernel, &self.asked, request)?;
        variants.push(variant.clone());
        Ok(variant)
    }
}

impl fmt::Debug for ErrorAnalysis {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorAnalysis").field("kernel", &self.kernel).finish_non_exhaustive()
    }
}

/// Where a seed or the bounds have a number for each float of an output.
struct Slots {
    floats: Floats,
    count: usize,
    /// They are `float`s twice as far apart for `half`, and otherwise laid out as the output.
    stretch: usize,
    bytes: usize,
}

impl Slots {
    fn of(output: &Parameter, arg: &Arg) -> Self {
        let (floats, bytes) = (Floats::of(output.layout()), arg.bytes() as usize);
        let stretch = if floats.scalar() == crate::Scalar::F16 { 2 } else { 1 };
        Self { count: floats.count(bytes), floats, stretch, bytes: bytes * stretch }
    }

    fn places(&self) -> impl Iterator<Item = (usize, ir::Type)> {
        let places = (0..self.count).map(|index| self.floats.place(index));
        places.map(|(offset, ty)| (offset * self.stretch, diff::rules::derivative_type(ty)))
    }

    fn ones(&self, queue: &Queue) -> Result<Arg> {
        let mut bytes = vec![0; self.bytes];
        for (offset, ty) in self.places() {
            let (one, size) =
                (ir::Constant::float(ty, 1.0).bits.to_le_bytes(), ty.bytes() as usize);
            bytes[offset..][..size].copy_from_slice(&one[..size]);
        }
        queue.0.upload(&bytes).map(Arg::Buffer).map_err(from_runtime)
    }

    fn read(&self, arg: &Arg) -> Result<Vec<f64>> {
        let bytes = contents(arg)?;
        Ok(self.places().map(|(offset, ty)| number(&bytes[offset..], ty)).collect())
    }
}

fn contents(arg: &Arg) -> Result<Vec<u8>> {
    arg.as_buffer().map_or(Ok(Vec::new()), |buffer| buffer.to_vec().map_err(from_runtime))
}
