//! Runs cheap integer code unconditionally, where that removes a branch.

use kerngrad_ir::{Builder, Function, Inst, Op, Region, Value};
use rustc_hash::FxHashSet;

use crate::loops::LoopTest;
use crate::query::{arm_yields, is_undefined};

/// The most instructions that are speculated to give integers, and to give conditions.
const INTEGER_BUDGET: usize = 4;
const CONDITION_BUDGET: usize = 24;

/// Turns branches that only compute a few integers or conditions into selections.
pub(crate) fn flatten_cheap(f: &mut Function) -> bool {
    rewrite_branches(f, |b, inst| is_cheap(b.f, inst).then(|| flatten(b, inst)))
}

/// Turns `if a { if b { … } }` into `if a & b { … }`.
pub(crate) fn join_nested(f: &mut Function) -> bool {
    rewrite_branches(f, join)
}

/// Spares the tests of loops, which are what makes a loop recognisable as counted.
fn rewrite_branches(f: &mut Function, rule: fn(&mut Builder, Inst) -> Option<Vec<Value>>) -> bool {
    let tests: FxHashSet<Inst> =
        f.walk(f.body).into_iter().filter_map(|inst| Some(LoopTest::of(f, inst)?.branch)).collect();
    f.rewrite(|b, inst| {
        (matches!(b.f[inst].op, Op::If) && !tests.contains(&inst)).then(|| rule(b, inst))?
    })
}

fn is_discrete(f: &Function, values: &[Value]) -> bool {
    values.iter().all(|&value| f.ty(value).is_int() || f.ty(value).is_bool())
}

fn can_speculate(f: &Function, insts: &[Inst], budget: usize) -> bool {
    let is_light = |&inst: &Inst| {
        let op = &f[inst].op;
        op.is_speculatable()
            && !matches!(op, Op::Math(..) | Op::Image(_))
            && is_discrete(f, &f[inst].results)
    };
    insts.len() <= budget && insts.iter().all(is_light)
}

fn is_cheap(f: &Function, inst: Inst) -> bool {
    let data = &f[inst];
    let gives_conditions = data.results.iter().all(|&value| f.ty(value).is_bool());
    let budget = if gives_conditions { CONDITION_BUDGET } else { INTEGER_BUDGET };
    is_discrete(f, &data.results)
        && data.regions.iter().all(|&arm| can_speculate(f, &f[arm].insts, budget))
}

fn flatten(b: &mut Builder, inst: Inst) -> Vec<Value> {
    let [first, second] = [0, 1].map(|arm| {
        let arm = b.f[inst].regions[arm];
        std::mem::take(&mut b.f[arm].insts).into_iter().for_each(|inner| b.append(inner));
        b.f[arm].yields.clone()
    });
    let condition = b.f[inst].args[0];
    first.into_iter().zip(second).map(|(x, y)| b.select(condition, x, y)).collect()
}

/// The arm that has code and the arm that has none, and whether the code is in the first.
fn lone_arm(f: &Function, inst: Inst) -> Option<(Region, Region, bool)> {
    let (Op::If, &[first, second]) = (&f[inst].op, &f[inst].regions[..]) else { return None };
    match [first, second].map(|arm| f[arm].insts.is_empty()) {
        [false, true] => Some((first, second, true)),
        [true, false] => Some((second, first, false)),
        _ => None,
    }
}

fn join(b: &mut Builder, outer: Inst) -> Option<Vec<Value>> {
    let f = &*b.f;
    let (arm, skipped, outer_holds) = lone_arm(f, outer)?;
    let (&inner, before) = f[arm].insts.split_last()?;
    let (code, _, inner_holds) =
        lone_arm(f, inner).filter(|_| can_speculate(f, before, CONDITION_BUDGET))?;
    let yields = |(&result, &otherwise): (&Value, &Value)| {
        let (_, options) = arm_yields(f, result).filter(|&(giver, _)| giver == inner)?;
        let (taken, passed) =
            (options[usize::from(!inner_holds)], options[usize::from(inner_holds)]);
        let shared = [passed, otherwise]
            .into_iter()
            .find(|&value| !is_undefined(f, value))
            .unwrap_or(passed);
        (shared == otherwise || is_undefined(f, otherwise)).then_some((taken, shared))
    };
    let (taken, passed) =
        f[arm].yields.iter().zip(&f[skipped].yields).map(yields).collect::<Option<_>>()?;
    let speculated = before.to_vec();
    b.f[b.region].insts.extend(speculated);
    (b.f[code].yields, b.f[skipped].yields) = (taken, passed);
    let [x, y] = [(outer, outer_holds), (inner, inner_holds)].map(|(inst, holds)| {
        let condition = b.f[inst].args[0];
        if holds { condition } else { b.not(condition) }
    });
    let both = b.and(x, y);
    Some(b.branch(both, [code, skipped]))
}
