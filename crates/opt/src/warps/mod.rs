//! Turns what only CUDA may write into what any kernel may.

mod crossing;
mod memory;

use kerngrad_ir::analysis::Uniformity;
use kerngrad_ir::{Diagnostic, Fenced, Function, Inst, Nesting, Op, Scope, Space};
use rustc_hash::FxHashSet;

use crate::predicate::{Attendance, predicate, scope_of};

/// `f` is inlined and simplified, and is so afterwards.
pub(crate) fn settle(f: &mut Function) -> Result<(), Diagnostic> {
    crossing::refuse(f)?;
    let changed = [
        f.rewrite(|b, inst| (b.f[inst].op == Op::Rendezvous).then(Vec::new)),
        memory::unwritten_globals_to_constants(f),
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

/// Brings the lanes that have left, or gone another way, to each collective and barrier.
fn converge(f: &mut Function) -> bool {
    let mut meetings = f.walk(f.body);
    meetings.retain(|&inst| matches!(f[inst].op, Op::Collective(..) | Op::Barrier(..)));
    if meetings.is_empty() {
        return false;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let ancestors = |inst| nesting.ancestors(nesting.parent(inst));
    let outermost_for = |inst: Inst| {
        let level = scope_of(&f[inst].op).into();
        ancestors(inst).filter(|&outer| uniformity.control(f[outer].regions[0]) < level).last()
    };
    let all = FxHashSet::from_iter(meetings.into_iter().filter_map(outermost_for));
    let is_outermost = |&inst: &Inst| !ancestors(inst).any(|outer| all.contains(&outer));
    let outermost = FxHashSet::from_iter(all.iter().copied().filter(is_outermost));
    predicate(f, &outermost, &uniformity, Attendance::Partial);
    !outermost.is_empty()
}
