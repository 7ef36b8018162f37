//! Work on derivatives moves into the branch whose other arm makes them zero.
//!
//! In the reverse of `if (r < cutoff) …`, the derivative of `r` flows on after the branch, though
//! it is zero for most pairs. Legal for an instruction that, given those zeros, is zero or one of
//! its operands, or adds zero to memory. That may change the sign of a zero, which means nothing in a derivative.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::accumulate::memory::is_accumulate;
use crate::edit::position;

pub fn skip_zeros(f: &mut Function) {
    let mut derivatives = FxHashSet::default();
    for inst in inner_first(f, f.body) {
        let is_linear = matches!(
            f[inst].op,
            Op::Add | Op::Sub | Op::Neg | Op::Mul | Op::Construct | Op::Extract(_)
        );
        if f[inst].op == Op::If {
            for (nth, &result) in f[inst].results.iter().enumerate() {
                if f[inst].regions.iter().any(|&arm| derivatives.contains(&f[arm].yields[nth])) {
                    derivatives.insert(result);
                }
            }
        } else if f[inst].op == Op::Scale
            || (is_linear && f[inst].args.iter().any(|arg| derivatives.contains(arg)))
        {
            derivatives.insert(f[inst].results[0]);
        }
    }
    visit(f, f.body, &mut derivatives);
}

/// Every instruction in `region`, each after those inside it.
fn inner_first(f: &Function, region: Region) -> Vec<Inst> {
    let with_inner = |&inst: &Inst| {
        f[inst].regions.iter().flat_map(|&inner| inner_first(f, inner)).chain([inst])
    };
    f[region].insts.iter().flat_map(with_inner).collect()
}

fn visit(f: &mut Function, region: Region, derivatives: &mut FxHashSet<Value>) {
    for inst in f[region].insts.clone() {
        if f[inst].op == Op::If
            && let Some(quiet) = f[inst].regions.iter().position(|&arm| f[arm].insts.is_empty())
        {
            absorb(f, region, inst, quiet, derivatives);
        }
        for inner in f[inst].regions.clone() {
            visit(f, inner, derivatives);
        }
    }
}

/// Moves into the other arm of `branch` what has no work to do after its `quiet` one.
fn absorb(
    f: &mut Function,
    region: Region,
    branch: Inst,
    quiet: usize,
    derivatives: &mut FxHashSet<Value>,
) {
    let [quiet, busy] = [quiet, 1 - quiet].map(|arm| f[branch].regions[arm]);
    let place = position(f, region, branch) + 1;
    let (mut later, mut is_ordered) = (FxHashSet::default(), false);
    for inst in f[region].insts.split_off(place) {
        let args = f[inst].args.clone();
        // An address is computed ahead of the branch, so that its accumulation can follow.
        let is_index = f[inst].op.is_pure() && !f.ty(f[inst].results[0]).is_float();
        if is_index
            && !args.iter().any(|arg| later.contains(arg) || f[branch].results.contains(arg))
        {
            let place = position(f, region, branch);
            f[region].insts.insert(place, inst);
            continue;
        }
        let is_own = |arg: &Value| f.producer(*arg) == Some(branch) && derivatives.contains(arg);
        let may_move = args.iter().any(is_own) && !args.iter().any(|arg| later.contains(arg));
        let [if_quiet, if_busy] = [quiet, busy].map(|arm| {
            let mut map = ValueMap::default();
            map.insert_all(&f[branch].results, &f[arm].yields);
            map.get_all(&args)
        });
        if may_move && is_accumulate(&f[inst].op) && is_zero(f, if_quiet[1]) && !is_ordered {
            f[inst].args = if_busy;
            f[busy].insts.push(inst);
            continue;
        }
        is_ordered |= !f[inst].op.is_pure();
        let Some(free) = may_move.then(|| free_result(f, inst, &if_quiet)).flatten() else {
            later.extend(f[inst].results.iter().copied());
            f[region].insts.push(inst);
            continue;
        };
        let result = f[inst].results.remove(0);
        let inner = f.add_result(inst, f.ty(result));
        f[inner].name = f[result].name.clone();
        if derivatives.contains(&result) {
            derivatives.insert(inner);
        }
        f[inst].args = if_busy;
        f[busy].insts.push(inst);
        f[busy].yields.push(inner);
        f[quiet].yields.push(free);
        f[branch].results.push(result);
        f[result].def = Def::Result(branch);
    }
}

fn is_zero(f: &Function, value: Value) -> bool {
    f.as_constant(value).and_then(Constant::real) == Some(0.0)
}

/// The result of `inst` on these operands, if it takes no work.
fn free_result(f: &mut Function, inst: Inst, args: &[Value]) -> Option<Value> {
    let real = |value| f.as_constant(value).and_then(Constant::real);
    let is_zero = |&value: &Value| is_zero(f, value);
    let is_finite = |value| real(value).is_some_and(f64::is_finite);
    let gives_zero = match (&f[inst].op, args) {
        (Op::Add | Op::Sub, [x, zero]) | (Op::Add, [zero, x]) if is_zero(zero) => return Some(*x),
        (Op::Scale, [seed, _]) => is_zero(seed),
        (Op::Mul, [x, y]) => is_zero(x) && is_finite(*y),
        (Op::Neg | Op::Construct | Op::Extract(_), _) => args.iter().all(is_zero),
        _ => false,
    };
    gives_zero.then(|| f.constant(Constant::int(f.ty(f[inst].results[0]), 0)))
}
