//! One case on one device, in every mode, against the oracle.

mod second;

use std::sync::Arc;

use kerngrad::{Argument, Arguments, Buffer, Kernel, Mode, Queue, Range, Request, Source};

use crate::case::{Case, Value};
use crate::common::{compare, dot};
use crate::oracle::Truth;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error>>;

pub fn faults_of(case: &Case, queue: &Queue) -> Vec<String> {
    faults_of_source(case, &case.source(), queue)
}

/// `source` is the case's kernel in any language.
pub fn faults_of_source(case: &Case, source: &Source, queue: &Queue) -> Vec<String> {
    let kernel = match case.kernel(source) {
        Ok(kernel) => kernel,
        Err(error) => return vec![error.to_string()],
    };
    let trial = Trial { case, queue, kernel, range: case.range(), truth: Truth::of(case) };
    let modes = [Mode::Forward, Mode::Reverse, Mode::Split];
    let outcomes = modes.map(|mode| (format!("{mode:?}"), trial.derivative(mode)));
    let outcomes = [("primal".into(), trial.primal())].into_iter().chain(outcomes);
    let outcomes = outcomes.chain(trial.second_derivatives());
    outcomes.filter_map(|(name, outcome)| Some(format!("{name}: {}", outcome.err()?))).collect()
}

struct Trial<'a> {
    case: &'a Case,
    queue: &'a Queue,
    kernel: Kernel,
    range: Range,
    truth: Arc<Truth>,
}

/// A value on the device, with its buffer if it is one of floats.
struct Placed {
    position: usize,
    argument: Argument,
    floats: Option<Buffer<f32>>,
}

fn read<'a>(placed: impl IntoIterator<Item = &'a Placed>) -> Outcome<Vec<f64>> {
    let buffers = placed.into_iter().filter_map(|placed| placed.floats.as_ref());
    let contents = buffers.map(Buffer::read).collect::<Result<Vec<_>, _>>()?;
    Ok(contents.into_iter().flatten().map(f64::from).collect())
}

impl Trial<'_> {
    fn place(&self, (position, value): (usize, Value)) -> Placed {
        let (argument, floats) = value.place(self.queue);
        Placed { position, argument, floats }
    }

    fn arguments(&self) -> (Arguments, Vec<Placed>) {
        let values = self.case.args.iter().map(|(_, value)| value.clone()).enumerate();
        let placed = Vec::from_iter(values.map(|value| self.place(value)));
        let add = |all: Arguments, it: &Placed| all.arg(it.position, it.argument.clone());
        (placed.iter().fold(Arguments::new(), add), placed)
    }

    fn primal(&self) -> Outcome {
        let (arguments, args) = self.arguments();
        // SAFETY: Oclgrind holds every case to its bounds.
        unsafe { self.kernel.launch(self.queue, &self.range, &arguments)? };
        self.check_outputs(&args)
    }

    fn check_outputs(&self, args: &[Placed]) -> Outcome {
        let outputs = read(self.case.positions("of").into_iter().map(|at| &args[at]))?;
        self.compare("output", &outputs, self.truth.outputs.iter().copied().enumerate())
    }

    /// The request with all that the case and the environment say.
    fn complete(&self, request: Request) -> Request {
        let is_deterministic = std::env::var_os("KERNGRAD_TEST_DETERMINISTIC").is_some();
        self.case.complete(request.deterministic(is_deterministic))
    }

    fn derivative(&self, mode: Mode) -> Outcome {
        let derivative = self.kernel.derivative(&self.complete(Request::new(mode)))?;
        let (mut arguments, args) = self.arguments();
        let (seeds, results) = self.shadows(mode);
        arguments =
            seeds.iter().fold(arguments, |all, it| all.seed(it.position, it.argument.clone()));
        arguments =
            results.iter().fold(arguments, |all, it| all.result(it.position, it.argument.clone()));
        let kept = || read(seeds.iter().chain(args.iter().filter(|_| mode != Mode::Split)));
        let before = kept()?;
        if mode == Mode::Split {
            // SAFETY: as for the primal.
            let mut tape = unsafe { derivative.record(self.queue, &self.range, &arguments)? };
            // A second sweep must find the tape and the primal results as the first did.
            for _ in 0..2 {
                // SAFETY: nothing else has touched the buffers.
                unsafe { tape.reverse(&arguments)? };
                self.check_gradient(&read(&results)?)?;
                self.check_outputs(&args)?;
            }
        } else {
            // SAFETY: as for the primal.
            unsafe { derivative.launch(self.queue, &self.range, &arguments)? };
            self.check_results(mode, &read(&results)?)?;
        }
        if kept()? == before { Ok(()) } else { Err("a seed or an argument was changed".into()) }
    }

    /// The seeds, and results full of a number that must not survive.
    fn shadows(&self, mode: Mode) -> (Vec<Placed>, Vec<Placed>) {
        let (seeds, results) = match mode {
            Mode::Forward => (self.case.split("wrt", &self.truth.tangent), "of"),
            _ => (self.case.split("of", &self.truth.cotangent), "wrt"),
        };
        let stale =
            |at: usize| (at, Value::Floats(vec![f64::NAN; self.case.args[at].1.floats().len()]));
        let results = self.case.positions(results).into_iter().map(stale);
        let place = |value| self.place(value);
        (seeds.into_iter().map(place).collect(), results.map(place).collect())
    }

    fn check_results(&self, mode: Mode, results: &[f64]) -> Outcome {
        match mode {
            Mode::Forward => {
                self.compare("tangent", results, self.truth.pushed.iter().copied().enumerate())
            }
            _ => self.check_gradient(results),
        }
    }

    /// The product with the tangent covers the elements that the oracle did not sample.
    fn check_gradient(&self, gradient: &[f64]) -> Outcome {
        let Truth { tangent, pushed, cotangent, pulled, .. } = &*self.truth;
        self.compare("gradient", gradient, pulled.iter().copied())?;
        let (found, due) = (dot(gradient, tangent), dot(cotangent, pushed));
        let size = dot(pushed, pushed).sqrt() + dot(gradient, gradient).sqrt();
        if (found - due).abs() <= self.case.tolerance() * size {
            return Ok(());
        }
        Err(format!("⟨Jᵀw, v⟩ is {found}, not {due}").into())
    }

    fn compare(
        &self,
        what: &str,
        found: &[f64],
        due: impl Iterator<Item = (usize, f64)> + Clone,
    ) -> Outcome {
        Ok(compare(found, due, self.case.tolerance()).map_err(|fault| format!("{what}{fault}"))?)
    }
}
