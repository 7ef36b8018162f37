//! Turns what only CUDA may write into what any kernel may.

mod crossing;
mod memory;

use kerngrad_ir::{Diagnostic, Fenced, Function, Module, Op, Scope, Space};

use crate::predicate::converge;

/// `f` is inlined and simplified, and is so afterwards.
pub(crate) fn settle(module: &Module, f: &mut Function) -> Result<(), Diagnostic> {
    crossing::refuse(f)?;
    let changed = [
        f.rewrite(|b, inst| (b.f[inst].op == Op::Rendezvous).then(Vec::new)),
        memory::unwritten_globals_to_constants(module, f),
        memory::pass_pointers_to_assembly(f)?,
        order_volatile_stores(f),
        converge(f),
    ];
    if changed.contains(&true) {
        crate::simplify(f);
    }
    Ok(())
}

/// Older code counts on a warp to run in lockstep wherever its shared memory is `volatile`.
fn order_volatile_stores(f: &mut Function) -> bool {
    f.rewrite(|b, inst| {
        let is_volatile = matches!(b.f[inst].op, Op::Store(access) if access.volatile);
        (is_volatile && b.ty(b.f[inst].args[0]).space() == Some(Space::Local)).then(|| {
            let barrier = Op::Barrier(Scope::SubGroup, Fenced::LOCAL);
            b.effect(barrier.clone(), &[]);
            b.append(inst);
            b.effect(barrier, &[]);
            Vec::new()
        })
    })
}
