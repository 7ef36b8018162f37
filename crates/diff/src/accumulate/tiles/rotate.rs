//! Rotation: the lanes of a sub-group take the trips of a block in different orders.
//!
//! At step `k`, lane `l` runs trip `(l + k) % width` and adds to that trip's partial sums, which
//! then move one lane down. After a full turn each lane holds the sums of one trip. Nothing is
//! computed twice, and a sum costs one shuffle a trip.
//!
//! Legal for a [`Walk`] that carries nothing but sums, so that its trips may run in any order. The
//! width is the sub-group's own size, whatever that is.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::axes::group_volume;
use super::banks::{self, Strided};
use super::blocks::{Block, Partial};
use super::screen::Screen;
use super::sparse::{Cutoff, Gauge};
use super::walk::Walk;
use crate::accumulate::lowering::Context;
use crate::edit::{insert, position};
use crate::index::Indexing;

/// Only for groups that are a multiple of this does the width become a constant on the target.
const WARP: u32 = 32;

pub fn applies(indexing: &Indexing, walk: &Walk) -> bool {
    let f = indexing.f;
    group_volume(f).is_multiple_of(WARP)
        && walk.trips.count.is_none_or(|count| count >= WARP / 2)
        && walk.common_updates().next().is_some()
        && carries_only_sums(f, walk.inst)
}

pub fn perform(f: &mut Function, walk: &Walk, context: &mut Context) -> Vec<Strided> {
    let strided = banks::strided(f, &f.walk(walk.body), f[walk.body].params[0]);
    let nesting = Nesting::of(f);
    let cutoff = Cutoff::of(f, &nesting, walk);
    let screen = cutoff.and_then(|cutoff| Screen::of(f, &nesting, walk, cutoff, context));
    let gauge = cutoff.map(|cutoff| Gauge::install(f, cutoff));
    let region = nesting.parent(walk.inst);
    let (place, old) = (position(f, region, walk.inst), f[walk.inst].clone());
    f[region].insts.remove(place);
    let results = insert(f, region, place, old.location, |b| {
        let (lane, width) = (b.member(Scope::SubGroup), b.members(Scope::SubGroup));
        let lanes = Lanes { own: b.named("lane", lane), width: b.named("lanes", width) };
        walk.trips.in_blocks(b, width, &old.args[3..], |b, block, carried| {
            let rotated = |b: &mut Builder| in_rotation(b, walk, block, lanes, carried);
            let plain = |b: &mut Builder| match &screen {
                Some(screen) => screen.run(b, walk, block, lanes.width, carried),
                None => in_order(b, walk, block, lanes, carried),
            };
            match &gauge {
                Some(gauge) => gauge.choose(b, rotated, plain),
                None => rotated(b),
            }
        })
    });
    let mut map = ValueMap::default();
    map.insert_all(&old.results, &results);
    f.replace_uses(region, |value| map.get(value));
    strided
}

#[derive(Clone, Copy)]
struct Lanes {
    own: Value,
    width: Value,
}

impl Lanes {
    fn ahead(self, b: &mut Builder, distance: Value) -> Value {
        let sum = b.add(self.own, distance);
        b.int_op(IntOp::URem, &[sum, self.width])
    }
}

fn in_rotation(
    b: &mut Builder,
    walk: &Walk,
    block: &Block,
    lanes: Lanes,
    initial: &[Value],
) -> Vec<Value> {
    let partials: Vec<Partial> =
        walk.common_updates().map(|update| Partial::start(b, update)).collect();
    let results = turn(b, walk, block, lanes, &partials, initial);
    block.at(b, lanes.own, &[], |b, index| {
        partials.iter().for_each(|partial| partial.deliver(b, walk, index));
        Vec::new()
    });
    results
}

/// The block's trips with their accumulations as they were.
fn in_order(
    b: &mut Builder,
    walk: &Walk,
    block: &Block,
    lanes: Lanes,
    initial: &[Value],
) -> Vec<Value> {
    let [zero, one] = [0, 1].map(|number| b.int(Type::I32, number));
    b.for_loop(Counting::default(), [zero, lanes.width, one], initial, |b, nth, carried| {
        block.run(b, walk, nth, &[], carried)
    })
}

fn turn(
    b: &mut Builder,
    walk: &Walk,
    block: &Block,
    lanes: Lanes,
    partials: &[Partial],
    initial: &[Value],
) -> Vec<Value> {
    let [zero, one] = [0, 1].map(|number| b.int(Type::I32, number));
    let next_lane = lanes.ahead(b, one);
    b.for_loop(Counting::default(), [zero, lanes.width, one], initial, |b, step, carried| {
        let step = b.named("turn", step);
        let nth = lanes.ahead(b, step);
        let next = block.run(b, walk, nth, partials, carried);
        for sum in partials.iter().flat_map(Partial::sums) {
            let own = sum.total(b);
            let passed = b.collective(Scope::SubGroup, Collective::Shuffle, &[own, next_lane]);
            sum.set(b, passed);
        }
        next
    })
}

/// Whether each carried value is only ever added to, by terms that no carried value enters.
fn carries_only_sums(f: &Function, inst: Inst) -> bool {
    let carried = f.carried(inst);
    let mut totals: FxHashMap<Value, Value> = carried.iter().map(|c| (c.param, c.param)).collect();
    follow_totals(f, f[inst].regions[0], &mut totals).is_some()
        && carried.iter().all(|c| f.ty(c.param).is_float() && totals.get(&c.next) == Some(&c.param))
}

/// Records which carried value each running total belongs to. Fails at any other use of one.
fn follow_totals(f: &Function, region: Region, totals: &mut FxHashMap<Value, Value>) -> Option<()> {
    for &inst in &f[region].insts {
        let InstData { op, args, results, regions, .. } = &f[inst];
        let owners: Vec<Option<Value>> = args.iter().map(|arg| totals.get(arg).copied()).collect();
        match (op, &owners[..]) {
            (Op::Add | Op::Sub, &[Some(owner), None]) | (Op::Add, &[None, Some(owner)]) => {
                totals.insert(results[0], owner);
            }
            (Op::If, [None]) => {
                regions.iter().try_for_each(|&arm| follow_totals(f, arm, totals))?;
                for (i, &result) in results.iter().enumerate() {
                    join(totals, result, [0, 1].map(|arm| f[regions[arm]].yields[i]))?;
                }
            }
            (Op::For(_), [None, None, None, ..]) => {
                let carried = f.carried(inst);
                carried.iter().try_for_each(|c| join(totals, c.param, [c.initial; 2]))?;
                follow_totals(f, regions[0], totals)?;
                carried.iter().try_for_each(|c| join(totals, c.result, [c.param, c.next]))?;
            }
            _ => {
                let mut uses = f.walk_from(&[inst]).into_iter().flat_map(|inner| f.uses(inner));
                uses.all(|value| !totals.contains_key(&value)).then_some(())?;
            }
        }
    }
    Some(())
}

/// `result` is one of two values, which must be the same total or none.
fn join(totals: &mut FxHashMap<Value, Value>, result: Value, options: [Value; 2]) -> Option<()> {
    let [first, second] = options.map(|option| totals.get(&option).copied());
    totals.extend(first.map(|owner| (result, owner)));
    (first == second).then_some(())
}
