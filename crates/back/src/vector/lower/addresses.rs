//! Gives addresses the forms in which they become vector loads and gathers.

use kerngrad_ir::{Builder, Function, IntOp, Op, Type, Value};
use rustc_hash::FxHashSet;

use crate::vector::shape::{Shape, Shapes};

/// How far into an index its extensions are looked for.
const DEPTH: u32 = 6;

/// Gives each index its own copies of the extensions to 64 bits that it is a sum of, and returns them.
///
/// Consecutive 32-bit numbers stay consecutive when extended unless they wrap within the gang.
/// An index does not; any other number might, and keeps the original extension.
pub fn copy_extensions(f: &mut Function) -> FxHashSet<Value> {
    let mut widened = FxHashSet::default();
    f.rewrite(|b, inst| {
        if let Op::Offset { .. } = b.f[inst].op {
            b.f[inst].args[1] = with_own_extensions(b, b.f[inst].args[1], DEPTH, &mut widened);
        }
        None
    });
    widened
}

fn with_own_extensions(
    b: &mut Builder,
    index: Value,
    depth: u32,
    widened: &mut FxHashSet<Value>,
) -> Value {
    use IntOp::*;
    let Some((op, args)) = b.f.definition(index).filter(|_| b.ty(index) == Type::I64) else {
        return index;
    };
    let (op, args) = (op.clone(), args.to_vec());
    match op {
        Op::Convert(_) if b.ty(args[0]) == Type::I32 && !is_id(b.f, args[0]) => {
            let copy = b.value(op, &args, Type::I64);
            widened.insert(copy);
            copy
        }
        Op::Add | Op::Sub | Op::Mul | Op::Int(WrappingAdd | WrappingSub | WrappingMul | Shl)
            if depth > 0 =>
        {
            let own = args.iter().map(|&arg| with_own_extensions(b, arg, depth - 1, widened));
            let own = Vec::from_iter(own);
            if own == args { index } else { b.value(op, &own, Type::I64) }
        }
        _ => index,
    }
}

fn is_id(f: &Function, value: Value) -> bool {
    matches!(f.definition(value), Some((Op::Group(_), _)))
}

/// Where lanes differ only in one 32-bit index, adds that one last. Returns the new addresses.
pub fn separate_indices(f: &mut Function, widened: &FxHashSet<Value>) -> FxHashSet<Value> {
    let (shapes, mut indexed) = (Shapes::of(f, widened), FxHashSet::default());
    f.rewrite(|b, inst| {
        let is_plain = matches!(b.f[inst].op, Op::Load(_) | Op::Store(_) | Op::Accumulate(..));
        let pointer = *b.f[inst].args.first().filter(|_| is_plain)?;
        let address = b.f.address(pointer);
        let (common, own): (Vec<_>, Vec<_>) =
            address.terms.iter().partition(|(index, _)| shapes.get(*index).is_uniform());
        if let [(index, stride @ (1 | 2 | 4 | 8))] = own[..]
            && b.ty(index) == Type::I32
            && shapes.get(pointer) == Shape::Varying
            && shapes.get(address.root).is_uniform()
        {
            let mut base = address.root;
            for (index, stride) in common {
                base = b.offset(base, index, stride);
            }
            if address.constant != 0 {
                base = b.offset_bytes(base, address.constant);
            }
            b.f[inst].args[0] = b.offset(base, index, stride);
            indexed.insert(b.f[inst].args[0]);
        }
        None
    });
    indexed
}
