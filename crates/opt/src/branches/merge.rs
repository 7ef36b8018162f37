//! Moves a branch into the one before it, where that one decides its condition.
//!
//! The later branch either has the same condition, or tests a flag that one arm of the earlier sets
//! to a constant. No instruction is copied.

use kerngrad_ir::{Def, Function, Inst, Op, Region, Value, ValueMap};

use crate::query::{add_arm_yields, agreement, arm_yields, is_undefined};

/// The most instructions between two branches that merge.
const MAX_GAP: usize = 32;

pub(crate) fn merge(f: &mut Function) -> bool {
    merge_in(f, f.body)
}

fn merge_in(f: &mut Function, region: Region) -> bool {
    let mut changed = false;
    let mut kept: Vec<Inst> = Vec::new();
    for inst in std::mem::take(&mut f[region].insts) {
        match earlier_branch(f, &kept, inst).filter(|&at| absorb(f, kept[at], inst)) {
            Some(at) => {
                kept[at..].rotate_left(1);
                changed = true;
            }
            None => kept.push(inst),
        }
    }
    for &inst in &kept {
        for inner in f[inst].regions.clone() {
            changed |= merge_in(f, inner);
        }
    }
    f[region].insts = kept;
    changed
}

/// The position of the last branch in `before`, if it can move past what follows it.
fn earlier_branch(f: &Function, before: &[Inst], later: Inst) -> Option<usize> {
    if !matches!(f[later].op, Op::If) {
        return None;
    }
    let gap = before.iter().rev().take(MAX_GAP).position(|&inst| !f[inst].op.is_pure())?;
    let at = before.len() - 1 - gap;
    let is_own = |&value: &Value| f.producer(value) == Some(before[at]);
    let is_needed = before[at + 1..].iter().any(|&inst| f[inst].args.iter().any(is_own));
    (matches!(f[before[at]].op, Op::If) && !is_needed).then_some(at)
}

/// Moves `later` into `earlier` if it can, and says whether it did.
fn absorb(f: &mut Function, earlier: Inst, later: Inst) -> bool {
    let Some(taken) = arms_taken(f, earlier, later) else { return false };
    let (condition, results) = (f[later].args[0], std::mem::take(&mut f[later].results));
    let mut yields = [Vec::new(), Vec::new()];
    // The undecided side comes last, because it rewrites the yields that the other reads.
    for side in if taken[0].is_some() { [0, 1] } else { [1, 0] } {
        let arm = f[earlier].regions[side];
        let mut known = ValueMap::default();
        known.insert_all(&f[earlier].results, &f[arm].yields);
        yields[side] = match taken[side] {
            Some(which) => append_arm(f, arm, f[later].regions[which], &known),
            None => {
                f[later].args[0] = known.get(condition);
                for inner in f[later].regions.clone() {
                    f.replace_uses(inner, |value| known.get(value));
                }
                f[arm].insts.push(later);
                results.iter().map(|&result| twin_result(f, later, result)).collect()
            }
        };
    }
    for (i, result) in results.into_iter().enumerate() {
        add_arm_yields(f, earlier, [yields[0][i], yields[1][i]]);
        f[earlier].results.pop();
        f[earlier].results.push(result);
        f[result].def = Def::Result(earlier);
    }
    true
}

fn twin_result(f: &mut Function, inst: Inst, like: Value) -> Value {
    let twin = f.add_result(inst, f.ty(like));
    f[twin].name = f[like].name.clone();
    twin
}

fn append_arm(f: &mut Function, to: Region, from: Region, known: &ValueMap) -> Vec<Value> {
    if f[from].insts.is_empty() {
        return known.get_all(&f[from].yields);
    }
    f.replace_uses(from, |value| known.get(value));
    let moved = std::mem::take(&mut f[from].insts);
    f[to].insts.extend(moved);
    f[from].yields.clone()
}

/// For each arm of `earlier`, the arm of `later` that follows it, where that is known.
fn arms_taken(f: &Function, earlier: Inst, later: Inst) -> Option<[Option<usize>; 2]> {
    let condition = f[later].args[0];
    if let Some(same) = agreement(f, f[earlier].args[0], condition) {
        return Some([Some(usize::from(!same)), Some(usize::from(same))]);
    }
    let (_, flags) = arm_yields(f, condition).filter(|&(inst, _)| inst == earlier)?;
    // The other side still needs both arms, so this one may only take an arm with no code.
    let empty_arm_for = |flag| {
        (0..2).find(|&arm| {
            let leads_there = f.as_bool(flag) == Some(arm == 0) || is_undefined(f, flag);
            leads_there && f[f[later].regions[arm]].insts.is_empty()
        })
    };
    match flags.map(empty_arm_for) {
        [None, None] => None,
        taken => Some(taken),
    }
}
