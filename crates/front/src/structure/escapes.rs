//! Carries values out of the regions that define them, to their uses.
//!
//! A definition dominates its uses, so whenever a use runs, the definition ran in the arm that was
//! taken and on the last trip of the loop. What other paths yield does not matter.

use kerngrad_ir::{Function, Inst, Nesting, Region, Type, Value};
use rustc_hash::FxHashMap;

/// Gives an `If` or `Loop` one more result, for which its regions yield an undefined value last.
pub(super) fn add_exit_value(f: &mut Function, inst: Inst, ty: Type) -> Value {
    let undefined = f.undefined(ty);
    if f[inst].op.is_loop() {
        let carried = f.add_carried(inst, undefined);
        f.set_next(inst, carried.param, undefined);
        return carried.result;
    }
    for region in f[inst].regions.clone() {
        f[region].yields.push(undefined);
    }
    f.add_result(inst, ty)
}

pub(super) fn route_through_yields(f: &mut Function) {
    let mut router = Router { nesting: Nesting::of(f), one_level_out: FxHashMap::default() };
    let mut regions = vec![f.body];
    while let Some(region) = regions.pop() {
        for inst in f[region].insts.clone() {
            for position in 0..f[inst].args.len() {
                f[inst].args[position] = router.visible(f, f[inst].args[position], region);
            }
            regions.extend(&f[inst].regions);
        }
        for position in 0..f[region].yields.len() {
            f[region].yields[position] = router.visible(f, f[region].yields[position], region);
        }
    }
}

struct Router {
    nesting: Nesting,
    one_level_out: FxHashMap<Value, Value>,
}

impl Router {
    /// What stands for `value` in `region`.
    fn visible(&mut self, f: &mut Function, mut value: Value, region: Region) -> Value {
        loop {
            let home = self.nesting.home(f, value);
            let owner = self.nesting.owner(home).filter(|_| !self.nesting.encloses(home, region));
            let Some(owner) = owner else { return value };
            value = *self.one_level_out.entry(value).or_insert_with(|| {
                let result = add_exit_value(f, owner, f.ty(value));
                *f[home].yields.last_mut().expect("a yield was just added") = value;
                f[result].name = f[value].name.clone();
                result
            });
        }
    }
}
