//! The math functions that no library of a target has. Fitting leaves them only scalars.

use kerngrad_ir::{Builder, Conversion, IntOp, MathFn, Predicate, Scalar, Type, Value};

/// B₂ to B₁₄.
const BERNOULLI: [f64; 7] =
    [1.0 / 6.0, -1.0 / 30.0, 1.0 / 42.0, -1.0 / 30.0, 5.0 / 66.0, -691.0 / 2730.0, 7.0 / 6.0];

pub fn expand(b: &mut Builder, function: MathFn, args: &[Value]) -> Option<Value> {
    Some(match function {
        MathFn::Polygamma => polygamma(b, b.f.as_int(args[0])?, args[1]),
        MathFn::LgammaSign => lgamma_sign(b, args[0]),
        MathFn::Nextafter if b.ty(args[0]) == Type::F16 => nextafter_half(b, args[0], args[1]),
        _ => return None,
    })
}

fn times(b: &mut Builder, x: Value, factor: f64) -> Value {
    let factor = b.float(b.ty(x), factor);
    b.mul(x, factor)
}

fn power(b: &mut Builder, x: Value, exponent: f64) -> Value {
    let exponent = b.float(b.ty(x), exponent);
    b.math(MathFn::Pow, &[x, exponent])
}

/// Steps `x` up until the Euler-Maclaurin series of the Hurwitz zeta function converges.
fn polygamma_positive(b: &mut Builder, order: i64, x: Value) -> Value {
    let (ty, n) = (b.ty(x), order as f64);
    let [zero, one, limit] = [0.0, 1.0, 12.0 + n].map(|number| b.float(ty, number));
    let stepped = b.repeat(&[zero, x], |b, carried| {
        let (sum, x) = (carried[0], carried[1]);
        let is_small = b.compare(Predicate::Lt, x, limit);
        let step = |b: &mut Builder| {
            let term = power(b, x, -1.0 - n);
            vec![b.add(sum, term), b.add(x, one)]
        };
        (is_small, b.if_else(is_small, step, |_| carried.to_vec()))
    });
    let (mut sum, x) = (stepped[0], stepped[1]);
    let (leading, square, double) = (power(b, x, -n), b.mul(x, x), b.add(x, x));
    let integral = if order == 0 {
        let logarithm = b.math(MathFn::Log, &[x]);
        b.sub(zero, logarithm)
    } else {
        times(b, leading, 1.0 / n)
    };
    let (half_first, w) = (b.div(leading, double), b.div(one, square));
    let head = b.add(integral, half_first);
    sum = b.add(sum, head);
    let (mut term, mut factor) = (leading, 1.0 / 2.0 * (n + 1.0));
    for (k, bernoulli) in (1..).map(f64::from).zip(BERNOULLI) {
        let ratio = times(b, w, factor);
        term = b.mul(term, ratio);
        let addend = times(b, term, bernoulli);
        sum = b.add(sum, addend);
        factor = (n + 2.0 * k) * (n + 2.0 * k + 1.0) / ((2.0 * k + 1.0) * (2.0 * k + 2.0));
    }
    let scaled = times(b, sum, (1..=order).map(|k| -k as f64).product());
    b.sub(zero, scaled)
}

/// The derivative of order `order + 1` of `lgamma`. Its reflection term has period one.
fn polygamma(b: &mut Builder, order: i64, x: Value) -> Value {
    let [zero, one] = [0.0, 1.0].map(|number| b.float(b.ty(x), number));
    let reflect = |b: &mut Builder| {
        let (floor, ceil) = (b.math(MathFn::Floor, &[x]), b.math(MathFn::Ceil, &[x]));
        let [far, near, fraction] = [(one, x), (ceil, x), (x, floor)].map(|(high, low)| {
            let distance = b.sub(high, low);
            polygamma_positive(b, order, distance)
        });
        let mirrored = b.sub(far, near);
        vec![if order % 2 == 0 { b.add(fraction, mirrored) } else { b.sub(fraction, mirrored) }]
    };
    let is_negative = b.compare(Predicate::Lt, x, zero);
    b.if_else(is_negative, reflect, |b| vec![polygamma_positive(b, order, x)])[0]
}

/// The value of the last case whose condition holds.
fn last_of(b: &mut Builder, otherwise: Value, cases: &[(Value, Value)]) -> Value {
    cases.iter().fold(otherwise, |otherwise, &(holds, value)| b.select(holds, value, otherwise))
}

fn lgamma_sign(b: &mut Builder, x: Value) -> Value {
    let [zero, two] = [0.0, 2.0].map(|number| b.float(b.ty(x), number));
    let [none, plus, minus] = [0, 1, -1].map(|sign| b.int(Type::I32, sign));
    let floor = b.math(MathFn::Floor, &[x]);
    let parity = b.math(MathFn::Fmod, &[floor, two]);
    let is_even = b.compare(Predicate::Eq, parity, zero);
    let cases = [
        (b.compare(Predicate::Lt, floor, x), b.select(is_even, plus, minus)),
        (b.compare(Predicate::Lt, zero, x), plus),
    ];
    last_of(b, none, &cases)
}

fn nextafter_half(b: &mut Builder, x: Value, y: Value) -> Value {
    let [zero, one, sign, rest, infinity, nan] =
        [0, 1, 0x8000, 0x7fff, 0x7c00, 0x7e00].map(|bits| b.int(Type::I32, bits));
    // The bits, their rank among all numbers, and whether they are a NaN's.
    let [(x, from, x_is_nan), (y, to, y_is_nan)] = [x, y].map(|half| {
        let bits = b.bitcast(half, Type::I16);
        let bits = b.convert_with(Conversion::UNSIGNED, bits, Scalar::I32);
        let (is_negative, mirrored) = (b.compare(Predicate::Le, sign, bits), b.sub(sign, bits));
        let magnitude = b.and(bits, rest);
        (bits, b.select(is_negative, mirrored, bits), b.compare(Predicate::Lt, infinity, magnitude))
    });
    let (rises, is_positive) =
        (b.compare(Predicate::Lt, from, to), b.compare(Predicate::Lt, zero, from));
    let (shrinks, y_sign) = (b.int_op(IntOp::Xor, &[rises, is_positive]), b.and(y, sign));
    let cases = [
        (shrinks, b.sub(x, one)),
        (b.compare(Predicate::Eq, from, zero), b.or(y_sign, one)),
        (b.compare(Predicate::Eq, from, to), y),
        (b.or(x_is_nan, y_is_nan), nan),
    ];
    let larger = b.add(x, one);
    let next = last_of(b, larger, &cases);
    let next = b.convert(next, Scalar::I16);
    b.bitcast(next, Type::F16)
}
