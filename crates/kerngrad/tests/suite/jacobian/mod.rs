//! Vector mode and Jacobians.

mod cases;
mod command;
mod enzyme;
mod per_item;
#[path = "../../../examples/scattering/main.rs"]
#[expect(dead_code, reason = "the example's `main` only prints what is tested here")]
mod scattering;

use crate::common::compare;
use crate::devices;

/// Each must be right relative to its own size and the typical one.
#[track_caller]
fn assert_close(what: &str, found: &[f64], due: &[f64], tolerance: f64) {
    assert_eq!(found.len(), due.len(), "{what}");
    assert_eq!(compare(found, due.iter().copied().enumerate(), tolerance), Ok(()), "{what}");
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
