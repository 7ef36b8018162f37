//! Rewrites the minima, maxima and products of a group with collectives that are linear.

use kerngrad_ir::{
    Builder, Collective, Combine, Counting, Function, IntOp, MathFn, Op, Predicate, Scope, Type,
    Value,
};

use super::Activity;
use crate::rules::largest_group;

pub fn linearise(f: &mut Function, activity: &Activity) -> bool {
    use Collective::{ExclusiveScan, InclusiveScan, Reduce};
    f.rewrite(|b, inst| {
        let Op::Collective(scope, kind) = b.f[inst].op else { return None };
        let (Reduce(combine) | InclusiveScan(combine) | ExclusiveScan(combine)) = kind else {
            return None;
        };
        if combine == Combine::Add || !activity.is_active(b.f[inst].results[0]) {
            return None;
        }
        let value = b.f[inst].args[0];
        Some(vec![match (kind, combine) {
            (Reduce(_), Combine::Mul) => {
                let (products, last) =
                    (scan(b, scope, combine, value, value), last_member(b, scope));
                b.collective(scope, Collective::Broadcast, &[products, last])
            }
            (Reduce(_), _) => {
                let lowest = Precedence { key: b.member(scope), mask: b.int(Type::I32, -1) };
                winners(b, scope, kind, value, lowest)
            }
            (InclusiveScan(_), _) => scan(b, scope, combine, value, value),
            _ => {
                let identity = b.float(b.ty(value), identity(combine));
                scan(b, scope, combine, value, identity)
            }
        }])
    })
}

fn identity(combine: Combine) -> f64 {
    match combine {
        Combine::Min => f64::INFINITY,
        Combine::Max => f64::NEG_INFINITY,
        _ => 1.0,
    }
}

fn last_member(b: &mut Builder, scope: Scope) -> Value {
    let (size, one) = (b.members(scope), b.int(Type::I32, 1));
    b.sub(size, one)
}

/// Who wins a tie: the member with the least `key`, whose bits under `mask` are its number.
#[derive(Clone, Copy)]
pub(crate) struct Precedence {
    pub key: Value,
    pub mask: Value,
}

/// In each lane, the value of the first in precedence of the members that hold the extremum.
pub(crate) fn winners(
    b: &mut Builder,
    scope: Scope,
    reduction: Collective,
    value: Value,
    precedence: Precedence,
) -> Value {
    let lanes = b.lanes(value).into_iter();
    let winners: Vec<Value> =
        lanes.map(|lane| winner(b, scope, reduction, lane, precedence)).collect();
    b.construct(&winners)
}

fn winner(
    b: &mut Builder,
    scope: Scope,
    reduction: Collective,
    value: Value,
    Precedence { key, mask }: Precedence,
) -> Value {
    let detached = b.value(Op::Detach, &[value], b.ty(value));
    let extremum = b.collective(scope, reduction, &[detached]);
    let [is_nan, gave_nan] = [value, extremum].map(|value| b.math(MathFn::Isnan, &[value]));
    let (equal, both_nan) = (b.compare(Predicate::Eq, value, extremum), b.and(is_nan, gave_nan));
    let (holds, never) = (b.or(equal, both_nan), b.int(Type::I32, i32::MAX.into()));
    let candidate = b.select(holds, key, never);
    let lowest = b.collective(scope, Collective::Reduce(Combine::Min), &[candidate]);
    let member = b.and(lowest, mask);
    b.collective(scope, Collective::Broadcast, &[value, member])
}

/// The values of all lower members combined with `start`, by a butterfly. The lower member is always
/// the first operand, so it wins ties, and nothing is divided, so zeros are harmless.
///
/// A block's total is wrong if the block lacks members, but then there is no higher one to use it.
fn scan(b: &mut Builder, scope: Scope, combine: Combine, value: Value, start: Value) -> Value {
    let apply = |b: &mut Builder, lower, higher| match combine {
        Combine::Min => b.math(MathFn::Fmin, &[lower, higher]),
        Combine::Max => b.math(MathFn::Fmax, &[lower, higher]),
        _ => b.mul(lower, higher),
    };
    let largest = largest_group(b, scope);
    let [zero, one, width] = [0, 1, 32].map(|number| b.int(Type::I32, number));
    let highest = b.sub(largest, one);
    let unused = b.int_op(IntOp::Clz, &[highest]);
    let (steps, own, size) = (b.sub(width, unused), b.member(scope), b.members(scope));
    b.for_loop(Counting::default(), [zero, steps, one], &[start, value], |b, step, carried| {
        let (prefix, total) = (carried[0], carried[1]);
        let bit = b.int_op(IntOp::Shl, &[one, step]);
        let partner = b.int_op(IntOp::Xor, &[own, bit]);
        let received = b.collective(scope, Collective::ShuffleXor, &[total, bit]);
        let exists = b.compare(Predicate::Lt, partner, size);
        let other = b.select(exists, received, total);
        let is_higher = b.compare(Predicate::Lt, partner, own);
        let extended = apply(b, other, prefix);
        let (lower, higher) =
            (b.select(is_higher, other, total), b.select(is_higher, total, other));
        vec![b.select(is_higher, extended, prefix), apply(b, lower, higher)]
    })[0]
}
