//! What OpenCL 2.0 needs besides right values, which `kernels/opencl2` checks.

mod atomics;
mod launches;
mod spaces;
mod variables;

use kerngrad::{Bundle, Error, ErrorKind, Source, Standard};

fn build(text: &str) -> Bundle {
    Source::opencl(text).standard(Standard::Cl20).build().unwrap_or_else(|error| panic!("{error}"))
}

/// The line to blame ends in `// here`.
#[track_caller]
fn assert_refused<T>(outcome: Result<T, Error>, words: &str) {
    let Err(error) = outcome else { panic!("not refused with `{words}`") };
    assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
    assert!(error.message().contains(words) && error.help().is_some(), "{error}");
    let line = error.location().and_then(|location| location.text()).unwrap_or_default();
    assert!(line.ends_with("// here"), "{error}");
}
