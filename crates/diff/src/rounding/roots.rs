//! Square roots of sums that have cancelled to zero, as `sqrt(1 - c * c)` has for a small angle.
//!
//! The slope there is zero by convention, which would hide the errors of the terms just where they
//! matter most. If the least of those errors can be `δ`, then `1 / sqrt(δ)` serves as the slope: it
//! takes any error of that size or more to at least its root.

use kerngrad_ir::*;

use super::model::unit_roundoff;

/// How many operations are looked through for the terms.
const DEPTH: u32 = 4;

/// The result of `inst`, with that slope at zero if it is a square root.
pub(super) fn result(b: &mut Builder, inst: Inst) -> Value {
    let (root, operand) = (b.f[inst].results[0], b.f[inst].args[0]);
    let (Op::Math(MathFn::Sqrt, _), ty @ Type::Number(scalar, _)) = (&b.f[inst].op, b.ty(root))
    else {
        return root;
    };
    let size = size_of_terms(b, operand, DEPTH);
    let (inverse, zero) = (b.math(MathFn::Rsqrt, &[size]), b.zero(ty));
    // Either side of a cancellation has half of the size.
    let factor = b.float(ty, (2.0 / unit_roundoff(scalar)).sqrt());
    let slope = b.mul(inverse, factor);
    let has_terms = b.math(MathFn::Isfinite, &[slope]);
    let is_zero = b.compare(Predicate::Eq, operand, zero);
    let has_cancelled = b.and(is_zero, has_terms);
    let slope = b.select(has_cancelled, slope, zero);
    b.value(Op::Slope(None), &[root, operand, slope], ty)
}

/// What the magnitude of `value` would be if nothing in it cancelled.
fn size_of_terms(b: &mut Builder, value: Value, depth: u32) -> Value {
    let Some(inst) = b.f.producer(value).filter(|_| depth > 0) else {
        return b.math(MathFn::Fabs, &[value]);
    };
    let InstData { op, args, .. } = b.f[inst].clone();
    let op = match op {
        Op::Gauge | Op::Neg | Op::Math(MathFn::Fabs, _) => return size_of_terms(b, args[0], depth),
        Op::Sub => Op::Add,
        Op::Math(MathFn::Fmin | MathFn::Fmax | MathFn::Clamp, _) => {
            let sizes = [args[0], args[1]].map(|arg| size_of_terms(b, arg, depth - 1));
            return b.math(MathFn::Fmax, &sizes);
        }
        Op::Div => {
            let (size, divisor) =
                (size_of_terms(b, args[0], depth - 1), size_of_terms(b, args[1], 0));
            return b.div(size, divisor);
        }
        Op::Add | Op::Mul | Op::Math(MathFn::Fma | MathFn::Mad | MathFn::Dot, _) => op,
        _ => return size_of_terms(b, value, 0),
    };
    let sizes = Vec::from_iter(args.into_iter().map(|arg| size_of_terms(b, arg, depth - 1)));
    b.value(op, &sizes, b.ty(value))
}
