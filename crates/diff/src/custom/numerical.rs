//! Surrogates from finite differences, for a function that is marked `numerical`.
//!
//! Nothing says whether a function varies on the scale of its argument or on the scale of one, so
//! both steps are tried. The longer has less noise, and is used where the shorter agrees with it.

use kerngrad_ir::*;

use super::linear::sloped;
use super::outputs::{Bar, Surrogates, converted, refuse};
use super::rule::blank_like;
use super::subject::{Subject, float_lanes};
use crate::rules::derivative_type;

/// A function that needs this rule is an approximation, whose last bits are noise.
const NOISE_IN_ULPS: f64 = 64.0;

/// One side of the stencil has a kink if it bends this many times as much as the other.
const KINK: f64 = 8.0;

pub fn surrogates(subject: &Subject) -> Surrogates {
    let (name, location) = (subject.f.source_name(), subject.f.location);
    let refusal = |what: &str| {
        Diagnostic::new(location, format!("the numerical rule of `{name}` gives {what}"))
            .with_help(format!("write `{name}_pushforward` in its place"))
    };
    let (values, types) = (subject.returning_outputs(), subject.outputs());
    let mut function = blank_like(&subject.f);
    let (params, body) = (function.param_values().to_vec(), function.body);
    let b = &mut Builder::new(&mut function, body);
    let covered: Vec<usize> = (0..params.len()).filter(|&it| b.ty(params[it]).is_float()).collect();
    let inputs = float_lanes(b, &params);

    let mut sums: Vec<Value> = types.iter().map(|&ty| b.zero(ty)).collect();
    for &param in &covered {
        for (lane, x) in b.lanes(params[param]).into_iter().enumerate() {
            let slopes = slopes(b, x, |b, moved| {
                let (mut args, mut lanes) = (params.clone(), b.lanes(params[param]));
                lanes[lane] = moved;
                args[param] = b.construct(&lanes);
                kerngrad_opt::inline(b, &values, &args)
            });
            for (sum, [slope, _]) in sums.iter_mut().zip(slopes) {
                let slope = first_order_only(b, slope, &inputs, &refusal("only first derivatives"));
                let x = converted(b, x, b.ty(slope));
                let term = sloped(b, x, slope);
                let term = converted(b, term, b.ty(*sum));
                *sum = b.add(*sum, term);
            }
        }
    }
    function[body].yields = sums;
    let refusal = refusal("derivatives only by numbers and vectors that are passed by value");
    let result = subject.f.origin.returns_in_param.then_some(0);
    Surrogates {
        function,
        omitted: Bar::except(covered.into_iter().chain(result).collect(), refusal),
    }
}

fn first_order_only(
    b: &mut Builder,
    slope: Value,
    inputs: &[Value],
    refusal: &Diagnostic,
) -> Value {
    let (ty, one) = (b.ty(slope), b.float(b.ty(slope), 1.0));
    inputs.iter().fold(b.value(Op::Detach, &[slope], ty), |slope, &input| {
        let input = converted(b, input, b.ty(slope));
        let input = refuse(b, input, refusal);
        b.value(Op::Slope(None), &[slope, input, one], ty)
    })
}

/// The base-two logarithms of a type's precision, and of the step that suits five points.
fn digits(ty: Type) -> [i32; 2] {
    match ty {
        Type::F64 => [-53, -11],
        Type::F16 => [-11, -3],
        _ => [-24, -6],
    }
}

/// The slope at `x` of each of the values that `evaluate` gives, and an estimate of its error.
pub fn slopes(
    b: &mut Builder,
    x: Value,
    evaluate: impl Fn(&mut Builder, Value) -> Vec<Value>,
) -> Vec<[Value; 2]> {
    let (ty, centre) = (b.ty(x), evaluate(b, x));
    let coarsest = centre.iter().map(|&y| digits(b.ty(y))[1]).fold(digits(ty)[1], i32::max);
    let (size, one, share) =
        (b.math(MathFn::Fabs, &[x]), b.float(ty, 1.0), b.float(ty, 2_f64.powi(coarsest)));
    let [short, long] = [MathFn::Fmin, MathFn::Fmax].map(|pick| {
        let scale = b.math(pick, &[size, one]);
        let step = b.mul(scale, share);
        // This makes the step one that `x` can take exactly.
        let ahead = b.add(x, step);
        let step = b.sub(ahead, x);
        let samples = [-2.0, -1.0, 1.0, 2.0].map(|steps| {
            let moved = combine(b, &[(1.0, x), (steps, step)]);
            evaluate(b, moved)
        });
        let estimates = centre.iter().enumerate().map(|(at, &y)| {
            let [far_left, left, right, far_right] = samples.each_ref().map(|sample| sample[at]);
            estimate(b, [far_left, left, y, right, far_right], step)
        });
        Vec::from_iter(estimates)
    });
    let choose = |([near, doubt], [far, far_doubt]): ([Value; 2], [Value; 2])| {
        let gap = magnitude(b, &[(1.0, near), (-1.0, far)]);
        let (agrees, is_surer) =
            (b.compare(Predicate::Le, gap, doubt), b.compare(Predicate::Lt, far_doubt, doubt));
        let (is_better, is_finite) = (b.and(agrees, is_surer), b.math(MathFn::Isfinite, &[near]));
        [(near, far), (doubt, far_doubt)].map(|(near, far)| {
            let either = b.select(is_better, far, near);
            b.select(is_finite, either, far)
        })
    };
    short.into_iter().zip(long).map(choose).collect()
}

/// A slope from five evenly spaced values, and a bound on its error.
fn estimate(b: &mut Builder, values: [Value; 5], step: Value) -> [Value; 2] {
    let roundoff = 2_f64.powi(digits(b.ty(values[0]))[0]);
    let wide = derivative_type(b.ty(values[0]));
    let [a, l, y, r, z] = values.map(|it| converted(b, it, wide));
    let (inner, outer) = (b.sub(r, l), b.sub(z, a));
    let central = combine(b, &[(2.0 / 3.0, inner), (-1.0 / 12.0, outer)]);
    let noise = magnitude(b, &[(NOISE_IN_ULPS * roundoff, y)]);
    let sides = [(a, l, -1.0), (z, r, 1.0)].map(|(far, near, sign)| {
        let [far, near] = [far, near].map(|value| b.sub(value, y));
        let rise = combine(b, &[(2.0 * sign, near), (-0.5 * sign, far)]);
        (rise, magnitude(b, &[(1.0, far), (-2.0, near)]))
    });
    let mut rise = central;
    for ((side, bend), (_, other_bend)) in [(sides[0], sides[1]), (sides[1], sides[0])] {
        let limit = combine(b, &[(KINK, bend), (1.0, noise)]);
        let other_has_kink = b.compare(Predicate::Lt, limit, other_bend);
        rise = b.select(other_has_kink, side, rise);
    }
    let truncation = magnitude(b, &[(0.5, inner), (-0.25, outer)]);
    let (doubt, step) =
        (combine(b, &[(1.0, truncation), (4.0, noise)]), converted(b, step, b.ty(y)));
    [rise, doubt].map(|value| b.div(value, step))
}

fn combine(b: &mut Builder, terms: &[(f64, Value)]) -> Value {
    let products = terms.iter().map(|&(weight, value)| {
        let weight = b.float(b.ty(value), weight);
        b.mul(weight, value)
    });
    let products: Vec<Value> = products.collect();
    products[1..].iter().fold(products[0], |sum, &product| b.add(sum, product))
}

fn magnitude(b: &mut Builder, terms: &[(f64, Value)]) -> Value {
    let sum = combine(b, terms);
    b.math(MathFn::Fabs, &[sum])
}
