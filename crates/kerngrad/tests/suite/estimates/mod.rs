//! Rounding-error bounds and numerical derivatives. Expected values come from the kernels'
//! formulas, evaluated on the host in `f64`.

mod bounds;
mod checks;
mod command;
mod differences;
mod kernels;
mod sharing;
mod widening;

use kerngrad::{Arguments, ErrorRequest, OutputError, Queue, Range};

use crate::common::kernel;

/// The unit roundoff of `float`.
const U: f64 = 1.0 / (1 << 24) as f64;

/// A command line, on the device that builds soonest.
fn quickly(line: &str) -> String {
    format!("{line} --device {}", crate::devices::quickest().device().selector())
}

fn uniform(low: f32, high: f32, count: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(count as u64);
    (0..count).map(|_| low + (high - low) * rng.f32()).collect()
}

/// A launch of `k(x, y)`, where `y` starts as so many zero `float`s.
struct Case<'a> {
    source: &'a str,
    range: Range,
    x: &'a [f32],
    outputs: usize,
}

impl Case<'_> {
    fn arguments(&self, queue: &Queue) -> Arguments {
        let (x, y) = (queue.upload(self.x).unwrap(), queue.zeros::<f32>(self.outputs).unwrap());
        Arguments::new().arg("x", &x).arg("y", &y)
    }

    fn bound_by(&self, request: &ErrorRequest, queue: &Queue) -> OutputError {
        let analysis = kernel(self.source).error_analysis(request).unwrap();
        // SAFETY: each case gives its kernel buffers that are long enough.
        let report = unsafe { analysis.run(queue, &self.range, &self.arguments(queue)) };
        report.unwrap().outputs.remove(0)
    }

    fn bound(&self, queue: &Queue) -> OutputError {
        self.bound_by(&ErrorRequest::new(), queue)
    }
}

#[track_caller]
fn assert_close(found: &[f64], expected: &[f64], tolerance: f64) {
    assert_eq!(found.len(), expected.len());
    for (at, (found, expected)) in found.iter().zip(expected).enumerate() {
        assert!(
            (found - expected).abs() <= tolerance * expected.abs(),
            "{at}: {found} for {expected}"
        );
    }
}

/// Every error is within its bound. Returns the greatest share of a bound that one takes.
#[track_caller]
fn assert_bounded(output: &OutputError, exact: &[f64]) -> f64 {
    assert_eq!(output.values.len(), exact.len());
    let errors = output.values.iter().zip(exact).map(|(value, exact)| (value - exact).abs());
    let shares = errors.zip(&output.bounds).map(|(error, bound)| {
        assert!(error <= *bound, "an error of {error:e} has the bound {bound:e}");
        error / bound
    });
    shares.fold(0.0, f64::max)
}
