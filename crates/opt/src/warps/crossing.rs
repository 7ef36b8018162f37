//! Refuses threads that meet from opposite arms of a branch.
//!
//! CUDA matches two calls that name the same threads, wherever they are written. Here a collective or
//! barrier involves the threads that reach that one call.

use kerngrad_ir::{
    Collective, Diagnostic, Function, GroupQuery, Inst, IntOp, LaunchQuery, Op, Predicate, Region,
    Scope, Value,
};
use rustc_hash::FxHashSet;

pub(super) fn refuse(f: &Function) -> Result<(), Diagnostic> {
    let insts = f.walk(f.body);
    for scope in [Scope::SubGroup, Scope::WorkGroup] {
        if meetings(f, f.body, scope).len() < 2 {
            continue;
        }
        let varying = evidently_varying(f, &insts, scope);
        let diverges = |&&inst: &&Inst| f[inst].op == Op::If && varying.contains(&f[inst].args[0]);
        for &branch in insts.iter().filter(diverges) {
            let [then, otherwise] = [0, 1].map(|arm| meetings(f, f[branch].regions[arm], scope));
            let named = then.iter().fold(0, |named, (_, mask)| named | mask);
            if let Some(&(meeting, _)) = otherwise.iter().find(|(_, mask)| named & mask != 0) {
                let message = "this waits for threads that may be in the other arm of a branch, at another call";
                return Err(Diagnostic::new(f[meeting].location, message)
                    .with_help("end the branch before it, and make one call for both arms"));
            }
        }
    }
    Ok(())
}

/// The calls that are known to wait for certain lanes, each with their mask.
fn meetings(f: &Function, region: Region, scope: Scope) -> Vec<(Inst, i64)> {
    let mask = |inst: Inst| match (&f[inst].op, scope) {
        (Op::Rendezvous, Scope::SubGroup) => f.as_int(f[inst].args[0]),
        (Op::Barrier(Scope::WorkGroup, _), Scope::WorkGroup) => Some(-1),
        _ => None,
    };
    f.walk(region).into_iter().filter_map(|inst| Some((inst, mask(inst)?))).collect()
}

/// The values that follow from a thread's place in its scope. Unlike the uniformity analysis, this
/// trusts `threadIdx.x / 32`, `threadIdx.x < 32` and `threadIdx.y` to name whole warps.
fn evidently_varying(f: &Function, insts: &[Inst], scope: Scope) -> FxHashSet<Value> {
    let (mut found, in_warp) = (FxHashSet::default(), scope == Scope::SubGroup);
    loop {
        let count = found.len();
        for &inst in insts {
            let data = &f[inst];
            if data.op.is_loop() {
                spread_round_loop(f, inst, &mut found);
                continue;
            }
            let varies = match data.op {
                Op::Launch(LaunchQuery::LocalId | LaunchQuery::GlobalId, axis) => {
                    axis == 0 || !in_warp
                }
                Op::Group(GroupQuery::SubGroupLocalId) | Op::Atomic(..) => true,
                Op::Collective(Scope::WorkGroup, Collective::Reduce(_)) => false,
                _ if in_warp && names_warp(f, &found, inst) => false,
                _ => f.uses(inst).any(|value| found.contains(&value)),
            };
            if varies {
                found.extend(&data.results);
            }
        }
        if found.len() == count {
            return found;
        }
    }
}

fn spread_round_loop(f: &Function, inst: Inst, varying: &mut FxHashSet<Value>) {
    if matches!(f[inst].op, Op::For(_)) && varying.contains(&f[inst].args[0]) {
        varying.insert(f[f[inst].regions[0]].params[0]);
    }
    for carried in f.carried(inst) {
        if varying.contains(&carried.initial) || varying.contains(&carried.next) {
            varying.extend([carried.param, carried.result]);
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
