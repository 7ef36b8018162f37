//! The helper templates of OpenCL C, as IR. Each has the name of its template, and the back end's
//! tests hold both to one oracle.

mod emulated;
mod native;

use kerngrad_ir::{
    AtomicOp, Builder, Combine, Function, MathFn, Op, Ordering, Predicate, Scope, Type, Value,
    verify,
};

use crate::SubGroups;
use crate::formulas::{combine, scale, special};
use crate::precautions::Precautions;
use crate::prelude::CType;
use emulated::Slots;

pub fn expand(f: &mut Function, sub_groups: SubGroups, precautions: Precautions) {
    let (mut slots, is_emulated) = (Slots::of(f), sub_groups == SubGroups::Emulated);
    f.rewrite(|b, inst| {
        let args = b.f[inst].args.clone();
        let value = match b.f[inst].op {
            Op::Accumulate(..) => return Some(accumulate(b, args[0], args[1])),
            Op::Atomic(op, _) => float_atomic(b, op, &args)?,
            Op::Scale => scale(b, args[0], args[1]),
            Op::Neg if precautions.negation => negate(b, args[0]),
            Op::LockstepMax => args[0],
            Op::Math(function, _) => special::expand(b, function, &args)?,
            Op::Group(query) if is_emulated => emulated::query(b, query)?,
            Op::Collective(Scope::SubGroup, kind) if !is_emulated => {
                native::expand(b, kind, &args)?
            }
            Op::Collective(scope, kind) => slots.collective(b, scope, kind, &args),
            _ => return None,
        };
        Some(vec![value])
    });
    debug_assert_eq!(verify(f), Ok(()));
}

/// The integers of the same width.
fn bits(ty: Type) -> Type {
    CType::signed(ty).bits().ty
}

fn negate(b: &mut Builder, x: Value) -> Value {
    let as_bits = b.bitcast(x, bits(b.ty(x)));
    let inverted = b.not(as_bits);
    let sign = b.bitcast(inverted, b.ty(x));
    b.math(MathFn::Copysign, &[x, sign])
}

fn accumulate(b: &mut Builder, pointer: Value, x: Value) -> Vec<Value> {
    let zero = b.zero(b.ty(x));
    let matters = b.compare(Predicate::Ne, x, zero);
    b.when(matters, |b| _ = atomic(b, Combine::Add, pointer, x));
    Vec::new()
}

fn float_atomic(b: &mut Builder, op: AtomicOp, args: &[Value]) -> Option<Value> {
    let &[pointer, x] = args else { return None };
    let how = Combine::from_name(op.name()).filter(|_| b.ty(x).is_float())?;
    Some(atomic(b, how, pointer, x))
}

/// A compare-and-swap loop that starts from a guess: a plain read would race with other atomics.
fn atomic(b: &mut Builder, how: Combine, pointer: Value, x: Value) -> Value {
    let (ty, bits) = (b.ty(x), bits(b.ty(x)));
    let guess = b.zero(bits);
    let seen = b.repeat(&[guess], |b, expected| {
        let old = b.bitcast(expected[0], ty);
        let new = combine(b, how, old, x);
        let args = [pointer, expected[0], b.bitcast(new, bits)];
        let seen = b.value(Op::Atomic(AtomicOp::CompareExchange, Ordering::Relaxed), &args, bits);
        (b.compare(Predicate::Ne, seen, expected[0]), vec![seen])
    });
    b.bitcast(seen[0], ty)
}
