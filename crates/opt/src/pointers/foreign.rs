//! Generic pointers that are kept in global memory, or made from integers.

use kerngrad_ir::{Function, Inst, Op, Value};

use super::targets::Flow;
use crate::query::{GENERIC, GLOBAL, uncast};

/// Makes them global ones, unless the kernel lets a private or local address go the same way.
pub(crate) fn assume_global(f: &mut Function) -> bool {
    let flow = Flow::of(f);
    let is_global = |pointer: Value| {
        let is_global = |root: Value| f.ty(root) == GLOBAL;
        let from_targets = |flow: &Flow| flow.targets(f, pointer).memory(f).all(is_global);
        is_global(uncast(f, pointer)) || flow.as_ref().is_some_and(from_targets)
    };
    let leaks = |inst: Inst| match (&f[inst].op, &f[inst].args[..]) {
        (Op::PointerToInt, &[pointer]) | (Op::Store(_), &[_, pointer]) => {
            f.ty(pointer).is_pointer() && !is_global(pointer)
        }
        (op, _) => matches!(op, Op::Call(_) | Op::CallDerivative(_)),
    };
    if !f.is_kernel || f.walk(f.body).into_iter().any(leaks) {
        return false;
    }
    f.rewrite(|b, inst| {
        let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
        match (&op, &args[..]) {
            (Op::Load(_) | Op::IntToPointer, _) if b.ty(b.f[inst].results[0]) == GENERIC => {
                let pointer = b.value(op, &args, GLOBAL);
                Some(vec![b.value(Op::CastSpace, &[pointer], GENERIC)])
            }
            (Op::Store(_), &[place, pointer]) if b.ty(pointer) == GENERIC => {
                let pointer = b.value(Op::CastSpace, &[pointer], GLOBAL);
                b.effect(op, &[place, pointer]);
                Some(Vec::new())
            }
            _ => None,
        }
    })
}
