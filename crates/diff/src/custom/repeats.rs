//! A rule often calls its own function. The simplifier shares repeated arithmetic, and this shares
//! repeated loops and branches, so that an iteration runs once for both the value and the rule.

use kerngrad_ir::*;

use crate::memory::touches;

/// Takes a function that has been simplified.
pub fn share(f: &mut Function) {
    while let Some((first, second)) = find(f) {
        f.rewrite(|b, inst| (inst == second).then(|| b.f[first].results.clone()));
        kerngrad_opt::simplify(f);
    }
}

/// Two instructions with regions that give the same results, of which the first always runs before.
fn find(f: &Function) -> Option<(Inst, Inst)> {
    let writes: Vec<Value> = touches(f).iter().filter(|it| it.writes).map(|it| it.root).collect();
    let is_repeatable = |&inst: &Inst| match f[inst].op {
        Op::Load(access) if !access.volatile => {
            !writes.iter().any(|&root| f.roots_may_alias(root, f.root(f[inst].args[0])))
        }
        ref op => op.is_pure() || op.has_regions(),
    };
    let mut candidates = f.walk(f.body);
    candidates.retain(|&it| f[it].op.has_regions() && f.walk_from(&[it]).iter().all(is_repeatable));
    let nesting = Nesting::of(f);
    candidates.iter().enumerate().find_map(|(position, &first)| {
        let repeats = |&&second: &&Inst| {
            nesting.encloses(nesting.parent(first), nesting.parent(second))
                && is_copy(f, [first, second], &mut ValueMap::default())
        };
        candidates[position + 1..].iter().find(repeats).map(|&second| (first, second))
    })
}

/// `map` takes the values of the first instruction to those of the second.
fn is_copy(f: &Function, insts: [Inst; 2], map: &mut ValueMap) -> bool {
    let [a, b] = insts.map(|inst| &f[inst]);
    a.op == b.op
        && map.get_all(&a.args) == b.args
        && a.regions.iter().zip(&b.regions).all(|(&a, &b)| is_copied_region(f, [a, b], map))
        && pair_up(f, &a.results, &b.results, map)
}

fn is_copied_region(f: &Function, regions: [Region; 2], map: &mut ValueMap) -> bool {
    let [a, b] = regions.map(|region| &f[region]);
    pair_up(f, &a.params, &b.params, map)
        && a.insts.len() == b.insts.len()
        && a.insts.iter().zip(&b.insts).all(|(&a, &b)| is_copy(f, [a, b], map))
        && map.get_all(&a.yields) == b.yields
}

fn pair_up(f: &Function, a: &[Value], b: &[Value], map: &mut ValueMap) -> bool {
    map.insert_all(a, b);
    a.iter().map(|&value| f.ty(value)).eq(b.iter().map(|&value| f.ty(value)))
}
