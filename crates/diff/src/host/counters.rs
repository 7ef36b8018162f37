//! Bounds on a `Loop`, from the tests of its counters that must pass for it to go round again.

use kerngrad_ir::*;

use super::steps_within;
use crate::index::{Guard, Guarded, Place, Poly, Range, Risk, Truths};

/// How a counter changes from trip to trip.
#[derive(Clone, Copy)]
enum Change {
    /// By an invariant amount, up (1) or down (-1).
    Step { by: Value, sign: i128, may_wrap: bool },
    /// Toward zero, to a half or less.
    Shrink { signed: bool },
    /// By an even factor.
    Grow { factor: i128, may_wrap: bool },
}

/// `counter < limit` (side 1), `counter > limit` (side -1), or `counter != limit` (side 0).
struct Test {
    counter: Carried,
    change: Change,
    /// Whether it is the next value that is tested.
    is_late: bool,
    side: i128,
    signed: bool,
    /// It may change from trip to trip, so only bounds on it count.
    limit: Guarded<Poly>,
    /// Whether the loop has no other way out.
    is_only_exit: bool,
}

pub fn bounds(
    f: &Function,
    nesting: &Nesting,
    place: &mut Place,
    inst: Inst,
) -> Vec<Guarded<Poly>> {
    let finder = Finder { f, nesting, inst, truths: Truths::of_trip(f, inst, true) };
    let mut found = Vec::new();
    for counter in f.carried(inst) {
        for (condition, truth) in finder.truths.iter() {
            if let Some(test) = finder.test(place, counter, condition, truth) {
                found.extend(test.bounds(f, place).unwrap_or_default());
            }
        }
    }
    found
}

struct Finder<'a> {
    f: &'a Function,
    nesting: &'a Nesting,
    inst: Inst,
    truths: Truths,
}

impl Finder<'_> {
    fn is_invariant(&self, value: Value, depth: u32) -> bool {
        let f = self.f;
        let is_outside =
            !self.nesting.encloses(f[self.inst].regions[0], self.nesting.home(f, value));
        is_outside
            || f.definition(value).is_some_and(|(op, args)| {
                depth > 0
                    && op.is_pure()
                    && args.iter().all(|&arg| self.is_invariant(arg, depth - 1))
            })
    }

    fn change(&self, counter: Carried) -> Option<Change> {
        use IntOp::*;
        let (op, args) = self.f.definition(self.truths.resolve(self.f, counter.next))?;
        let commutes = matches!(op, Op::Add | Op::Mul | Op::Int(WrappingAdd | WrappingMul));
        let by = match *args {
            [a, b] if a == counter.param => b,
            [a, b] if b == counter.param && commutes => a,
            _ => return None,
        };
        let may_wrap = matches!(op, Op::Int(_));
        Some(match (op, self.f.as_int(by)) {
            _ if !self.is_invariant(by, 6) => return None,
            (Op::Add | Op::Int(WrappingAdd), _) => Change::Step { by, sign: 1, may_wrap },
            (Op::Sub | Op::Int(WrappingSub), _) => Change::Step { by, sign: -1, may_wrap },
            (Op::Int(SShr), Some(1..8)) | (Op::Int(SDiv), Some(2..)) => {
                Change::Shrink { signed: true }
            }
            (Op::Int(UShr), Some(1..8)) | (Op::Int(UDiv), Some(2..)) => {
                Change::Shrink { signed: false }
            }
            (Op::Int(Shl), Some(shift @ 1..8)) => Change::Grow { factor: 1 << shift, may_wrap },
            (Op::Mul | Op::Int(WrappingMul), Some(factor @ 2..)) if factor % 2 == 0 => {
                Change::Grow { factor: factor.into(), may_wrap }
            }
            _ => return None,
        })
    }

    fn test(
        &self,
        place: &mut Place,
        counter: Carried,
        condition: Value,
        truth: bool,
    ) -> Option<Test> {
        use Predicate::*;
        let f = self.f;
        let (&Op::Compare(predicate), &[a, b]) = f.definition(condition)? else { return None };
        let next = self.truths.resolve(f, counter.next);
        let (side, limit, (tested, extension)) =
            [(1, a, b), (-1, b, a)].into_iter().find_map(|(side, operand, limit)| {
                let (tested, extension) = narrowed(f, self.truths.resolve(f, operand));
                [counter.param, next].contains(&tested).then_some((
                    side,
                    limit,
                    (tested, extension),
                ))
            })?;
        let compares_signed = !matches!(predicate, ULt | ULe);
        let is_steady = self.is_invariant(limit, 6);
        let limit = place.read(limit, compares_signed);
        let (side, slack) = match (predicate, truth) {
            (Eq, true) | (Ne, false) => return None,
            (Eq | Ne, _) => (is_steady.then_some(0)?, 0),
            (_, true) => (side, matches!(predicate, Le | ULe) as i128),
            (_, false) => (-side, matches!(predicate, Lt | ULt) as i128),
        };
        let signed = extension.unwrap_or(compares_signed);
        // A negative counter read as unsigned fails `counter < limit` sooner, but not the converse.
        if !f.ty(tested).is_int() || (signed && !compares_signed && side != 1) {
            return None;
        }
        let exit = Truths::of_trip(f, self.inst, false);
        Some(Test {
            counter,
            change: self.change(counter)?,
            is_late: tested == next,
            side,
            signed,
            limit: Guarded { value: limit.value + side * slack, ..limit },
            is_only_exit: is_steady && exit.iter().any(|known| known == (condition, !truth)),
        })
    }
}

/// The integer that `value` extends, and whether as a signed one; or else `value` itself.
fn narrowed(f: &Function, value: Value) -> (Value, Option<bool>) {
    match f.definition(value) {
        Some((Op::Convert(conversion), &[narrow]))
            if f.ty(value).is_int()
                && f.ty(value).bytes() > f.ty(narrow).bytes()
                && !conversion.saturate =>
        {
            (narrow, Some(conversion.from_signed))
        }
        _ => (value, None),
    }
}

impl Test {
    fn bounds(&self, f: &Function, place: &mut Place) -> Option<Vec<Guarded<Poly>>> {
        let bits = f.ty(self.counter.param).scalar()?.bits();
        let Guarded { value: limit, mut guard } = self.limit.clone();
        let first = place.read(self.counter.initial, self.signed).under(&mut guard);
        let passes = match self.change {
            Change::Step { by, sign, may_wrap } => {
                let step = place.read(by, true).under(&mut guard) * sign;
                self.linear(place, [first, limit, step], may_wrap, bits, guard)?
            }
            _ => {
                let count = self.geometric(place, &first, &limit, bits, &mut guard)?;
                vec![Guarded { value: count.into(), guard }]
            }
        };
        // After the values that pass comes one trip more, unless each is tested a trip early.
        let trips = |passes: Poly| {
            if self.is_late { passes.greatest(&1.into()) } else { passes.greatest(&0.into()) + 1 }
        };
        let all = passes.into_iter().map(|bound| Guarded { value: trips(bound.value), ..bound });
        Some(all.filter(|bound| bound.value.is_known_to_host()).collect())
    }

    /// Bounds on how many of the counter's values pass.
    fn linear(
        &self,
        place: &Place,
        [first, limit, step]: [Poly; 3],
        may_wrap: bool,
        bits: u32,
        mut guard: Guard,
    ) -> Option<Vec<Guarded<Poly>>> {
        let side = if self.side == 0 {
            step.as_constant().filter(|step| step.abs() == 1)?
        } else {
            self.side
        };
        let (distance, stride) = ((&limit - &first) * side, &step * side);
        let Range { low, high } = Range::of_type(bits, self.signed);
        let room = |value: &Poly| (Poly::from(if side == 1 { high } else { low }) - value) * side;
        let mut goals = vec![&stride - 1];
        if self.side == 0 {
            goals.extend([&distance - i128::from(self.is_late), room(&limit)]);
        } else if may_wrap || !self.signed {
            goals.push(room(&limit) + 1 - &stride);
            goals.extend(self.is_late.then(|| room(&first) - &stride));
        }
        for goal in goals {
            guard.include(&place.facts.prove(&goal, Risk::Routine)?);
        }
        Some(steps_within(&place.facts, &distance, &stride, &guard))
    }

    /// At most how many of the counter's values pass.
    fn geometric(
        &self,
        place: &Place,
        first: &Poly,
        limit: &Poly,
        bits: u32,
        guard: &mut Guard,
    ) -> Option<i128> {
        let most = Range::of_type(bits, self.signed).high;
        let halvings = |top: i128| i128::from(128 - top.clamp(0, most).leading_zeros());
        let mut prove =
            |goal: Poly| place.facts.prove(&goal, Risk::Routine).map(|proof| guard.include(&proof));
        let proved = match self.change {
            Change::Shrink { signed } => {
                let stops_at_zero = if self.side == 0 {
                    limit.is_zero()
                } else {
                    self.side == -1 && prove(limit.clone()).is_some()
                };
                let reads_alike = signed == self.signed && self.side != 0;
                let is_plain =
                    reads_alike || (first.range().low >= 0 && first.range().high < 1 << (bits - 1));
                (stops_at_zero && is_plain).then(|| halvings(first.range().high))
            }
            Change::Grow { factor, may_wrap } => {
                let top = limit.range().high.max(first.range().high);
                let stays_positive =
                    (self.signed && !may_wrap) || top.saturating_mul(factor) <= most;
                (self.side == 1 && stays_positive)
                    .then(|| prove(first - 1))
                    .flatten()
                    .map(|()| halvings(limit.range().high - 1))
            }
            Change::Step { .. } => None,
        };
        // After as many trips as it has bits, the counter stays as it is.
        proved.or(self.is_only_exit.then_some(i128::from(bits) + 1))
    }
}
