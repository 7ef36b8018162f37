//! The translated primal and the derivatives, through the public library.

use kerngrad::{Argument, Arguments, Buffer, Kernel, Mode, Queue, Range, Request, Result, Source};

use crate::timing::Timing;
use crate::workload::{Data, Problem, Workload};

pub struct Measurement {
    pub ms: f64,
    pub scratch_bytes: u64,
    /// What the last of the repeated runs left.
    pub results: Vec<Vec<f32>>,
}

/// How the derivatives differ from the usual ones.
#[derive(Clone)]
pub struct Passes {
    pub disabled: Vec<String>,
    pub autotune: bool,
    pub deterministic: bool,
    pub width: Option<usize>,
}

/// A kernel with its arguments on the device.
pub struct Generated<'a> {
    queue: &'a Queue,
    problem: &'a Problem,
    timing: Timing,
    kernel: Kernel,
    range: Range,
    arguments: Arguments,
    outputs: Vec<Buffer<f32>>,
}

impl<'a> Generated<'a> {
    pub fn new(
        queue: &'a Queue,
        workload: &Workload,
        problem: &'a Problem,
        timing: Timing,
    ) -> Result<Self> {
        let kernel = Source::opencl(workload.primal).build()?.kernel(workload.name)?;
        let (mut arguments, mut floats) = (Arguments::new(), Vec::new());
        for &(name, ref data) in &problem.args {
            let mut keep = |buffer: Buffer<f32>| {
                floats.push((name, buffer.clone()));
                Argument::from(&buffer)
            };
            let argument = match *data {
                _ if kernel.parameter(name).is_err() => continue,
                Data::Floats(ref values) => keep(queue.upload(values)?),
                Data::Zeros(len) => keep(queue.zeros(len)?),
                Data::Ints(ref values) => (&queue.upload(values)?).into(),
                Data::Float(value) => value.into(),
                Data::Int(value) => (value as i32).into(),
            };
            arguments = arguments.arg(name, argument);
        }
        let find = |name| floats.iter().find(|(other, _)| other == name);
        let outputs = problem.of.iter().filter_map(find).map(|it| it.1.clone()).collect();
        let range = Range::new(&problem.shape.global).local(&problem.shape.local);
        Ok(Self { queue, problem, timing, kernel, range, arguments, outputs })
    }

    pub fn primal(&self) -> Result<Measurement> {
        // SAFETY: the workloads are free of races, and their buffers are sized for their ranges.
        #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
        let launch = || unsafe { self.kernel.launch(self.queue, &self.range, &self.arguments) };
        let ms = self.timing.median(|| self.queue.time(launch))?;
        Ok(Measurement { ms, scratch_bytes: 0, results: read_all(&self.outputs)? })
    }

    pub fn derivative(
        &self,
        mode: Mode,
        Passes { disabled, autotune, deterministic, width }: &Passes,
        seeds: &[Vec<f32>],
    ) -> Result<Measurement> {
        let Problem { wrt, of, .. } = *self.problem;
        let request = Request::new(mode).wrt(wrt.iter().copied()).of(of.iter().copied());
        let request = disabled.iter().fold(request, |request, pass| request.disable(pass));
        let request = request.autotune(*autotune).deterministic(*deterministic);
        let derivative =
            self.kernel.derivative(&width.iter().copied().fold(request, Request::width))?;

        let (seeded, written) = if mode == Mode::Forward { (wrt, of) } else { (of, wrt) };
        let (mut arguments, mut results) = (self.arguments.clone(), Vec::new());
        for (&name, seed) in seeded.iter().zip(seeds) {
            arguments = arguments.seed(name, &self.queue.upload(seed)?);
        }
        for &name in written {
            // An element that the plan fails to write or clear must show.
            let result =
                self.queue.upload(&vec![f32::NAN; self.problem.len(name) * width.unwrap_or(1)])?;
            arguments = arguments.result(name, &result);
            results.push(result);
        }
        // SAFETY: as for the primal.
        #[expect(unsafe_code, reason = "the driver runs the kernel unchecked")]
        let launch = || unsafe { derivative.launch(self.queue, &self.range, &arguments) };
        let ms = self.timing.median(|| self.queue.time(launch))?;
        for tuning in derivative.tunings() {
            eprintln!("  {}, {mode:?}: {tuning}", self.kernel.name());
        }
        Ok(Measurement {
            ms,
            scratch_bytes: derivative.peak_scratch(),
            results: read_all(&results)?,
        })
    }
}

fn read_all(buffers: &[Buffer<f32>]) -> Result<Vec<Vec<f32>>> {
    buffers.iter().map(Buffer::read).collect()
}
