//! Tiles: memory that each trip of a loop fills and then reads, often many times.
//!
//! Keeping every value read from a tile would cost far more than the tile itself. Instead the
//! mirror of the trip first puts the tile back, and its loads then run again.

use std::collections::BTreeMap;

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use kerngrad_plan::Expr;

use super::fresh::reads_only_fresh;
use super::primal::Primal;
use super::slice::{Extent, Slice};
use super::stack::Stacks;
use super::{LocalSize, Setting};
use crate::memory::{accessed_type, outlives, share_among_group, touches, word};
use crate::prepare::controls;
use crate::shadow::static_words;

pub(super) struct Tile {
    pub root: Value,
    /// The loop body that fills it, or in split mode the function's body.
    pub frame: Region,
    /// Those that come after all of the frame's stores.
    pub loads: Vec<Inst>,
    /// The stores with all that they need. Without it, the tile is saved on the stack.
    pub refill: Option<Slice>,
}

pub(super) fn find(f: &Function, primal: &Primal, setting: Setting) -> Vec<Tile> {
    let (touches, nesting) = (touches(f), &primal.nesting);
    let writes_to = |root: Value| -> Vec<Inst> {
        let writes =
            touches.iter().filter(|touch| touch.writes && f.roots_may_alias(touch.root, root));
        writes.map(|touch| touch.inst).collect()
    };
    let mut groups: BTreeMap<(Value, Region), Vec<Inst>> = BTreeMap::new();
    for read in touches.iter().filter(|touch| matches!(f[touch.inst].op, Op::Load(_))) {
        if primal.reloads.contains_key(&read.inst) || outlives(f, read.root) {
            continue;
        }
        let writes = writes_to(read.root);
        let within = |frame| writes.iter().filter(move |&&write| is_inside(primal, frame, write));
        let loops = nesting.loops(f, nesting.parent(read.inst)).map(|inst| f[inst].regions[0]);
        let mut frames = loops.chain((setting == Setting::Split).then_some(f.body));
        if let Some(frame) = frames.find(|&frame| within(frame).next().is_some())
            && within(frame).all(|&write| nesting.position(write) < nesting.position(read.inst))
        {
            groups.entry((read.root, frame)).or_default().push(read.inst);
        }
    }
    if groups.is_empty() {
        return Vec::new();
    }

    let uniformity = Uniformity::of(f);
    let is_reached_by_all = |frame: Region| {
        let is_barrier = |&inst: &Inst| matches!(f[inst].op, Op::Barrier(Scope::WorkGroup, _));
        f.is_kernel && uniformity.control(frame) >= Level::WorkGroup
            || f[frame].insts.iter().any(is_barrier)
    };
    let tile = |((root, frame), loads): ((Value, Region), Vec<Inst>)| {
        let is_local = f.ty(root).space() == Some(Space::Local);
        if is_local && !is_reached_by_all(frame) {
            return None;
        }
        let refill = refill(f, primal, root, frame, &writes_to(root), &loads);
        let is_reused = loads.iter().any(|&load| primal.frame(f, nesting.parent(load)) != frame);
        let is_worth_saving = is_local && is_reused && setting != Setting::InPlace;
        (refill.is_some() || is_worth_saving).then_some(Tile { root, frame, loads, refill })
    };
    groups.into_iter().filter_map(tile).collect()
}

fn is_inside(primal: &Primal, region: Region, inst: Inst) -> bool {
    primal.nesting.encloses(region, primal.nesting.parent(inst))
}

/// Running a trip's stores again restores all that the trip read, provided that it read nothing
/// left by an earlier trip: so the frame has all the stores, and either always stores to the same
/// places or provably stores to all that it reads.
fn refill(
    f: &Function,
    primal: &Primal,
    root: Value,
    frame: Region,
    writes: &[Inst],
    loads: &[Inst],
) -> Option<Slice> {
    let is_plain = |&inst: &Inst| matches!(f[inst].op, Op::Store(_) | Op::Forget);
    if !writes.iter().all(|inst| is_plain(inst) && is_inside(primal, frame, *inst)) {
        return None;
    }
    // The order of two work-items' stores to one address is lost with the barrier between them.
    let [first, last] =
        [writes.first()?, writes.last()?].map(|&inst| primal.nesting.position(inst));
    let orders_stores = |&inst: &Inst| {
        let inner_loop_has_store = |inner: Inst| {
            f[inner].regions[0] != frame
                && is_inside(primal, frame, inner)
                && writes.iter().any(|&write| is_inside(primal, f[inner].regions[0], write))
        };
        matches!(f[inst].op, Op::Barrier(..))
            && ((first..last).contains(&primal.nesting.position(inst))
                || primal.nesting.loops(f, primal.nesting.parent(inst)).any(inner_loop_has_store))
    };
    let is_local = f.ty(root).space() == Some(Space::Local);
    if is_local && f.walk(frame).iter().any(orders_stores) {
        return None;
    }
    let starts_afresh = f[writes[0]].op == Op::Forget || frame == f.body;
    let extent = Extent::Region(frame);
    let has_fixed_places = || {
        let varies =
            |&input: &Value| primal.home(input).is_some_and(|home| primal.frame(f, home) != f.body);
        Slice::of(f, primal, extent, &placement(f, primal, frame, writes), &[], &[])
            .is_some_and(|places| !places.inputs.iter().any(varies))
    };
    if !(starts_afresh || has_fixed_places() || reads_only_fresh(f, frame, writes, loads)) {
        return None;
    }
    Slice::of(f, primal, extent, &[], writes, &[])
}

/// The values that decide which addresses the stores write.
fn placement(f: &Function, primal: &Primal, frame: Region, stores: &[Inst]) -> Vec<Value> {
    let footprint = |arm: Region| -> Option<Vec<(Address, Option<Type>)>> {
        let inside = stores.iter().filter(|&&store| is_inside(primal, arm, store));
        let place = |&store: &Inst| {
            let is_direct = primal.nesting.parent(store) == arm;
            is_direct.then(|| (f.address(f[store].args[0]), accessed_type(f, store)))
        };
        inside.map(place).collect()
    };
    let stores_either_way = |inst: Inst| match *f[inst].regions {
        [then, otherwise] => {
            footprint(then).is_some_and(|places| Some(places) == footprint(otherwise))
        }
        _ => false,
    };
    let mut values = Vec::new();
    for &store in stores {
        values.extend(f.address(f[store].args[0]).terms.into_iter().map(|(index, _)| index));
        let around = primal.nesting.ancestors(primal.nesting.parent(store));
        for inst in around.take_while(|&inst| !f[inst].regions.contains(&frame)) {
            if !stores_either_way(inst) {
                values.extend(controls(f, inst));
            }
        }
    }
    values
}

/// Saving a tile on the stacks of the work-group, each work-item a share.
pub(super) struct Snapshot {
    root: Value,
    unit: Type,
    words: Value,
    /// A bound on one work-item's share.
    share: Expr,
}

impl Snapshot {
    pub fn of(f: &mut Function, root: Value, sizes: &[LocalSize]) -> Self {
        let layout = f.root_layout(root).expect("a tile is a parameter or variable").clone();
        let unit = Type::from(word(&layout));
        let (words, count) = match sizes.iter().find(|size| size.root == root) {
            Some(size) => (size.words, size.count.clone()),
            None => (static_words(f, root), ((layout.size() / unit.bytes()) as i64).into()),
        };
        Self { root, unit, words, share: count / crate::schedule::group_size() + 1 }
    }

    pub fn save(&self, b: &mut Builder, stacks: &mut Stacks, entries: Option<&Expr>) {
        let times = entries.map(|entries| entries.clone() * self.share.clone());
        let words = b.convert(self.words, Scalar::I32);
        share_among_group(b, Counting::default(), words, |b, index| {
            let place = b.offset(self.root, index, self.unit.bytes());
            let word = b.load(place, self.unit);
            stacks.push(b, word, times.as_ref());
        });
    }

    pub fn restore(&self, b: &mut Builder, stacks: &mut Stacks) {
        let words = b.convert(self.words, Scalar::I32);
        share_among_group(
            b,
            Counting { descending: true, ..Counting::default() },
            words,
            |b, index| {
                let (word, place) =
                    (stacks.pop(b, self.unit), b.offset(self.root, index, self.unit.bytes()));
                b.store(place, word);
            },
        );
    }
}
