//! Derivatives by five-point central differences.

mod ladder;
mod launch;
mod precision;
mod slope;

use std::fmt;

use ladder::Samples;
pub use launch::NumericalRequest;
use precision::Precision;
use slope::median;
pub use slope::{Numbers, Slope, SlopeKind};

use crate::{Error, ErrorKind, Result};

/// The ladder of steps grows by at most so many for the smallest inputs of a direction.
const EXTRA_STEPS: f64 = 12.0;

/// The most entries of a dense Jacobian, which then takes 4 GiB.
const MAX_ENTRIES: usize = 1 << 27;

/// The outputs when some inputs have other values, given as `(index, value)`.
type Function<'a> = dyn FnMut(&[(usize, f64)]) -> Result<Vec<f64>> + 'a;

/// Central differences of a function around one point.
///
/// Indices count the numbers of all the inputs joined, or of all the outputs. A direction costs
/// about 26 evaluations, at steps that shrink by thirds, and each output gets the step that suits it.
pub struct Differences<'a> {
    function: Box<Function<'a>>,
    inputs: Vec<Numbers>,
    outputs: Vec<Numbers>,
    /// The numbers of each, joined.
    point: Vec<Entry>,
    centre: Vec<Entry>,
    is_widened: bool,
    obstacle: Option<Error>,
}

#[derive(Clone, Copy)]
struct Entry {
    value: f64,
    precision: Precision,
    /// The usual size of its neighbours.
    typical: f64,
    /// Whether the function is, at this output, the one whose slope is wanted.
    is_faithful: bool,
}

fn entries(all: &[Numbers], default_size: f64) -> Vec<Entry> {
    let entries = all.iter().flat_map(|it| {
        let (precision, typical) = (it.precision(), it.typical_size().unwrap_or(default_size));
        it.values.iter().map(move |&value| Entry { value, precision, typical, is_faithful: true })
    });
    entries.collect()
}

/// The power of two at or below a size.
fn binade(size: f64) -> f64 {
    size.abs().log2().floor().exp2()
}

impl<'a> Differences<'a> {
    /// The differences of any function, such as several launches in a row. It takes the inputs
    /// joined, and gives the outputs joined, which are `outputs` at `inputs`.
    pub fn of_function(
        inputs: Vec<Numbers>,
        outputs: Vec<Numbers>,
        mut function: impl FnMut(&[f64]) -> Result<Vec<f64>> + 'a,
    ) -> Self {
        let point = Vec::from_iter(inputs.iter().flat_map(|it| it.values.iter().copied()));
        Self::of_changes(inputs, outputs, move |changes| {
            let mut moved = point.clone();
            changes.iter().for_each(|&(at, value)| moved[at] = value);
            function(&moved)
        })
    }

    fn of_changes(
        inputs: Vec<Numbers>,
        outputs: Vec<Numbers>,
        function: impl FnMut(&[(usize, f64)]) -> Result<Vec<f64>> + 'a,
    ) -> Self {
        let (point, centre) = (entries(&inputs, 1.0), entries(&outputs, 0.0));
        let function = Box::new(function);
        Self { function, inputs, outputs, point, centre, is_widened: false, obstacle: None }
    }

    /// The point.
    pub fn inputs(&self) -> &[Numbers] {
        &self.inputs
    }

    /// The function's values there.
    pub fn outputs(&self) -> &[Numbers] {
        &self.outputs
    }

    /// Whether the function is a kernel that has been [widened](crate::Kernel::widened).
    pub fn is_widened(&self) -> bool {
        self.is_widened
    }

    /// Why the kernel runs in its own types, if widening was tried.
    pub fn obstacle(&self) -> Option<&Error> {
        self.obstacle.as_ref()
    }

    /// The power of two of which an input moves by a share: its own size or, for a zero, its
    /// neighbours'.
    ///
    /// # Panics
    ///
    /// If there is no such input.
    pub fn scale(&self, input: usize) -> f64 {
        let Entry { value, precision, typical, .. } = self.point[input];
        let is_resolved = value.abs() * precision.epsilon() > precision.underflow();
        binade(if is_resolved { value } else { typical.max(value.abs()) })
    }

    /// The slope of every output along a direction, given by its components `(index, size)`.
    pub fn along(&mut self, direction: &[(usize, f64)]) -> Result<Vec<Slope>> {
        let is_wrong = |&&(at, by): &&(usize, f64)| at >= self.point.len() || !by.is_finite();
        if let Some((at, by)) = direction.iter().find(is_wrong) {
            let count = self.point.len();
            let message = format!("input {at} of {count} cannot move by {by}");
            return Err(Error::usage(message));
        }
        let direction = Vec::from_iter(direction.iter().copied().filter(|&(_, by)| by != 0.0));
        let reaches = |least: f64| {
            let reach = |&(at, by): &(usize, f64)| self.scale(at).max(least) / (2.0 * binade(by));
            Vec::from_iter(direction.iter().map(reach).filter(|reach| reach.is_normal()))
        };
        let least = |reaches: &[f64]| reaches.iter().copied().reduce(f64::min).unwrap_or(1.0);
        let (own, bold) = (reaches(0.0), least(&reaches(1.0)));
        let unit = median(own.iter().copied()).unwrap_or(1.0);
        let extra = (unit / least(&own)).log(3.0).floor().min(EXTRA_STEPS);
        let slopes = self.measure(&direction, unit, extra as i32)?;
        // A tiny number that is added to ordinary ones shows only if it moves as much as they do.
        let shows = |slopes: &[Slope]| slopes.iter().any(|it| it.kind == SlopeKind::Precise);
        if !shows(&slopes) && bold > 4.0 * unit {
            return self
                .measure(&direction, bold, 0)
                .map(|it| if shows(&it) { it } else { slopes });
        }
        Ok(slopes)
    }

    /// The slope of `⟨cotangent, outputs⟩` by each input, one direction at a time.
    pub fn gradient(&mut self, cotangent: &[f64]) -> Result<Vec<Slope>> {
        if cotangent.len() != self.centre.len() {
            let (given, due) = (cotangent.len(), self.centre.len());
            return Err(Error::usage(format!("{given} cotangents for {due} outputs")));
        }
        let inputs = 0..self.point.len();
        let partial = |input| {
            let terms = self.along(&[(input, 1.0)])?.into_iter().zip(cotangent);
            Ok(Slope::sum(terms.filter(|(_, by)| **by != 0.0).map(|(it, &by)| it.times(by))))
        };
        inputs.map(partial).collect()
    }

    /// The slope of each output by each input, a row for each output.
    pub fn jacobian(&mut self) -> Result<Vec<Slope>> {
        let (rows, columns) = (self.centre.len(), self.point.len());
        if rows.saturating_mul(columns) > MAX_ENTRIES {
            let size = rows as f64 * columns as f64 * size_of::<Slope>() as f64 / 2_f64.powi(30);
            let message = format!("a Jacobian of {rows} × {columns} slopes takes {size:.1} GiB");
            let help = "give a direction, which takes a few launches whatever the size";
            return Err(Error::new(ErrorKind::Refused, message).with_help(help));
        }
        let mut matrix = vec![Slope::UNKNOWN; rows * columns];
        for column in 0..columns {
            for (row, slope) in self.along(&[(column, 1.0)])?.into_iter().enumerate() {
                matrix[row * columns + column] = slope;
            }
        }
        Ok(matrix)
    }

    /// Steps are shares of `unit` times the direction.
    fn measure(&mut self, direction: &[(usize, f64)], unit: f64, extra: i32) -> Result<Vec<Slope>> {
        let coarsest = direction.iter().map(|&(at, _)| self.point[at].precision).min();
        let coarsest = coarsest.unwrap_or(Precision::Double);
        let steps =
            self.outputs.iter().map(Numbers::precision).fold(coarsest, Ord::min).steps(extra);
        let mut runs = Vec::new();
        for &step in &steps {
            runs.push([
                self.evaluate(direction, step * unit)?,
                self.evaluate(direction, -step * unit)?,
            ]);
            let is_still = |run: &Vec<f64>| {
                run.iter()
                    .zip(&self.centre)
                    .all(|(&it, at)| it == at.value || !at.value.is_finite())
            };
            // What two steps cannot move, smaller ones will not.
            if runs.len() == 2 && runs.iter().flatten().all(is_still) {
                break;
            }
        }
        let mut sides = Vec::new();
        let estimate = |(index, entry): (usize, &Entry)| {
            let &Entry { value: centre, precision, typical, is_faithful } = entry;
            sides.clear();
            sides.extend(runs.iter().map(|[up, down]| (up[index], down[index])));
            let precision = precision.min(coarsest);
            let samples = Samples { centre, steps: &steps, sides: &sides, precision, typical };
            let slope = samples.estimate().times(unit.recip());
            let is_sound = is_faithful || slope.kind == SlopeKind::Constant;
            if is_sound {
                slope
            } else {
                Slope { kind: SlopeKind::Noisy, doubt: f64::INFINITY, ..slope }
            }
        };
        Ok(self.centre.iter().enumerate().map(estimate).collect())
    }

    fn evaluate(&mut self, direction: &[(usize, f64)], step: f64) -> Result<Vec<f64>> {
        let moved = direction.iter().map(|&(at, by)| (at, self.point[at].value + step * by));
        let outputs = (self.function)(&Vec::from_iter(moved))?;
        let (given, due) = (outputs.len(), self.centre.len());
        if given != due {
            return Err(Error::usage(format!("the function gave {given} outputs, not {due}")));
        }
        Ok(outputs)
    }
}

impl fmt::Debug for Differences<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Differences")
            .field("inputs", &self.point.len())
            .field("outputs", &self.centre.len())
            .field("is_widened", &self.is_widened)
            .finish_non_exhaustive()
    }
}
