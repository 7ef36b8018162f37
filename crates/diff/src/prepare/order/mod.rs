//! What depends on the order in which work-items run.

mod exchange;
mod handover;
mod influence;
mod lockstep;
mod polling;
mod sweep;

use std::collections::{BTreeMap, BTreeSet};

pub use exchange::refuse_contested_exchanges;
pub use handover::refuse_handovers;
pub use influence::Influence;
use kerngrad_ir::{AtomicOp, Diagnostic, Function, Inst, Op, Space, Value};
pub use lockstep::refuse_lockstep;
use rustc_hash::FxHashSet;

use super::Activity;
use super::extrema::is_extremum;
use super::links::{atomic_only_reads, name_of};

/// Finds an atomic whose result decides a value of `of`, or its position. A second run could then
/// differ from the one that the seeds belong to.
pub fn order_dependence(f: &Function, activity: &Activity, of: &[Value]) -> Option<Diagnostic> {
    let insts = f.walk(f.body);
    // The winner of a local extremum stores the same value in any order.
    let races = |&inst: &Inst| {
        matches!(f[inst].op, Op::Atomic(kind, _) if kind != AtomicOp::Store)
            && !atomic_only_reads(f, inst)
            && !is_extremum(f, activity, inst, Space::Local)
    };
    let mut polls = polling::racing_loads(f);
    polls.retain(|&load| f.ty(f[load].results[0]).is_int());
    let atomics =
        Vec::from_iter(insts.iter().copied().filter(|it| races(it) || polls.contains(it)));
    if atomics.is_empty() {
        return None;
    }
    let influence = Influence::of(f);
    let decided = |atomics: &[Inst]| {
        let unsteady = unsteady(f, &insts, &influence, atomics);
        of.iter().copied().find(|&root| activity.is_active(root) && unsteady.contains(&root))
    };
    decided(&atomics)?;
    let culprit = atomics.partition_point(|&last| {
        let count = atomics.iter().position(|&atomic| atomic == last).map_or(0, |at| at + 1);
        decided(&atomics[..count]).is_none()
    });
    let name = name_of(f, decided(&atomics[..=culprit])?);
    let message = format!(
        "the result of this atomic decides what goes where in {name}, so a second run would differ"
    );
    Some(
        Diagnostic::new(f[atomics[culprit]].location, message).with_help(
            "use split mode, which keeps the first run; or find the positions by a scan",
        ),
    )
}

/// Memory that is written at positions that atomics hand out, with those atomics.
type Shuffled = BTreeMap<Value, BTreeSet<Inst>>;

/// The values and roots that may differ from run to run because of `atomics`.
fn unsteady(
    f: &Function,
    insts: &[Inst],
    influence: &Influence,
    atomics: &[Inst],
) -> FxHashSet<Value> {
    let mut sources: Vec<Value> = atomics.iter().map(|&atomic| f[atomic].results[0]).collect();
    let last_wins = |&&atomic: &&Inst| {
        let is_swap =
            matches!(f[atomic].op, Op::Atomic(AtomicOp::Exchange | AtomicOp::CompareExchange, _));
        is_swap && f.ty(f[atomic].results[0]).is_int()
    };
    sources.extend(atomics.iter().filter(last_wins).flat_map(|&atomic| influence.roots(atomic)));
    loop {
        let mut reached = influence.reach(&sources);
        let mut shuffled = Shuffled::new();
        for &inst in insts.iter().filter(|&&inst| influence.writes(inst)) {
            if influence.is_placed_by(inst, &reached) {
                for root in influence.roots(inst) {
                    shuffled.entry(root).or_default().extend(sweep::sources(f, f[inst].args[0]));
                }
            }
        }
        let in_any_order = sweep::order_free_loads(f, insts, &shuffled);
        let in_order = insts.iter().filter(|inst| !in_any_order.contains(inst));
        let exposed = in_order.flat_map(|&inst| influence.reads(inst));
        let known = sources.len();
        sources.extend(exposed.filter_map(|(root, into)| {
            (shuffled.contains_key(&root) && !reached.contains(&into)).then_some(into)
        }));
        if sources.len() == known {
            reached.extend(shuffled.into_keys());
            return reached;
        }
    }
}
