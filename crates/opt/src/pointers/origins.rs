//! Which parameters and variables a pointer that is chosen at run time can point into.

use std::collections::{BTreeMap, BTreeSet};

use kerngrad_ir::{Def, Function, Op, Value};
use rustc_hash::FxHashMap;

use crate::query::{gcd, is_undefined, is_zero, step_size, uncast};

#[derive(Clone, Default, PartialEq, Eq)]
pub(super) struct Origins {
    /// Parameters, variables and null pointers.
    pub roots: BTreeSet<Value>,
    /// A size in bytes that divides the distance from the root; zero if that is always zero.
    pub unit: u64,
    is_unknown: bool,
}

/// The origins of each pointer that a selection, branch or loop gives, where all are known.
pub(super) fn chosen_pointers(f: &Function) -> BTreeMap<Value, Origins> {
    let choices = choices(f);
    let mut users: FxHashMap<Value, Vec<Value>> = FxHashMap::default();
    for (&chosen, options) in &choices {
        for &option in options {
            users.entry(f.root(uncast(f, option))).or_default().push(chosen);
        }
    }
    let mut origins: BTreeMap<Value, Origins> =
        choices.keys().map(|&chosen| (chosen, Origins::default())).collect();
    let mut pending: BTreeSet<Value> = choices.keys().copied().collect();
    while let Some(chosen) = pending.pop_first() {
        let joined = join(f, &choices[&chosen], &origins);
        if origins.insert(chosen, joined.clone()) != Some(joined) {
            pending.extend(users.get(&chosen).into_iter().flatten());
        }
    }
    origins.retain(|_, origins| !origins.is_unknown);
    origins
}

/// What each chosen pointer is chosen from.
pub(super) fn choices(f: &Function) -> BTreeMap<Value, Vec<Value>> {
    let mut choices = BTreeMap::new();
    for inst in f.walk(f.body) {
        let data = &f[inst];
        for (i, &result) in
            data.results.iter().enumerate().filter(|(_, result)| f.ty(**result).is_pointer())
        {
            match data.op {
                Op::Select => drop(choices.insert(result, data.args[1..].to_vec())),
                Op::If => drop(
                    choices
                        .insert(result, data.regions.iter().map(|&arm| f[arm].yields[i]).collect()),
                ),
                Op::For(_) | Op::Loop => {
                    let carried = f.carried(inst)[i];
                    choices.extend(
                        [carried.param, result]
                            .map(|value| (value, vec![carried.initial, carried.next])),
                    );
                }
                _ => {}
            }
        }
    }
    choices
}

fn join(f: &Function, options: &[Value], known: &BTreeMap<Value, Origins>) -> Origins {
    let mut joined = Origins::default();
    for pointer in options.iter().map(|&option| uncast(f, option)) {
        let root = f.root(pointer);
        joined.unit = gcd(joined.unit, step_size(f, pointer));
        if let Some(origins) = known.get(&root) {
            joined.roots.extend(&origins.roots);
            joined.unit = gcd(joined.unit, origins.unit);
            joined.is_unknown |= origins.is_unknown;
        } else if f.as_variable(root).is_some()
            || f[root].def == Def::Param(f.body)
            || is_zero(f, root)
        {
            joined.roots.insert(root);
        } else {
            joined.is_unknown |= !is_undefined(f, root);
        }
    }
    joined
}
