//! Integers that a loop changes by the same amount on every trip.

use kerngrad_ir::{Function, GroupQuery, IntOp, LaunchQuery, Op, Value};

use crate::query::scalar_bits;

/// How `next` follows from `current`: by adding or subtracting `amount`.
#[derive(Clone, Copy)]
pub(super) struct Progression {
    pub amount: Value,
    pub subtracts: bool,
    /// Whether overflow is defined.
    pub wraps: bool,
}

impl Progression {
    pub fn of(f: &Function, current: Value, next: Value) -> Option<Self> {
        let (op, &[x, y]) =
            f.definition(next).filter(|_| f.ty(next).is_int() && !f.ty(next).is_vector())?
        else {
            return None;
        };
        let (amount, subtracts) = match op {
            Op::Add | Op::Int(IntOp::WrappingAdd) if x == current => (y, false),
            Op::Add | Op::Int(IntOp::WrappingAdd) if y == current => (x, false),
            Op::Sub | Op::Int(IntOp::WrappingSub) if x == current => (y, true),
            _ => return None,
        };
        Some(Self { amount, subtracts, wraps: matches!(op, Op::Int(_)) })
    }

    pub fn wrapping_op(self) -> IntOp {
        if self.subtracts { IntOp::WrappingSub } else { IntOp::WrappingAdd }
    }
}

/// Whether `value` is a size of the launch, or a small product of such sizes and constants.
/// These are taken to be positive, and far from the limit of a 32-bit integer.
pub(super) fn is_launch_size(f: &Function, value: Value) -> bool {
    is_size(f, value, 6)
}

fn is_size(f: &Function, value: Value, depth: u32) -> bool {
    use {GroupQuery::*, LaunchQuery::*};
    let size = |x| depth > 0 && is_size(f, x, depth - 1);
    let factor = |x| matches!(f.as_int(x), Some(1..=1024)) || size(x);
    match f.definition(value).filter(|_| scalar_bits(f, value) >= 32 && f.ty(value).is_int()) {
        Some((Op::Launch(GlobalSize | LocalSize | NumGroups, _), _)) => true,
        Some((Op::Group(SubGroupSize | MaxSubGroupSize | NumSubGroups), _)) => true,
        Some((Op::Convert(_), &[x])) => size(x),
        Some((Op::Mul | Op::Int(IntOp::WrappingMul), &[x, y])) => size(x) && factor(y),
        _ => false,
    }
}
