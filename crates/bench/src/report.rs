//! The results of a run, as `--json` saves them.

use kerngrad::ErrorKind;
use serde::{Deserialize, Serialize};

use crate::ceilings::Ceilings;
use crate::compare::TOLERANCE;
use crate::generated::Measurement;
use crate::workload::{Set, Size, Work};

#[derive(Serialize, Deserialize)]
pub struct Report {
    pub device: String,
    pub api: String,
    pub size: Size,
    pub repeats: u32,
    pub disabled: Vec<String>,
    #[serde(default)]
    pub autotuned: bool,
    #[serde(default)]
    pub deterministic: bool,
    pub ceilings: Ceilings,
    pub rows: Vec<Row>,
}

#[derive(Serialize, Deserialize)]
pub struct Row {
    pub workload: String,
    pub set: Set,
    pub work: Work,
    pub primal_ms: f64,
    pub baseline_ms: f64,
    /// Its ratio is to the original primal.
    pub translated: Outcome,
    /// Its ratio is to the baseline.
    pub adjoint: Outcome,
    /// Its ratio is to the original primal.
    pub forward: Outcome,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(tag = "status", rename_all = "snake_case")]
pub enum Outcome {
    Right(Figures),
    Wrong(Figures),
    Refused { reason: String },
    Failed { reason: String },
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Figures {
    pub ms: f64,
    pub ratio: f64,
    pub error: f64,
    pub scratch_bytes: u64,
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

    pub fn right(&self) -> Option<&Figures> {
        if let Self::Right(figures) = self { Some(figures) } else { None }
    }

    /// Its ratio, or why it has none that counts.
    pub fn verdict(&self) -> String {
        match self {
            Self::Right(Figures { ratio, .. }) => format!("{ratio:.2}x"),
            Self::Wrong(_) => "WRONG".into(),
            Self::Refused { .. } => "refused".into(),
            Self::Failed { .. } => "FAILED".into(),
        }
    }
}

impl Row {
    pub fn outcomes(&self) -> [&Outcome; 3] {
        [&self.translated, &self.adjoint, &self.forward]
    }

    /// A refusal is no fault.
    pub fn is_faulty(&self) -> bool {
        self.outcomes().iter().any(|it| matches!(it, Outcome::Wrong(_) | Outcome::Failed { .. }))
    }

    /// The most that one of its jobs held, in MiB.
    pub fn scratch(&self) -> f64 {
        let right = self.outcomes().into_iter().filter_map(Outcome::right);
        right.map(|figures| figures.scratch_bytes).max().unwrap_or(0) as f64 / f64::from(1 << 20)
    }
}

impl Report {
    /// The device, and how the run differs from the usual one.
    pub fn title(&self) -> String {
        let mut title = format!("{}: {}", self.api, self.device);
        if self.deterministic {
            title += ", deterministic";
        }
        if !self.disabled.is_empty() {
            title += &format!(", without {}", self.disabled.join(", "));
        }
        if self.autotuned { title + ", autotuned" } else { title }
    }

    /// The generated adjoint's share of the nearer ceiling.
    pub fn share(&self, row: &Row) -> String {
        let share = row.adjoint.right().map(|figures| self.ceilings.share(row.work, figures.ms));
        share.map_or(String::new(), |(share, ceiling)| format!("{:.0}% {ceiling}", 100.0 * share))
    }

    /// The sets that have rows.
    pub fn sets(&self) -> impl Iterator<Item = SetOfRows<'_>> {
        self.rows.chunk_by(|a, b| a.set == b.set).map(SetOfRows)
    }
}

pub struct SetOfRows<'a>(pub &'a [Row]);

impl SetOfRows<'_> {
    pub fn name(&self) -> String {
        format!("{:?} {}", self.0[0].set, self.0.len()).to_lowercase()
    }

    /// For each of a row's outcomes: over the rows that are right, and their number if not all.
    pub fn geometric_means(&self) -> [String; 3] {
        std::array::from_fn(|column| {
            let right = self.0.iter().filter_map(|row| row.outcomes()[column].right());
            let logarithms: Vec<f64> = right.map(|figures| figures.ratio.ln()).collect();
            let mean = (logarithms.iter().sum::<f64>() / logarithms.len() as f64).exp();
            match logarithms.len() {
                0 => String::new(),
                count if count == self.0.len() => format!("{mean:.2}x"),
                count => format!("({count} of {}) {mean:.2}x", self.0.len()),
            }
        })
    }
}
