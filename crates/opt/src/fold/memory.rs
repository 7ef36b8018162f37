//! Addresses, and accesses that need no knowledge of other accesses.

use kerngrad_ir::{Builder, Constant, Function, Inst, IntOp, Op, Space, Type, Value};

use crate::query::{Extension, GENERIC, is_undefined, is_zero, resize, specific};

const MAX_CHAIN: usize = 8;

pub(super) fn offset(b: &mut Builder, base: Value, index: Value, stride: u64) -> Option<Value> {
    if stride == 0 || is_zero(b.f, index) || is_undefined(b.f, base) {
        return Some(base);
    }
    // A cast moves outwards until it meets the access, which drops it.
    if let Some(base) = specific(b.f, base) {
        let moved = b.offset(base, index, stride);
        return Some(b.value(Op::CastSpace, &[moved], GENERIC));
    }
    if let Some(Extension { narrow, signed: true }) = Extension::of(b.f, index) {
        return (b.ty(narrow) == Type::I32).then(|| b.offset(base, narrow, stride));
    }
    let (op, &[root, first]) = b.f.definition(base)? else { return None };
    let are_constant = b.f.as_int(first).is_some() && b.f.as_int(index).is_some();
    (*op == Op::Offset { stride } && (are_constant || is_long_chain(b.f, base))).then(|| {
        let [first, second] = [first, index].map(|index| resize(b, index, Type::I64, true));
        let total = b.add(first, second);
        b.offset(root, total, stride)
    })
}

/// Every use of an address walks its chain of offsets, so `p += n` must not lengthen it without end.
fn is_long_chain(f: &Function, pointer: Value) -> bool {
    let base = |&pointer: &Value| match f.definition(pointer)? {
        (Op::Offset { .. }, args) => Some(args[0]),
        _ => None,
    };
    std::iter::successors(Some(pointer), base).nth(MAX_CHAIN).is_some()
}

pub(super) fn cast_space(b: &mut Builder, pointer: Value, ty: Type) -> Option<Value> {
    match specific(b.f, pointer) {
        _ if b.ty(pointer) == ty => Some(pointer),
        _ if is_undefined(b.f, pointer) => Some(b.f.undefined(ty)),
        Some(inner) if b.ty(inner) == ty => Some(inner),
        Some(_) => Some(b.zero(ty)),
        None => None,
    }
}

/// Turns arithmetic on the number of an address back into an offset from it.
pub(super) fn int_to_pointer(b: &mut Builder, address: Value, ty: Type) -> Option<Value> {
    let (number, base) = provenance(b.f, address, MAX_CHAIN)?;
    [b.ty(base), GENERIC].contains(&ty).then_some(())?;
    let bytes = match b.f.definition(address)? {
        _ if address == number => b.zero(Type::I64),
        (Op::Add | Op::Int(IntOp::WrappingAdd), &[x, y]) if [x, y].contains(&number) => {
            if x == number { y } else { x }
        }
        _ => b.int_op(IntOp::WrappingSub, &[address, number]),
    };
    let found = b.offset(base, bytes, 1);
    Some(if b.ty(found) == ty { found } else { b.value(Op::CastSpace, &[found], ty) })
}

/// The number of the pointer that `address` is moved or rounded from, and that pointer.
fn provenance(f: &Function, address: Value, depth: usize) -> Option<(Value, Value)> {
    use IntOp::{And, Not, Shl, UDiv, UShr, WrappingAdd, WrappingMul, WrappingSub};
    let from = |value| provenance(f, value, depth.checked_sub(1)?);
    let keeps_high_bits = |mask| match f.definition(mask) {
        Some((Op::Int(Not), _)) => true,
        Some((Op::Sub | Op::Int(WrappingSub), &[zero, _])) => is_zero(f, zero),
        _ => f.as_int(mask).is_some_and(i64::is_negative),
    };
    let undone = |x, inverse, by| match f.definition(x)? {
        (&Op::Int(op), &[whole, same]) if op == inverse && same == by => from(whole),
        _ => None,
    };
    match f.definition(address)? {
        (Op::PointerToInt, &[pointer]) => Some((address, pointer)),
        (Op::Add | Op::Int(WrappingAdd), &[x, y]) => from(x).xor(from(y)),
        (Op::Sub | Op::Int(WrappingSub), &[x, y]) => from(x).filter(|_| from(y).is_none()),
        (Op::Int(And), &[x, mask]) if keeps_high_bits(mask) => from(x),
        (Op::Mul | Op::Int(WrappingMul), &[x, by]) => undone(x, UDiv, by),
        (Op::Int(Shl), &[x, by]) => undone(x, UShr, by),
        _ => None,
    }
}

pub(super) fn access(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
    let types = b.types(&b.f[inst].results);
    let pointers = if matches!(op, Op::CopyBytes(_)) { 2 } else { 1 };
    if let Some((i, inner)) = (0..pointers).find_map(|i| Some((i, specific(b.f, args[i])?))) {
        let copy = b.inst(op, &args, &types, &[]);
        b.f[copy].args[i] = inner;
        return Some(b.f[copy].results.clone());
    }
    let is_private = b.ty(args[0]) == Type::Pointer(Space::Private);
    match (op, &args[..]) {
        _ if is_undefined(b.f, args[0]) => {
            Some(types.iter().map(|&ty| b.f.undefined(ty)).collect())
        }
        (Op::Load(access), &[pointer]) if !access.volatile => {
            load_constant(b, pointer, types[0]).map(|value| vec![value])
        }
        (Op::Store(_), &[_, value]) if is_undefined(b.f, value) => Some(Vec::new()),
        (Op::CopyBytes(_) | Op::FillBytes(_), &[_, _, bytes]) if is_zero(b.f, bytes) => {
            Some(Vec::new())
        }
        (Op::Accumulate(..), &[_, value])
            if b.f.as_constant(value).and_then(Constant::real) == Some(0.0) =>
        {
            Some(Vec::new())
        }
        (Op::Accumulate(access, _), &[pointer, value]) if is_private => {
            let old = b.value(Op::Load(access), &[pointer], b.ty(value));
            let sum = b.add(old, value);
            b.effect(Op::Store(access), &[pointer, sum]);
            Some(Vec::new())
        }
        (Op::Take(access), &[pointer]) if is_private => {
            let (old, zero) = (b.value(Op::Load(access), &[pointer], types[0]), b.zero(types[0]));
            b.effect(Op::Store(access), &[pointer, zero]);
            Some(vec![old])
        }
        _ => None,
    }
}

/// A number at a fixed place in a constant variable.
fn load_constant(b: &mut Builder, pointer: Value, ty: Type) -> Option<Value> {
    let scalar = ty.scalar().filter(|_| b.ty(pointer) == Type::Pointer(Space::Constant))?;
    let address = b.f.address(pointer);
    let start = usize::try_from(address.constant).ok().filter(|_| address.terms.is_empty())?;
    let bytes =
        b.f.as_variable(address.root)?
            .initial
            .as_ref()?
            .get(start..)?
            .get(..ty.bytes() as usize)?;
    let little_endian =
        |lane: &[u8]| lane.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    let lanes: Vec<u64> = bytes.chunks(scalar.bytes() as usize).map(little_endian).collect();
    let lanes: Vec<Value> =
        lanes.into_iter().map(|bits| b.f.constant(Constant { ty: ty.element(), bits })).collect();
    Some(b.construct(&lanes))
}
