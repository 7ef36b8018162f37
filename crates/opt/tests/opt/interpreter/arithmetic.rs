//! Operations on one lane.

use kerngrad_ir::*;

use super::Fault;

pub fn whole(bits: u64, ty: Type, signed: bool) -> i128 {
    if signed { Constant { ty, bits }.signed().into() } else { bits.into() }
}

fn real(bits: u64, ty: Type) -> f64 {
    Constant { ty, bits }.real().unwrap()
}

/// `from` is the type of the last operand.
pub fn lane(op: &Op, args: &[u64], from: Type, ty: Type) -> Result<u64, Fault> {
    let (x, y) = (args.first().copied().unwrap_or(0), args.last().copied().unwrap_or(0));
    Ok(match *op {
        Op::Select => args[if x != 0 { 1 } else { 2 }],
        Op::Offset { stride } => x.wrapping_add((whole(y, from, true) as u64).wrapping_mul(stride)),
        Op::CastSpace | Op::PointerToInt | Op::IntToPointer => x,
        Op::Launch(LaunchQuery::LocalSize, _) => 3,
        Op::Launch(LaunchQuery::GlobalSize, _) => 6,
        Op::Launch(..) => 2,
        Op::Compare(predicate) => compare(predicate, x, y, from).into(),
        Op::Convert(conversion) => match (from.is_float(), ty.is_float()) {
            (true, true) => Constant::float(ty, real(x, from)).bits,
            (true, false) => Constant::int(ty, real(x, from) as i64).bits,
            (false, true) => {
                Constant::float(ty, whole(x, from, conversion.from_signed) as f64).bits
            }
            (false, false) => Constant::int(ty, whole(x, from, conversion.from_signed) as i64).bits,
        },
        Op::Math(MathFn::Fma, _) => {
            Constant::float(ty, real(x, ty).mul_add(real(args[1], ty), real(y, ty))).bits
        }
        _ if ty.is_float() => Constant::float(ty, float(op, real(x, ty), real(y, ty))).bits,
        Op::Int(op) => Constant::int(ty, integer(op, x, y, ty)? as i64).bits,
        _ => exact(op, whole(x, ty, true), whole(y, ty, true), ty)?,
    })
}

fn float(op: &Op, x: f64, y: f64) -> f64 {
    match op {
        Op::Neg => -x,
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        Op::Div => x / y,
        Op::Math(MathFn::Fmin, _) => x.min(y),
        Op::Math(MathFn::Fmax, _) => x.max(y),
        Op::Math(MathFn::Sin, _) => x.sin(),
        _ => panic!("the interpreter has no {op:?}"),
    }
}

fn exact(op: &Op, x: i128, y: i128, ty: Type) -> Result<u64, Fault> {
    let value = match op {
        Op::Add => x + y,
        Op::Sub => x - y,
        Op::Mul => x * y,
        _ => panic!("the interpreter has no {op:?}"),
    };
    let wrapped = Constant::int(ty, value as i64);
    if i128::from(wrapped.signed()) == value { Ok(wrapped.bits) } else { Err(Fault::Overflow) }
}

fn integer(op: IntOp, x: u64, y: u64, ty: Type) -> Result<i128, Fault> {
    use IntOp::*;
    let signed = matches!(op, SDiv | SRem | SShr | SMin | SMax);
    let (x, y) = (whole(x, ty, signed), whole(y, ty, signed));
    Ok(match op {
        WrappingAdd => x + y,
        WrappingSub => x - y,
        WrappingMul => x.wrapping_mul(y),
        SDiv | UDiv => x.checked_div(y).ok_or(Fault::Overflow)?,
        SRem | URem => x.checked_rem(y).ok_or(Fault::Overflow)?,
        Shl => x << (y & 63),
        SShr | UShr => x >> (y & 63),
        And => x & y,
        Or => x | y,
        Xor => x ^ y,
        Not => !x,
        SMin | UMin => x.min(y),
        SMax | UMax => x.max(y),
        _ => panic!("the interpreter has no {op:?}"),
    })
}

fn compare(predicate: Predicate, x: u64, y: u64, ty: Type) -> bool {
    let signed = !matches!(predicate, Predicate::ULt | Predicate::ULe);
    let order = match ty.is_float() {
        true => real(x, ty).partial_cmp(&real(y, ty)),
        false => Some(whole(x, ty, signed).cmp(&whole(y, ty, signed))),
    };
    match predicate {
        Predicate::Eq => order.is_some_and(|order| order.is_eq()),
        Predicate::Ne => order.is_none_or(|order| order.is_ne()),
        Predicate::Lt | Predicate::ULt => order.is_some_and(|order| order.is_lt()),
        Predicate::Le | Predicate::ULe => order.is_some_and(|order| order.is_le()),
    }
}

/// What memory holds after the atomic.
pub fn atomic(op: AtomicOp, old: u64, operands: &[u64], ty: Type) -> u64 {
    let op = match op {
        AtomicOp::Load => return old,
        AtomicOp::Exchange => return operands[0],
        AtomicOp::CompareExchange => return if old == operands[0] { operands[1] } else { old },
        AtomicOp::Or => Op::Int(IntOp::Or),
        AtomicOp::Add => Op::Add,
        AtomicOp::Sub => Op::Sub,
        AtomicOp::Min => Op::Math(MathFn::Fmin, Accuracy::Full),
        AtomicOp::Max => Op::Math(MathFn::Fmax, Accuracy::Full),
        _ => panic!("the interpreter has no {op:?}"),
    };
    lane(&op, &[old, operands[0]], ty, ty).unwrap()
}
