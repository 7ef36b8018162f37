//! The bounds of one launch, and where they come from.

use std::collections::BTreeMap;

use kerngrad_diff::rounding::{Owner, Source, unit_roundoff};
use kerngrad_ir as ir;

use crate::files::Files;
use crate::{Location, Scalar};

/// What [`ErrorAnalysis::run`](crate::ErrorAnalysis::run) found. It displays as a table.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct ErrorReport {
    /// The kernel's name.
    pub kernel: String,
    /// One for each output buffer.
    pub outputs: Vec<OutputError>,
}

/// The rounding errors of one buffer. Indices count its floats, and means are over those that have
/// a bound.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct OutputError {
    /// The parameter's name.
    pub name: String,
    /// What the kernel computes.
    pub values: Vec<f64>,
    /// A first-order bound on each value's distance from the exact result. It is NaN where the
    /// value is not finite, or a seed left it out.
    pub bounds: Vec<f64>,
    /// The lines that round, the greatest contribution first.
    pub lines: Vec<LineError>,
    /// The variables and buffers that the output depends on, the greatest contribution first.
    pub variables: Vec<VariableError>,
}

/// What the operations on one line add to the mean bound.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LineError {
    /// The line, where it is known.
    pub location: Option<Location>,
    /// Its part of the mean bound.
    pub contribution: f64,
}

/// What a variable adds to the mean bound, and what that bound would be with another type for it.
///
/// In a narrower type, a variable rounds each value that it is given. In a wider one, what is
/// assigned to it is computed in that type, and rounded to the present one for other variables.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VariableError {
    /// Its name in the source.
    pub name: String,
    /// The type of its numbers.
    pub scalar: Scalar,
    /// The part of the mean bound from the expressions that are assigned to it.
    pub contribution: f64,
    /// The mean bound with it in `half`: infinite if it would overflow.
    pub in_half: f64,
    /// The mean bound with it in `float`.
    pub in_float: f64,
    /// The mean bound with it in `double`.
    pub in_double: f64,
}

pub(super) struct Measured {
    pub values: Vec<f64>,
    pub bounds: Vec<f64>,
    /// Zero for the outputs that were left out.
    pub chosen: Vec<f64>,
    /// Each source, summed over all outputs.
    pub sums: Vec<(Source, f64)>,
}

impl OutputError {
    pub(super) fn new(name: &str, measured: Measured, files: Files) -> Self {
        let Measured { values, mut bounds, chosen, mut sums } = measured;
        for ((bound, value), chosen) in bounds.iter_mut().zip(&values).zip(chosen) {
            if chosen == 0.0 || !value.is_finite() {
                *bound = f64::NAN;
            }
        }
        let mut output =
            Self { name: name.into(), values, bounds, lines: Vec::new(), variables: Vec::new() };
        let count = output.bounded().count().max(1) as f64;
        sums.retain(|(_, sum)| *sum != 0.0);
        sums.iter_mut().for_each(|(_, sum)| *sum /= count);
        (output.lines, output.variables) = (lines(&sums, files), variables(&sums));
        output
    }

    /// The indices that have a bound.
    pub(super) fn bounded(&self) -> impl Iterator<Item = usize> {
        (0..self.bounds.len()).filter(|&index| !self.bounds[index].is_nan())
    }

    /// The mean of the bounds, which the contributions of the lines add up to.
    pub fn mean(&self) -> f64 {
        let sum = self.bounded().fold(0.0, |sum, index| sum + self.bounds[index]);
        sum / self.bounded().count().max(1) as f64
    }

    /// The index of the greatest bound, if there is any.
    pub fn worst(&self) -> Option<usize> {
        self.greatest(|index| self.bounds[index])
    }

    /// The index of the greatest bound relative to its value.
    pub fn worst_relative(&self) -> Option<usize> {
        self.greatest(|index| self.relative(index))
    }

    pub(super) fn relative(&self, index: usize) -> f64 {
        let bound = self.bounds[index];
        if bound == 0.0 { 0.0 } else { bound / self.values[index].abs() }
    }

    fn greatest(&self, size: impl Fn(usize) -> f64) -> Option<usize> {
        self.bounded().min_by(|&a, &b| size(b).total_cmp(&size(a)))
    }
}

fn lines(sums: &[(Source, f64)], files: Files) -> Vec<LineError> {
    let mut lines = BTreeMap::new();
    for (source, sum) in sums {
        if let Source::Rounding { location, .. } = source {
            *lines.entry(*location).or_insert(0.0) += sum;
        }
    }
    let line = |(at, contribution)| LineError { location: files.locate(at), contribution };
    let mut lines = Vec::from_iter(lines.into_iter().map(line));
    lines.sort_by(|a, b| b.contribution.total_cmp(&a.contribution));
    lines
}

fn variables(sums: &[(Source, f64)]) -> Vec<VariableError> {
    let mut owners = Vec::from_iter(sums.iter().filter_map(|(source, _)| source.owner()));
    owners.sort();
    owners.dedup();
    let variable = |owner: &Owner| {
        let own = sums.iter().filter(|(source, _)| source.owner() == Some(owner));
        let own = own.filter(|(source, _)| matches!(source, Source::Rounding { .. }));
        VariableError {
            name: owner.name.to_string(),
            scalar: Scalar::from_ir(owner.scalar, false),
            contribution: own.fold(0.0, |all, (_, sum)| all + sum),
            in_half: retyped(sums, owner, ir::Scalar::F16),
            in_float: retyped(sums, owner, ir::Scalar::F32),
            in_double: retyped(sums, owner, ir::Scalar::F64),
        }
    };
    let mut variables = Vec::from_iter(owners.into_iter().map(variable));
    variables.sort_by(|a, b| {
        b.contribution.total_cmp(&a.contribution).then(b.in_half.total_cmp(&a.in_half))
    });
    variables
}

/// The bound with one variable in the type `new`.
fn retyped(sums: &[(Source, f64)], variable: &Owner, new: ir::Scalar) -> f64 {
    let with = |new: ir::Scalar| {
        let term = |(source, sum): &(Source, f64)| {
            let is_own = source.owner() == Some(variable);
            let is_widened = is_own && new > variable.scalar;
            match *source {
                Source::Rounding { scalar, .. } if is_widened => {
                    sum * unit_roundoff(new.max(scalar)) / unit_roundoff(scalar)
                }
                Source::Rounding { .. } => *sum,
                Source::Narrowed { to, .. } if is_own && to == new => *sum,
                Source::Read { .. } if is_widened => *sum,
                _ => 0.0,
            }
        };
        sums.iter().fold(0.0, |all, source| all + term(source))
    };
    // A value that was exact in the old type loses nothing on its way back.
    if new > variable.scalar { with(new).min(with(variable.scalar)) } else { with(new) }
}
