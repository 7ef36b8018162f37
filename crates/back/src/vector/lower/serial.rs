//! Loops in which each lane walks a stretch of memory of its own, such as a row of a sparse matrix.
//!
//! As vectors they are little but gathers, which cost more than the scalar loads that they stand
//! for. So the lanes take turns, and within a turn all values are uniform.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::vector::gangs::Gangs;
use crate::vector::segment::incoming;
use crate::vector::shape::{Shape, Shapes};

/// With more operations than this for each gather or scatter, vectors win.
const WORK_PER_GATHER: usize = 4;
/// What a math function counts as.
const FUNCTION_WORK: usize = 16;

pub fn take_turns(f: &mut Function, gangs: Gangs) {
    if !f.walk(f.body).iter().any(|&inst| matches!(f[inst].op, Op::For(_))) {
        return;
    }
    let (shapes, mut made) = (Shapes::of(f, &FxHashSet::default()), FxHashSet::<Value>::default());
    f.rewrite(|b, inst| {
        let shape = |value| if made.contains(&value) { Shape::Varying } else { shapes.get(value) };
        let results =
            is_bound_by_gathers(b.f, inst, &shape).then(|| in_turns(b, inst, gangs, &shape))?;
        made.extend(&results);
        Some(results)
    });
}

fn is_bound_by_gathers(f: &Function, inst: Inst, shape: &impl Fn(Value) -> Shape) -> bool {
    let InstData { op, args, regions, .. } = &f[inst];
    if !matches!(op, Op::For(_)) || shape(args[0]) != Shape::Varying {
        return false;
    }
    let (mut gathers, mut work) = (0, 0);
    for inner in f.walk(regions[0]) {
        let InstData { op, args, .. } = &f[inner];
        match op {
            _ if op.effects().convergent => return false,
            Op::For(_) | Op::Loop | Op::LockstepMax | Op::Printf(_) => return false,
            _ if op.accesses_memory() && shape(args[0]) == Shape::Varying => gathers += 1,
            Op::Offset { .. } | Op::Comment(_) => {}
            Op::Math(..) => work += FUNCTION_WORK,
            _ => work += 1,
        }
    }
    gathers > 0 && work <= gathers * WORK_PER_GATHER
}

fn in_turns(
    b: &mut Builder,
    inst: Inst,
    gangs: Gangs,
    shape: &impl Fn(Value) -> Shape,
) -> Vec<Value> {
    let (used, types) = (incoming(b.f, &[inst], &[]), b.types(&b.f[inst].results));
    let unset = Vec::from_iter(types.into_iter().map(|ty| b.f.undefined(ty)));
    let bounds = [0, gangs.lanes.into(), 1].map(|bound| b.int(Type::I32, bound));
    let lane = b.group(GroupQuery::SubGroupLocalId);
    b.for_loop(Counting::default(), bounds, &unset, |b, turn, so_far| {
        let run = |b: &mut Builder| {
            let mut own = ValueMap::default();
            used.iter().for_each(|&value| own.insert(value, of_lane(b, value, turn, shape)));
            let copy = b.copy(inst, &mut own);
            b.f[copy].results.clone()
        };
        let is_its_turn = b.compare(Predicate::Eq, lane, turn);
        b.if_else(is_its_turn, run, |_| so_far.to_vec())
    })
}

/// An address is put together again, so that it is still known which memory it is in.
fn of_lane(b: &mut Builder, value: Value, lane: Value, shape: &impl Fn(Value) -> Shape) -> Value {
    match b.f.definition(value) {
        _ if shape(value).is_uniform() => value,
        Some((&Op::Offset { stride }, &[base, index])) => {
            let [base, index] = [base, index].map(|part| of_lane(b, part, lane, shape));
            b.offset(base, index, stride)
        }
        _ => b.collective(Scope::SubGroup, Collective::Broadcast, &[value, lane]),
    }
}
