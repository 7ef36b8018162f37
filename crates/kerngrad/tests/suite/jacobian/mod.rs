//! Vector mode and Jacobians.

mod cases;
mod command;
mod enzyme;
mod per_item;
#[path = "../../../examples/scattering/main.rs"]
#[expect(dead_code, reason = "the example's `main` only prints what is tested here")]
mod scattering;

use kerngrad::{Kernel, Source, Standard};

use crate::devices;

fn kernel(source: &str) -> Kernel {
    let bundle = Source::opencl(source).standard(Standard::Cl20).build();
    bundle.and_then(|bundle| bundle.kernel("k")).unwrap_or_else(|error| panic!("{error}"))
}

/// Each must be right relative to its own size and the typical one.
#[track_caller]
fn assert_close(what: &str, found: &[f64], due: &[f64], tolerance: f64) {
    assert_eq!(found.len(), due.len(), "{what}");
    let typical = (due.iter().map(|it| it * it).sum::<f64>() / due.len() as f64).sqrt();
    for (at, (found, due)) in found.iter().zip(due).enumerate() {
        let is_right = (found - due).abs() <= tolerance * (due.abs() + typical);
        assert!(is_right, "{what}: element {at} is {found}, not {due}");
    }
}

#[test]
fn the_scattering_example_recovers_its_parameters() {
    let folder = tempfile::tempdir().unwrap();
    let plot = folder.path().join("fit.svg");
    let fit = scattering::fit_and_plot(devices::any(), &plot).unwrap();
    for ((found, error), truth) in fit.parameters.iter().zip(fit.errors).zip(scattering::TRUTH) {
        assert!((found - truth).abs() < 3.0 * error, "{found} ± {error} is not {truth}");
        assert!(error < 0.03 * truth, "{error} says little about {truth}");
    }
    assert!((140.0..260.0).contains(&fit.chi_squared), "χ² is {}", fit.chi_squared);
    let svg = std::fs::read_to_string(plot).unwrap();
    assert!(svg.matches("<circle").count() > 400 && !svg.contains("NaN"));
}
