//! Rewrites a kernel in what Enzyme knows: loops that count up, and the C library's scalar functions.

use std::f64::consts::{LN_10, PI};

use kerngrad_ir::MathFn::*;
use kerngrad_ir::*;

pub fn kernel(f: &mut Function) {
    f.walk(f.body).into_iter().for_each(|inst| count_up(f, inst));
    for rule in [composite, lane_by_lane] {
        f.rewrite(|b, inst| {
            let InstData { op, args, .. } = b.f[inst].clone();
            rule(b, &op, &args)
        });
    }
}

/// The trip of a descending loop that counts `start + k * step` gets the index `last - k * step`.
fn count_up(f: &mut Function, inst: Inst) {
    let Op::For(counting @ Counting { descending: true, .. }) = f[inst].op else { return };
    f[inst].op = Op::For(Counting { descending: false, ..counting });
    let (body, [start, end, step]) = (f[inst].regions[0], [0, 1, 2].map(|it| f[inst].args[it]));
    let (count, front) = (f[body].params[0], f.add_region());
    let b = &mut Builder::new(f, front);
    let minus = |b: &mut Builder, x, y| b.int_op(IntOp::WrappingSub, &[x, y]);
    let one = b.int(b.ty(count), 1);
    let top = minus(b, end, one);
    let span = minus(b, top, start);
    let excess = b.int_op(IntOp::URem, &[span, step]);
    let (last, passed) = (minus(b, top, excess), minus(b, count, start));
    let index = minus(b, last, passed);
    f.replace_uses(body, |value| if value == count { index } else { value });
    f[body].insts = [&f[front].insts[..], &f[body].insts].concat();
}

fn composite(b: &mut Builder, op: &Op, args: &[Value]) -> Option<Vec<Value>> {
    let &x = args.first()?;
    let constant = |b: &mut Builder, value| b.float(b.ty(x), value);
    let times = |b: &mut Builder, value, factor| {
        let factor = constant(b, factor);
        b.mul(value, factor)
    };
    let function = match *op {
        Op::Math(function, _) => function,
        Op::Scale => return Some(vec![b.mul(x, args[1])]),
        Op::ZeroWhere => {
            let zero = b.zero(b.ty(args[1]));
            return Some(vec![b.select(x, zero, args[1])]);
        }
        _ => return None,
    };
    Some(vec![match function {
        Divide => b.div(x, args[1]),
        Mad => b.math(Fma, args),
        Powr => b.math(Pow, args),
        Degrees => times(b, x, 180.0 / PI),
        Radians => times(b, x, PI / 180.0),
        Exp10 | Sinpi | Cospi | Tanpi => {
            let (plain, factor) = match function {
                Exp10 => (Exp, LN_10),
                Sinpi => (Sin, PI),
                Cospi => (Cos, PI),
                _ => (Tan, PI),
            };
            let scaled = times(b, x, factor);
            b.math(plain, &[scaled])
        }
        Recip | Rsqrt => {
            let (one, divisor) =
                (constant(b, 1.0), if function == Rsqrt { b.math(Sqrt, &[x]) } else { x });
            b.div(one, divisor)
        }
        Pown => {
            let exponent = b.convert(args[1], b.ty(x).scalar()?);
            b.math(Pow, &[x, exponent])
        }
        Acospi | Asinpi | Atanpi | Atan2pi => {
            let angle = b.math(MathFn::from_name(function.name().strip_suffix("pi")?)?, args);
            times(b, angle, 1.0 / PI)
        }
        Fract | Modf => {
            let whole = b.math(if function == Fract { Floor } else { Trunc }, &[x]);
            b.sub(x, whole)
        }
        Ldexp | Frexp => {
            let is_ldexp = function == Ldexp;
            let exponent = if is_ldexp { args[1] } else { b.math(FrexpExponent, &[x]) };
            let one = constant(b, 1.0);
            let power = b.math(Ldexp, &[one, exponent]);
            if is_ldexp { b.mul(x, power) } else { b.div(x, power) }
        }
        Maxmag | Minmag => {
            let [first, second] = [x, args[1]].map(|it| b.math(Fabs, &[it]));
            let is_less = b.compare(Predicate::Lt, first, second);
            let [less, more] = if function == Minmag { [x, args[1]] } else { [args[1], x] };
            b.select(is_less, less, more)
        }
        Clamp => clamp(b, x, args[1], args[2]),
        Mix => {
            let span = b.sub(args[1], x);
            b.math(Fma, &[span, args[2], x])
        }
        Smoothstep => {
            let [zero, one, minus_two, three] = [0.0, 1.0, -2.0, 3.0].map(|it| constant(b, it));
            let (along, span) = (b.sub(args[2], x), b.sub(args[1], x));
            let share = b.div(along, span);
            let t = clamp(b, share, zero, one);
            let (square, rest) = (b.mul(t, t), b.math(Fma, &[minus_two, t, three]));
            b.mul(square, rest)
        }
        Dot => dot(b, x, args[1]),
        Length => length(b, x),
        Distance => {
            let difference = b.sub(x, args[1]);
            length(b, difference)
        }
        Normalize => {
            let length = length(b, x);
            let lengths = b.splat(length, b.ty(x).lanes());
            b.div(x, lengths)
        }
        Cross => cross(b, x, args[1]),
        _ => return None,
    }])
}

fn clamp(b: &mut Builder, x: Value, low: Value, high: Value) -> Value {
    let raised = b.math(Fmax, &[x, low]);
    b.math(Fmin, &[raised, high])
}

fn dot(b: &mut Builder, x: Value, y: Value) -> Value {
    let products = b.mul(x, y);
    let lanes = b.lanes(products);
    lanes[1..].iter().fold(lanes[0], |sum, &lane| b.add(sum, lane))
}

fn length(b: &mut Builder, x: Value) -> Value {
    let square = dot(b, x, x);
    b.math(Sqrt, &[square])
}

fn cross(b: &mut Builder, x: Value, y: Value) -> Value {
    let (x, y) = (b.lanes(x), b.lanes(y));
    let lane = |lane: usize| {
        let (next, last) = ((lane + 1) % 3, (lane + 2) % 3);
        let (ahead, behind) = (b.mul(x[next], y[last]), b.mul(x[last], y[next]));
        b.sub(ahead, behind)
    };
    let mut lanes: Vec<Value> = (0..3).map(lane).collect();
    lanes.resize(x.len(), b.zero(b.ty(x[0])));
    b.construct(&lanes)
}

fn lane_by_lane(b: &mut Builder, op: &Op, args: &[Value]) -> Option<Vec<Value>> {
    let count = b.ty(*args.last()?).lanes();
    match *op {
        Op::Math(function, _) if count > 1 => {
            let lane = |lane| {
                let operands: Vec<Value> = args.iter().map(|&arg| b.extract(arg, lane)).collect();
                b.math(function, &operands)
            };
            let lanes: Vec<Value> = (0..count).map(lane).collect();
            Some(vec![b.construct(&lanes)])
        }
        Op::Accumulate(..) => {
            for (index, lane) in b.lanes(args[1]).into_iter().enumerate() {
                let place = b.offset_bytes(args[0], index as i64 * b.ty(lane).bytes() as i64);
                b.value(Op::Atomic(AtomicOp::Add, Ordering::Relaxed), &[place, lane], b.ty(lane));
            }
            Some(Vec::new())
        }
        _ => None,
    }
}
