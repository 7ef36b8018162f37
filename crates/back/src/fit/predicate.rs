//! Takes barriers and collectives out of branches, for drivers of which nothing is known.
//!
//! Emulated sub-groups meet at work-group barriers, which every work-item must reach, even where
//! sub-groups take different paths. And PoCL 3.1 miscompiles a barrier under a branch, even one on
//! which the whole group agrees.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{Function, Inst, Nesting, Op, Scope};
use kerngrad_opt::{Attendance, predicate};
use rustc_hash::FxHashSet;

pub fn converge(f: &mut Function) {
    let mut meetings = f.walk(f.body);
    meetings.retain(|&inst| f[inst].op.effects().convergent);
    if meetings.is_empty() {
        return;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let mut outermost = FxHashSet::default();
    for inst in meetings {
        let ancestors = || nesting.ancestors(nesting.parent(inst));
        let is_branch = |outer: Inst| f[outer].op == Op::If;
        let is_sub_group = matches!(
            f[inst].op,
            Op::Collective(Scope::SubGroup, _) | Op::Barrier(Scope::SubGroup, _)
        );
        if is_sub_group || ancestors().any(is_branch) {
            let diverges = |outer: Inst| uniformity.control(f[outer].regions[0]) < Level::WorkGroup;
            outermost
                .extend(ancestors().filter(|&outer| is_branch(outer) || diverges(outer)).last());
        }
    }
    predicate(f, &outermost, &uniformity, Attendance::Whole);
}
