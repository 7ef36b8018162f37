//! A rule sees each argument as it was before the call. Where two pointers overlap, the function may
//! instead read what it has just stored through the other, and then the rule does not describe it.

use kerngrad_ir::*;

use super::places::{Slot, slot};
use super::subject::Subject;
use crate::edit::insert;
use crate::memory::{Touch, touches};

/// Adds to a copy of the subject a `float` variable that holds one, and NaN once a load has found
/// its place changed in that way. It folds to one where the pointers are known to be apart.
pub fn watch(f: &mut Function, subject: &Subject) -> Value {
    let flag = f.add_variable("is_apart", Space::Private, Variable::new(Layout::of(Type::F32)));
    let suspects = suspects(subject);
    let earlier: Vec<Value> = insert(f, f.body, 0, f.location, |b| {
        let one = b.float(Type::F32, 1.0);
        b.store(flag, one);
        let lanes = suspects.iter().flat_map(|(_, slot)| slot.lanes());
        lanes.map(|lane| lane.load(b, b.f.param_values()[lane.param])).collect()
    });
    let mut earlier = earlier.into_iter();
    f.rewrite(|b, inst| {
        suspects.iter().find(|(load, _)| *load == inst)?;
        b.append(inst);
        let results = b.f[inst].results.clone();
        for (now, before) in b.lanes(results[0]).into_iter().zip(&mut earlier) {
            let bits = Type::from(Scalar::int_of(8 * b.ty(now).bytes() as u32)?);
            let [now, before] = [now, before].map(|value| b.bitcast(value, bits));
            let is_same = b.compare(Predicate::Eq, now, before);
            let (old, nan) = (b.load(flag, Type::F32), b.float(Type::F32, f64::NAN));
            let new = b.select(is_same, old, nan);
            b.store(flag, new);
        }
        Some(results)
    });
    flag
}

/// The loads of floats that only a store through another pointer can have changed, in program order.
fn suspects(Subject { f, written, .. }: &Subject) -> Vec<(Inst, Slot)> {
    let (nesting, touches) = (Nesting::of(f), touches(f));
    let loads = touches.iter().filter(|touch| !touch.writes);
    let suspects = loads.filter_map(|load| {
        let place = slot(f, load.inst).filter(|place| place.ty.is_float())?;
        let earlier =
            touches.iter().filter(|it| it.writes && nesting.may_follow(f, it.inst, load.inst));
        let (own, others): (Vec<&Touch>, Vec<&Touch>) =
            earlier.partition(|store| store.root == load.root);
        let mut own = own.into_iter().filter_map(|store| slot(f, store.inst));
        // A load that may not happen is not made early, unless the rule makes it too.
        let is_safe = nesting.parent(load.inst) == f.body || written.contains(&place.param);
        let is_exposed = others.iter().any(|store| f.roots_may_alias(store.root, load.root));
        (is_safe && is_exposed && !own.any(|stored| stored.overlaps(place)))
            .then_some((load.inst, place))
    });
    suspects.collect()
}
