//! Decides whether a `Loop` counts an index towards a bound without wrapping around.

use kerngrad_ir::{Carried, Function, Inst, Op, Predicate, Value};

use super::LoopTest;
use super::progression::{Progression, is_launch_size};
use crate::query::{Extension, defined_in, invertible, opposite, scalar_bits, signed_max};

/// Where a loop compares its index with the bound.
#[derive(Clone, Copy)]
pub(super) enum Timing {
    /// Before it moves the index. The branch, if there is one, holds the rest of the trip.
    Before(Option<LoopTest>),
    /// After it, as `do … while` does.
    After,
}

/// An index that keeps its loop going while it is on one side of an invariant bound.
pub(super) struct Counter {
    pub timing: Timing,
    pub index: Carried,
    pub step: Progression,
    /// How the index is widened for the comparison, if it is.
    pub extension: Option<Extension>,
    pub bound: Value,
    pub inclusive: bool,
    pub unsigned: bool,
}

impl Counter {
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let body = *f[inst].regions.first().filter(|_| matches!(f[inst].op, Op::Loop))?;
        let test = LoopTest::of(f, inst);
        let condition = test.map_or(f[body].yields[0], |test| f[test.branch].args[0]);
        let (predicate, x, y) = invertible(f, condition)?;
        let (predicate, x, y) = match test {
            Some(LoopTest { staying: 1, .. }) => opposite(predicate, x, y),
            _ => (predicate, x, y),
        };
        let inside = defined_in(f, body);
        [(x, y, true), (y, x, false)].into_iter().find_map(|(compared, bound, is_below)| {
            let counter = Self::comparing(f, inst, predicate, compared, bound)?;
            let approaches = match predicate {
                Predicate::Ne => counter.meets_bound(f),
                _ => is_below != counter.step.subtracts,
            };
            let is_invariant = !inside.contains(&bound) && !inside.contains(&counter.step.amount);
            let is_sound = approaches && counter.stays_in_range(f) && counter.fits_timing(f, inst);
            (is_invariant && is_sound).then_some(counter)
        })
    }

    fn comparing(
        f: &Function,
        inst: Inst,
        predicate: Predicate,
        compared: Value,
        bound: Value,
    ) -> Option<Self> {
        let (test, extension) = (LoopTest::of(f, inst), Extension::of(f, compared));
        let compared = extension.map_or(compared, |extension| extension.narrow);
        let carried = f.carried(inst);
        let (timing, index) = match carried.iter().find(|carried| carried.param == compared) {
            Some(&index) => (Timing::Before(test), index),
            None => (Timing::After, *carried.iter().find(|carried| carried.next == compared)?),
        };
        let next = test.map_or(index.next, |test| test.sides(f, index.next)[0]);
        let step = Progression::of(f, index.param, next)?;
        let inclusive = matches!(predicate, Predicate::Le | Predicate::ULe);
        let unsigned = match predicate {
            Predicate::Eq => return None,
            Predicate::Ne => step.wraps,
            _ => matches!(predicate, Predicate::ULt | Predicate::ULe),
        };
        Some(Self { timing, index, step, extension, bound, inclusive, unsigned })
    }

    fn fits_timing(&self, f: &Function, inst: Inst) -> bool {
        match self.timing {
            // What precedes the test is copied, so it must not double at each level of nesting.
            Timing::Before(test) => f[f[inst].regions[0]].insts.iter().all(|&inner| {
                !f[inner].op.has_regions() || test.is_some_and(|test| test.branch == inner)
            }),
            // The first step is taken untested, so it must not wrap.
            Timing::After => {
                let starts_low = !self.step.subtracts
                    && scalar_bits(f, self.index.param) >= 32
                    && matches!(f.as_int(self.index.initial), Some(0..=0xffff));
                self.has_positive_step(f) && (starts_low || !(self.step.wraps || self.unsigned))
            }
        }
    }

    pub fn has_positive_step(&self, f: &Function) -> bool {
        matches!(f.as_int(self.step.amount), Some(1..)) || is_launch_size(f, self.step.amount)
    }

    /// Whether `!=` means the same as `<` or `>`.
    fn meets_bound(&self, f: &Function) -> bool {
        let lowest = if self.step.subtracts { self.bound } else { self.index.initial };
        let is_tested_first = matches!(self.timing, Timing::Before(_));
        match f.as_int(self.step.amount) {
            // An index that missed the bound would overflow.
            Some(1..) if !self.step.wraps => {
                self.extension.is_none_or(|extension| extension.signed)
            }
            Some(1) => is_tested_first && self.extension.is_none() && f.as_int(lowest) == Some(0),
            _ => false,
        }
    }

    /// Whether the index cannot wrap around in any run that ends.
    fn stays_in_range(&self, f: &Function) -> bool {
        let Progression { amount, subtracts, wraps } = self.step;
        let bits = scalar_bits(f, self.index.param);
        let reads_signed = self.extension.map_or(!self.unsigned, |extension| extension.signed);
        let overflow_is_undefined = !wraps && reads_signed;
        let Some(amount) = f.as_int(amount) else {
            return (overflow_is_undefined && !self.unsigned)
                || (!subtracts && is_launch_size(f, amount));
        };
        // Read as unsigned, a negative number is large, so becoming negative can end the loop.
        let may_turn_negative =
            self.unsigned && if subtracts { reads_signed || !wraps } else { reads_signed && wraps };
        if amount <= 0 || may_turn_negative || bits.max(scalar_bits(f, self.bound)) < 32 {
            return false;
        }
        // With a power of two, an index that wraps once has passed every value it will ever take.
        let never_ends_if_wrapped = (amount as u64).is_power_of_two();
        let leaves_room = |bound: i64| (0..=signed_max(bits) - amount).contains(&bound);
        let is_bound_low = f.as_int(self.bound).is_some_and(leaves_room)
            || (bits >= 32 && is_launch_size(f, self.bound));
        overflow_is_undefined
            || never_ends_if_wrapped
            || (!subtracts && (bits == 64 || is_bound_low))
    }
}
