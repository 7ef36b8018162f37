//! Refuses lanes that meet from opposite arms of a branch.
//!
//! CUDA matches two calls that name the same mask, wherever they are written. Here a collective
//! involves the lanes that reach that one call.

use kerngrad_ir::{
    Collective, Diagnostic, Function, GroupQuery, Inst, IntOp, LaunchQuery, Op, Predicate, Region,
    Value,
};
use rustc_hash::FxHashSet;

pub(super) fn refuse(f: &Function) -> Result<(), Diagnostic> {
    let insts = f.walk(f.body);
    if !insts.iter().any(|&inst| f[inst].op == Op::Rendezvous) {
        return Ok(());
    }
    let by_lane = values_by_lane(f, &insts);
    for &inst in
        insts.iter().filter(|&&inst| f[inst].op == Op::If && by_lane.contains(&f[inst].args[0]))
    {
        let [then, otherwise] = [0, 1].map(|arm| known_masks(f, f[inst].regions[arm]));
        let overlaps =
            |&&(_, mask): &&(Inst, i64)| then.iter().any(|&(_, other)| mask & other != 0);
        if let Some(&(meeting, _)) = otherwise.iter().find(overlaps) {
            let message =
                "this mask names lanes that may be in the other arm of a branch, at another call";
            return Err(Diagnostic::new(f[meeting].location, message)
                .with_help("choose the operands in the branch, and make one call after it"));
        }
    }
    Ok(())
}

fn known_masks(f: &Function, arm: Region) -> Vec<(Inst, i64)> {
    let meetings = f.walk(arm).into_iter().filter(|&inst| f[inst].op == Op::Rendezvous);
    meetings.filter_map(|inst| Some((inst, f.as_int(f[inst].args[0])?))).collect()
}

/// The values that evidently differ within a warp. Unlike the uniformity analysis, this trusts
/// `threadIdx.x / 32`, `threadIdx.x < 32` and `threadIdx.y` to name whole warps.
fn values_by_lane(f: &Function, insts: &[Inst]) -> FxHashSet<Value> {
    let mut found = FxHashSet::default();
    loop {
        let count = found.len();
        for &inst in insts {
            let data = &f[inst];
            let differs = match data.op {
                Op::Launch(LaunchQuery::LocalId | LaunchQuery::GlobalId, 0) => true,
                Op::Group(GroupQuery::SubGroupLocalId) | Op::Atomic(..) => true,
                _ => {
                    !names_warp(f, &found, inst) && f.uses(inst).any(|value| found.contains(&value))
                }
            };
            if differs {
                found.extend(
                    data.results.iter().chain(data.regions.iter().flat_map(|&it| &f[it].params)),
                );
            }
        }
        if found.len() == count {
            return found;
        }
    }
}

fn names_warp(f: &Function, by_lane: &FxHashSet<Value>, inst: Inst) -> bool {
    let args = &f[inst].args;
    let constant = |position: usize| f.as_int(args[position]);
    let is_whole_warps = |position| constant(position).is_some_and(|number| number % 32 == 0);
    let is_last_lane = |position| constant(position).is_some_and(|number| number % 32 == 31);
    match f[inst].op {
        Op::Int(IntOp::SDiv | IntOp::UDiv) => is_whole_warps(1),
        Op::Int(IntOp::SShr | IntOp::UShr) => constant(1).is_some_and(|bits| bits >= 5),
        Op::Int(IntOp::And) => is_whole_warps(0) || is_whole_warps(1),
        Op::Compare(Predicate::Lt | Predicate::ULt) => is_whole_warps(1) || is_last_lane(0),
        Op::Compare(Predicate::Le | Predicate::ULe) => is_whole_warps(0) || is_last_lane(1),
        Op::Collective(_, Collective::Reduce(_)) => true,
        Op::Collective(_, Collective::Shuffle) => !by_lane.contains(&args[1]),
        _ => false,
    }
}
