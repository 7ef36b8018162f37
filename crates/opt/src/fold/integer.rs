//! Identities of integer arithmetic. A constant operand of a commutative operation is on the right.

use kerngrad_ir::{Builder, IntOp, Op, Type, Value};

use super::sums::cancel;
use crate::query::{
    Displaced, distance_from_root, gcd, is_undefined, scalar_bits, signed_max, step_size, uncast,
};

pub(super) fn binary(b: &mut Builder, op: &Op, x: Value, y: Value) -> Option<Value> {
    if let Some(constant) = b.f.as_int(y) {
        return with_constant(b, op, x, y, constant);
    }
    let undefined = [x, y].into_iter().find(|&value| is_undefined(b.f, value));
    match op {
        _ if is_sum(op) => undefined.or_else(|| cancel(b, op, x, y)),
        _ if is_difference(op) => {
            undefined.or_else(|| cancel(b, op, x, y)).or_else(|| pointer_difference(b, x, y))
        }
        Op::Int(IntOp::Xor) if x == y => Some(b.zero(b.ty(x))),
        Op::Int(op) if is_idempotent(*op) => (x == y).then_some(x),
        _ => None,
    }
}

fn is_sum(op: &Op) -> bool {
    matches!(op, Op::Add | Op::Int(IntOp::WrappingAdd))
}

fn is_difference(op: &Op) -> bool {
    matches!(op, Op::Sub | Op::Int(IntOp::WrappingSub))
}

fn is_idempotent(op: IntOp) -> bool {
    use IntOp::*;
    matches!(op, And | Or | SMin | SMax | UMin | UMax)
}

fn with_constant(b: &mut Builder, op: &Op, x: Value, y: Value, constant: i64) -> Option<Value> {
    use IntOp::*;
    match (op, constant) {
        _ if is_sum(op) || is_difference(op) => displace(b, op, x, constant),
        (Op::Int(Shl | SShr | UShr | Or | Xor | UMax), 0) | (Op::Int(And | UMin), -1) => Some(x),
        (Op::Mul | Op::Int(WrappingMul | SDiv | UDiv), 1) => Some(x),
        (Op::Mul | Op::Int(WrappingMul | And | UMin), 0) | (Op::Int(Or | UMax), -1) => Some(y),
        (Op::Int(SRem | URem), 1) => Some(b.zero(b.ty(x))),
        (Op::Int(And | Or), _) if is_undefined(b.f, x) => Some(y),
        (Op::Int(SDiv), 2..) => exact_quotient(b, x, constant),
        (Op::Int(SShr), 1..63) => exact_quotient(b, x, 1 << constant),
        (Op::Int(op), _) if is_idempotent(*op) => {
            let repeated =
                b.f.definition(x)
                    .is_some_and(|(inner, args)| *inner == Op::Int(*op) && args[1] == y);
            repeated.then_some(x)
        }
        _ => None,
    }
}

/// Merges constants that are added one after the other, and spells the result as a person would.
fn displace(b: &mut Builder, op: &Op, x: Value, constant: i64) -> Option<Value> {
    if constant == 0 || is_undefined(b.f, x) {
        return Some(x);
    }
    let by = if is_sum(op) { constant } else { constant.checked_neg()? };
    let inner = Displaced::of(b.f, x);
    if inner.is_none() && constant > 0 {
        return None;
    }
    let Displaced { base, by: first, wraps } =
        inner.unwrap_or(Displaced { base: x, by: 0, wraps: false });
    let total = first.checked_add(by)?;
    if total.checked_abs()? > signed_max(scalar_bits(b.f, x)) {
        return None;
    }
    let op = match (wraps || matches!(op, Op::Int(_)), total < 0) {
        (false, false) => Op::Add,
        (false, true) => Op::Sub,
        (true, false) => Op::Int(IntOp::WrappingAdd),
        (true, true) => Op::Int(IntOp::WrappingSub),
    };
    let amount = b.int(b.ty(x), total.abs());
    Some(b.value(op, &[base, amount], b.ty(x)))
}

/// `x / divisor`, where `x` is a multiple of it by construction.
fn exact_quotient(b: &mut Builder, x: Value, divisor: i64) -> Option<Value> {
    let (Op::Mul, &[base, factor]) = b.f.definition(x)? else { return None };
    let factor = b.f.as_int(factor).filter(|factor| factor % divisor == 0)?;
    let factor = b.int(b.ty(x), factor / divisor);
    Some(b.mul(base, factor))
}

/// The difference of two addresses in one root.
fn pointer_difference(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    let ((Op::PointerToInt, &[p]), (Op::PointerToInt, &[q])) =
        (b.f.definition(x)?, b.f.definition(y)?)
    else {
        return None;
    };
    let (unit, p, q) = distances_in_one_root(b, p, q)?;
    let (units, unit) = (b.sub(p, q), b.int(Type::I64, unit as i64));
    Some(b.mul(units, unit))
}

/// How far two pointers are into the root that they share: a size in bytes, and two counts of it.
pub(super) fn distances_in_one_root(
    b: &mut Builder,
    p: Value,
    q: Value,
) -> Option<(u64, Value, Value)> {
    let [p, q] = [p, q].map(|pointer| uncast(b.f, pointer));
    if b.f.root(p) != b.f.root(q) {
        return None;
    }
    let unit = gcd(step_size(b.f, p), step_size(b.f, q)).max(1);
    Some((unit, distance_from_root(b, p, unit), distance_from_root(b, q, unit)))
}
