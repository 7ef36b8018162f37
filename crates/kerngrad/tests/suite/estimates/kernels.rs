//! Bounds and widening on files of `tests/kernels`: a sample, or those of `KERNGRAD_TEST_KERNELS`.

use kerngrad::{ErrorRequest, NumericalRequest};

use crate::case::{self, Case};
use crate::devices;
use crate::oracle::Truth;

const SAMPLE: &str = "until_done,softmax";

#[test]
fn true_errors_lie_within_their_bounds() {
    let mut faults = Vec::new();
    for case in case::chosen(SAMPLE) {
        let path = case.path.display();
        match greatest_share(&case) {
            Ok(share) if share <= 1.0 => println!("{path}: {share:.3} of a bound"),
            outcome => faults.push(format!("{path}: {outcome:?}")),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The most that an output's distance from the widened kernel's takes of its bound.
fn greatest_share(case: &Case) -> Result<f64, Box<dyn std::error::Error>> {
    let (queue, kernel) = (devices::any(), case.kernel(&case.source())?);
    let (range, arguments, of) = (case.range(), case.arguments(queue), case.positions("of"));
    let analysis = kernel.error_analysis(&ErrorRequest::new().of(of.clone()))?;
    let request = NumericalRequest::new().wrt(case.positions("wrt")).of(of);
    // SAFETY: Oclgrind holds every case to its bounds, and no input moves.
    let (report, wide) = unsafe {
        let wide = kernel.differences(&request, queue, &range, &arguments)?;
        (analysis.run(queue, &range, &arguments)?, wide)
    };
    if let Some(obstacle) = wide.obstacle() {
        return Err(obstacle.clone().into());
    }
    let exact = Vec::from_iter(wide.outputs().iter().flat_map(|it| it.values.iter().copied()));
    // The oracle's constants are not rounded to `float`.
    let truth = &Truth::of(case).outputs;
    let size = truth.iter().fold(0.0, |size, it| it.abs().max(size));
    if exact.iter().zip(truth).any(|(exact, truth)| (exact - truth).abs() > 1e-5 * size) {
        return Err("the widened kernel is not the oracle's".into());
    }
    let found = report.outputs.iter().flat_map(|it| it.values.iter().zip(&it.bounds));
    let shares = found.zip(exact).map(|((value, bound), exact)| (value - exact).abs() / bound);
    Ok(shares.fold(0.0, f64::max))
}
