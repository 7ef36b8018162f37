//! What finite differences say about the slope of one output along one direction.
//!
//! Three neighbouring steps make a window. Its slope is the five-point central difference on the
//! larger two, ±h and ±3h, which is exact for quartics. What a smooth function would leave at zero
//! measures the error: the gap to the same difference on the smaller two, and the gap between the
//! slopes on either side. Rounding noise does not shrink with the step, so each window also
//! answers for the noise of all smaller ones. The window with the least error gives the step.

use super::precision::Precision;
use super::{Slope, SlopeKind};

/// From an estimate of an error to a bound on it.
const SAFETY: f64 = 4.0;

/// So many agreeing windows are not an accident of rounding.
const CONVINCING: usize = 4;

/// One output at the base point, and at a step to either side of it for each step, largest first.
pub(super) struct Samples<'a> {
    pub centre: f64,
    pub steps: &'a [f64],
    pub sides: &'a [(f64, f64)],
    pub precision: Precision,
    /// The usual size of the outputs of this buffer.
    pub typical: f64,
}

#[derive(Clone, Copy)]
struct Window {
    /// The middle step, which limits the slope's accuracy.
    step: f64,
    slope: f64,
    /// A bound on the error of the slope.
    error: f64,
    is_flat: bool,
}

impl Window {
    fn agrees_with(&self, other: &Self) -> bool {
        (self.slope - other.slope).abs() <= self.error + other.error
    }
}

impl Samples<'_> {
    pub fn estimate(&self) -> Slope {
        if !self.centre.is_finite() {
            return Slope::UNKNOWN;
        }
        if self.are_flat(self.sides) {
            let error = self.rounding(self.scale(), self.steps[1]);
            return Slope { kind: SlopeKind::Constant, value: 0.0, error, doubt: 0.0 };
        }
        let windows = self.windows();
        let least_error = || windows.iter().min_by(|a, b| a.error.total_cmp(&b.error));
        match (self.best_precise(&windows), least_error()) {
            (Some(best), _) => self.conclude(SlopeKind::Precise, best, &windows),
            (None, Some(best)) => self.conclude(self.kind_of_imprecise(best), best, &windows),
            (None, None) => Slope::UNKNOWN,
        }
    }

    fn scale(&self) -> f64 {
        self.centre.abs().max(self.typical)
    }

    fn are_flat(&self, sides: &[(f64, f64)]) -> bool {
        sides.iter().all(|&sides| sides == (self.centre, self.centre))
    }

    /// The bound on a slope's error from rounding outputs of this size.
    fn rounding(&self, size: f64, step: f64) -> f64 {
        SAFETY * (self.precision.epsilon() * size + self.precision.underflow()) / step
    }

    /// From the smallest steps up, as far as the samples are finite.
    fn windows(&self) -> Vec<Window> {
        let all = (0..self.steps.len() - 2).rev().map(|first| self.window(first));
        let mut windows = Vec::from_iter(all.take_while(|window| window.error.is_finite()));
        // One window alone may miss the noise by luck, so the smallest few pool theirs.
        let pooled = windows.iter().take(self.steps.len() / 3);
        let mut noise = pooled.map(|window| window.error * window.step).fold(0.0, f64::max);
        for window in &mut windows {
            noise = noise.max(window.error * window.step);
            window.error = noise / window.step;
        }
        windows
    }

    /// Half the gap between the slopes on either side, at one step.
    fn bend(&self, at: usize) -> f64 {
        let (up, down) = self.sides[at];
        ((up - self.centre) + (down - self.centre)) / (2.0 * self.steps[at])
    }

    fn window(&self, first: usize) -> Window {
        let (steps, sides) = (&self.steps[first..first + 3], &self.sides[first..first + 3]);
        let central = |at: usize| (sides[at].0 - sides[at].1) / (2.0 * steps[at]);
        let extrapolated = |at: usize| (9.0 * central(at + 1) - central(at)) / 8.0;
        let kink = (3.0 * self.bend(first + 1) - self.bend(first)) / 2.0;
        let residual = (extrapolated(0) - extrapolated(1)).abs().hypot(kink);
        let is_flat = self.are_flat(sides);
        // An output that rests at zero may be a difference of numbers like its neighbours.
        let size = if is_flat { self.scale() } else { sides[1].0.abs().max(sides[1].1.abs()) };
        let error = (SAFETY * residual).hypot(self.rounding(size, steps[1]));
        Window { step: steps[1], slope: extrapolated(0), error, is_flat }
    }

    fn is_precise(&self, window: &Window) -> bool {
        window.error <= self.precision.evidence() * window.slope.abs()
    }

    /// Precise windows conflict where small steps fall between the roundings of a term. The larger
    /// party wins, and in a tie the larger steps.
    fn best_precise<'w>(&self, windows: &'w [Window]) -> Option<&'w Window> {
        let leader = windows.iter().filter(|window| self.is_precise(window));
        let leader = leader.max_by_key(|window| self.party(window, windows).count())?;
        self.party(leader, windows).min_by(|a, b| a.error.total_cmp(&b.error))
    }

    fn party<'w>(&self, of: &Window, windows: &'w [Window]) -> impl Iterator<Item = &'w Window> {
        windows.iter().filter(|window| self.is_precise(window) && window.agrees_with(of))
    }

    fn kind_of_imprecise(&self, best: &Window) -> SlopeKind {
        let negligible = self.precision.epsilon().sqrt() * self.scale();
        let moves = |side: f64| (side - self.centre).abs() > negligible;
        if best.is_flat && self.sides.iter().any(|&(up, down)| moves(up) || moves(down)) {
            SlopeKind::Precise
        } else if best.is_flat || best.error <= SAFETY * negligible {
            SlopeKind::Small
        } else {
            self.roughness()
        }
    }

    /// Across a kink the gap between the slopes on either side is the same at every step, and across
    /// a jump so is the gap between the values. Noise repeats neither.
    fn roughness(&self) -> SlopeKind {
        let repeats = |gap: &dyn Fn(usize) -> f64| {
            let gaps = Vec::from_iter((0..self.sides.len()).map(gap));
            gaps.windows(CONVINCING).any(|run| {
                run[0] != 0.0 && run.iter().all(|gap| (gap - run[0]).abs() <= run[0].abs() / SAFETY)
            })
        };
        let is_kink =
            repeats(&|at| self.bend(at)) || repeats(&|at| self.sides[at].0 - self.sides[at].1);
        if is_kink { SlopeKind::Kink } else { SlopeKind::Noisy }
    }

    fn conclude(&self, kind: SlopeKind, best: &Window, windows: &[Window]) -> Slope {
        let is_convincing = self.party(best, windows).count() >= CONVINCING;
        // A plateau may be one tread of a slope that rounding has made into stairs.
        let is_rival = |window: &&Window| {
            let gap = (window.slope - best.slope).abs();
            let is_above_plateau = best.is_flat && !window.is_flat;
            is_above_plateau || (!is_convincing && gap > best.error + window.error / SAFETY)
        };
        // Larger steps that clearly show another slope see either real stairs or rounding.
        let overrules = |window: &Window| {
            let residual = window.error / SAFETY;
            let gap = (window.slope - best.slope).abs();
            window.step > best.step && window.slope.abs().min(gap - best.error) > 2.0 * residual
        };
        let reach = |rival: &Window| (rival.slope - best.slope).abs() + SAFETY * rival.error;
        Slope {
            kind: if windows.iter().any(overrules) { self.roughness() } else { kind },
            value: best.slope,
            error: best.error,
            doubt: windows.iter().filter(is_rival).map(reach).fold(0.0, f64::max),
        }
    }
}
