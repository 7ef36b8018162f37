//! Turns branches that only compute a few integers or conditions into selections.

use kerngrad_ir::{Builder, Function, Inst, Op, Value};
use rustc_hash::FxHashSet;

use crate::loops::LoopTest;

/// The most instructions that the two arms may hold, when they give integers and conditions.
const INTEGER_BUDGET: usize = 4;
const CONDITION_BUDGET: usize = 24;

pub(crate) fn flatten_cheap(f: &mut Function) -> bool {
    // The test of a loop is what makes it recognisable as counted.
    let tests: FxHashSet<Inst> =
        f.walk(f.body).into_iter().filter_map(|inst| Some(LoopTest::of(f, inst)?.branch)).collect();
    f.rewrite(|b, inst| (!tests.contains(&inst) && is_cheap(b.f, inst)).then(|| flatten(b, inst)))
}

fn is_cheap(f: &Function, inst: Inst) -> bool {
    let data = &f[inst];
    let is_discrete = |&value: &Value| f.ty(value).is_int() || f.ty(value).is_bool();
    let can_speculate = |&inner: &Inst| {
        let op = &f[inner].op;
        let is_light = !matches!(op, Op::Math(..) | Op::Image(_));
        op.is_speculatable() && is_light && f[inner].results.iter().all(is_discrete)
    };
    let gives_conditions = data.results.iter().all(|&value| f.ty(value).is_bool());
    let budget = if gives_conditions { CONDITION_BUDGET } else { INTEGER_BUDGET };
    let mut inside = data.regions.iter().flat_map(|&arm| &f[arm].insts);
    matches!(data.op, Op::If)
        && data.results.iter().all(is_discrete)
        && inside.clone().nth(budget).is_none()
        && inside.all(can_speculate)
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
