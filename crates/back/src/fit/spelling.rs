//! Small rewrites that leave the printer fewer cases, and its output fewer casts.

use kerngrad_ir::*;

use super::convert::convert;
use crate::{Dialect, Target};

/// Writes out the operations that are short for others.
pub fn expand_shorthands(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let mut args = b.f[inst].args.clone();
    let real = |value| b.f.as_constant(value).and_then(Constant::real);
    let is_finite = |value| real(value).is_some_and(f64::is_finite);
    let is_minus_one = |value| real(value) == Some(-1.0);
    let value = match b.f[inst].op {
        Op::Detach | Op::Slope(_) | Op::Refuse(_) => args[0],
        Op::ZeroWhere => {
            let zero = b.zero(b.ty(args[1]));
            b.select(args[0], zero, args[1])
        }
        Op::Math(MathFn::Recip, accuracy)
            if b.ty(args[0]).scalar() != Some(Scalar::F32)
                || accuracy == Accuracy::Full && target.dialect != Dialect::Cuda =>
        {
            let one = b.float(b.ty(args[0]), 1.0);
            b.div(one, args[0])
        }
        Op::Mul | Op::Div | Op::Scale if is_minus_one(args[1]) => b.neg(args[0]),
        Op::Mul | Op::Scale if is_minus_one(args[0]) => b.neg(args[1]),
        Op::Scale if is_finite(args[1]) => b.mul(args[0], args[1]),
        Op::Collective(scope, mut kind)
            if kind == Collective::ShuffleXor || b.ty(args[0]).is_bool() =>
        {
            if kind == Collective::ShuffleXor {
                let own = b.member(scope);
                (kind, args[1]) = (Collective::Shuffle, b.int_op(IntOp::Xor, &[own, args[1]]));
            }
            let ty = b.ty(args[0]);
            if ty.is_bool() {
                args[0] = convert(b, args[0], ty.with_scalar(Scalar::I32));
            }
            let result = b.collective(scope, kind, &args);
            convert(b, result, ty)
        }
        _ => return None,
    };
    Some(vec![value])
}

/// Takes lanes straight from where a vector is built, and indexes with narrow integers as they are.
pub fn shorten(b: &mut Builder, inst: Inst, _: &Target) -> Option<Vec<Value>> {
    let args = b.f[inst].args.clone();
    match b.f[inst].op {
        Op::Extract(lane) => Some(vec![b.known_lane(args[0], lane)?]),
        Op::Offset { .. } => {
            if let (Op::Convert(conversion), &[narrow]) = b.f.definition(args[1])?
                && conversion.from_signed
                && !conversion.saturate
                && b.ty(narrow) == Type::I32
            {
                b.f[inst].args[1] = narrow;
            }
            None
        }
        _ => None,
    }
}
