//! Fits a scattering curve of polydisperse spheres to noisy data by Gauss-Newton, and plots the fit.
//!
//! `cargo run --example scattering -- fit.svg`

mod least_squares;
mod plot;

use std::error::Error;
use std::path::Path;

use kerngrad::{Argument, Arguments, Items, Mode, Queue, Range, Request, Source};
use least_squares::{Data, Fit, Linearised};

const POINTS: usize = 200;
const NAMES: [&str; 4] = ["fraction", "radius", "spread", "background"];
pub const TRUTH: [f64; 4] = [0.01, 60.0, 0.08, 0.002];
const GUESS: [f64; 4] = [0.02, 48.0, 0.2, 0.01];
/// The standard deviation of each measurement, relative to its value.
const NOISE: f64 = 0.04;

fn main() -> Result<(), Box<dyn Error>> {
    let path = std::env::args_os().nth(1).unwrap_or("scattering.svg".into());
    let fit = fit_and_plot(&Queue::preferred()?, path.as_ref())?;
    println!("{} steps; χ² is {:.1} for {POINTS} points", fit.steps, fit.chi_squared);
    for (k, name) in NAMES.iter().enumerate() {
        let (value, error, truth) = (fit.parameters[k], fit.errors[k], TRUTH[k]);
        println!("{name:>10} = {value:9.5} ± {error:.5}   (truly {truth})");
    }
    println!("the plot is in {}", path.display());
    Ok(())
}

#[expect(unsafe_code, reason = "a launch runs its kernel unchecked")]
pub fn fit_and_plot(queue: &Queue, path: &Path) -> Result<Fit<4>, Box<dyn Error>> {
    let kernel = Source::opencl(include_str!("spheres.cl")).build()?.kernel("spheres")?;
    // Each point is an item, with one output and a column for each of the model's four floats.
    let request = Request::new(Mode::Jacobian).wrt(["model"]).per_item(Items::new());
    let jacobian = kernel.derivative(&request.keep_primal(true))?;

    let q = Vec::from_iter((0..POINTS).map(|i| 0.004 * 75_f64.powf(i as f64 / POINTS as f64)));
    let on_device = queue.upload(&Vec::from_iter(q.iter().map(|&q| q as f32)))?;
    let (range, intensity) = (Range::new([POINTS]), queue.zeros::<f32>(POINTS)?);
    let arguments = |model: [f64; 4]| {
        let buffers = Arguments::new().arg("q", &on_device).arg("intensity", &intensity);
        buffers.arg("model", Argument::value(model.map(|it| it as f32))).arg("n", POINTS as i32)
    };
    let matrix = jacobian.matrix(queue, &range, &arguments(GUESS))?;
    let linearise = |model| {
        // SAFETY: each work-item touches only its own element, and both buffers have one for each.
        unsafe { jacobian.launch_into(&matrix, queue, &range, &arguments(model))? };
        let values = intensity.read()?.into_iter().map(f64::from).collect();
        let rows = matrix.buffer::<[f32; 4]>()?.read()?;
        Ok(Linearised { values, slopes: rows.into_iter().map(|row| row.map(f64::from)).collect() })
    };

    let data = measure(&linearise(TRUTH)?.values);
    let fit = least_squares::gauss_newton(&data, GUESS, linearise)?;
    let [start, end] = [linearise(GUESS)?.values, linearise(fit.parameters)?.values];
    std::fs::write(path, plot::svg(&q, &data, &start, &end))?;
    Ok(fit)
}

/// Adds normal noise, by the method of Box and Muller.
fn measure(exact: &[f64]) -> Data {
    let mut rng = fastrand::Rng::with_seed(1);
    let mut normal =
        || (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos();
    Data {
        values: exact.iter().map(|value| value * (1.0 + NOISE * normal())).collect(),
        errors: exact.iter().map(|value| value * NOISE).collect(),
    }
}
