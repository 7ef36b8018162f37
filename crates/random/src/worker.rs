//! The process that checks seeds. It reads one on each line, and answers each with one line.

use std::fs::File;
use std::io::{self, BufRead};
use std::path::Path;
use std::time::{Duration, Instant};

use fastrand::Rng;

use crate::Options;
use crate::case::Case;
use crate::check::{Checker, Failure, Success, in_place_shadows};
use crate::shrink::shrink;
use crate::source::Text;

/// Kernels longer than this, in bytes, take long to compile and find little more.
const MAX_LENGTH: usize = 4500;
const MAX_ROUGH_KERNELS: usize = 20;

/// Starts an answer, and is followed by the number of kernels that were too rough.
pub const PASSED: &str = "passed ";
/// Starts an answer, and is followed by a summary.
pub const FAILED: &str = "failed ";

pub fn serve(options: &Options, log: &Path) -> Result<(), String> {
    let log = File::open(log).map_err(|error| error.to_string())?;
    let checker = Checker::open(&options.device, options.reference_device(), Some(log))?;
    for line in io::stdin().lock().lines().map_while(Result::ok) {
        let seed = line.parse().map_err(|_| format!("`{line}` is no seed"))?;
        println!("{}", answer(options, &checker, seed).map_err(|error| error.to_string())?);
    }
    Ok(())
}

/// The kernels of a seed, of which the first that finite differences can check is used.
pub fn cases(seed: u64, max_groups: usize) -> impl Iterator<Item = Case> {
    let mut rng = Rng::with_seed(seed).fork();
    std::iter::repeat_with(move || Case::draw(&mut rng, max_groups))
        .filter(|case| Text::of(case).len() <= MAX_LENGTH)
}

fn answer(options: &Options, checker: &Checker, seed: u64) -> io::Result<String> {
    let path = options.report_path(seed);
    for (rough, case) in cases(seed, options.groups.get()).take(MAX_ROUGH_KERNELS).enumerate() {
        // Written first, so that it is there after a crash or a hang.
        std::fs::write(&path, report(checker, &case, "the check did not finish"))?;
        match checker.check(&case, options.until) {
            Ok(Success::TooRough) => {}
            Ok(Success::Passed) => {
                std::fs::remove_file(path)?;
                return Ok(format!("{PASSED}{rough}"));
            }
            Err(failure) => {
                std::fs::write(&path, report(checker, &case, &failure.to_string()))?;
                let (case, failure) = minimise(options, checker, case, failure);
                std::fs::write(&path, report(checker, &case, &failure.to_string()))?;
                return Ok(format!(
                    "{FAILED}{}",
                    failure.to_string().lines().next().unwrap_or_default()
                ));
            }
        }
    }
    Ok(format!("{FAILED}no kernel was smooth enough to check"))
}

fn minimise(
    options: &Options,
    checker: &Checker,
    case: Case,
    mut failure: Failure,
) -> (Case, Failure) {
    let deadline = Instant::now() + Duration::from_secs(options.shrink_seconds);
    let case = shrink(case, deadline, |case| match checker.check(case, failure.stage) {
        Err(other) if other.resembles(&failure) => {
            failure = other;
            true
        }
        _ => false,
    });
    (case, failure)
}

/// The source, under a comment that says what went wrong and how it was launched.
fn report(checker: &Checker, case: &Case, problem: &str) -> String {
    let text = Text::of(case);
    let Case { sizes, standard, adjoint_mode, accumulate, keep_primal, .. } = case;
    let Case { memory_budget, disabled_pass, aliases, deterministic, .. } = case;
    let (wrt, of) = (text.present(&case.wrt).join(","), text.present(&case.of).join(","));
    let head = format!(
        "{problem}\n\n--wrt {wrt} --of {of}, {standard:?}, {adjoint_mode:?}, aliases {aliases:?}\n\
         accumulate {accumulate}, keep primal {keep_primal}, budget {memory_budget:?}, without pass {disabled_pass:?}\n\
         deterministic {deterministic}, {sizes:?}"
    );
    let comment: String = head.lines().map(|line| format!("// {line}\n")).collect();
    let shadows = in_place_shadows(case, &text).filter(|_| problem.starts_with("InPlace"));
    let caller = shadows.map(|has_shadow| text.in_place_caller(case.precision, &has_shadow));
    comment + &checker.source(case, &text) + &caller.unwrap_or_default()
}
