//! Atomics, accumulations and takes become the relaxed scalar atomics that every dialect has.

use kerngrad_ir::{
    Access, AtomicOp, Builder, Conversion, Fenced, Inst, IntOp, MathFn, Op, Ordering, Predicate,
    Scalar, Space, Type, Value,
};

use super::access::lane_addresses;
use crate::prelude::CType;
use crate::{Dialect, Target};

/// Makes plain accesses of those on private memory, splits vectors into lanes, and widens what is narrow.
pub fn split(b: &mut Builder, inst: Inst, _: &Target) -> Option<Vec<Value>> {
    let (args, results) = (b.f[inst].args.clone(), b.types(&b.f[inst].results));
    let is_private = b.ty(*args.first()?) == Type::Pointer(Space::Private);
    match b.f[inst].op {
        Op::Accumulate(access, _) if is_private => {
            update(b, AtomicOp::Add, access, &args, b.ty(args[1]));
            Some(Vec::new())
        }
        Op::Take(access) if is_private => {
            let zero = b.zero(results[0]);
            Some(vec![update(b, AtomicOp::Exchange, access, &[args[0], zero], results[0])])
        }
        Op::Atomic(op, _) if is_private => {
            let ty = results.first().copied().unwrap_or_else(|| b.ty(args[1]));
            Some(vec![update(b, op, Access::aligned(ty.align()), &args, ty)])
        }
        Op::Atomic(op, ordering) => {
            let ty = results.first().copied().unwrap_or_else(|| b.ty(args[1]));
            (ty.bytes() < 4).then(|| vec![within_word(b, op, ordering, &args, ty)])
        }
        Op::Accumulate(access, contention) if b.ty(args[1]).is_vector() => {
            let addresses = lane_addresses(b, args[0], b.ty(args[1]), access);
            for ((pointer, access), lane) in addresses.into_iter().zip(b.lanes(args[1])) {
                b.effect(Op::Accumulate(access, contention), &[pointer, lane]);
            }
            Some(Vec::new())
        }
        Op::Take(access) => {
            let (ty, exchange) =
                (results[0].element(), Op::Atomic(AtomicOp::Exchange, Ordering::Relaxed));
            let (addresses, zero) = (lane_addresses(b, args[0], results[0], access), b.zero(ty));
            let take = |(pointer, _)| b.value(exchange.clone(), &[pointer, zero], ty);
            let taken: Vec<Value> = addresses.into_iter().map(take).collect();
            Some(vec![b.construct(&taken)])
        }
        _ => None,
    }
}

/// Does what an atomic does, without atomicity, and returns the old value.
fn update(b: &mut Builder, op: AtomicOp, access: Access, args: &[Value], ty: Type) -> Value {
    let old = b.value(Op::Load(access), &args[..1], ty);
    if op != AtomicOp::Load {
        let new = updated(b, op, old, args);
        b.effect(Op::Store(access), &[args[0], new]);
    }
    old
}

/// An atomic on fewer than 32 bits swaps the aligned word that holds them. Returns the old value.
fn within_word(
    b: &mut Builder,
    op: AtomicOp,
    ordering: Ordering,
    args: &[Value],
    ty: Type,
) -> Value {
    let address = b.value(Op::PointerToInt, &args[..1], Type::I64);
    let low_bits = b.convert(address, Scalar::I32);
    let [zero, three, eight, ones] =
        [0, 3, 8, (1 << (8 * ty.bytes())) - 1].map(|it| b.int(Type::I32, it));
    let bytes = b.and(low_bits, three);
    let (back, shift) = (b.sub(zero, bytes), b.mul(bytes, eight));
    let (word, bits) = (b.offset(args[0], back, 1), CType::signed(ty).bits().ty);
    let part = |b: &mut Builder, whole| {
        let lowest = b.int_op(IntOp::UShr, &[whole, shift]);
        let narrow = b.value(Op::Convert(Conversion::UNSIGNED), &[lowest], bits);
        b.bitcast(narrow, ty)
    };
    let first = b.value(Op::Atomic(AtomicOp::Load, ordering), &[word], Type::I32);
    if op == AtomicOp::Load {
        return part(b, first);
    }
    let mask = b.int_op(IntOp::Shl, &[ones, shift]);
    let others = b.not(mask);
    let last = b.repeat(&[first], |b, seen| {
        let old = part(b, seen[0]);
        let new = updated(b, op, old, args);
        let new = b.bitcast(new, bits);
        let wide = b.convert_with(Conversion::UNSIGNED, new, Scalar::I32);
        let (own, kept) = (b.int_op(IntOp::Shl, &[wide, shift]), b.and(seen[0], others));
        let swap = [word, seen[0], b.or(own, kept)];
        let found = b.value(Op::Atomic(AtomicOp::CompareExchange, ordering), &swap, Type::I32);
        (b.compare(Predicate::Ne, found, seen[0]), vec![found])
    });
    part(b, last[0])
}

/// What an atomic that writes leaves in place of `old`.
fn updated(b: &mut Builder, op: AtomicOp, old: Value, args: &[Value]) -> Value {
    let x = args[1];
    let int = |b: &mut Builder, op| b.int_op(op, &[old, x]);
    match (op, b.ty(old).is_float()) {
        (AtomicOp::Load | AtomicOp::Store | AtomicOp::Exchange, _) => x,
        (AtomicOp::CompareExchange, _) => {
            let matches = b.compare(Predicate::Eq, old, x);
            b.select(matches, args[2], old)
        }
        (AtomicOp::Add, true) => b.add(old, x),
        (AtomicOp::Sub, true) => b.sub(old, x),
        (AtomicOp::Min, true) => b.math(MathFn::Fmin, &[old, x]),
        (AtomicOp::Max, true) => b.math(MathFn::Fmax, &[old, x]),
        (AtomicOp::Add, _) => int(b, IntOp::WrappingAdd),
        (AtomicOp::Sub, _) => int(b, IntOp::WrappingSub),
        (AtomicOp::Min, _) => int(b, IntOp::SMin),
        (AtomicOp::Max, _) => int(b, IntOp::SMax),
        (AtomicOp::UMin, _) => int(b, IntOp::UMin),
        (AtomicOp::UMax, _) => int(b, IntOp::UMax),
        (AtomicOp::And, _) => int(b, IntOp::And),
        (AtomicOp::Or, _) => int(b, IntOp::Or),
        (AtomicOp::Xor, _) => int(b, IntOp::Xor),
    }
}

/// Orders an atomic by fences around its relaxed form.
pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let Op::Atomic(op, ordering) = b.f[inst].op else { return None };
    let args = b.f[inst].args.clone();
    let ty = b.ty(*b.f[inst].results.first().or(args.get(1))?);
    if !matches!(ordering, Ordering::Relaxed | Ordering::Acquire) {
        b.effect(Op::Fence(Fenced::ALL, ordering), &[]);
    }
    let old = relaxed(b, op, &args, ty, target);
    if !matches!(ordering, Ordering::Relaxed | Ordering::Release) {
        b.effect(Op::Fence(Fenced::ALL, ordering), &[]);
    }
    Some(vec![old])
}

fn relaxed(b: &mut Builder, op: AtomicOp, args: &[Value], ty: Type, target: &Target) -> Value {
    let atomic =
        |b: &mut Builder, op, x| b.value(Op::Atomic(op, Ordering::Relaxed), &[args[0], x], b.ty(x));
    let bits = CType::signed(ty).bits().ty;
    let zero = b.zero(bits);
    let old = match op {
        AtomicOp::Load if target.dialect == Dialect::Cuda => {
            b.value(Op::Load(Access { align: ty.align(), volatile: true }), args, ty)
        }
        AtomicOp::Load => atomic(b, AtomicOp::Add, zero),
        AtomicOp::Store | AtomicOp::Exchange => {
            let x = if ty == Type::F64 { b.bitcast(args[1], bits) } else { args[1] };
            atomic(b, AtomicOp::Exchange, x)
        }
        AtomicOp::Sub => {
            let negated = if ty.is_float() {
                b.neg(args[1])
            } else {
                b.int_op(IntOp::WrappingSub, &[zero, args[1]])
            };
            atomic(b, AtomicOp::Add, negated)
        }
        _ => b.value(Op::Atomic(op, Ordering::Relaxed), args, ty),
    };
    b.bitcast(old, ty)
}
