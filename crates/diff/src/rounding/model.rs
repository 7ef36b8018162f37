//! How far each operation's result may be from the exact one.
//!
//! The figures are those of the full profile in the OpenCL C specification, "Relative Error as
//! ULPs". Where it gives an absolute tolerance or none, a built-in counts as the formula that
//! defines it.

use kerngrad_ir::*;

use super::Owner;

/// The ulps of `half_` functions, which also stand in for the undocumented ones of `native_`
/// functions, and of a function that is known only by its custom rule.
const COARSE: f64 = 8192.0;
const CORRECTLY_ROUNDED: f64 = 0.5;

/// An error of at most `relative × |value| + absolute`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Roundoff {
    /// The part that grows with the result.
    pub relative: f64,
    /// The part that does not, as near zero.
    pub absolute: f64,
}

/// An operation that may round, as a model sees it.
#[derive(Clone, Debug)]
pub struct Operation<'a> {
    /// The operator or function, as the source spells it.
    pub name: String,
    /// The type of its result.
    pub scalar: Scalar,
    /// Its place in the source.
    pub location: Location,
    /// The variable that its result goes to.
    pub variable: Option<&'a str>,
    /// The bound that holds unless the model gives another.
    pub documented: Roundoff,
}

/// Gives the error of each operation.
pub type Model<'a> = &'a dyn Fn(&Operation) -> Roundoff;

/// The bits of the significand, and the least and greatest normal numbers.
fn format(scalar: Scalar) -> (i32, f64, f64) {
    match scalar {
        Scalar::F16 => (11, 2_f64.powi(-14), 65504.0),
        Scalar::F32 => (24, f32::MIN_POSITIVE.into(), f32::MAX.into()),
        _ => (53, f64::MIN_POSITIVE, f64::MAX),
    }
}

/// The greatest relative error of rounding to the nearest number of this float type.
pub fn unit_roundoff(scalar: Scalar) -> f64 {
    2_f64.powi(-format(scalar).0)
}

/// The name of an operation that may round, and its documented ulps.
pub(super) type Cost = (String, f64);

/// That of a number which was rounded before it was passed in.
pub(super) fn of_input() -> Cost {
    ("input".into(), CORRECTLY_ROUNDED)
}

/// What `model` says of an operation at the builder's location, as pairs of a share and a size.
pub(super) fn terms(
    b: &mut Builder,
    model: Model,
    (name, ulps): Cost,
    scalar: Scalar,
    magnitude: Value,
    owner: Option<&Owner>,
) -> [(f64, Value); 2] {
    let documented = Roundoff { relative: 2.0 * ulps * unit_roundoff(scalar), absolute: 0.0 };
    let (location, variable) = (b.location, owner.map(|owner| &*owner.name));
    let roundoff = model(&Operation { name, scalar, location, variable, documented });
    let magnitude = felt_by(b, magnitude, scalar);
    [(roundoff.relative, magnitude), (roundoff.absolute, b.float(b.ty(magnitude), 1.0))]
}

/// There is none for an instruction whose result is exact.
pub(super) fn ulps(f: &Function, inst: Inst) -> Option<Cost> {
    let InstData { op, args, results, .. } = &f[inst];
    let scalar = f.ty(*results.first()?).scalar().filter(|scalar| scalar.is_float())?;
    // In `half` even these lose bits, as its range is so small.
    let shifts = |&value: &Value| scalar != Scalar::F16 && is_power_of_two(f, value);
    let (name, ulps) = match *op {
        Op::Mul | Op::Scale if args.iter().any(shifts) => return None,
        Op::Div if shifts(&args[1]) => return None,
        Op::Detach => ("rule", COARSE),
        Op::Add => ("add", CORRECTLY_ROUNDED),
        Op::Sub => ("sub", CORRECTLY_ROUNDED),
        Op::Mul | Op::Scale => ("mul", CORRECTLY_ROUNDED),
        Op::Div => ("div", built_in(MathFn::Divide, scalar, 1.0)?),
        Op::Convert(conversion) => {
            ("convert", converted(f.ty(args[0]).scalar()?, scalar, conversion.rounding)?)
        }
        Op::Math(function, Accuracy::Full) => {
            let lanes = f.ty(args[0]).lanes().into();
            return Some((function.to_string(), built_in(function, scalar, lanes)?));
        }
        Op::Math(function, accuracy) if function.is_geometric() && accuracy == Accuracy::Half => {
            let lanes = f64::from(f.ty(args[0]).lanes());
            return Some((format!("fast_{function}"), COARSE + 2.0 * lanes));
        }
        Op::Math(function, accuracy) => return Some((format!("{accuracy}_{function}"), COARSE)),
        Op::Collective(_, kind) if combination(kind) == Some(Combine::Add) => {
            ("group_add", CORRECTLY_ROUNDED)
        }
        Op::Collective(_, kind) if combination(kind) == Some(Combine::Mul) => {
            ("group_mul", CORRECTLY_ROUNDED)
        }
        _ => return None,
    };
    Some((name.into(), ulps))
}

fn combination(kind: Collective) -> Option<Combine> {
    match kind {
        Collective::Reduce(by) | Collective::InclusiveScan(by) | Collective::ExclusiveScan(by) => {
            Some(by)
        }
        _ => None,
    }
}

fn is_power_of_two(f: &Function, value: Value) -> bool {
    let real = f.as_constant(value).and_then(Constant::real);
    real.is_some_and(|real| real.is_normal() && real.to_bits().trailing_zeros() >= 52)
}

fn converted(from: Scalar, to: Scalar, rounding: Rounding) -> Option<f64> {
    let digits = if from.is_float() { format(from).0 } else { from.bits() as i32 };
    let is_nearest = matches!(rounding, Rounding::Default | Rounding::NearestEven);
    (digits > format(to).0).then_some(if is_nearest { CORRECTLY_ROUNDED } else { 1.0 })
}

fn built_in(function: MathFn, scalar: Scalar, n: f64) -> Option<f64> {
    use MathFn::*;
    let [half, float, double] = match function {
        Fdim | Fma | Fract | Mad => [CORRECTLY_ROUNDED; 3],
        Divide | Recip => [1.0, 2.5, CORRECTLY_ROUNDED],
        Sqrt => [1.5, 3.0, CORRECTLY_ROUNDED],
        Rsqrt => [1.0, 2.0, 2.0],
        Cbrt | Degrees | Log1p | Radians => [2.0; 3],
        Exp | Exp10 | Exp2 | Expm1 | Log | Log10 | Log2 => [2.0, 3.0, 3.0],
        Acos | Acosh | Asin | Asinh | Cos | Cosh | Cospi | Hypot | Sin | Sinh | Sinpi => {
            [2.0, 4.0, 4.0]
        }
        Acospi | Asinpi | Atan | Atanh | Atanpi | Tanh => [2.0, 5.0, 5.0],
        Tan => [2.5, 5.0, 5.0],
        Atan2 | Atan2pi | Tanpi => [2.0, 6.0, 6.0],
        Erf | Erfc | Lgamma | Polygamma | Pow | Pown | Powr | Rootn | Tgamma => [4.0, 16.0, 16.0],
        Distance => [2.0 * n, 2.5 + 2.0 * n, 5.5 + 2.0 * n],
        Length => [0.25 + 0.5 * n, 2.75 + 0.5 * n, 5.5 + n],
        Normalize => [1.0 + n, 2.0 + n, 4.5 + n],
        // Half an ulp for each rounding that a term of the formula passes through.
        Cross => [1.0; 3],
        Dot => [0.5 * n; 3],
        Mix => [1.5; 3],
        Smoothstep => [5.5, 8.5, 4.5],
        Ceil | Clamp | Copysign | Fabs | Floor | Fmax | Fmin | Fmod | Frexp | FrexpExponent
        | Ilogb | Isfinite | Isinf | Isnan | Isnormal | Ldexp | LgammaSign | Logb | Maxmag
        | Minmag | Modf | Nextafter | Remainder | RemquoQuotient | Rint | Round | Sign
        | Signbit | Step | Trunc => return None,
    };
    Some(match scalar {
        Scalar::F16 => half,
        Scalar::F32 => float,
        _ => double,
    })
}

/// What the instruction's error is relative to: its result, unless terms inside it may cancel.
pub(super) fn magnitude(b: &mut Builder, inst: Inst) -> Value {
    let InstData { op, args, results, .. } = b.f[inst].clone();
    let (result, ty) = (results[0], b.ty(results[0]));
    let abs = |b: &mut Builder, value| b.math(MathFn::Fabs, &[value]);
    match op {
        Op::Convert(_) if b.ty(args[0]).is_float() => args[0],
        Op::Convert(_) => {
            let digits = ty.scalar().map_or(0, |scalar| format(scalar).0);
            let (size, limit, zero) = (abs(b, result), b.float(ty, 2_f64.powi(digits)), b.zero(ty));
            let is_exact = b.compare(Predicate::Lt, size, limit);
            b.select(is_exact, zero, size)
        }
        Op::Math(MathFn::Dot, _) => {
            let sizes = [args[0], args[1]].map(|arg| abs(b, arg));
            b.math(MathFn::Dot, &sizes)
        }
        Op::Math(MathFn::Cross, _) => {
            let [u, v] = [args[0], args[1]].map(|arg| abs(b, arg));
            let (u, v) = (b.lanes(u), b.lanes(v));
            let mut lanes = vec![b.zero(ty.element()); u.len()];
            for (lane, (i, j)) in lanes.iter_mut().zip([(1, 2), (2, 0), (0, 1)]) {
                let first = b.mul(u[i], v[j]);
                *lane = b.math(MathFn::Mad, &[u[j], v[i], first]);
            }
            b.construct(&lanes)
        }
        Op::Math(MathFn::Mad, _) => {
            let sizes = [args[0], args[1], result].map(|value| abs(b, value));
            b.math(MathFn::Mad, &sizes)
        }
        Op::Math(MathFn::Mix, _) => {
            let [from, to, share] = [args[0], args[1], args[2]].map(|arg| abs(b, arg));
            let both = b.add(from, to);
            b.math(MathFn::Mad, &[both, share, from])
        }
        // Near its zeros, implementations are accurate only absolutely.
        Op::Math(MathFn::Lgamma, _) => {
            let (size, one) = (abs(b, result), b.float(ty, 1.0));
            b.math(MathFn::Fmax, &[size, one])
        }
        // The order is unspecified, so any term may pass through every rounding.
        Op::Collective(scope, kind) => {
            let mut size = result;
            if combination(kind) == Some(Combine::Add) {
                let term = abs(b, args[0]);
                size = b.collective(scope, kind, &[term]);
            }
            let (members, one) = (b.members(scope), b.int(Type::I32, 1));
            let roundings = b.sub(members, one);
            let roundings = ty.scalar().map_or(roundings, |scalar| b.convert(roundings, scalar));
            let roundings = b.splat(roundings, ty.lanes());
            b.mul(size, roundings)
        }
        _ => result,
    }
}

/// The magnitude to which a rounding to `scalar` is relative, in at least single precision.
pub(super) fn felt_by(b: &mut Builder, magnitude: Value, scalar: Scalar) -> Value {
    let own = b.ty(magnitude).scalar().map_or(Scalar::F32, |own| own.max(Scalar::F32));
    let magnitude = b.convert(magnitude, own);
    if scalar < own { within_range(b, magnitude, scalar) } else { magnitude }
}

/// `magnitude` as a narrower type feels it: no less than its least normal number, whose spacing the
/// subnormal ones have, and infinite where it overflows.
fn within_range(b: &mut Builder, magnitude: Value, scalar: Scalar) -> Value {
    let (ty, (_, least, greatest)) = (b.ty(magnitude), format(scalar));
    let [zero, least, greatest, infinity] =
        [0.0, least, greatest, f64::INFINITY].map(|number| b.float(ty, number));
    let size = b.math(MathFn::Fabs, &[magnitude]);
    let raised = b.math(MathFn::Fmax, &[size, least]);
    let (is_zero, overflows) =
        (b.compare(Predicate::Eq, size, zero), b.compare(Predicate::Lt, greatest, size));
    let finite = b.select(is_zero, zero, raised);
    b.select(overflows, infinity, finite)
}
