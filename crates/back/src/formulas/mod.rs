//! Operations written out in simpler ones, for the writers that cannot leave them to a helper template.

pub mod special;

use kerngrad_ir::{Builder, Combine, IntOp, MathFn, Predicate, Type, Value};

use crate::prelude::CType;

pub fn scale(b: &mut Builder, seed: Value, factor: Value) -> Value {
    let zero = b.zero(b.ty(seed));
    let is_zero = b.compare(Predicate::Eq, seed, zero);
    let factor = b.select(is_zero, zero, factor);
    b.mul(seed, factor)
}

pub fn combine(b: &mut Builder, combine: Combine, x: Value, y: Value) -> Value {
    let op = match (combine, b.ty(x).is_float()) {
        (Combine::Add, true) => return b.add(x, y),
        (Combine::Mul, true) => return b.mul(x, y),
        (Combine::Min, true) => return b.math(MathFn::Fmin, &[x, y]),
        (Combine::Max, true) => return b.math(MathFn::Fmax, &[x, y]),
        (Combine::Add, false) => IntOp::WrappingAdd,
        (Combine::Mul, false) => IntOp::WrappingMul,
        (Combine::Min, false) => IntOp::SMin,
        (Combine::Max, false) => IntOp::SMax,
        (Combine::UMin, _) => IntOp::UMin,
        (Combine::UMax, _) => IntOp::UMax,
        (Combine::And, _) => IntOp::And,
        (Combine::Or, _) => IntOp::Or,
        (Combine::Xor, _) => IntOp::Xor,
    };
    b.int_op(op, &[x, y])
}

pub fn identity(b: &mut Builder, combine: Combine, ty: Type) -> Value {
    let unsigned = !matches!(combine, Combine::Min | Combine::Max);
    b.f.constant(crate::prelude::identity(combine, CType::new(ty, unsigned)))
}
