//! `--mode numerical`: a derivative by central differences, with an estimate of its error.

use kerngrad::{
    Differences, Kernel, Numbers, NumericalRequest, Parameter, Scalar, Slope, SlopeKind,
};

use super::{
    cause, launch, note, precision_note, primal, refuse_any, refuse_shaping, shaped, timed,
};
use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::launch::{Launch, all_assigned};
use crate::command::options::{Assignment, DerivativeOptions, LaunchOptions, Mode, RunOptions};
use crate::command::output;
use crate::command::results::{self, Output};

/// So many inputs, moved one at a time, take long enough to warn of.
const MANY: usize = 1 << 14;

impl LaunchOptions {
    pub fn numerical_request(&self) -> NumericalRequest {
        request(&self.derivative).widen(!self.estimates.no_widen)
    }
}

pub(super) fn request(options: &DerivativeOptions) -> NumericalRequest {
    let mut request = NumericalRequest::new();
    if !options.wrt.is_empty() {
        request = request.wrt(&options.wrt);
    }
    if !options.of.is_empty() {
        request = request.of(&options.of);
    }
    request
}

/// What the seeds ask for.
enum Wanted {
    Along(Vec<(usize, f64)>),
    Gradient(Vec<f64>),
    Jacobian,
}

#[expect(unsafe_code, reason = "the command runs the user's kernel unchecked")]
pub fn numerical(run: &RunOptions) -> Result<()> {
    let options = &run.launch;
    refuse_shaping(&options.derivative, Mode::Numerical)?;
    let tuning = [
        ("--autotune", run.autotune),
        ("--disable", !options.derivative.disable.is_empty()),
        ("--memory-budget", options.memory_budget.is_some()),
    ];
    refuse_any(Mode::Numerical, tuning)?;
    let kernel = options.kernel()?;
    let (launch, request) = (launch(options, &kernel)?, options.numerical_request());
    // SAFETY: the user vouches for the kernel near its arguments by asking for its differences.
    let mut differences =
        unsafe { kernel.differences(&request, &launch.queue, &launch.range, &launch.arguments())? };
    let wanted = Wanted::new(options, &kernel, &launch, &differences)?;
    if let Some(obstacle) = differences.obstacle() {
        note(&precision_note(Some(cause(obstacle))));
    }
    if matches!(&wanted, Wanted::Gradient(_)) && count(differences.inputs()) >= MANY {
        note("a gradient takes about 26 launches for each input, and a --tangent 26 in all");
    }
    let slopes = wanted.measure(&mut differences)?;
    let time = timed(run, || wanted.measure(&mut differences).map(drop))?;
    for (kind, place) in [(SlopeKind::Kink, "at kinks"), (SlopeKind::Noisy, "in noise")] {
        let count = slopes.iter().filter(|slope| slope.kind == kind).count();
        if count > 0 {
            note(&format!("{count} of {} slopes are {place}", slopes.len()));
        }
    }
    let mut outputs = primal(run, &launch, &kernel)?;
    outputs.extend(wanted.outputs(&slopes, &differences, &kernel, &launch)?);
    results::deliver(run.out.as_deref(), &outputs)?;
    output::print_lines(time)
}

fn count(all: &[Numbers]) -> usize {
    all.iter().map(|it| it.values.len()).sum()
}

impl Wanted {
    fn new(
        options: &LaunchOptions,
        kernel: &Kernel,
        launch: &Launch,
        at: &Differences,
    ) -> Result<Self> {
        let joined = |option, given, all: &[Numbers]| -> Result<Vec<f64>> {
            let seeds = all.iter().map(|it| kernel.parameter(&it.name).map(Parameter::seed));
            let seeds = seeds.collect::<kerngrad::Result<Vec<_>>>()?;
            let values = all_assigned(option, given, kernel, &seeds)?;
            let placed = launch.shadows(&seeds, values.into_iter().map(Some))?;
            Ok(placed
                .iter()
                .map(|it| Ok(it.numbers()?.values))
                .collect::<Result<Vec<_>>>()?
                .concat())
        };
        let along = |option, given| {
            Ok(Self::Along(joined(option, given, at.inputs())?.into_iter().enumerate().collect()))
        };
        let is_output = |seed: &Assignment| {
            let name = kernel.parameter(&seed.name).map(Parameter::name);
            name.is_ok_and(|name| at.outputs().iter().any(|it| it.name == name))
        };
        match (&options.seeds[..], &options.tangents[..]) {
            ([], []) => Ok(Self::Jacobian),
            ([], tangents) => along("--tangent", tangents),
            (seeds, []) if seeds.iter().all(is_output) => {
                Ok(Self::Gradient(joined("--seed", seeds, at.outputs())?))
            }
            (seeds, []) => along("--seed", seeds),
            _ => Err(Failure::wrong_call("--mode numerical takes --seed or --tangent, not both")),
        }
    }

    fn measure(&self, differences: &mut Differences) -> Result<Vec<Slope>> {
        Ok(match self {
            Self::Along(direction) => differences.along(direction)?,
            Self::Gradient(cotangent) => differences.gradient(cotangent)?,
            Self::Jacobian => differences.jacobian()?,
        })
    }

    fn outputs(
        &self,
        mut slopes: &[Slope],
        at: &Differences,
        kernel: &Kernel,
        launch: &Launch,
    ) -> Result<Vec<Output>> {
        let results = match self {
            Self::Along(_) => at.outputs(),
            Self::Gradient(_) => at.inputs(),
            Self::Jacobian => {
                let shape = [count(at.outputs()), count(at.inputs())];
                let matrix = |(name, numbers): (String, Vec<f64>)| {
                    let array =
                        Array::plain(Scalar::F64, &shape, bytemuck::cast_slice(&numbers).into());
                    Output { name, layout: Scalar::F64.into(), array }
                };
                return Ok(with_errors("jacobian", slopes, 0.0).map(matrix).into());
            }
        };
        let mut outputs = Vec::new();
        for Numbers { name, values, .. } in results {
            let (parameter, own) = (kernel.parameter(name)?, slopes.split_off(..values.len()));
            let is_double =
                parameter.layout().numbers().all(|(_, it)| !it.is_float() || it.size() == 8);
            let stored = if is_double { 0.0 } else { f32::EPSILON.into() };
            let both = with_errors(&format!("d_{name}"), own.unwrap_or_default(), stored);
            outputs.extend(both.map(|(name, numbers)| shaped(launch, parameter, name, &numbers)));
        }
        Ok(outputs)
    }
}

/// The slopes and their errors, which allow for storing them with this relative error.
fn with_errors(name: &str, slopes: &[Slope], stored: f64) -> [(String, Vec<f64>); 2] {
    let error = |it: &Slope| it.error + it.doubt + stored * it.value.abs().max(0.0);
    [
        (name.into(), slopes.iter().map(|it| it.value).collect()),
        (format!("error_{name}"), slopes.iter().map(error).collect()),
    ]
}
