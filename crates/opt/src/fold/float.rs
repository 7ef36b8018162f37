//! Identities of float arithmetic. Each gives the same bits, but for the payload of a NaN and for
//! the sign of a zero that [`Op::Scale`] returns, which is unspecified.

use kerngrad_ir::{Builder, Function, MathFn, Op, Value};

pub(super) fn arithmetic(b: &mut Builder, op: &Op, args: &[Value]) -> Option<Value> {
    match (op, args) {
        (Op::Neg, &[x]) => negated(b.f, x),
        (Op::Add, &[x, y]) => add(b, x, y).or_else(|| add(b, y, x)),
        (Op::Sub, &[x, y]) if real(b.f, y).is_some_and(|y| y.to_bits() == 0) => Some(x),
        (Op::Sub, &[x, y]) => negated(b.f, y).map(|y| b.add(x, y)),
        (Op::Mul, &[x, y]) => times_unit(b, x, y).or_else(|| times_unit(b, y, x)),
        (Op::Div, &[x, y]) => times_unit(b, x, y),
        (Op::Scale, &[seed, factor]) => scale(b, seed, factor),
        (Op::ZeroWhere, &[condition, x]) if b.f.as_bool(condition) == Some(false) => Some(x),
        (Op::Detach, &[x]) if matches!(b.f.definition(x), Some((Op::Detach, _))) => Some(x),
        (Op::Slope(_), &[y, x, _]) if b.f.as_constant(x).is_some() => Some(y),
        _ => None,
    }
}

fn real(f: &Function, value: Value) -> Option<f64> {
    f.as_constant(value)?.real()
}

fn negated(f: &Function, value: Value) -> Option<Value> {
    match f.definition(value)? {
        (Op::Neg, &[x]) => Some(x),
        _ => None,
    }
}

fn add(b: &mut Builder, x: Value, y: Value) -> Option<Value> {
    match real(b.f, y) {
        Some(zero @ 0.0) => (zero.is_sign_negative() || ignores_plus_zero(b.f, x)).then_some(x),
        _ => negated(b.f, y).map(|y| b.sub(x, y)),
    }
}

/// Adding +0 changes only -0.
fn ignores_plus_zero(f: &Function, value: Value) -> bool {
    match f.definition(value) {
        Some((Op::Scale | Op::Math(MathFn::Fabs | MathFn::Exp, _), _)) => true,
        Some((Op::Convert(_), &[x])) => !f.ty(x).is_float(),
        Some((Op::Mul, &[x, y])) => x == y,
        _ => false,
    }
}

fn times_unit(b: &mut Builder, x: Value, unit: Value) -> Option<Value> {
    match real(b.f, unit)? {
        1.0 => Some(x),
        -1.0 => Some(b.neg(x)),
        _ => None,
    }
}

fn scale(b: &mut Builder, seed: Value, factor: Value) -> Option<Value> {
    match (real(b.f, seed), real(b.f, factor)) {
        (Some(0.0), _) => Some(b.zero(b.ty(seed))),
        (Some(_), _) => Some(b.mul(seed, factor)),
        (_, Some(constant)) if constant.is_finite() => Some(b.mul(seed, factor)),
        _ => None,
    }
}
