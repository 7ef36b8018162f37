//! Geometric functions where the target has none: outside OpenCL, and on more than four lanes.

use kerngrad_ir::{Accuracy, Builder, Inst, MathFn, Op, Value};

use crate::{Dialect, Target};

pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let Op::Math(function, accuracy) = b.f[inst].op else { return None };
    let args = b.f[inst].args.clone();
    if !function.is_geometric() || (target.dialect == Dialect::OpenCl && b.ty(args[0]).lanes() <= 4)
    {
        return None;
    }
    Some(vec![match function {
        MathFn::Dot => dot(b, args[0], args[1]),
        MathFn::Cross => cross(b, args[0], args[1]),
        MathFn::Length => length(b, args[0], accuracy),
        MathFn::Distance => {
            let difference = b.sub(args[0], args[1]);
            length(b, difference, accuracy)
        }
        _ => normalize(b, args[0]),
    }])
}

fn dot(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = (b.lanes(x), b.lanes(y));
    let first = b.mul(x[0], y[0]);
    x.into_iter().zip(y).skip(1).fold(first, |sum, (x, y)| {
        let product = b.mul(x, y);
        b.add(sum, product)
    })
}

fn cross(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = (b.lanes(x), b.lanes(y));
    let mut result = vec![b.zero(b.ty(x[0])); x.len()];
    for (lane, [i, j]) in result.iter_mut().zip([[1, 2], [2, 0], [0, 1]]) {
        let (plus, minus) = (b.mul(x[i], y[j]), b.mul(x[j], y[i]));
        *lane = b.sub(plus, minus);
    }
    b.construct(&result)
}

/// The helpers, which avoid overflow and underflow, take four lanes.
fn padded(b: &mut Builder, x: Value) -> Value {
    let mut lanes = b.lanes(x);
    lanes.resize(4, b.zero(b.ty(lanes[0])));
    b.construct(&lanes)
}

fn length(b: &mut Builder, x: Value, accuracy: Accuracy) -> Value {
    match b.ty(x).lanes() {
        1 => b.math(MathFn::Fabs, &[x]),
        2..=4 if accuracy == Accuracy::Full => {
            let x = padded(b, x);
            b.math(MathFn::Length, &[x])
        }
        _ => {
            let square = dot(b, x, x);
            b.math(MathFn::Sqrt, &[square])
        }
    }
}

fn normalize(b: &mut Builder, x: Value) -> Value {
    let count = b.ty(x).lanes();
    if count > 4 {
        let length = length(b, x, Accuracy::Full);
        let (one, length) = (b.float(b.ty(x), 1.0), b.splat(length, count));
        let inverse = b.div(one, length);
        return b.scale(x, inverse);
    }
    let x = padded(b, x);
    let unit = b.math(MathFn::Normalize, &[x]);
    let unit = b.lanes(unit);
    b.construct(&unit[..count.into()])
}
