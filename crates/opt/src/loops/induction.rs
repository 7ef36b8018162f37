//! Computes a carried integer that moves in equal steps from the index of its `For`.
//!
//! It then needs no history to be run backwards, and addresses made from it can be analysed.

use kerngrad_ir::{Builder, Carried, Counting, Function, Inst, IntOp, Op, Value, ValueMap};

use super::progression::Progression;
use super::{advanced, trips};
use crate::query::{defined_in, resize};

pub(crate) fn close_inductions(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let Op::For(counting) = b.f[inst].op else { return None };
        let inductions = inductions(b.f, inst, counting);
        (!inductions.is_empty()).then(|| close(b, inst, counting, &inductions))
    })
}

fn inductions(f: &Function, inst: Inst, counting: Counting) -> Vec<(Carried, Progression)> {
    let step = f[inst].args[2];
    let progression =
        |carried: Carried| Some((carried, Progression::of(f, carried.param, carried.next)?));
    let mut found: Vec<_> = f.carried(inst).into_iter().filter_map(progression).collect();
    if !found.is_empty() {
        let inside = defined_in(f, f[inst].regions[0]);
        // Dividing by a step known only at run time would cost more than carrying the value.
        let is_cheap =
            |amount| f.as_int(step).is_some() || (amount == step && !counting.descending);
        found.retain(|(_, by)| !inside.contains(&by.amount) && is_cheap(by.amount));
    }
    found
}

fn close(
    b: &mut Builder,
    inst: Inst,
    counting: Counting,
    inductions: &[(Carried, Progression)],
) -> Vec<Value> {
    let (body, bounds) = (b.f[inst].regions[0], [0, 1, 2].map(|i| b.f[inst].args[i]));
    let count = trips(b, bounds, counting.unsigned);
    let mut closed = ValueMap::default();
    let rest = std::mem::take(&mut b.f[body].insts);
    for &(carried, by) in inductions {
        let current = on_trip(&mut b.at(body), inst, counting, count, carried.initial, by);
        b.f[current].name = b.f[carried.param].name.clone();
        closed.insert(carried.param, current);
        let count = resize(b, count, b.ty(carried.param), false);
        closed.insert(
            carried.result,
            advanced(b, carried.initial, by.wrapping_op(), count, by.amount),
        );
    }
    b.f[body].insts.extend(rest);
    b.f.replace_uses(body, |value| closed.get(value));
    b.append(inst);
    closed.get_all(&b.f[inst].results)
}

/// The value on the trip that the loop's index stands for.
fn on_trip(
    b: &mut Builder,
    inst: Inst,
    counting: Counting,
    count: Value,
    initial: Value,
    by: Progression,
) -> Value {
    let (index, start, step) = (b.f[b.region].params[0], b.f[inst].args[0], b.f[inst].args[2]);
    let distance = b.int_op(IntOp::WrappingSub, &[index, start]);
    if by.amount == step && !counting.descending {
        return b.int_op(by.wrapping_op(), &[initial, distance]);
    }
    let mut done = b.int_op(IntOp::UDiv, &[distance, step]);
    if counting.descending {
        let one = b.int(b.ty(index), 1);
        let last = b.int_op(IntOp::WrappingSub, &[count, one]);
        done = b.int_op(IntOp::WrappingSub, &[last, done]);
    }
    let done = resize(b, done, b.ty(initial), false);
    advanced(b, initial, by.wrapping_op(), done, by.amount)
}
