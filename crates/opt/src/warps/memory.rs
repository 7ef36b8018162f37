//! CUDA's `__device__` variables, and the pointers that inline assembly is given.

use kerngrad_ir::{Diagnostic, Function, Inst, Module, Op, ParamKind, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::variables::never_written;

/// A variable that starts with known contents, and that no kernel writes, is a constant.
pub(super) fn unwritten_globals_to_constants(module: &Module, f: &mut Function) -> bool {
    let mut constants = FxHashMap::default();
    for global in never_written(module, f) {
        let (name, variable) =
            (f[global].name.clone().unwrap_or_default(), f.as_variable(global).cloned());
        constants.extend(variable.map(|it| (global, f.add_variable(&name, Space::Constant, it))));
    }
    !constants.is_empty()
        && f.rewrite(|b, inst| {
            let (op @ Op::Load(_), &[pointer]) = (b.f[inst].op.clone(), &b.f[inst].args[..]) else {
                return None;
            };
            let moved = b.rebase(pointer, *constants.get(&b.f.root(pointer))?, 1);
            Some(vec![b.value(op, &[moved], b.ty(b.f[inst].results[0]))])
        })
}

/// No pass knows what assembly does to memory, so it may only be shown buffers that nothing writes.
pub(super) fn pass_pointers_to_assembly(f: &mut Function) -> Result<bool, Diagnostic> {
    let mut changed = false;
    for inst in f
        .walk(f.body)
        .into_iter()
        .filter(|&inst| matches!(f[inst].op, Op::Assembly(_)))
        .collect::<Vec<_>>()
    {
        for position in 0..f[inst].args.len() {
            let arg = f[inst].args[position];
            let own = without_cast(f, arg);
            changed |= own != arg;
            f[inst].args[position] = own;
        }
        if !addresses_in(f, inst).into_iter().all(|pointer| is_constant_buffer(f, f.root(pointer)))
        {
            let message =
                "this assembly is not understood, and is given an address that it may write to";
            return Err(Diagnostic::new(f[inst].location, message)
                .with_help("write the access in C++, or declare the kernel's buffer `const`"));
        }
    }
    Ok(changed)
}

fn without_cast(f: &Function, value: Value) -> Value {
    match f.definition(value) {
        Some((Op::CastSpace, &[own])) => own,
        _ => value,
    }
}

/// The pointers that the operands are, or are computed from.
fn addresses_in(f: &Function, inst: Inst) -> Vec<Value> {
    let (mut pending, mut seen, mut pointers) =
        (f[inst].args.clone(), FxHashSet::default(), Vec::new());
    while let Some(value) = pending.pop() {
        if f.ty(value).is_pointer() {
            pointers.push(without_cast(f, value));
        } else if let Some(producer) = f.producer(value).filter(|&it| !f[it].op.effects().reads) {
            pending.extend(f.uses(producer).filter(|&used| {
                f.ty(used).scalar().is_none_or(|it| it.is_int()) && seen.insert(used)
            }));
        }
    }
    pointers
}

fn is_constant_buffer(f: &Function, root: Value) -> bool {
    let kind = f.param_index(root).map(|index| &f.params[index].kind);
    matches!(kind, Some(ParamKind::Buffer { is_const: true, .. }))
        && f.ty(root).space() == Some(Space::Global)
}
