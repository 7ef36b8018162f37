//! Counted loops that C's `for` cannot run as they are.

use kerngrad_ir::{Builder, Counting, Inst, Op, Value, ValueMap};
use kerngrad_opt::trips;

use crate::Target;
use crate::prelude::CType;

/// Counts trips in place of indices where a loop descends by more than one, or is known to step
/// past the highest integer.
pub fn unit_steps(b: &mut Builder, inst: Inst, _: &Target) -> Option<Vec<Value>> {
    let Op::For(counting) = b.f[inst].op else { return None };
    let args = b.f[inst].args.clone();
    let needs_trips = counting.descending || steps_past_limit(b, counting, args[1], args[2]);
    if b.f.as_int(args[2]) == Some(1) || !needs_trips {
        return None;
    }
    let (ty, region) = (b.ty(args[0]), b.f[inst].regions[0]);
    let count = trips::count(b, counting, &args);
    let bounds = [b.zero(ty), b.named("trips", count), b.int(ty, 1)];
    let by_trips = Counting { unsigned: true, ..counting };
    Some(b.for_loop(by_trips, bounds, &args[3..], |b, trip, carried| {
        let (index, params) = (trips::index(b, &args, trip), b.f[region].params.clone());
        let mut map = ValueMap::default();
        map.insert_all(&params, &[&[index], carried].concat());
        for param in params {
            b.f[map.get(param)].name = b.f[param].name.clone();
        }
        b.named("trip", trip);
        b.copy_contents(region, &mut map)
    }))
}

fn steps_past_limit(b: &Builder, counting: Counting, end: Value, step: Value) -> bool {
    let number = |value| {
        let constant = b.f.as_constant(value)?;
        Some(if counting.unsigned { i128::from(constant.bits) } else { constant.signed().into() })
    };
    let highest = CType::new(b.ty(end), counting.unsigned).highest();
    match (number(end), number(step)) {
        (Some(end), Some(step)) => end + step - 1 > highest.bits.into(),
        _ => b.ty(end).bytes() < 4,
    }
}
