//! A guess at how many dimensions a kernel is launched in. It is checked by a guard.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::{Buffer, Initial, memory};

/// One more than the last dimension whose ids go into an address in the caller's buffers.
/// Tapes do not count, for they are laid out for any launch.
pub fn likely(f: &Function, buffers: &[(Value, &Buffer)]) -> u8 {
    let mut tapes = memory::roots(f, |op| matches!(op, Op::Store(_)));
    tapes.retain(|&root| {
        !buffers.iter().any(|entry| entry.0 == root && entry.1.initial != Initial::Given)
    });
    let counts = |pointer| {
        matches!(f.ty(pointer).space(), Some(Space::Global | Space::Constant))
            && !tapes.contains(&f.root(pointer))
    };
    let accesses = f.walk(f.body).into_iter().filter(|&inst| f[inst].op.accesses_memory());
    let mut pending: Vec<Value> =
        accesses.map(|inst| f[inst].args[0]).filter(|&pointer| counts(pointer)).collect();
    let (nesting, mut seen, mut rank) = (Nesting::of(f), FxHashSet::default(), 1);
    while let Some(value) = pending.pop() {
        let source = match f[value].def {
            Def::Result(inst) => Some(inst),
            Def::Param(region) => nesting.owner(region),
            _ => None,
        };
        let Some(inst) = source.filter(|&inst| seen.insert(inst)) else { continue };
        match f[inst].op {
            Op::Launch(
                LaunchQuery::GlobalId | LaunchQuery::LocalId | LaunchQuery::GroupId,
                dimension,
            ) => {
                rank = rank.max(dimension + 1);
            }
            Op::Load(_) => {}
            _ => pending.extend(f.uses(inst).filter(|&used| !f.ty(used).is_float())),
        }
    }
    rank
}
