//! Operations on constants.

use kerngrad_ir::{
    Constant, Conversion, Function, IntOp, MathFn, Op, Predicate, Rounding, Type, Value,
};

/// The value of `op`, where all its operands are constants and every device agrees on it.
pub(super) fn evaluate(f: &Function, op: &Op, args: &[Value], ty: Type) -> Option<Constant> {
    match *args {
        [x] => compute(op, &[f.as_constant(x)?], ty),
        [x, y] => compute(op, &[f.as_constant(x)?, f.as_constant(y)?], ty),
        _ => None,
    }
}

/// The result of `op` on these operands, if every device agrees on it.
pub fn compute(op: &Op, operands: &[Constant], ty: Type) -> Option<Constant> {
    let (&[x @ y] | &[x, y]) = operands else { return None };
    match *op {
        Op::Compare(predicate) => Some(Constant::int(ty, compare(predicate, x, y).into())),
        Op::Convert(conversion) => convert(conversion, x, ty),
        Op::Bitcast if x.bits == 0 || x.ty.lanes() == ty.lanes() => Some(Constant { ty, ..x }),
        Op::Extract(_) | Op::Detach => Some(Constant { ty, ..x }),
        Op::CastSpace | Op::PointerToInt | Op::IntToPointer if x.bits == 0 => {
            Some(Constant { ty, ..x })
        }
        _ if ty.is_float() => Some(Constant::float(ty, float(op, x.real()?, y.real()?)?)),
        Op::Add => integer(IntOp::WrappingAdd, x, y),
        Op::Sub => integer(IntOp::WrappingSub, x, y),
        Op::Mul => integer(IntOp::WrappingMul, x, y),
        Op::Int(op) => integer(op, x, y),
        _ => None,
    }
}

/// Rounding these through `f64` gives the correctly rounded result in every narrower type.
fn float(op: &Op, x: f64, y: f64) -> Option<f64> {
    let value = match op {
        Op::Neg => -x,
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Math(MathFn::Fabs, _) => x.abs(),
        _ => return None,
    };
    (!value.is_nan()).then_some(value)
}

fn integer(op: IntOp, x: Constant, y: Constant) -> Option<Constant> {
    let (a, b) = (x.signed(), y.signed());
    let shift = (y.bits < x.ty.scalar()?.bits().into()).then_some(y.bits);
    let value = match op {
        IntOp::WrappingAdd => a.wrapping_add(b),
        IntOp::WrappingSub => a.wrapping_sub(b),
        IntOp::WrappingMul => a.wrapping_mul(b),
        IntOp::SDiv => a.checked_div(b)?,
        IntOp::SRem => a.checked_rem(b)?,
        IntOp::UDiv => x.bits.checked_div(y.bits)? as i64,
        IntOp::URem => x.bits.checked_rem(y.bits)? as i64,
        IntOp::Shl => a << shift?,
        IntOp::SShr => a >> shift?,
        IntOp::UShr => (x.bits >> shift?) as i64,
        IntOp::And => a & b,
        IntOp::Or => a | b,
        IntOp::Xor => a ^ b,
        IntOp::Not => !a,
        IntOp::SMin => a.min(b),
        IntOp::SMax => a.max(b),
        IntOp::UMin => x.bits.min(y.bits) as i64,
        IntOp::UMax => x.bits.max(y.bits) as i64,
        IntOp::Abs => a.wrapping_abs(),
        _ => return None,
    };
    Some(Constant::int(x.ty, value))
}

fn compare(predicate: Predicate, x: Constant, y: Constant) -> bool {
    let order = match (predicate, x.real(), y.real()) {
        (_, Some(x), Some(y)) => x.partial_cmp(&y),
        (Predicate::ULt | Predicate::ULe, ..) => Some(x.bits.cmp(&y.bits)),
        _ => Some(x.signed().cmp(&y.signed())),
    };
    holds(predicate, order)
}

/// Whether `predicate` holds between two values in this order, or in none.
pub(crate) fn holds(predicate: Predicate, order: Option<std::cmp::Ordering>) -> bool {
    order.map_or(predicate == Predicate::Ne, |order| match predicate {
        Predicate::Eq => order.is_eq(),
        Predicate::Ne => order.is_ne(),
        Predicate::Lt | Predicate::ULt => order.is_lt(),
        Predicate::Le | Predicate::ULe => order.is_le(),
    })
}

fn convert(conversion: Conversion, x: Constant, ty: Type) -> Option<Constant> {
    // A float is folded only if it is in range, where saturation changes nothing.
    if (conversion.saturate && x.real().is_none()) || conversion.rounding != Rounding::Default {
        return None;
    }
    let whole = if conversion.from_signed { i128::from(x.signed()) } else { x.bits.into() };
    match (x.real(), ty.is_float()) {
        (None, false) => Some(Constant::int(ty, whole as i64)),
        // A larger integer would be rounded twice.
        (None, true) => (whole.abs() <= 1 << 53).then(|| Constant::float(ty, whole as f64)),
        (Some(real), true) => (!real.is_nan()).then(|| Constant::float(ty, real)),
        (Some(real), false) => {
            let result = Constant::int(ty, real as i64);
            let fits = result.signed() as f64 == real.trunc() && real.abs() < 2f64.powi(53);
            (ty.is_int() && fits && (conversion.to_signed || real >= 0.0)).then_some(result)
        }
    }
}
