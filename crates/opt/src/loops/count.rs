//! Turns a `Loop` that has a [`Counter`] into a `For`.

use kerngrad_ir::{Builder, Carried, Counting, Function, Inst, IntOp, Type, Value, ValueMap};

use super::counter::{Counter, Timing};
use super::progression::is_launch_size;
use super::{advanced, copy_trip};
use crate::query::{Displaced, Extension, resize, scalar_bits, signed_max};
use crate::trips;

pub(crate) fn count(f: &mut Function) -> bool {
    f.rewrite(|b, inst| Some(build(b, inst, &Counter::of(b.f, inst)?)))
}

fn build(b: &mut Builder, inst: Inst, counter: &Counter) -> Vec<Value> {
    let range = Range::new(b, counter);
    let test = match counter.timing {
        Timing::Before(test) => test,
        Timing::After => None,
    };
    let mut others = b.f.carried(inst);
    others.retain(|carried| carried.param != counter.index.param);
    let column = |pick: fn(&Carried) -> Value| others.iter().map(pick).collect::<Vec<_>>();
    let (initial, params) = (column(|carried| carried.initial), column(|carried| carried.param));
    let bind = |b: &mut Builder, index: Value, carried: &[Value]| {
        let mut map = ValueMap::default();
        map.insert(counter.index.param, resize(b, index, b.ty(counter.index.param), true));
        map.insert_all(&params, carried);
        map
    };
    let last = b.for_loop(range.counting, range.bounds, &initial, |b, counted, carried| {
        let index = range.index(b, counted);
        let news = carried.iter().chain([&counted, &index]);
        for (&new, &old) in news.zip(params.iter().chain([&counter.index.param; 2])) {
            b.f[new].name = b.f[old].name.clone();
        }
        let mut map = bind(b, index, carried);
        copy_trip(b, inst, test, &mut map, false);
        map.get_all(&column(|carried| carried.next))
    });
    let count = trips::count(b, range.counting, &range.bounds);
    let exit = advanced(b, range.start, counter.step.wrapping_op(), count, range.step);
    let (body, mut map) = (b.f[inst].regions[0], bind(b, exit, &last));
    if let Timing::After = counter.timing {
        return map.get_all(&b.f[body].params);
    }
    // The trip on which the test fails still runs as far as the test.
    copy_trip(b, inst, test, &mut map, true);
    map.get_all(&b.f[body].yields[1..])
}

/// What the `For` counts, and how the source's index follows from it.
struct Range {
    counting: Counting,
    bounds: [Value; 3],
    index: Index,
    /// The source's first index and step, in the type that the `For` counts in.
    start: Value,
    step: Value,
}

enum Index {
    Counted,
    OneAboveCounted,
    /// The `For` counts trips, on each of which the index falls by the step.
    Falling,
}

impl Range {
    fn new(b: &mut Builder, counter: &Counter) -> Self {
        let (unsigned, [start, bound, step]) = operands(b, counter);
        let counting = Counting { unsigned, ..Counting::default() };
        let mut range =
            Self { counting, bounds: [start, bound, step], index: Index::Counted, start, step };
        let direction = if counter.step.subtracts { -1 } else { 1 };
        // The first value that is not an index. It cannot overflow, or the loop would never end.
        let mut limit = range.plus(b, bound, direction * i64::from(counter.inclusive));
        if let Timing::After = counter.timing {
            let furthest = match (counter.step.subtracts, unsigned) {
                (true, _) => IntOp::SMin,
                (false, true) => IntOp::UMax,
                (false, false) => IntOp::SMax,
            };
            let after_one_trip = range.plus(b, start, direction);
            limit = b.int_op(furthest, &[limit, after_one_trip]);
        }
        range.bounds[1] = limit;
        if counter.step.subtracts {
            let is_limit_low = counter.inclusive || is_below_maximum(b.f, bound);
            range.turn_downwards(b, limit, is_limit_low && is_below_maximum(b.f, start));
        }
        range
    }

    fn turn_downwards(&mut self, b: &mut Builder, limit: Value, can_shift_up: bool) {
        let (ty, unsigned) = (b.ty(limit), self.counting.unsigned);
        self.bounds = [limit, self.start, self.step];
        if b.f.as_int(self.step) != Some(1) {
            self.bounds = [b.zero(ty), trips::count(b, self.counting, &self.bounds), b.int(ty, 1)];
            (self.counting.unsigned, self.index) = (true, Index::Falling);
            return;
        }
        self.counting.descending = true;
        if can_shift_up && !unsigned {
            self.bounds = [self.plus(b, limit, 1), self.plus(b, self.start, 1), self.step];
        } else {
            self.index = Index::OneAboveCounted;
        }
    }

    fn index(&self, b: &mut Builder, counted: Value) -> Value {
        match self.index {
            Index::Counted => counted,
            Index::OneAboveCounted => self.plus(b, counted, 1),
            Index::Falling => advanced(b, self.start, IntOp::WrappingSub, counted, self.step),
        }
    }

    fn plus(&self, b: &mut Builder, value: Value, by: i64) -> Value {
        let by = b.int(b.ty(value), by);
        if self.counting.unsigned {
            b.int_op(IntOp::WrappingAdd, &[value, by])
        } else {
            b.add(value, by)
        }
    }
}

/// Whether the `For` compares as unsigned, and the start, bound and step in the type it counts in.
fn operands(b: &mut Builder, counter: &Counter) -> (bool, [Value; 3]) {
    let (start, bound, mut step) = (counter.index.initial, counter.bound, counter.step.amount);
    if !counter.has_positive_step(b.f) {
        // With a step that is not positive, the loop ends only if it never starts.
        let one = b.int(b.ty(step), 1);
        step = b.int_op(IntOp::SMax, &[step, one]);
    }
    match counter.extension {
        None => (counter.unsigned, [start, bound, step]),
        Some(Extension { signed, .. }) if b.ty(step) == Type::I32 && is_launch_size(b.f, bound) => {
            (counter.unsigned || !signed, [start, resize(b, bound, Type::I32, true), step])
        }
        Some(Extension { signed, .. }) => {
            let [start, step] = [start, step].map(|value| resize(b, value, b.ty(bound), signed));
            (counter.unsigned, [start, bound, step])
        }
    }
}

/// Whether one can be added to a signed `value` without overflow.
fn is_below_maximum(f: &Function, value: Value) -> bool {
    f.as_int(value).is_some_and(|constant| constant < signed_max(scalar_bits(f, value)))
        || Displaced::of(f, value).is_some_and(|sum| sum.by < 0 && !sum.wraps)
}
