//! Conversions and bit casts.

use kerngrad_ir::{Builder, Conversion, Function, IntOp, Op, Type, Value};

use crate::query::{Extension, is_undefined, resize, scalar_bits};

pub(super) fn convert(
    b: &mut Builder,
    conversion: Conversion,
    x: Value,
    ty: Type,
) -> Option<Value> {
    let from = b.ty(x);
    let narrows = ty.scalar()?.bits() < scalar_bits(b.f, x);
    if conversion.saturate {
        return None;
    }
    if from == ty {
        return Some(x);
    }
    if is_undefined(b.f, x) {
        return Some(if narrows { b.f.undefined(ty) } else { b.zero(ty) });
    }
    match (from.is_float(), ty.is_float()) {
        (true, true) => float_round_trip(b.f, x, ty),
        (false, false) => between_integers(b, conversion, x, ty, narrows),
        _ => None,
    }
}

/// A float that was widened and is now narrowed to its own type, as a variadic call does.
fn float_round_trip(f: &Function, wide: Value, ty: Type) -> Option<Value> {
    let (Op::Convert(_), &[x]) = f.definition(wide)? else { return None };
    (f.ty(x) == ty && scalar_bits(f, x) < scalar_bits(f, wide)).then_some(x)
}

fn between_integers(
    b: &mut Builder,
    conversion: Conversion,
    x: Value,
    ty: Type,
    narrows: bool,
) -> Option<Value> {
    // One spelling for each meaning lets equal conversions merge.
    let signed = narrows || conversion.from_signed;
    if conversion != if signed { Conversion::SIGNED } else { Conversion::UNSIGNED } {
        return Some(resize(b, x, ty, signed));
    }
    if let Some(inner) = Extension::of(b.f, x) {
        return (signed || !inner.signed).then(|| resize(b, inner.narrow, ty, inner.signed));
    }
    // C widens an index to add a `size_t` to it, and narrows the sum again.
    let (op, &[p, q]) = b.f.definition(x).filter(|_| narrows && ty.is_int())? else { return None };
    let op = match op {
        Op::Add | Op::Int(IntOp::WrappingAdd) => IntOp::WrappingAdd,
        Op::Sub | Op::Int(IntOp::WrappingSub) => IntOp::WrappingSub,
        _ => return None,
    };
    let was_narrow = |value| Extension::of(b.f, value).is_some_and(|e| b.ty(e.narrow) == ty);
    (was_narrow(p) || was_narrow(q)).then(|| {
        let args = [p, q].map(|value| resize(b, value, ty, true));
        b.int_op(op, &args)
    })
}

pub(super) fn bitcast(b: &mut Builder, x: Value, ty: Type) -> Option<Value> {
    match b.f.definition(x) {
        _ if b.ty(x) == ty => Some(x),
        _ if is_undefined(b.f, x) => Some(b.f.undefined(ty)),
        Some((Op::Bitcast, &[original])) => Some(b.bitcast(original, ty)),
        _ => None,
    }
}
