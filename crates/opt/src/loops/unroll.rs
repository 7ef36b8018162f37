//! Unrolls small constant loops whose indices are all that keeps a private array in memory.

use std::collections::BTreeMap;

use kerngrad_ir::{Builder, Def, Function, Inst, Nesting, Op, Value, ValueMap};
use rustc_hash::FxHashSet;

use super::constant_trips;
use crate::query::is_private_variable;

const MAX_TRIPS: u64 = 16;
const MAX_VARIABLE_BYTES: u64 = 256;
/// The most instructions that one loop, with those inside it, may become.
const MAX_UNROLLED: u64 = 1024;
const MAX_INDEX_PARTS: usize = 128;

pub(crate) fn unroll(f: &mut Function) -> bool {
    let chosen = choose(f);
    !chosen.is_empty() && f.rewrite(|b, inst| chosen.contains(&inst).then(|| expand(b, inst)))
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
                match constant_trips(f, inst) {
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
    once.saturating_mul(constant_trips(f, inst).filter(|_| unrolled.contains(&inst)).unwrap_or(1))
}

fn expand(b: &mut Builder, inst: Inst) -> Vec<Value> {
    let (body, args) = (b.f[inst].regions[0], b.f[inst].args.clone());
    let [start, step] = [args[0], args[2]].map(|bound| b.f.as_int(bound).unwrap_or(0));
    let trips = constant_trips(b.f, inst).unwrap_or(0) as i64;
    let descending = matches!(b.f[inst].op, Op::For(counting) if counting.descending);
    (0..trips).fold(args[3..].to_vec(), |carried, trip| {
        let nth = if descending { trips - 1 - trip } else { trip };
        let index = b.int(b.ty(args[0]), start.wrapping_add(nth.wrapping_mul(step)));
        let mut map = ValueMap::default();
        map.insert_all(&b.f[body].params, &[vec![index], carried].concat());
        b.copy_contents(body, &mut map)
    })
}
