//! Takes one case through every check.

use std::fs::File;
use std::io::Read;
use std::panic::{AssertUnwindSafe, catch_unwind};

use kerngrad::{Arguments, Kernel, Mode, Queue, Range, Request, Source, Standard};
use kerngrad_runtime::Device;

use crate::case::Case;
use crate::compare::{Compared, Comparison};
use crate::launch::Launcher;
use crate::oracle::{self, Data};
use crate::parameters::{Element, Kind, Parameter};
use crate::source::{IN_PLACE, KERNEL, Text};

/// What Oclgrind writes about a kernel that misbehaves.
const COMPLAINTS: &[&str] = &["data race", "Invalid ", "divergence", "Unaligned", "FATAL ERROR"];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
pub enum Stage {
    /// kerngrad accepts the kernel.
    Compilation,
    /// kerngrad generates its derivatives.
    Differentiation,
    /// The driver runs the original source.
    Reference,
    /// The translated kernel gives the original's results.
    Translation,
    /// Forward mode agrees with finite differences of the original.
    Forward,
    /// Reverse or split mode is the transpose of forward mode.
    Adjoint,
    /// So is `__enzyme_autodiff`, unless it points to `kerngrad diff`.
    InPlace,
    /// Forward mode of order two agrees with second differences, and the Hessian's product with it.
    Second,
}

#[derive(Clone, Debug)]
pub struct Failure {
    pub stage: Stage,
    pub message: String,
}

impl Failure {
    fn refuses_determinism(&self) -> bool {
        self.message.lines().next().is_some_and(|line| line.contains("not deterministic"))
    }

    /// Whether the two look like one fault, in kernels that differ in their names and numbers.
    pub fn resembles(&self, other: &Self) -> bool {
        let gist = |failure: &Self| -> String {
            let line = failure.message.lines().next().unwrap_or_default();
            line.split('`')
                .step_by(2)
                .flat_map(str::chars)
                .filter(char::is_ascii_alphabetic)
                .take(24)
                .collect()
        };
        self.stage == other.stage && gist(self) == gist(other)
    }
}

impl std::fmt::Display for Failure {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{:?}: {}", self.stage, self.message)
    }
}

#[derive(Debug, PartialEq, Eq)]
pub enum Success {
    Passed,
    /// Judged by the reference alone, finite differences cannot check this kernel.
    TooRough,
}

pub struct Checker {
    queue: Queue,
    reference: Device,
    /// Where this process's standard error goes.
    log: Option<File>,
}

impl Checker {
    pub fn open(device: &str, reference: &str, log: Option<File>) -> Result<Self, String> {
        Ok(Self {
            queue: Queue::open(device).map_err(|error| error.to_string())?,
            reference: Device::open(Some(reference)).map_err(|error| error.to_string())?,
            log,
        })
    }

    pub fn devices(&self) -> String {
        format!("testing {}, against {}", self.queue.device(), self.reference.info())
    }

    pub fn source(&self, case: &Case, text: &Text) -> String {
        text.source(case.precision, !self.queue.device().platform().contains("Oclgrind"))
    }

    /// Runs the check of stage `last`, and those that it rests on.
    pub fn check(&self, case: &Case, last: Stage) -> Result<Success, Failure> {
        match self.check_against(case, &Text::of(case), last) {
            Err(failure) if case.deterministic && failure.refuses_determinism() => {
                self.check(&Case { deterministic: false, ..case.clone() }, last)
            }
            outcome => outcome,
        }
    }

    fn check_against(&self, case: &Case, original: &Text, last: Stage) -> Result<Success, Failure> {
        let text = Text::of(case);
        let source = Source::opencl(self.source(case, &text)).standard(case.standard);
        let kernel = self.stage(Stage::Compilation, || Ok(source.build()?.kernel(KERNEL)?))?;
        let derive = |mode| {
            self.stage(Stage::Differentiation, || {
                Ok(kernel.derivative(&request(case, &text, mode))?)
            })
        };
        if last == Stage::Differentiation {
            derive(Mode::Forward)?;
            derive(case.adjoint_mode)?;
        }
        if last < Stage::Reference {
            return Ok(Success::Passed);
        }
        let expected = self.stage(Stage::Reference, || {
            let size = if text.has_sub_groups() { self.sub_group_size(case)? } else { 1 };
            Ok(oracle::expect(&self.reference, case, original, size)?)
        })?;
        let Some(expected) = &expected else { return Ok(Success::TooRough) };
        let (queue, parameters, inputs) = (&self.queue, &text.parameters[..], &expected.inputs);
        let compare =
            Comparison { launcher: Launcher { queue, case, parameters, inputs }, expected };
        if last >= Stage::Translation {
            self.stage(Stage::Translation, || compare.translation(&kernel))?;
        }
        if last >= Stage::Forward {
            let forward = derive(Mode::Forward)?;
            let tangents = self.stage(Stage::Forward, || compare.forward(&forward))?;
            if last == Stage::InPlace && case.in_place {
                self.stage(Stage::InPlace, || self.in_place(&compare, &text, &tangents))?;
            }
            if last >= Stage::Adjoint {
                let adjoint = derive(case.adjoint_mode)?;
                self.stage(Stage::Adjoint, || compare.adjoint(&adjoint, &tangents))?;
            }
            if last == Stage::Second {
                self.stage(Stage::Second, || second_order(&compare, &kernel, &text, &tangents))?;
            }
        }
        Ok(Success::Passed)
    }

    fn in_place(&self, compare: &Comparison, text: &Text, tangents: &Data) -> Compared<()> {
        let case = compare.launcher.case;
        let Some(has_shadow) = in_place_shadows(case, text) else { return Ok(()) };
        let source = self.source(case, text) + &text.in_place_caller(case.precision, &has_shadow);
        match Source::opencl(source).standard(Standard::Cl30).build()?.kernel(IN_PLACE) {
            Err(error) if error.help().is_some_and(|help| help.contains("`kerngrad diff`")) => {
                Ok(())
            }
            kernel => compare.in_place(&kernel?, &has_shadow, tangents),
        }
    }

    #[expect(unsafe_code, reason = "a launch runs its kernel unchecked")]
    fn sub_group_size(&self, case: &Case) -> kerngrad::Result<usize> {
        let probe = "kernel void probe(global uint* size) {
                         size[get_global_id(0)] = sub_group_reduce_max(get_max_sub_group_size());
                     }";
        let kernel = Source::opencl(probe).build()?.kernel("probe")?;
        let group = [case.sizes.group()];
        let size = self.queue.zeros::<u32>(group[0])?;
        let (range, arguments) = (Range::new(group).local(group), Arguments::new().arg(0, &size));
        // SAFETY: each work-item writes its own element.
        unsafe { kernel.launch(&self.queue, &range, &arguments)? };
        Ok(size.read()?[0] as usize)
    }

    /// Runs one check. A panic fails it, as does a complaint of the driver.
    fn stage<T>(&self, stage: Stage, check: impl FnOnce() -> Compared<T>) -> Result<T, Failure> {
        // After a crash, this line of the log tells whose it was.
        eprintln!("{stage:?}");
        let outcome = catch_unwind(AssertUnwindSafe(check));
        let mut logged = Vec::new();
        if let Some(mut log) = self.log.as_ref() {
            log.read_to_end(&mut logged).expect("the log can be read");
        }
        let logged = String::from_utf8_lossy(&logged);
        let excerpt =
            |start: usize| logged[start..].lines().take(16).collect::<Vec<_>>().join("\n");
        let first_of = |signs: &[&str]| signs.iter().filter_map(|sign| logged.find(sign)).min();
        let message = match (outcome, first_of(COMPLAINTS)) {
            (Err(_), _) => first_of(&["panicked at"]).map_or("panicked".into(), excerpt),
            (_, Some(start)) => excerpt(start),
            (Ok(Err(error)), None) => error.to_string(),
            (Ok(Ok(value)), None) => return Ok(value),
        };
        Err(Failure { stage, message })
    }
}

fn second_order(
    compare: &Comparison,
    kernel: &Kernel,
    text: &Text,
    tangents: &Data,
) -> Compared<()> {
    let request = |mode| request(compare.launcher.case, text, mode);
    let second = kernel.derivative(&request(Mode::Forward).order(2))?;
    compare.curvature(&second)?;
    if text.has_tickets() {
        return Ok(());
    }
    compare.product(&kernel.derivative(&request(Mode::Hvp).gradient(true))?, &second, tangents)
}

/// Which parameters `__enzyme_autodiff` gets a shadow for, unless one needs more than a like buffer.
pub fn in_place_shadows(case: &Case, text: &Text) -> Option<Vec<bool>> {
    let has_shadow = |owner: usize| {
        let Parameter { name, element, kind } = text.parameters[owner];
        match (kind, element) {
            (Kind::Local, _) | (_, Element::Half) => None,
            // Clang crashes on a struct among variadic arguments.
            (Kind::Value, Element::Record) => None,
            (_, Element::Int) => Some(false),
            (Kind::Value, _) => (!case.wrt.contains(name)).then_some(false),
            (Kind::Input(_), _) => Some(case.wrt.contains(name)),
            _ => Some(true),
        }
    };
    oracle::owners(case, &text.parameters).into_iter().map(has_shadow).collect()
}

fn request(case: &Case, text: &Text, mode: Mode) -> Request {
    let request = Request::new(mode).wrt(text.present(&case.wrt)).of(text.present(&case.of));
    let request = request.accumulate(case.accumulate).keep_primal(case.keep_primal);
    let request = request.deterministic(case.deterministic);
    let request = case.memory_budget.into_iter().fold(request, Request::memory_budget);
    case.disabled_pass.into_iter().fold(request, Request::disable)
}
