//! Few drivers compute in `half`. Its values are held as bits, and each operation on them runs in
//! `float` and rounds its result.

use kerngrad_ir::{
    Builder, Collective, Conversion, Inst, MathFn, Op, Predicate, Rounding, Scalar, Type, Value,
};

use super::convert::convert;
use crate::Target;

fn is_half(ty: Type) -> bool {
    ty.scalar() == Some(Scalar::F16)
}

fn wide(ty: Type) -> Type {
    if is_half(ty) { ty.with_scalar(Scalar::F32) } else { ty }
}

pub fn widen(b: &mut Builder, inst: Inst, _: &Target) -> Option<Vec<Value>> {
    let (op, results) = (b.f[inst].op.clone(), b.types(&b.f[inst].results));
    let mut args = b.f[inst].args.clone();
    if !b.types(&args).iter().chain(&results).any(|&ty| is_half(ty)) || !computes(&op) {
        return None;
    }
    if let Op::Convert(conversion) = op {
        return Some(vec![convert_through_float(b, conversion, args[0], results[0])]);
    }
    for arg in &mut args {
        *arg = convert(b, *arg, wide(b.ty(*arg)));
    }
    if let Op::Math(function, _) = op
        && let Some(value) = format_specific(b, function, args[0], results[0])
    {
        return Some(vec![value]);
    }
    let wide_results: Vec<Type> = results.iter().map(|&ty| wide(ty)).collect();
    let widened = b.inst(op, &args, &wide_results, &[]);
    let values = b.f[widened].results.clone().into_iter().zip(results);
    Some(values.map(|(value, ty)| convert(b, value, ty)).collect())
}

/// Whether the operation needs the numbers, and not only their bits.
fn computes(op: &Op) -> bool {
    use Op::*;
    match op {
        Math(function, _) => *function != MathFn::Nextafter,
        Collective(_, kind) => {
            !matches!(kind, self::Collective::Broadcast | self::Collective::Shuffle)
        }
        _ => matches!(
            op,
            Neg | Add | Sub | Mul | Div | Scale | Compare(_) | Convert(_) | Image(_) | Printf(_)
        ),
    }
}

/// Leaves only conversions from `half` to `float`, and to `half` from `float` and `double`.
/// Rounding an integer twice does no harm: those in the range of `half` are exact as `float`.
fn convert_through_float(b: &mut Builder, conversion: Conversion, x: Value, to: Type) -> Value {
    let from = b.ty(x);
    let x = match from.scalar() {
        Some(Scalar::F32 | Scalar::F64) => x,
        _ => b.convert_with(Conversion { saturate: false, ..conversion }, x, Scalar::F32),
    };
    to.scalar().map_or(x, |to| b.convert_with(conversion, x, to))
}

/// The functions whose answer depends on the limits of the format.
fn format_specific(b: &mut Builder, function: MathFn, x: Value, result: Type) -> Option<Value> {
    match function {
        MathFn::Isnormal => {
            let smallest = b.float(b.ty(x), half::f16::MIN_POSITIVE.into());
            let (magnitude, is_finite) =
                (b.math(MathFn::Fabs, &[x]), b.math(MathFn::Isfinite, &[x]));
            let is_large = b.compare(Predicate::Le, smallest, magnitude);
            Some(b.and(is_large, is_finite))
        }
        MathFn::Fract => {
            let below_one = Conversion { rounding: Rounding::TowardZero, ..Conversion::SIGNED };
            let part = b.math(function, &[x]);
            Some(b.value(Op::Convert(below_one), &[part], result))
        }
        _ => None,
    }
}
