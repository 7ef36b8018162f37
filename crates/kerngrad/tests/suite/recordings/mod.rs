//! Several launches as one function. The oracles use plain launches and the host alone.

mod chains;
mod misuse;
mod objects;
mod order;
mod waves;

use kerngrad::*;

fn kernels<const N: usize>(source: &str, names: [&str; N]) -> [Kernel; N] {
    let bundle = Source::opencl(source).standard(Standard::Cl20).build().unwrap();
    names.map(|name| bundle.kernel(name).unwrap())
}

/// Arguments by position.
macro_rules! arguments {
    ($($argument:expr),*) => {
        (0..).zip([$(kerngrad::Argument::from($argument)),*])
            .fold(kerngrad::Arguments::new(), |all, (at, argument): (usize, _)| all.arg(at, argument))
    };
}
use arguments;

#[track_caller]
fn assert_close(found: f64, due: f64, tolerance: f64) {
    assert!((found - due).abs() <= tolerance * (1.0 + due.abs()), "{found}, and not {due}");
}

/// The derivative within the least budget that it asks for, and that budget.
fn within_least(recording: &Recording, request: &Request) -> (RecordingDerivative, u64) {
    let mut budget = 0;
    loop {
        match recording.derivative(&request.clone().memory_budget(budget)) {
            Ok(derivative) => return (derivative, budget),
            Err(error) => {
                let Some((_, least)) = error.message().split_once("needs at least ") else {
                    panic!("{error}")
                };
                budget = least.parse().ok().filter(|&least| least > budget).unwrap();
            }
        }
    }
}
