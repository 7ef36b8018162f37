//! A work-item that abandons the launch must not leave others waiting for it.

use kerngrad_ir::*;

/// Where barriers or collectives follow an [`Op::AbandonIf`], the whole group skips them instead.
/// It does so by a branch, since PoCL 3.1 miscompiles a `return` before a barrier.
pub(super) fn leave_together(f: &mut Function) {
    let body = f.body;
    let Some(at) = f[body].insts.iter().position(|&inst| f[inst].op == Op::AbandonIf) else {
        return;
    };
    if !f.walk_from(&f[body].insts[at..]).iter().any(|&inst| f[inst].op.effects().convergent) {
        return;
    }
    let mut rest = f[body].insts.split_off(at);
    let abandon = rest.remove(0);
    let b = &mut Builder { location: f[abandon].location, f, region: body };
    let own = b.f[abandon].args[0];
    let any = b.collective(Scope::WorkGroup, Collective::Reduce(Combine::Or), &[own]);
    let none = b.not(any);
    b.when(none, |b| rest.into_iter().for_each(|inst| b.append(inst)));
}
