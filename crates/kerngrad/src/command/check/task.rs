//! A derivative, and the function whose differences it must match.

use kerngrad::{Derivative, Differences, Numbers, Request, Scalar};

use super::dense::{Dense, Side};
use super::device::OnDevice;
use super::stage::Stage;
use super::subject::{Sparse, Subject, Variable};
use crate::command::failure::Result;
use crate::command::options::{LaunchOptions, Mode};

pub struct Task<'a> {
    pub mode: Mode,
    pub request: Request,
    pub accumulates: bool,
    pub function: Function<'a>,
}

#[derive(Clone, Copy)]
pub enum Function<'a> {
    Kernel,
    /// The gradient for this cotangent, whose derivative is a Hessian.
    Gradient(&'a Sparse),
    /// The derivative of this order along a line through the point, as a function on that line.
    OnLine(u32, &'a Sparse),
}

impl<'a> Task<'a> {
    /// The derivative that the options describe.
    pub fn asked(options: &LaunchOptions, mode: Mode, function: Function<'a>) -> Result<Self> {
        let (request, accumulates) = (options.request_in(mode)?, options.derivative.accumulate);
        Ok(Self { mode, request, accumulates, function })
    }

    /// One that a higher derivative is checked against. It has the same inputs and outputs.
    pub fn lower(options: &LaunchOptions, mode: Mode, function: Function<'a>) -> Self {
        let is_forward = mode == Mode::Forward;
        let mut request = Request::new(if is_forward {
            kerngrad::Mode::Forward
        } else {
            kerngrad::Mode::Reverse
        });
        if !options.derivative.wrt.is_empty() {
            request = request.wrt(&options.derivative.wrt);
        }
        if !options.derivative.of.is_empty() {
            request = request.of(&options.derivative.of);
        }
        if let Function::OnLine(order, _) = function {
            request = request.order(order + 1);
        }
        let request = options.memory_budget.into_iter().fold(request, Request::memory_budget);
        Self { mode, request, accumulates: false, function }
    }

    pub fn derivative(&self, stage: &Stage) -> kerngrad::Result<Derivative> {
        stage.kernel.derivative(&self.request)
    }

    /// The derivative on the device, with the seeds that stay the same throughout.
    fn place(&self, stage: &Stage, derivative: Derivative, seed: &Sparse) -> Result<OnDevice> {
        let mut placed = OnDevice::new(stage.launch()?, derivative, self.mode, self.accumulates)?;
        placed.set_seeds(seed)?;
        Ok(placed)
    }

    pub fn subject(&self, stage: &Stage, derivative: Derivative) -> Result<Box<dyn Subject>> {
        let seed = match self.function {
            Function::Kernel => &[],
            Function::Gradient(seed) | Function::OnLine(_, seed) => seed,
        };
        let mut placed = self.place(stage, derivative, seed)?;
        if let Function::OnLine(..) = self.function {
            return Ok(Box::new(Dense::column(placed.results()?)));
        }
        let Some(matrix) = placed.launch.matrix.clone() else { return Ok(Box::new(placed)) };
        placed.results()?;
        let [inputs, outputs] = Variable::all_of(&stage.differences()?);
        let (kernel, options) = (&stage.kernel, &stage.options.derivative.matrix);
        let columns = Side { kernel, options, variables: &inputs, are_inputs: true };
        let rows = Side { variables: &outputs, are_inputs: false, ..columns };
        let rows = if self.mode == Mode::Jacobian { &rows } else { &columns };
        Ok(Box::new(Dense::of(&matrix, rows, &columns)?))
    }

    pub fn differences(&self, stage: &Stage) -> Result<Differences<'a>> {
        let kernel = stage.differences()?;
        let (mode, function, seed) = match self.function {
            Function::Kernel => return Ok(kernel),
            Function::Gradient(seed) => (Mode::Reverse, Function::Kernel, seed),
            Function::OnLine(order, seed) => {
                (Mode::Forward, Function::OnLine(order - 1, seed), seed)
            }
        };
        let lower = Task::lower(stage.options, mode, function);
        let mut placed = lower.place(stage, lower.derivative(stage)?, seed)?;
        let mut results = placed.results()?.into_iter();
        let shaped = if mode == Mode::Reverse { kernel.inputs() } else { kernel.outputs() };
        let outputs = Vec::from_iter(shaped.iter().map(|it| Numbers {
            name: format!("d_{}", it.name),
            scalar: it.scalar,
            values: results.by_ref().take(it.values.len()).collect(),
        }));
        let inputs = kernel.inputs().to_vec();
        if mode == Mode::Reverse {
            return Ok(Differences::of_function(inputs, outputs, move |at| placed.results_at(at)));
        }
        let scalar = inputs.iter().map(|it| it.scalar).min_by_key(|it| it.size());
        let name = Vec::from_iter(inputs.iter().map(|it| it.name.as_str())).join(", ");
        let line = Numbers { name, scalar: scalar.unwrap_or(Scalar::F64), values: vec![0.0] };
        let point = Vec::from_iter(inputs.into_iter().flat_map(|it| it.values));
        Ok(Differences::of_function(vec![line], outputs, move |distance| {
            let mut moved = point.clone();
            seed.iter().for_each(|&(at, by)| moved[at] += distance[0] * by);
            placed.results_at(&moved)
        }))
    }
}
