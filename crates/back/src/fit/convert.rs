//! Conversions that are no cast: those of booleans and, in C++ and C, those that round or saturate to
//! an integer.

use kerngrad_ir::{
    Builder, Conversion, Inst, IntOp, MathFn, Op, Predicate, Rounding, Scalar, Type, Value,
};

use crate::prelude::CType;
use crate::{Dialect, Target};

/// C's conversion of signed numbers, which adds nothing if `x` has that type.
pub fn convert(b: &mut Builder, x: Value, ty: Type) -> Value {
    match (ty.scalar(), b.f.as_constant(x).and_then(|constant| constant.real())) {
        _ if b.ty(x) == ty => x,
        (Some(Scalar::F32), Some(number)) => b.float(ty, number),
        (Some(scalar), _) => b.convert(x, scalar),
        (None, _) => x,
    }
}

pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let Op::Convert(conversion) = b.f[inst].op else { return None };
    let (x, to) = (b.f[inst].args[0], b.ty(b.f[inst].results[0]));
    let from = b.ty(x);
    let value = if from.is_bool() {
        from_bool(b, conversion, x, to)
    } else if to.is_bool() {
        to_bool(b, x)
    } else if !to.is_int() {
        return None;
    } else if !target.dialect.is_cpp() {
        // Oclgrind rounds negative floats up where it should round them down, and the reverse.
        let is_directed = matches!(conversion.rounding, Rounding::Up | Rounding::Down);
        let whole = (is_directed && from.is_float()).then(|| rounded(b, conversion.rounding, x))?;
        b.convert_with(conversion, whole, to.scalar()?)
    } else if target.dialect == Dialect::Cuda
        && conversion.saturate
        && (from, to) == (Type::F32, Type::I32)
    {
        // It has an intrinsic.
        return None;
    } else if from.is_float() {
        from_float(b, conversion, x, CType::new(to, !conversion.to_signed))
    } else if conversion.saturate {
        saturate(b, conversion, x, CType::new(to, !conversion.to_signed))
    } else {
        return None;
    };
    Some(vec![value])
}

fn from_bool(b: &mut Builder, conversion: Conversion, x: Value, to: Type) -> Value {
    let number = match (conversion.from_signed, conversion.saturate && !conversion.to_signed) {
        (false, _) => 1,
        (true, false) => -1,
        (true, true) => 0,
    };
    let set = if to.is_float() { b.float(to, number as f64) } else { b.int(to, number) };
    let clear = b.zero(to);
    b.select(x, set, clear)
}

fn to_bool(b: &mut Builder, x: Value) -> Value {
    let (zero, one) = (b.zero(b.ty(x)), b.int(b.ty(x), 1));
    let tested = if b.ty(x).is_int() { b.and(x, one) } else { x };
    b.compare(Predicate::Ne, tested, zero)
}

fn plain(b: &mut Builder, conversion: Conversion, x: Value, to: CType) -> Value {
    let conversion = Conversion { saturate: false, rounding: Rounding::Default, ..conversion };
    b.convert_with(conversion, x, to.scalar())
}

/// The lowest and the highest number of an integer type.
fn range(ty: CType) -> (i128, i128) {
    (ty.lowest().signed().into(), ty.highest().bits.into())
}

fn rounded(b: &mut Builder, rounding: Rounding, x: Value) -> Value {
    match rounding {
        Rounding::Default | Rounding::TowardZero => x,
        Rounding::NearestEven => b.math(MathFn::Rint, &[x]),
        Rounding::Up => b.math(MathFn::Ceil, &[x]),
        Rounding::Down => b.math(MathFn::Floor, &[x]),
    }
}

fn from_float(b: &mut Builder, conversion: Conversion, x: Value, to: CType) -> Value {
    let x = rounded(b, conversion.rounding, x);
    let within = plain(b, conversion, x, to);
    if !conversion.saturate {
        return within;
    }
    // Both bounds are zero or powers of two, so they are exact.
    let (lowest, highest) = range(to);
    let (low, high) = (b.float(b.ty(x), lowest as f64), b.float(b.ty(x), (highest + 1) as f64));
    let cases = [
        (b.compare(Predicate::Le, x, low), lowest),
        (b.compare(Predicate::Le, high, x), highest),
        (b.math(MathFn::Isnan, &[x]), 0),
    ];
    cases.into_iter().fold(within, |otherwise, (applies, number)| {
        let number = b.int(to.ty, number as i64);
        b.select(applies, number, otherwise)
    })
}

fn saturate(b: &mut Builder, conversion: Conversion, mut x: Value, to: CType) -> Value {
    let from = CType::new(b.ty(x), !conversion.from_signed);
    let ((from_lowest, from_highest), (lowest, highest)) = (range(from), range(to));
    if lowest > from_lowest {
        let bound = b.int(from.ty, lowest as i64);
        x = b.int_op(IntOp::SMax, &[x, bound]);
    }
    if highest < from_highest {
        let bound = b.int(from.ty, highest as i64);
        x = b.int_op(if from.unsigned { IntOp::UMin } else { IntOp::SMin }, &[x, bound]);
    }
    plain(b, conversion, x, to)
}
