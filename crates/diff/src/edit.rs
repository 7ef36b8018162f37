//! Small edits to a function that several passes make.

use kerngrad_ir::{Builder, Counting, Function, Inst, Location, Region, Value, ValueMap};
use rustc_hash::FxHashSet;

/// Builds instructions into `region`, in front of the one at `position`.
pub(crate) fn insert<T>(
    f: &mut Function,
    region: Region,
    position: usize,
    location: Location,
    build: impl FnOnce(&mut Builder) -> T,
) -> T {
    let rest = f[region].insts.split_off(position);
    let built = build(&mut Builder { f, region, location });
    f[region].insts.extend(rest);
    built
}

/// Starts the body with what `build` makes, and has the rest use the replacements that it notes.
pub(crate) fn replace_from_the_start(
    f: &mut Function,
    build: impl FnOnce(&mut Builder, &mut ValueMap),
) {
    let (body, start, mut replacements) = (f.body, f.add_region(), ValueMap::default());
    build(&mut Builder::new(f, start), &mut replacements);
    f.replace_uses(body, |value| replacements.get(value));
    let built = std::mem::take(&mut f[start].insts);
    f[body].insts.splice(..0, built);
}

/// Appends a `For` that carries nothing. `body` gets the index.
pub(crate) fn for_each(
    b: &mut Builder,
    counting: Counting,
    bounds: [Value; 3],
    body: impl FnOnce(&mut Builder, Value),
) {
    b.for_loop(counting, bounds, &[], |b, index, _| {
        body(b, index);
        Vec::new()
    });
}

pub(crate) fn position(f: &Function, region: Region, inst: Inst) -> usize {
    f[region].insts.iter().position(|&other| other == inst).expect("the region holds it")
}

/// Every operand and yield in `region`, at any depth, with repeats.
pub(crate) fn uses_in(f: &Function, region: Region) -> Vec<Value> {
    let inner = f.walk(region).into_iter().flat_map(|inst| f.uses(inst));
    inner.chain(f[region].yields.iter().copied()).collect()
}

/// Removes the pure instructions of a detached region whose results it does not use.
pub(crate) fn remove_unused_values(f: &mut Function, region: Region) {
    let mut used: FxHashSet<Value> = f[region].yields.iter().copied().collect();
    let mut unused = FxHashSet::default();
    let insts = f.walk(region);
    used.extend(insts.iter().filter(|&&inst| !f[inst].op.is_pure()).flat_map(|&inst| f.uses(inst)));
    for &inst in insts.iter().rev().filter(|&&inst| f[inst].op.is_pure()) {
        if f[inst].results.iter().any(|result| used.contains(result)) {
            used.extend(&f[inst].args);
        } else {
            unused.insert(inst);
        }
    }
    f.retain(region, &mut |_, inst| !unused.contains(&inst));
}

/// Removes the parameters from position `first` on that the body does not use.
pub(crate) fn remove_unused_params(f: &mut Function, first: usize) {
    let (used, body) = (uses_in(f, f.body), f.body);
    for index in (first..f.params.len()).rev() {
        if !used.contains(&f[body].params[index]) {
            f[body].params.remove(index);
            f.params.remove(index);
        }
    }
}

/// The source's name for `value`, or `fallback`.
pub(crate) fn name_or(f: &Function, value: Value, fallback: &str) -> String {
    f[value].name.as_deref().unwrap_or(fallback).to_owned()
}

/// Names `derivative` after `primal`, if that has a name.
pub(crate) fn name_derivative(b: &mut Builder, primal: Value, derivative: Value) -> Value {
    match b.f[primal].name.clone() {
        Some(name) => b.named(&format!("d_{name}"), derivative),
        None => derivative,
    }
}
