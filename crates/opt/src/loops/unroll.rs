//! Unrolls small constant loops whose indices are all that keeps a private array in memory.

use std::collections::BTreeMap;

use kerngrad_ir::{Def, Function, Inst, Nesting, Op, Value};
use rustc_hash::FxHashSet;

use crate::query::is_private_variable;
use crate::trips;

const MAX_TRIPS: u64 = 16;
const MAX_VARIABLE_BYTES: u64 = 256;
/// The most instructions that one loop, with those inside it, may become.
const MAX_UNROLLED: u64 = 1024;
const MAX_INDEX_PARTS: usize = 128;

pub(crate) fn unroll(f: &mut Function) -> bool {
    let chosen = choose(f);
    !chosen.is_empty()
        && f.rewrite(|b, inst| chosen.contains(&inst).then(|| trips::unroll(b, inst)))
}

fn choose(f: &Function) -> FxHashSet<Inst> {
    let mut chosen = FxHashSet::default();
    let indices = indices_by_variable(f);
    if indices.is_empty() {
        return chosen;
    }
    let nesting = Nesting::of(f);
    for indices in indices.into_values() {
        let loops: Option<Vec<Vec<Inst>>> =
            indices.iter().map(|&index| deciding_loops(f, &nesting, index)).collect();
        let added: Vec<Inst> =
            loops.into_iter().flatten().flatten().filter(|&inst| chosen.insert(inst)).collect();
        let mut affected = added.iter().flat_map(|&inst| nesting.loops(f, f[inst].regions[0]));
        if affected.any(|inst| chosen.contains(&inst) && size(f, inst, &chosen) > MAX_UNROLLED) {
            chosen.retain(|inst| !added.contains(inst));
        }
    }
    chosen
}

/// The run-time indices into each small private variable.
fn indices_by_variable(f: &Function) -> BTreeMap<Value, Vec<Value>> {
    let mut indices: BTreeMap<Value, Vec<Value>> = BTreeMap::new();
    for inst in f.walk(f.body) {
        let (Op::Offset { .. }, &[base, index]) = (&f[inst].op, &f[inst].args[..]) else {
            continue;
        };
        let root = f.root(base);
        let is_small = f.as_variable(root).is_some_and(|v| v.layout.size() <= MAX_VARIABLE_BYTES);
        if is_small && is_private_variable(f, root) && f.as_int(index).is_none() {
            indices.entry(root).or_default().push(index);
        }
    }
    indices
}

/// The loops whose unrolling makes `index` a constant.
fn deciding_loops(f: &Function, nesting: &Nesting, index: Value) -> Option<Vec<Inst>> {
    let (mut pending, mut loops) = (vec![index], Vec::new());
    for _ in 0..MAX_INDEX_PARTS {
        let Some(value) = pending.pop() else { return Some(loops) };
        match f[value].def {
            Def::Constant(_) => {}
            Def::Param(body) if f[body].params[0] == value => {
                let inst = nesting.owner(body)?;
                match trips::constant(f, inst) {
                    Some(..=MAX_TRIPS) => loops.push(inst),
                    // A triangular loop's turn comes once the loop around it is unrolled.
                    None if f[inst].op != Op::Loop => pending.extend(&f[inst].args[..3]),
                    _ => return None,
                }
            }
            Def::Result(inst) if f[inst].op.is_pure() && !f[inst].args.is_empty() => {
                pending.extend(&f[inst].args)
            }
            // C++ classes often index their members with a `switch`.
            Def::Result(inst) if f[inst].op == Op::If => pending.extend(f.uses(inst)),
            _ => return None,
        }
    }
    None
}

fn size(f: &Function, inst: Inst, unrolled: &FxHashSet<Inst>) -> u64 {
    let inside = f[inst].regions.iter().flat_map(|&region| &f[region].insts);
    let once = inside.fold(1, |sum: u64, &inner| sum.saturating_add(size(f, inner, unrolled)));
    once.saturating_mul(trips::constant(f, inst).filter(|_| unrolled.contains(&inst)).unwrap_or(1))
}
