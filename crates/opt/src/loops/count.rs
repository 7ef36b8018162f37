//! Turns `Loop { head; if index < bound { body } }` into `For`.
//!
//! The head runs once more than the body, so a copy of it follows the `For`.

use kerngrad_ir::{
    Builder, Carried, Counting, Function, Inst, IntOp, Op, Predicate, Region, Type, Value, ValueMap,
};

use super::progression::{Progression, is_launch_size};
use super::{LoopTest, advanced, trips};
use crate::query::{
    Displaced, Extension, defined_in, invertible, opposite, resize, scalar_bits, signed_max,
};

pub(crate) fn count(f: &mut Function) -> bool {
    f.rewrite(|b, inst| Some(Counted::of(b.f, inst)?.build(b, inst)))
}

/// A loop that goes on while its index is on one side of an invariant bound.
struct Counted {
    test: Option<LoopTest>,
    index: Carried,
    step: Progression,
    /// How the index is widened for the comparison, if it is.
    extension: Option<Extension>,
    bound: Value,
    inclusive: bool,
    unsigned: bool,
}

impl Counted {
    fn of(f: &Function, inst: Inst) -> Option<Self> {
        let body = *f[inst].regions.first().filter(|_| matches!(f[inst].op, Op::Loop))?;
        let test = LoopTest::of(f, inst);
        let (predicate, x, y) =
            invertible(f, test.map_or(f[body].yields[0], |t| f[t.branch].args[0]))?;
        let (predicate, x, y) = match test {
            Some(LoopTest { staying: 1, .. }) => opposite(predicate, x, y),
            _ => (predicate, x, y),
        };
        // The head is copied, so it must not hold what would then double at each level of nesting.
        let is_head = |&&inner: &&Inst| test.is_none_or(|test| test.branch != inner);
        if f[body].insts.iter().filter(is_head).any(|&inner| f[inner].op.has_regions()) {
            return None;
        }
        let inside = defined_in(f, body);
        [(x, y, true), (y, x, false)].into_iter().find_map(|(compared, bound, is_below)| {
            let extension = Extension::of(f, compared);
            let param = extension.map_or(compared, |extension| extension.narrow);
            let index = f.carried(inst).into_iter().find(|carried| carried.param == param)?;
            let next = test.map_or(index.next, |test| test.sides(f, index.next)[0]);
            let step = Progression::of(f, param, next)?;
            let inclusive = matches!(predicate, Predicate::Le | Predicate::ULe);
            let unsigned = match predicate {
                Predicate::Eq => return None,
                Predicate::Ne => step.wraps,
                _ => matches!(predicate, Predicate::ULt | Predicate::ULe),
            };
            let counted = Self { test, index, step, extension, bound, inclusive, unsigned };
            let approaches = match predicate {
                Predicate::Ne => counted.meets_bound(f),
                _ => is_below != step.subtracts,
            };
            let is_invariant = !inside.contains(&bound) && !inside.contains(&step.amount);
            (is_invariant && approaches && counted.stays_in_range(f)).then_some(counted)
        })
    }

    /// Whether `!=` means the same as `<` or `>`.
    fn meets_bound(&self, f: &Function) -> bool {
        let lowest = if self.step.subtracts { self.bound } else { self.index.initial };
        let is_signed = self.extension.is_none_or(|extension| extension.signed);
        match f.as_int(self.step.amount) {
            // An index that missed the bound would overflow.
            Some(1..) if !self.step.wraps => is_signed,
            Some(1) => self.extension.is_none() && f.as_int(lowest) == Some(0),
            _ => false,
        }
    }

    /// Whether the index cannot wrap around in any run that ends.
    fn stays_in_range(&self, f: &Function) -> bool {
        let bits = scalar_bits(f, self.index.param);
        let reads_signed = self.extension.map_or(!self.unsigned, |extension| extension.signed);
        let amount = f.as_int(self.step.amount);
        if bits.max(scalar_bits(f, self.bound)) < 32 || amount.is_some_and(|amount| amount <= 0) {
            return false;
        }
        // Read as unsigned, a negative number is large, so crossing zero can end the loop.
        let may_be_negative = !self.step.wraps || reads_signed;
        let crosses_zero = self.unsigned && may_be_negative;
        let Some(amount) = amount else {
            let ends_or_overflows = !self.step.wraps && reads_signed && !self.unsigned;
            return ends_or_overflows
                || (!self.step.subtracts && is_launch_size(f, self.step.amount));
        };
        if crosses_zero && (self.step.subtracts || (self.step.wraps && bits < 32)) {
            return false;
        }
        // With a power of two, an index that wraps once has passed every value it will ever take.
        let never_ends_if_wrapped = (amount as u64).is_power_of_two();
        let far = |bound: i64| (0..=signed_max(bits) - amount).contains(&bound);
        let has_room = !self.step.subtracts
            && (bits == 64
                || f.as_int(self.bound).is_some_and(far)
                || is_launch_size(f, self.bound));
        (!self.step.wraps && reads_signed) || never_ends_if_wrapped || has_room
    }

    fn build(mut self, b: &mut Builder, inst: Inst) -> Vec<Value> {
        let [start, bound, step] = self.operands(b);
        let range = match self.step.subtracts {
            false => Range::upwards(b, &self, start, bound, step),
            true => Range::downwards(b, &self, start, bound, step),
        };
        let body = b.f[inst].regions[0];
        let mut others = b.f.carried(inst);
        others.retain(|carried| carried.param != self.index.param);
        let column = |pick: fn(&Carried) -> Value| others.iter().map(pick).collect::<Vec<_>>();
        let (ty, name) = (b.ty(self.index.param), b.f[self.index.param].name.clone());
        let trip = |b: &mut Builder, index: Value, carried: &[Value], leaves: bool| {
            let mut map = ValueMap::default();
            let index = resize(b, index, ty, true);
            map.insert(self.index.param, index);
            map.insert_all(&column(|carried| carried.param), carried);
            self.copy_trip(b, body, &mut map, leaves);
            map
        };
        let last = b.for_loop(
            range.counting,
            range.bounds,
            &column(|c| c.initial),
            |b, counter, carried| {
                let index = range.index(b, counter);
                b.f[index].name = name;
                for (&new, old) in carried.iter().zip(&others) {
                    b.f[new].name = b.f[old.param].name.clone();
                }
                trip(b, index, carried, false).get_all(&column(|carried| carried.next))
            },
        );
        let count = trips(b, range.bounds, range.counting.unsigned);
        let exit = advanced(b, start, self.step.wrapping_op(), count, step);
        trip(b, exit, &last, true).get_all(&b.f[body].yields[1..])
    }

    /// The start, bound and step, in the type that the `For` counts in.
    fn operands(&mut self, b: &mut Builder) -> [Value; 3] {
        let mut step = self.step.amount;
        if b.f.as_int(step).is_none() && !is_launch_size(b.f, step) {
            // With a step that is not positive, the loop ends only if it never starts.
            let one = b.int(b.ty(step), 1);
            step = b.int_op(IntOp::SMax, &[step, one]);
        }
        let Some(Extension { signed, .. }) = self.extension else {
            return [self.index.initial, self.bound, step];
        };
        if b.ty(step) == Type::I32 && is_launch_size(b.f, self.bound) {
            self.unsigned |= !signed;
            return [self.index.initial, resize(b, self.bound, Type::I32, true), step];
        }
        let [start, step] =
            [self.index.initial, step].map(|x| resize(b, x, b.ty(self.bound), signed));
        [start, self.bound, step]
    }

    /// Copies the body of the loop with only one arm of its test.
    fn copy_trip(&self, b: &mut Builder, body: Region, map: &mut ValueMap, leaves: bool) {
        for inst in b.f[body].insts.clone() {
            match self.test.filter(|test| test.branch == inst) {
                Some(test) => {
                    let arm = b.f[inst].regions[test.staying ^ usize::from(leaves)];
                    let yields = b.copy_contents(arm, map);
                    map.insert_all(&b.f[inst].results, &yields);
                }
                None => drop(b.copy(inst, map)),
            }
        }
    }
}

/// What the `For` counts, and how the source's index follows from it.
struct Range {
    counting: Counting,
    bounds: [Value; 3],
    index: Index,
}

enum Index {
    Counter,
    OneAbove,
    /// The start, less the counter times the step.
    Below(Value, Value),
}

impl Range {
    fn upwards(
        b: &mut Builder,
        counted: &Counted,
        start: Value,
        bound: Value,
        step: Value,
    ) -> Self {
        let end = plus(b, bound, counted.inclusive.into(), counted.unsigned);
        let counting = Counting { unsigned: counted.unsigned, ..Counting::default() };
        Self { counting, bounds: [start, end, step], index: Index::Counter }
    }

    fn downwards(
        b: &mut Builder,
        counted: &Counted,
        start: Value,
        bound: Value,
        step: Value,
    ) -> Self {
        let counting = Counting { unsigned: counted.unsigned, descending: true, unroll: false };
        let is_unit = b.f.as_int(step) == Some(1);
        if is_unit
            && !counted.unsigned
            && is_below_limit(b.f, start)
            && (counted.inclusive || is_below_limit(b.f, bound))
        {
            let first = plus(b, bound, (!counted.inclusive).into(), counted.unsigned);
            let end = plus(b, start, 1, counted.unsigned);
            return Self { counting, bounds: [first, end, step], index: Index::Counter };
        }
        let bounds = [plus(b, bound, -i64::from(counted.inclusive), counted.unsigned), start, step];
        if is_unit {
            return Self { counting, bounds, index: Index::OneAbove };
        }
        let bounds =
            [b.zero(b.ty(start)), trips(b, bounds, counted.unsigned), b.int(b.ty(start), 1)];
        let counting = Counting { unsigned: true, ..Counting::default() };
        Self { counting, bounds, index: Index::Below(start, step) }
    }

    fn index(&self, b: &mut Builder, counter: Value) -> Value {
        match self.index {
            Index::Counter => counter,
            Index::OneAbove => plus(b, counter, 1, self.counting.unsigned),
            Index::Below(start, step) => advanced(b, start, IntOp::WrappingSub, counter, step),
        }
    }
}

/// A bound moved by one cannot overflow: the source's loop would then never end.
fn plus(b: &mut Builder, value: Value, by: i64, wraps: bool) -> Value {
    let by = b.int(b.ty(value), by);
    if wraps { b.int_op(IntOp::WrappingAdd, &[value, by]) } else { b.add(value, by) }
}

/// Whether one can be added to a signed `value` without overflow.
fn is_below_limit(f: &Function, value: Value) -> bool {
    f.as_int(value).is_some_and(|constant| constant < signed_max(scalar_bits(f, value)))
        || Displaced::of(f, value).is_some_and(|sum| sum.by < 0 && !sum.wraps)
}
