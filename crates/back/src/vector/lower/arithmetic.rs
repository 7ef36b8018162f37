//! Arithmetic that is written in terms of other operations, for scalars and vectors alike.

use kerngrad_ir::*;

use crate::formulas::{scale, special};
use crate::prelude::CType;

pub fn expand(f: &mut Function) {
    f.rewrite(|b, inst| {
        let args = b.f[inst].args.clone();
        let value = match b.f[inst].op {
            Op::Scale => scale(b, args[0], args[1]),
            Op::Math(function, _) => math(b, function, &args)?,
            Op::Int(op) if op.is_division() => divide(b, op, args[0], args[1])?,
            Op::Int(op @ (IntOp::Shl | IntOp::SShr | IntOp::UShr)) => shift(b, op, &args)?,
            _ => return None,
        };
        Some(vec![value])
    });
}

fn math(b: &mut Builder, function: MathFn, args: &[Value]) -> Option<Value> {
    let (x, ty) = (args[0], b.ty(args[0]));
    let times = |b: &mut Builder, factor| {
        let factor = b.float(ty, factor);
        b.mul(x, factor)
    };
    Some(match function {
        MathFn::Length => length(b, x),
        MathFn::Normalize => normalize(b, x),
        MathFn::Degrees => times(b, 1f64.to_degrees()),
        MathFn::Radians => times(b, 1f64.to_radians()),
        MathFn::Divide => b.div(x, args[1]),
        MathFn::Recip => {
            let one = b.float(ty, 1.0);
            b.div(one, x)
        }
        MathFn::Exp10 => {
            let ten = b.float(ty, 10.0);
            b.math(MathFn::Pow, &[ten, x])
        }
        MathFn::Mad => {
            let product = b.mul(x, args[1]);
            b.add(product, args[2])
        }
        MathFn::Mix => {
            let distance = b.sub(args[1], x);
            let part = b.mul(distance, args[2]);
            b.add(x, part)
        }
        _ => special::expand(b, function, args)?,
    })
}

/// A processor traps where OpenCL gives an undefined value, and inactive lanes hold anything.
fn divide(b: &mut Builder, op: IntOp, x: Value, divisor: Value) -> Option<Value> {
    if b.f.as_int(divisor).is_some_and(|divisor| divisor > 0) {
        return None;
    }
    let ty = b.ty(x);
    let [zero, one, minus_one] = [0, 1, -1].map(|number| b.int(ty, number));
    let mut traps = b.compare(Predicate::Eq, divisor, zero);
    if matches!(op, IntOp::SDiv | IntOp::SRem) {
        let lowest = b.f.constant(CType::signed(ty).lowest());
        let is_lowest = b.compare(Predicate::Eq, x, lowest);
        let negates = b.compare(Predicate::Eq, divisor, minus_one);
        let overflows = b.and(is_lowest, negates);
        traps = b.or(traps, overflows);
    }
    let divisor = b.select(traps, one, divisor);
    Some(b.int_op(op, &[x, divisor]))
}

/// In C an amount past the width would make more than the value undefined.
fn shift(b: &mut Builder, op: IntOp, args: &[Value]) -> Option<Value> {
    let ty = b.ty(args[0]);
    let bits = 8 * ty.bytes() as i64;
    if b.f.as_int(args[1]).is_some_and(|amount| (0..bits).contains(&amount)) {
        return None;
    }
    let most = b.int(ty, bits - 1);
    let amount = b.and(args[1], most);
    Some(b.int_op(op, &[args[0], amount]))
}

/// The lanes of a vector, without the zeros that fitting pads it with.
fn nonzero_lanes(b: &mut Builder, x: Value) -> Vec<Value> {
    let mut lanes = match b.f.definition(x) {
        Some((Op::Construct, lanes)) => lanes.to_vec(),
        _ => b.lanes(x),
    };
    while lanes.len() > 1 && lanes.last() == Some(&b.zero(b.ty(x).element())) {
        lanes.pop();
    }
    lanes
}

fn square_sum(b: &mut Builder, lanes: &[Value]) -> Value {
    let first = b.mul(lanes[0], lanes[0]);
    lanes[1..].iter().fold(first, |sum, &lane| {
        let square = b.mul(lane, lane);
        b.add(sum, square)
    })
}

fn scaled(b: &mut Builder, lanes: &[Value], factor: Value) -> Vec<Value> {
    lanes.iter().map(|&lane| b.mul(lane, factor)).collect()
}

/// Whether a sum of squares has left the range in which it is exact, and a power of two by which
/// the vector comes back into it.
fn rescaling(b: &mut Builder, sum: Value) -> (Value, Value) {
    let ty = b.ty(sum);
    let (smallest, exponent) =
        if ty == Type::F32 { (f32::MIN_POSITIVE.into(), 96) } else { (f64::MIN_POSITIVE, 600) };
    let [least, up, down] = [smallest * 1e17, 2f64.powi(exponent - 6), 2f64.powi(-exponent)]
        .map(|number| b.float(ty, number));
    let (is_tiny, is_huge) = (b.compare(Predicate::Lt, sum, least), b.math(MathFn::Isinf, &[sum]));
    (b.or(is_tiny, is_huge), b.select(is_tiny, up, down))
}

fn length(b: &mut Builder, x: Value) -> Value {
    let lanes = nonzero_lanes(b, x);
    let sum = square_sum(b, &lanes);
    let ((is_extreme, factor), plain) = (rescaling(b, sum), b.math(MathFn::Sqrt, &[sum]));
    let rescaled = |b: &mut Builder| {
        let lanes = scaled(b, &lanes, factor);
        let sum = square_sum(b, &lanes);
        let root = b.math(MathFn::Sqrt, &[sum]);
        vec![b.div(root, factor)]
    };
    b.if_else(is_extreme, rescaled, |_| vec![plain])[0]
}

fn normalize(b: &mut Builder, x: Value) -> Value {
    let lanes = nonzero_lanes(b, x);
    let sum = square_sum(b, &lanes);
    let (is_extreme, factor) = rescaling(b, sum);
    let [zero, one] = [0.0, 1.0].map(|number| b.float(b.ty(sum), number));
    let rescaled = |b: &mut Builder| {
        let mut lanes = scaled(b, &lanes, factor);
        let sum = square_sum(b, &lanes);
        let has_infinity = b.math(MathFn::Isinf, &[sum]);
        for lane in &mut lanes {
            let is_infinite = b.math(MathFn::Isinf, &[*lane]);
            let magnitude = b.select(is_infinite, one, zero);
            let direction = b.math(MathFn::Copysign, &[magnitude, *lane]);
            *lane = b.select(has_infinity, direction, *lane);
        }
        let sum = square_sum(b, &lanes);
        let is_zero = b.compare(Predicate::Eq, sum, zero);
        [vec![b.select(is_zero, one, sum)], lanes].concat()
    };
    let settled = b.if_else(is_extreme, rescaled, |_| [&[sum], &lanes[..]].concat());
    let factor = b.math(MathFn::Rsqrt, &settled[..1]);
    let mut unit = scaled(b, &settled[1..], factor);
    let padding = b.mul(zero, factor);
    unit.resize(b.ty(x).lanes().into(), padding);
    b.construct(&unit)
}
