//! The table of partial derivatives.
//!
//! A rule multiplies `d` by the derivative of the result `y` with respect to one operand. That is
//! a symmetric map, so `d` may be the operand's tangent or the result's cotangent.

use std::f64::consts::{FRAC_1_PI, FRAC_2_SQRT_PI, LN_2, LN_10, LOG2_E, LOG10_E, PI};

use kerngrad_ir::MathFn::{self, *};
use kerngrad_ir::{IntOp, Op, Scalar};

use super::term::{Operand, Term};

/// One instruction's operands and result, and the operand to differentiate by.
#[derive(Clone, Copy)]
pub struct Site<'a, 's> {
    pub args: &'s [Term<'a>],
    pub y: Term<'a>,
    pub operand: usize,
}

/// Whether a built-in with a float result varies smoothly with this float operand.
pub fn varies_with(function: MathFn, operand: usize) -> bool {
    match function {
        Ceil | Floor | Logb | Rint | Round | Sign | Step | Trunc => false,
        Copysign | Nextafter => operand == 0,
        _ => true,
    }
}

pub fn chain<'a>(op: &Op, site: Site<'a, '_>, d: Term<'a>) -> Term<'a> {
    let Site { args, operand, .. } = site;
    match (op, operand) {
        (Op::Add, _) | (Op::Sub | Op::Slope(_), 0) => d,
        (Op::Slope(_), _) => d.scale(args[2]),
        // Preparation refuses it first.
        (Op::Refuse(_), _) => d.scale(f64::NAN.like(d)),
        (Op::Neg | Op::Sub, _) => -d,
        (Op::Mul, _) | (Op::Scale, 0) => d.scale(args[1 - operand]),
        // A zero seed hides the factor, and with it a derivative of the factor that is not finite.
        (Op::Scale, _) => d.except_where(args[0].equals(0.0) & !d.apply(Isfinite)).scale(args[0]),
        (Op::Div, _) => math(Divide, site, d),
        (Op::ZeroWhere, _) => d.scale(f64::NAN.like(d).or_else(args[0], 1.0)),
        (Op::Gauge, 0) => d,
        (Op::Gauge, _) => d.scale(args[2]).apply(Fabs),
        (&Op::Math(function, _), _) => math(function, site, d),
        _ => unreachable!("{op:?} is not differentiable lane by lane"),
    }
}

fn math<'a>(function: MathFn, site: Site<'a, '_>, d: Term<'a>) -> Term<'a> {
    let Site { args, y, operand } = site;
    let x = args[0];
    match (function, operand) {
        (Acos, _) => -d.scale(arcsine_slope(x)),
        (Acosh, _) => d.scale(area_cosine_slope(x)),
        (Acospi, _) => d.times(-FRAC_1_PI).scale(arcsine_slope(x)),
        (Asin, _) => d.scale(arcsine_slope(x)),
        (Asinh, _) => d.scale(x.with(Hypot, &[1.0.like(x)]).recip()),
        (Asinpi, _) => d.times(FRAC_1_PI).scale(arcsine_slope(x)),
        (Atan, _) => d.scale((1.0 + x * x).recip()),
        (Atan2, _) => d.scale(angle_slope(site)),
        (Atan2pi, _) => d.scale(angle_slope(site) * FRAC_1_PI),
        (Atanh, _) => d.scale(((1.0 - x) * (1.0 + x)).recip()),
        (Atanpi, _) => d.scale((1.0 + x * x).recip() * FRAC_1_PI),
        (Cbrt, _) => d.scale((3.0 * y * y).recip().zero_where(y.equals(0.0))),
        (Clamp, _) => d.only_where(clamp_picks(site)),
        (Copysign, _) => d.negated_where(x.apply(Signbit) ^ args[1].apply(Signbit)),
        (Cos, _) => d.scale(-x.apply(Sin)),
        (Cosh, _) => d.scale(x.apply(Sinh)),
        (Cospi, _) => d.scale(x.apply(Sinpi) * -PI),
        (Cross, 0) => cross(d, args[1]),
        (Cross, _) => -cross(d, x),
        (Degrees, _) => d.times(180.0 / PI),
        (Distance, 0) => d.scale(direction(x - args[1], y)),
        (Distance, _) => -d.scale(direction(x - args[1], y)),
        (Divide, 0) => d.scale(args[1].recip()),
        (Divide, _) => -d.scale(args[1].recip()).scale(y),
        (Dot, _) | (Fma | Mad, 0 | 1) => d.scale(args[1 - operand]),
        (Erf, _) => d.times(FRAC_2_SQRT_PI).scale(bell(x)),
        (Erfc, _) => d.times(-FRAC_2_SQRT_PI).scale(bell(x)),
        (Exp, _) => d.scale(y),
        (Exp10, _) => d.times(LN_10).scale(y),
        (Exp2, _) => d.times(LN_2).scale(y),
        (Expm1, _) => d.scale(x.apply(Exp)),
        // At zero it agrees with `fmax(x, -x)`, which keeps `fmax(x, 0) + log1p(exp(-fabs(x)))` smooth.
        (Fabs, _) => d.negated_where(x.below(0.0)),
        (Fdim, 0) => d.only_where(args[1].below(x)),
        (Fdim, _) => -d.only_where(args[1].below(x)),
        (Fma | Mad | Fract | Modf | Nextafter, _) | (Fmod | Remainder, 0) => d,
        (Fmax | Fmin | Maxmag | Minmag, 0) => d.only_where(picks_first(function, x, args[1])),
        (Fmax | Fmin | Maxmag | Minmag, _) => d.except_where(picks_first(function, x, args[1])),
        // The quotient comes from the result: next to a whole number, `x / args[1]` rounds across it.
        (Fmod | Remainder, _) => d.scale(((y - x) * args[1].recip()).apply(Rint)),
        (Frexp, _) => d.with(Ldexp, &[0.0 - x.apply(FrexpExponent)]),
        (Hypot | Length, _) => d.scale(direction(args[operand], y)),
        (Ldexp, _) => d.with(Ldexp, &[args[1]]),
        (Lgamma, _) => d.scale(polygamma(0.0, x)),
        (Log, _) => d.scale(x.recip()),
        (Log10, _) => d.times(LOG10_E).scale(x.recip()),
        (Log1p, _) => d.scale((1.0 + x).recip()),
        (Log2, _) => d.times(LOG2_E).scale(x.recip()),
        (Mix, 0) => d.scale(1.0 - args[2]),
        (Mix, 1) => d.scale(args[2]),
        (Mix, _) => d.scale(args[1] - x),
        (Normalize, _) => normalize(x, d),
        (Polygamma, _) => d.scale(polygamma(x.constant().unwrap_or(f64::NAN) + 1.0, args[1])),
        (Pow | Pown | Powr, 0) => d.scale(power_slope(function, x, args[1])),
        (Pow | Pown | Powr, _) => d.scale(exponent_slope(x, args[1], y)),
        (Radians, _) => d.times(PI / 180.0),
        (Recip, _) => -d.scale(y * y),
        (Rootn, _) => d.scale(root_slope(x, args[1], y)),
        (Rsqrt, _) => d.scale(y * y * (y * -0.5)),
        (Sin, _) => d.scale(x.apply(Cos)),
        (Sinh, _) => d.scale(x.apply(Cosh)),
        (Sinpi, _) => d.scale(x.apply(Cospi) * PI),
        (Smoothstep, _) => d.scale(smoothstep_slope(site)),
        // On a GPU `rsqrt` costs less than dividing by the result.
        (Sqrt, _) => d.times(0.5).scale(x.apply(Rsqrt).zero_where(x.equals(0.0))),
        (Tan, _) => d.scale(1.0 + y * y),
        // `1 - y²` has no correct digit left from |x| = 9.
        (Tanh, _) => d.scale(x.apply(Cosh).recip().squared()),
        (Tanpi, _) => d.scale((1.0 + y * y) * PI),
        (Tgamma, _) => d.scale(y * polygamma(0.0, x)),
        (
            Ceil | Floor | FrexpExponent | Ilogb | Isfinite | Isinf | Isnan | Isnormal | LgammaSign
            | Logb | RemquoQuotient | Rint | Round | Sign | Signbit | Step | Trunc,
            _,
        ) => 0.0.like(d),
    }
}

/// `exp(-x²)`, in the base that GPUs compute in.
fn bell(x: Term) -> Term {
    (x * x * -LOG2_E).apply(Exp2)
}

fn arcsine_slope(x: Term) -> Term {
    let square = (1.0 - x) * (1.0 + x);
    square.apply(Rsqrt).infinite_where(square.equals(0.0))
}

fn area_cosine_slope(x: Term) -> Term {
    ((x - 1.0).apply(Rsqrt) * (x + 1.0).apply(Rsqrt)).infinite_where(x.equals(1.0))
}

/// Divides by the radius twice, because its square may overflow or vanish.
fn angle_slope<'a>(Site { args, operand, .. }: Site<'a, '_>) -> Term<'a> {
    let inverse = args[0].with(Hypot, &[args[1]]).recip();
    let across = if operand == 0 { args[1] } else { -args[0] };
    across * inverse * inverse
}

/// Whether the result is the first operand: it is on a tie, and when the second is NaN.
/// This compares the operands, since a recomputed operand need not equal a recorded result.
pub fn picks_first<'a>(function: MathFn, a: Term<'a>, b: Term<'a>) -> Term<'a> {
    let (low, high) = if matches!(function, Fmin | Minmag) { (a, b) } else { (b, a) };
    let mut wins = low.at_most(high);
    if matches!(function, Maxmag | Minmag) {
        let (low, high) = (low.apply(Fabs), high.apply(Fabs));
        wins = low.below(high) | (low.equals(high) & wins);
    }
    if b.constant().is_some_and(|b| !b.is_nan()) { wins } else { wins | b.apply(Isnan) }
}

/// Whether `fmin(fmax(x, low), high)` is the given operand.
fn clamp_picks<'a>(Site { args, operand, .. }: Site<'a, '_>) -> Term<'a> {
    let below_top = picks_first(Fmin, args[0].with(Fmax, &[args[1]]), args[2]);
    match operand {
        0 => below_top & picks_first(Fmax, args[0], args[1]),
        1 => below_top & !picks_first(Fmax, args[0], args[1]),
        _ => !below_top,
    }
}

/// `v / length` with one division, and zero by convention at the origin.
fn direction<'a>(v: Term<'a>, length: Term<'a>) -> Term<'a> {
    let lanes = v.ty().lanes() / length.ty().lanes();
    let unit = if v.is_approximate() {
        v * length.recip().splat(lanes)
    } else {
        // The reciprocal of a denormal length overflows.
        let lift = 2f64.powi(64).like(length).or_else(length.below(2f64.powi(-100)), 1.0);
        v * lift.splat(lanes) * (length * lift).recip().splat(lanes)
    };
    unit.zero_where(length.equals(0.0).splat(lanes))
}

/// Works from `x`, because some drivers normalise zero to NaN.
fn normalize<'a>(x: Term<'a>, d: Term<'a>) -> Term<'a> {
    let (lanes, length) = (x.ty().lanes(), x.apply(Length));
    let inverse = length.recip().zero_where(length.equals(0.0)).splat(lanes);
    let unit = x * inverse;
    let along = d.scale(unit).lane_sum().splat(lanes);
    (d - along.scale(unit)).scale(inverse)
}

/// `d × v`, in which a zero lane of `d` hides what it multiplies. A fourth lane is zero.
fn cross<'a>(d: Term<'a>, v: Term<'a>) -> Term<'a> {
    let rotated = |term: Term<'a>, by: usize| {
        term.build(|b| {
            let mut lanes = b.lanes(term.value);
            lanes[..3].rotate_left(by);
            lanes[3..].fill(b.zero(b.ty(term.value).element()));
            b.construct(&lanes)
        })
    };
    rotated(d, 1).scale(rotated(v, 2)) - rotated(d, 2).scale(rotated(v, 1))
}

fn polygamma(order: f64, x: Term) -> Term {
    let ty = x.ty().with_scalar(Scalar::I32);
    x.build(|b| b.int(ty, order as i64)).with(Polygamma, &[x])
}

/// `p xᵖ⁻¹`. The shorter `p y / x` fails at zero, and wherever `y` underflows.
fn power_slope<'a>(function: MathFn, x: Term<'a>, p: Term<'a>) -> Term<'a> {
    match p.constant() {
        Some(p @ (0.0 | 1.0)) => return p.like(x),
        Some(2.0) => return 2.0 * x,
        Some(3.0) => return 3.0 * x * x,
        _ => {}
    }
    let at_zero = x.equals(0.0);
    let lower = match function {
        Pown => {
            let one = 1.0.like(p);
            x.with(Pown, &[p.build(|b| b.int_op(IntOp::WrappingSub, &[p.value, one.value]))])
        }
        // `powr(0, 0)` is NaN.
        Powr => (1.0 + (p - 1.0).steep_zero())
            .or_else(at_zero & p.equals(1.0), x.with(Powr, &[p - 1.0])),
        _ => x.with(Pow, &[p - 1.0]),
    };
    as_float(p, x).scale(lower).zero_where(at_zero & p.below(1.0) & !p.equals(0.0))
}

/// `y log x`. At zero that is truly zero for a positive exponent, but may be steep along `x`.
fn exponent_slope<'a>(x: Term<'a>, p: Term<'a>, y: Term<'a>) -> Term<'a> {
    let at_zero = x.equals(0.0);
    x.steep_zero().or_else(at_zero, y * x.apply(Log)).zero_where(at_zero & !0.0.like(p).below(p))
}

fn root_slope<'a>(x: Term<'a>, n: Term<'a>, y: Term<'a>) -> Term<'a> {
    let x_times_n = x * as_float(n, x);
    let (is_identity, slope) = (n.equals(1.0), y.build(|b| b.div(y.value, x_times_n.value)));
    1.0.like(x).or_else(is_identity, slope).zero_where(x.equals(0.0) & !is_identity)
}

fn as_float<'a>(number: Term<'a>, like: Term<'a>) -> Term<'a> {
    like.ty().scalar().map_or(number, |scalar| number.convert(scalar))
}

fn smoothstep_slope<'a>(Site { args, operand, .. }: Site<'a, '_>) -> Term<'a> {
    let inverse = (args[1] - args[0]).recip();
    let t = ((args[2] - args[0]) * inverse).with(Clamp, &[0.0.like(inverse), 1.0.like(inverse)]);
    let slope = (6.0 * t * (1.0 - t)).scale(inverse);
    match operand {
        0 => slope * (t - 1.0),
        1 => -(slope * t),
        _ => slope,
    }
}
