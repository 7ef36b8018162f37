//! Computes a carried integer that moves in equal steps from the index of its `For`.
//!
//! It then needs no history to be run backwards, and addresses made from it can be analysed.

use kerngrad_ir::{Builder, Carried, Counting, Function, Inst, IntOp, Op, Value, ValueMap};

use super::advanced;
use super::progression::Progression;
use crate::query::{defined_in, resize};
use crate::trips;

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
    let body = b.f[inst].regions[0];
    let mut closed = ValueMap::default();
    let rest = std::mem::take(&mut b.f[body].insts);
    for &(carried, by) in inductions {
        let ty = b.ty(carried.param);
        // Counting in the wider type lets the terms of a forward and a backward sweep cancel.
        let index = b.f[body].params[0];
        let widens = b.f.as_int(b.f[inst].args[2]) == Some(1) && ty.bytes() > b.ty(index).bytes();
        let counted_in = if widens { ty } else { b.ty(index) };
        let index = resize(&mut b.at(body), index, counted_in, !counting.unsigned);
        let bounds =
            [0, 1, 2].map(|i| resize(b, b.f[inst].args[i], counted_in, !counting.unsigned));
        let count = trips::count(b, counting, &bounds);
        let progress = Progress { counting, bounds, count, index };
        let current = progress.value(&mut b.at(body), carried.initial, by);
        b.f[current].name = b.f[carried.param].name.clone();
        closed.insert(carried.param, current);
        let count = resize(b, count, ty, false);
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

/// How far a `For` of `count` trips has come.
struct Progress {
    counting: Counting,
    bounds: [Value; 3],
    count: Value,
    index: Value,
}

impl Progress {
    fn value(&self, b: &mut Builder, initial: Value, by: Progression) -> Value {
        let [start, _, step] = self.bounds;
        let distance = b.int_op(IntOp::WrappingSub, &[self.index, start]);
        if by.amount == step && !self.counting.descending {
            return b.int_op(by.wrapping_op(), &[initial, distance]);
        }
        let mut done = b.int_op(IntOp::UDiv, &[distance, step]);
        if self.counting.descending {
            let one = b.int(b.ty(step), 1);
            let last = b.int_op(IntOp::WrappingSub, &[self.count, one]);
            done = b.int_op(IntOp::WrappingSub, &[last, done]);
        }
        let done = resize(b, done, b.ty(initial), false);
        advanced(b, initial, by.wrapping_op(), done, by.amount)
    }
}
