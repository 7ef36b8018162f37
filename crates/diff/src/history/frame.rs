//! One frame's history: what to keep, and recomputing the rest.

use kerngrad_ir::*;

use super::cut::{self, NEVER, Node};
use super::slice::{Extent, Slice, yields_for};
use super::stack::storage_bytes;
use super::tile::{Snapshot, Tile};
use super::{Provider, Setting};
use crate::edit::{insert, name_or, uses_in};
use crate::prepare::controls;
use crate::reverse::{index, trip_counter};
use crate::{Note, Topic};

/// A loop with at most this many trips is run again for its results.
const CHEAP_TRIPS: u64 = 32;

impl Provider<'_> {
    /// Provides for the mirror of `frame`. Returns whether it, or a frame inside, uses the stacks.
    pub(super) fn frame(&mut self, f: &mut Function, frame: Region) -> bool {
        let regions = self.mirrored_regions(f, frame);
        let mut uses_stacks = false;
        for inst in regions.iter().flat_map(|&region| f[region].insts.clone()).collect::<Vec<_>>() {
            if self.mirrors.loops.contains_key(&inst) && self.frame(f, f[inst].regions[0]) {
                uses_stacks = true;
                self.pin_path_to(f, inst);
            }
        }

        let mut kept = self.choose(f, frame);
        for &region in regions.iter().rev() {
            self.recompute(f, region, &kept);
        }
        uses_stacks |= self.restore_tiles(f, frame, &mut kept);
        let (mut map, uses_stacks) = self.keep(f, frame, &kept, uses_stacks);

        let mirror = self.mirrors.regions[&frame];
        if let Some(inst) = self.primal.nesting.owner(frame) {
            map.insert(index(f, inst), f[mirror].params[0]);
        }
        f.replace_uses(mirror, |value| map.get(value));
        uses_stacks
    }

    /// The frame and the arms in it that have mirrors, each before those inside it.
    fn mirrored_regions(&self, f: &Function, frame: Region) -> Vec<Region> {
        let (mut found, mut pending) = (Vec::new(), vec![frame]);
        while let Some(region) = pending.pop() {
            found.push(region);
            let branches = f[region].insts.iter().filter(|&&inst| f[inst].op == Op::If);
            let arms = branches.flat_map(|&inst| &f[inst].regions);
            pending.extend(arms.filter(|arm| self.mirrors.regions.contains_key(arm)));
        }
        found
    }

    /// A loop that pops must be reached, and repeated, exactly as often as it pushed.
    fn pin_path_to(&mut self, f: &Function, inst: Inst) {
        let mut decisions = self.conditions_around(f, self.primal.nesting.parent(inst));
        match f[inst].op {
            Op::Loop => decisions.push(trip_counter(f, inst).result),
            _ => decisions.extend(controls(f, inst)),
        }
        self.pins.make_exact(f, &self.primal, &decisions);
    }

    /// The conditions that lead to `region` from the start of its frame.
    fn conditions_around(&self, f: &Function, region: Region) -> Vec<Value> {
        let branches =
            self.primal.nesting.ancestors(region).take_while(|&inst| f[inst].op == Op::If);
        branches.map(|inst| f[inst].args[0]).collect()
    }

    /// Whether the mirror of `region` can simply use the values that `region` defines.
    pub(super) fn is_in_scope(&self, f: &Function, region: Region) -> bool {
        region == f.body && self.job.setting != Setting::Split
    }

    fn choose(&mut self, f: &Function, frame: Region) -> Vec<Value> {
        let needed = uses_in(f, self.mirrors.regions[&frame]);
        loop {
            let kept = cut::cheapest(&needed, |value| self.node(f, frame, value));
            // A kept value exists only where the forward sweep took the arm that defines it.
            let homes = kept.iter().filter_map(|&value| self.primal.home(value));
            let conditions: Vec<Value> =
                homes.flat_map(|home| self.conditions_around(f, home)).collect();
            if !self.pins.make_exact(f, &self.primal, &conditions) {
                return kept;
            }
        }
    }

    fn node(&self, f: &Function, frame: Region, value: Value) -> Option<Node> {
        let home = self.primal.home(value)?;
        let is_index = self.primal.nesting.owner(frame).is_some_and(|inst| index(f, inst) == value);
        if self.primal.frame(f, home) != frame || self.is_in_scope(f, home) || is_index {
            return None;
        }
        let inputs = f.producer(value).filter(|_| !self.pins.contains(value));
        let inputs = inputs.and_then(|inst| self.inputs(f, frame, inst, value));
        // A kept address would hide which memory it points into.
        let is_address = f.ty(value).is_pointer() && inputs.is_some();
        Some(Node { cost: if is_address { NEVER } else { storage_bytes(f.ty(value)) }, inputs })
    }

    /// What recomputing the result `value` of `inst` takes, if that is possible and cheap.
    fn inputs(&self, f: &Function, frame: Region, inst: Inst, value: Value) -> Option<Vec<Value>> {
        match f[inst].op {
            Op::If => Some([&yields_for(f, inst, value)[..], &f[inst].args].concat()),
            Op::For(_) | Op::Loop => {
                let slice = Slice::of(f, &self.primal, Extent::Loop(inst), &[value], &[], &[])?;
                let loops = slice.insts.iter().filter(|&&inner| f[inner].op.is_loop());
                let mut trips = loops.map(|&inner| self.primal.few_trips(inner, CHEAP_TRIPS));
                let is_cheap = trips.all(|trips| trips.is_some());
                let is_forced = self.job.setting == Setting::InPlace;
                // Outside loops a result costs only a register.
                ((is_cheap || is_forced) && frame != f.body).then_some(slice.inputs)
            }
            _ => self.primal.can_repeat(f, inst, frame).then(|| f[inst].args.clone()),
        }
    }

    /// Computes, at the start of the mirror of `region`, what that mirror needs of `region`.
    fn recompute(&mut self, f: &mut Function, region: Region, kept: &[Value]) {
        if self.is_in_scope(f, region) {
            return;
        }
        let mirror = self.mirrors.regions[&region];
        let mut needed = uses_in(f, mirror);
        needed.retain(|&value| self.primal.home(value) == Some(region));
        let slice = Slice::of(f, &self.primal, Extent::Region(region), &needed, &[], kept)
            .expect("the cut keeps all that cannot be recomputed");
        self.note_recomputed(f, &slice);
        let (insts, mut map) = (f[region].insts.clone(), ValueMap::default());
        insert(f, mirror, 0, f.location, |b| slice.copy(b, &insts, &mut map));
        // A copied loop may count its trips again, but a kept count must still come from history.
        f.replace_uses(mirror, |value| if kept.contains(&value) { value } else { map.get(value) });
    }

    fn note_recomputed(&mut self, f: &Function, slice: &Slice) {
        for &inst in &slice.insts {
            let text = match (&f[inst].op, f[inst].results.first()) {
                (Op::Load(_), _) => {
                    format!("`{}` is read again", name_or(f, f.root(f[inst].args[0]), "memory"))
                }
                (_, Some(&result)) if f.ty(result).is_float() => "values are recomputed".into(),
                _ => continue,
            };
            self.history.notes.push(Note {
                location: f[inst].location,
                topic: Topic::Recomputed,
                text,
            });
        }
    }

    /// Puts back the frame's tiles that its mirror reads, adding to `kept` what that takes.
    /// Returns whether any went on the stacks.
    fn restore_tiles(&mut self, f: &mut Function, frame: Region, kept: &mut Vec<Value>) -> bool {
        let mirror = self.mirrors.regions[&frame];
        let loads = f.walk(mirror).into_iter().filter(|&inst| matches!(f[inst].op, Op::Load(_)));
        let read: Vec<Value> = loads.map(|inst| f.root(f[inst].args[0])).collect();
        let is_due = |tile: &mut Tile| tile.frame == frame && read.contains(&tile.root);
        let tiles: Vec<Tile> = self.tiles.extract_if(.., is_due).collect();
        let location = self.primal.nesting.owner(frame).map_or(f.location, |inst| f[inst].location);
        let is_shared = tiles.iter().any(|tile| f.ty(tile.root).space() == Some(Space::Local));

        let saved = tiles.iter().filter(|tile| tile.refill.is_none());
        let snapshots: Vec<Snapshot> =
            saved.map(|tile| Snapshot::of(f, tile.root, self.job.local_sizes)).collect();
        if !snapshots.is_empty() {
            let entries = self.primal.entries(f, frame);
            let b = &mut Builder { f, region: frame, location };
            b.barrier(Fenced::LOCAL);
            snapshots
                .iter()
                .for_each(|snapshot| snapshot.save(b, &mut self.stacks, entries.as_ref()));
            b.barrier(Fenced::LOCAL);
        }
        let insts = f[frame].insts.clone();
        insert(f, mirror, 0, location, |b| {
            let wait = |b: &mut Builder| is_shared.then(|| b.barrier(Fenced::LOCAL));
            wait(b);
            snapshots.iter().rev().for_each(|snapshot| snapshot.restore(b, &mut self.stacks));
            for refill in tiles.iter().filter_map(|tile| tile.refill.as_ref()) {
                refill.copy(b, &insts, &mut ValueMap::default());
            }
            wait(b);
        });

        let carried = self.primal.nesting.owner(frame).map_or(Vec::new(), |inst| {
            let params = f.carried(inst).into_iter().map(|carried| carried.param);
            params.filter(|&param| param != index(f, inst)).collect()
        });
        for tile in &tiles {
            let name = name_or(f, tile.root, "memory");
            let (topic, text) = match &tile.refill {
                Some(refill) => {
                    let state = refill.inputs.iter().filter(|input| carried.contains(input));
                    kept.extend(state.filter(|input| !kept.contains(input)).collect::<Vec<_>>());
                    self.history.refilled.push(tile.root);
                    (
                        Topic::Recomputed,
                        format!("`{name}` is filled again, so its reads need no tape"),
                    )
                }
                None => (Topic::Taped, format!("`{name}` is taped whole, in place of its reads")),
            };
            self.history.notes.push(Note { location: f[tile.loads[0]].location, topic, text });
        }
        !snapshots.is_empty()
    }
}
