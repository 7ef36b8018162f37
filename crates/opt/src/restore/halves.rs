//! LLVM computes `(long)(int)x` in the upper half of a 64-bit number, as `x << 32 >> 32`, and
//! shifts by less to scale it to a byte offset.

use kerngrad_ir::{Builder, Function, IntOp, Op, Scalar, Type, Value};

const MAX_DEPTH: u32 = 8;

pub(crate) fn narrow_indices(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let value = match (b.f[inst].op.clone(), &b.f[inst].args[..]) {
            (Op::Offset { stride: 1 }, &[base, bytes]) => {
                let (high, scale) = shifted_down(b.f, bytes)?;
                let index = upper_half(b, high);
                b.offset(base, index, 1 << scale)
            }
            (Op::Int(IntOp::SShr), _) => {
                let (high, 0) = shifted_down(b.f, b.f[inst].results[0])? else { return None };
                let narrow = upper_half(b, high);
                b.convert(narrow, Scalar::I64)
            }
            _ => return None,
        };
        Some(vec![value])
    })
}

/// The number whose upper half `value` is, and the power of two that it is scaled by.
fn shifted_down(f: &Function, value: Value) -> Option<(Value, u32)> {
    let (Op::Int(IntOp::SShr), &[high, by]) = f.definition(value)? else { return None };
    let by = f.as_int(by).filter(|by| (16..=32).contains(by) && f.ty(value) == Type::I64)?;
    is_only_upper(f, high, MAX_DEPTH).then_some((high, 32 - by as u32))
}

/// Whether the lower half is zero, for a reason that [`upper_half`] can follow.
fn is_only_upper(f: &Function, value: Value, depth: u32) -> bool {
    let holds = |x| depth > 0 && is_only_upper(f, x, depth - 1);
    match f.definition(value) {
        Some((Op::Int(IntOp::Shl), &[_, by])) => matches!(f.as_int(by), Some(32..64)),
        Some((Op::Mul | Op::Int(IntOp::WrappingMul), &[x, y])) => holds(x) || holds(y),
        Some((Op::Add | Op::Sub | Op::Int(IntOp::WrappingAdd | IntOp::WrappingSub), &[x, y])) => {
            holds(x) && holds(y)
        }
        _ => f.as_int(value).is_some_and(|constant| constant as u32 == 0),
    }
}

fn upper_half(b: &mut Builder, value: Value) -> Value {
    let constant = |b: &Builder, value| b.f.as_int(value).unwrap_or_default();
    let Some((op, &[x, y])) = b.f.definition(value) else {
        return b.int(Type::I32, constant(b, value) >> 32);
    };
    let (op, args) = match op {
        Op::Int(IntOp::Shl) => {
            (IntOp::Shl, [b.convert(x, Scalar::I32), b.int(Type::I32, constant(b, y) - 32)])
        }
        Op::Mul | Op::Int(IntOp::WrappingMul) => {
            let (factor, high) = if is_only_upper(b.f, y, MAX_DEPTH) { (x, y) } else { (y, x) };
            (IntOp::WrappingMul, [b.convert(factor, Scalar::I32), upper_half(b, high)])
        }
        Op::Add | Op::Int(IntOp::WrappingAdd) => {
            (IntOp::WrappingAdd, [x, y].map(|x| upper_half(b, x)))
        }
        _ => (IntOp::WrappingSub, [x, y].map(|x| upper_half(b, x))),
    };
    b.int_op(op, &args)
}
