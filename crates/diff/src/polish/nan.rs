//! Where a NaN from a product can go.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

/// The values that a NaN from a product could reach, unless something could hide it on the way.
pub(super) fn reach_of_nans(f: &Function, insts: &[Inst]) -> Option<FxHashSet<Value>> {
    let mut reached = FxHashSet::default();
    loop {
        let before = reached.len();
        for &inst in insts {
            let InstData { op, args, results, regions, .. } = &f[inst];
            let flows: Vec<(Value, Value)> = match op {
                Op::If => regions
                    .iter()
                    .flat_map(|&arm| f[arm].yields.iter().copied().zip(results.iter().copied()))
                    .collect(),
                Op::For(_) | Op::Loop => (f.carried(inst).into_iter())
                    .flat_map(|c| [(c.initial, c.param), (c.next, c.param), (c.param, c.result)])
                    .collect(),
                _ if *op != Op::Scale && !args.iter().any(|arg| reached.contains(arg)) => continue,
                _ if keeps_nans(op) && f.ty(results[0]).is_float() => {
                    reached.insert(results[0]);
                    continue;
                }
                _ => return None,
            };
            for (from, to) in flows {
                if reached.contains(&from) {
                    reached.insert(to);
                }
            }
        }
        if reached.len() == before {
            return Some(reached);
        }
    }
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
