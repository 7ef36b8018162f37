//! Where a NaN from a product can go.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::prepare::{Edges, handed_on};

/// The values that a NaN from a product could reach, unless something could hide it on the way.
pub(super) fn reach_of_nans(f: &Function, insts: &[Inst]) -> Option<FxHashSet<Value>> {
    let passes_nans = |inst: Inst| keeps_nans(&f[inst].op) && f.ty(f[inst].results[0]).is_float();
    let mut edges = Edges::default();
    for &inst in insts {
        handed_on(f, inst).into_iter().for_each(|(from, to)| edges.add(from, to));
        if passes_nans(inst) {
            f[inst].args.iter().for_each(|&arg| edges.add(arg, f[inst].results[0]));
        }
    }
    let products = insts.iter().filter(|&&inst| f[inst].op == Op::Scale);
    let reached = edges.reach(products.map(|&inst| f[inst].results[0]));
    let hides = |&inst: &Inst| {
        !f[inst].op.has_regions()
            && !passes_nans(inst)
            && f[inst].args.iter().any(|arg| reached.contains(arg))
    };
    (!insts.iter().any(hides)).then_some(reached)
}

/// Those `outputs` of the straight-line `insts` whose NaN would not surely show in a later one.
pub(super) fn last_of(f: &Function, insts: &[Inst], outputs: &[Value]) -> Vec<Value> {
    let (mut shown, mut last) = (FxHashSet::<Value>::default(), Vec::new());
    for InstData { op, args, results, .. } in insts.iter().rev().map(|&inst| &f[inst]) {
        if outputs.contains(&results[0]) && shown.insert(results[0]) {
            last.push(results[0]);
        }
        let is_arithmetic = matches!(op, Op::Neg | Op::Add | Op::Sub | Op::Mul | Op::Scale);
        if is_arithmetic && shown.contains(&results[0]) {
            shown.extend(args);
        }
    }
    last
}

/// Whether the result is NaN wherever it depends on a NaN operand.
pub(super) fn keeps_nans(op: &Op) -> bool {
    use Op::*;
    use kerngrad_ir::Collective::*;
    match op {
        Neg | Add | Sub | Mul | Div | Scale | ZeroWhere | Select | Convert(_) | Construct
        | Extract(_) => true,
        Math(MathFn::Fma | MathFn::Mad | MathFn::Dot | MathFn::Cross, _) => true,
        Op::Collective(_, Reduce(combine) | InclusiveScan(combine) | ExclusiveScan(combine)) => {
            *combine == Combine::Add
        }
        Op::Collective(_, Broadcast | Shuffle | ShuffleXor) => true,
        _ => false,
    }
}
