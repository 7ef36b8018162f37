//! `--width`: one launch in vector mode against as many separate ones, whose results it must match.

use std::error::Error;
use std::io::{self, Write};

use kerngrad::Mode;

use crate::Bench;
use crate::compare::elementwise;
use crate::generated::{Generated, Passes};
use crate::report::Outcome;
use crate::workload::{Random, Workload};

/// Prints a table, and tells whether every result was right.
pub fn measure(
    bench: &Bench,
    workloads: &[&Workload],
    width: usize,
) -> Result<bool, Box<dyn Error>> {
    let mut out = io::stdout();
    writeln!(out, "{}, {width} seeds", bench.device)?;
    writeln!(
        out,
        "{:14} {:8} {:>13} {:>13} {:>7}",
        "kernel", "mode", "separate, ms", "together, ms", "ratio"
    )?;
    let mut all_right = true;
    for workload in workloads {
        let problem = (workload.make)(bench.size);
        let generated = Generated::new(&bench.queue, workload, &problem, bench.timing)?;
        for (mode, seeded) in [(Mode::Forward, problem.wrt), (Mode::Reverse, problem.of)] {
            let lengths = Vec::from_iter(seeded.iter().map(|name| problem.len(name)));
            let (separate_ms, together) =
                compare(&generated, &bench.passes, mode, &lengths, width)?;
            let together_ms = together.right().map_or(f64::NAN, |figures| figures.ms);
            let (name, mode, verdict) = (workload.name, format!("{mode:?}"), together.verdict());
            writeln!(out, "{name:14} {mode:8} {separate_ms:13.3} {together_ms:13.3} {verdict:>7}")?;
            all_right &= together.right().is_some();
        }
    }
    Ok(all_right)
}

/// The time of the separate launches, and the outcome of the one, for seeds of these lengths.
fn compare(
    generated: &Generated,
    passes: &Passes,
    mode: Mode,
    lengths: &[usize],
    width: usize,
) -> kerngrad::Result<(f64, Outcome)> {
    let (mut random, mut separate_ms) = (Random::new(1), 0.0);
    let (mut seeds, mut results) = (Vec::new(), Vec::new());
    for _ in 0..width {
        let own = Vec::from_iter(lengths.iter().map(|&length| random.floats(-1.0, 1.0, length)));
        let measured = generated.derivative(mode, passes, &own)?;
        separate_ms += measured.ms;
        append(&mut seeds, own);
        append(&mut results, measured.results);
    }
    let together =
        generated.derivative(mode, &Passes { width: Some(width), ..passes.clone() }, &seeds);
    Ok((separate_ms, Outcome::judge(together, separate_ms, |found| elementwise(found, &results))))
}

fn append(arrays: &mut Vec<Vec<f32>>, lane: Vec<Vec<f32>>) {
    arrays.resize(lane.len(), Vec::new());
    arrays.iter_mut().zip(lane).for_each(|(array, own)| array.extend(own));
}
