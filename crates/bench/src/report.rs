//! The results, as a table and as JSON.

use std::io::{self, Write, stdout};

use kerngrad::ErrorKind;
use serde::Serialize;

use crate::compare::TOLERANCE;
use crate::generated::Measurement;
use crate::workload::Size;

#[derive(Serialize)]
pub struct Report {
    pub device: String,
    pub size: Size,
    pub repeats: u32,
    pub disabled: Vec<String>,
    pub rows: Vec<Row>,
}

#[derive(Serialize)]
pub struct Row {
    pub workload: &'static str,
    pub primal_ms: f64,
    pub baseline_ms: f64,
    /// Its ratio is to the original primal.
    pub translated: Outcome,
    /// Its ratio is to the baseline.
    pub adjoint: Outcome,
    /// Its ratio is to the original primal.
    pub forward: Outcome,
}

#[derive(Clone, Serialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Right(Figures),
    Wrong(Figures),
    Refused { reason: String },
    Failed { reason: String },
}

#[derive(Clone, Copy, Serialize)]
pub struct Figures {
    ms: f64,
    ratio: f64,
    error: f64,
    scratch_bytes: u64,
}

impl Outcome {
    pub fn judge(
        measured: kerngrad::Result<Measurement>,
        reference_ms: f64,
        error: impl FnOnce(&[Vec<f32>]) -> f64,
    ) -> Self {
        match measured {
            Ok(Measurement { ms, scratch_bytes, results }) => {
                let (ratio, error) = (ms / reference_ms, error(&results));
                let figures = Figures { ms, ratio, error, scratch_bytes };
                if error <= TOLERANCE { Self::Right(figures) } else { Self::Wrong(figures) }
            }
            Err(error) if error.kind() == ErrorKind::Refused => {
                Self::Refused { reason: error.to_string() }
            }
            Err(error) => Self::Failed { reason: error.to_string() },
        }
    }

    fn right(&self) -> Option<&Figures> {
        if let Self::Right(figures) = self { Some(figures) } else { None }
    }

    fn cell(&self) -> String {
        match self {
            Self::Right(Figures { ms, ratio, .. }) => format!("{ms:.3} {ratio:7.2}x"),
            Self::Wrong(Figures { ms, .. }) => format!("{ms:.3}    WRONG"),
            Self::Refused { .. } => "refused".into(),
            Self::Failed { .. } => "FAILED".into(),
        }
    }
}

const LEGEND: &str =
    "Medians in ms. The adjoint's ratio is to the baseline, the others' to the primal.";
const COLUMNS: [&str; 3] = ["translated", "adjoint", "forward"];

impl Row {
    fn outcomes(&self) -> [&Outcome; 3] {
        [&self.translated, &self.adjoint, &self.forward]
    }

    /// A refusal is no fault.
    pub fn is_faulty(&self) -> bool {
        self.outcomes().iter().any(|it| matches!(it, Outcome::Wrong(_) | Outcome::Failed { .. }))
    }

    pub fn print(&self) -> io::Result<()> {
        let right = || self.outcomes().into_iter().filter_map(Outcome::right);
        let scratch = right().map(|figures| figures.scratch_bytes).max().unwrap_or(0);
        let error = right().map(|figures| figures.error).fold(0.0, f64::max);
        print_line([
            self.workload,
            &format!("{:.3}", self.primal_ms),
            &self.translated.cell(),
            &format!("{:.3}", self.baseline_ms),
            &self.adjoint.cell(),
            &self.forward.cell(),
            &format!("{:.1}", scratch as f64 / f64::from(1 << 20)),
            &format!("{error:.0e}"),
        ])
    }

    fn print_remarks(&self) -> io::Result<()> {
        for (column, outcome) in COLUMNS.iter().zip(self.outcomes()) {
            let remark = match outcome {
                Outcome::Right(_) => continue,
                Outcome::Wrong(it) => &format!("the error is {:.1e}, over {TOLERANCE}", it.error),
                Outcome::Refused { reason } | Outcome::Failed { reason } => reason,
            };
            writeln!(stdout(), "\n{}, {column}: {remark}", self.workload)?;
        }
        Ok(())
    }
}

impl Report {
    pub fn print_header(&self) -> io::Result<()> {
        writeln!(stdout(), "{}, size {:?}\n{LEGEND}", self.device, self.size)?;
        let [translated, adjoint, forward] = COLUMNS;
        print_line(["", "primal", translated, "baseline", adjoint, forward, "scratch MiB", "error"])
    }

    pub fn print_footer(&self) -> io::Result<()> {
        let [translated, adjoint, forward] = [0, 1, 2].map(|column| self.geometric_mean(column));
        print_line(["geometric mean", "", &translated, "", &adjoint, &forward, "", ""])?;
        self.rows.iter().try_for_each(Row::print_remarks)
    }

    /// Over the rows that are right, with their number if they are not all.
    fn geometric_mean(&self, column: usize) -> String {
        let right = self.rows.iter().filter_map(|row| row.outcomes()[column].right());
        let logarithms: Vec<f64> = right.map(|figures| figures.ratio.ln()).collect();
        let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
        match logarithms.len() {
            0 => String::new(),
            count if count == self.rows.len() => format!("{mean:.2}x"),
            count => format!("({count} of {}) {mean:7.2}x", self.rows.len()),
        }
    }
}

fn print_line(cells: [&str; 8]) -> io::Result<()> {
    let [name, primal, translated, baseline, adjoint, forward, scratch, error] = cells;
    let times = format!("{primal:>9} {translated:>18} {baseline:>10} {adjoint:>19} {forward:>18}");
    writeln!(stdout(), "{}", format!("{name:14} {times} {scratch:>12} {error:>6}").trim_end())
}
