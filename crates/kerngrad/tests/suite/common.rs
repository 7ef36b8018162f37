//! The steps that tests of every kind share.

use kerngrad::{Error, ErrorKind, Kernel, Source, Standard};

/// The kernel `k` of a text in OpenCL C.
#[track_caller]
pub fn kernel(text: &str) -> Kernel {
    kernel_in(&Source::opencl(text))
}

/// The kernel `k` of a text in OpenCL C 2.0.
#[track_caller]
pub fn kernel_2_0(text: &str) -> Kernel {
    kernel_in(&Source::opencl(text).standard(Standard::Cl20))
}

#[track_caller]
fn kernel_in(source: &Source) -> Kernel {
    match source.build().and_then(|bundle| bundle.kernel("k")) {
        Ok(kernel) => kernel,
        Err(error) => panic!("{error}"),
    }
}

/// The refusal has these words and a way out, and blames the line that ends in `// here`.
#[track_caller]
pub fn assert_refused_here<T>(outcome: Result<T, Error>, words: &str) {
    let Err(error) = outcome else { panic!("not refused with `{words}`") };
    assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
    assert!(error.message().contains(words) && error.help().is_some(), "{error}");
    let line = error.location().and_then(|location| location.text()).unwrap_or_default();
    assert!(line.ends_with("// here"), "{error}");
}

pub fn dot(a: &[f64], b: &[f64]) -> f64 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

pub fn widened(values: &[f32]) -> Vec<f64> {
    values.iter().copied().map(f64::from).collect()
}

/// Whether each number that is `due` is found at its place, within a tolerance that is relative to
/// its own size and the typical one. The error tells of the first that is not.
pub fn compare(
    found: &[f64],
    due: impl Iterator<Item = (usize, f64)> + Clone,
    tolerance: f64,
) -> Result<(), String> {
    let squares: f64 = due.clone().map(|(_, due)| due * due).sum();
    let typical = (squares / due.clone().count() as f64).sqrt();
    let is_right =
        |&(at, due): &(usize, f64)| (found[at] - due).abs() <= tolerance * (due.abs() + typical);
    let wrong = Vec::from_iter(due.filter(|pair| !is_right(pair)));
    let Some(&(at, due)) = wrong.first() else { return Ok(()) };
    Err(format!("[{at}] is {}, not {due} ({} are wrong)", found[at], wrong.len()))
}
