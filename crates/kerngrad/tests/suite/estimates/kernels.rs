//! Bounds and widening on files of `tests/kernels`: a sample, or those of `KERNGRAD_TEST_KERNELS`.

use kerngrad::{Argument, Arguments, ErrorRequest, NumericalRequest, Range, Source, Standard};

use crate::case::{self, Case, Value};
use crate::devices;
use crate::oracle::Truth;

const SAMPLE: &str = "until_done,softmax";

#[test]
fn true_errors_lie_within_their_bounds() {
    let names = std::env::var("KERNGRAD_TEST_KERNELS").unwrap_or(SAMPLE.into());
    let paths = names.split(',').flat_map(|name| {
        ["basic", "control", "cooperative"].map(|it| case::folder().join(format!("{it}/{name}.cl")))
    });
    let mut faults = Vec::new();
    for path in paths.filter(|path| path.is_file()) {
        match greatest_share(&Case::read(&path, 1)) {
            Ok(share) if share <= 1.0 => println!("{}: {share:.3} of a bound", path.display()),
            outcome => faults.push(format!("{}: {outcome:?}", path.display())),
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

/// The most that an output's distance from the widened kernel's takes of its bound.
fn greatest_share(case: &Case) -> Result<f64, Box<dyn std::error::Error>> {
    let (queue, mut arguments) = (devices::any(), Arguments::new());
    for (position, (_, value)) in case.args.iter().enumerate() {
        let floats = Vec::from_iter(value.floats().iter().map(|&it| it as f32));
        let argument = match value {
            Value::Floats(_) => Argument::from(&queue.upload(&floats)?),
            Value::Float(_) => floats[0].into(),
            Value::Integers(values) => Argument::from(&queue.upload(values)?),
            &Value::Integer(value) => value.into(),
            &Value::Local(count) => Argument::local(count),
        };
        arguments = arguments.arg(position, argument);
    }
    let standard = case.option("std").map(|_| Standard::Cl20);
    let source = standard.into_iter().fold(Source::opencl_file(&case.path)?, Source::standard);
    let (kernel, of) = (source.build()?.kernel("k")?, case.positions("of"));
    let range = Range::new(case.sizes("grid")).local(case.sizes("group"));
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
