//! Exchange: the loop's index and a local id trade places.
//!
//! Where the work-items along an axis all add to the address of trip `k`, the `k`th of them runs
//! over the others, the readers, computes what each would have added, and adds the sum once. A
//! long axis is cut into segments, which do so separately.
//!
//! Legal for a [`Walk`] where the owner can compute a reader's [`Term`].

use std::collections::BTreeSet;

use kerngrad_ir::*;

use super::axes::{Axis, Variation, group_size, group_volume};
use super::banks::{self, Strided};
use super::blocks::{Partial, copy_trip};
use super::stage::{self, Stage, own_member, record_bytes};
use super::term::Term;
use super::walk::{Update, Walk};
use crate::edit::{for_each, insert, name_or, position};
use crate::index::Indexing;

/// The registers, in bytes, that one work-item and the whole group may spend on staged values.
const MAX_HELD_BYTES: [u64; 2] = [128, 64 * 1024];
/// Fewer readers or trips than this do not pay for the stage.
const MIN_SEGMENT: u32 = 4;
/// What a loop of unknown length counts as.
const USUAL_TRIPS: u32 = 32;
/// What an atomic addition costs, in readers' terms.
const ATOMIC_COST: u32 = 16;
/// What rotation pays to pass one sum along, in operations on floats.
const SHUFFLE_COST: u32 = 8;
/// The loop over the readers is unrolled up to this many operations.
const MAX_UNROLLED: u32 = 256;

pub struct Exchange {
    swaps: Vec<Swap>,
}

/// The updates that are exchanged along one axis.
struct Swap {
    axis: Axis,
    segment: u32,
    updates: Vec<Update>,
    term: Term,
    /// The operations for each reader and trip, with those that idle owners could have made.
    cost: u32,
    sums: u32,
}

/// Where an owner finds the staged values of its readers.
enum Source<'a> {
    Stage(&'a Stage),
    /// A private array for each value, with an element for each reader.
    Held(Vec<Value>),
}

impl Exchange {
    pub fn plan(indexing: &Indexing, variation: &Variation, walk: &Walk) -> Option<Self> {
        let swap = |&axis: &Axis| {
            let is_here = |update: &&Update| {
                update.shared_along.iter().rev().max_by_key(|axis| axis.extent) == Some(&axis)
            };
            let updates: Vec<Update> = walk.updates.iter().filter(is_here).cloned().collect();
            Swap::plan(indexing, variation, walk, axis, updates)
        };
        let swaps: Vec<Swap> = variation.axes.iter().filter_map(swap).collect();
        (!swaps.is_empty()).then_some(Self { swaps })
    }

    pub fn stage_bytes(&self, f: &Function) -> u64 {
        stage::bytes(f, &self.staged())
    }

    pub fn updates(&self) -> impl Iterator<Item = Inst> {
        self.swaps.iter().flat_map(|swap| &swap.updates).map(|update| update.inst)
    }

    /// Whether computing the terms again costs more than rotation would.
    pub fn repeats_much(&self) -> bool {
        let total = |figure: fn(&Swap) -> u32| self.swaps.iter().map(figure).sum::<u32>();
        total(|swap| swap.cost) > SHUFFLE_COST * total(|swap| swap.sums)
    }

    fn staged(&self) -> BTreeSet<Value> {
        self.swaps.iter().flat_map(|swap| &swap.term.staged).copied().collect()
    }

    pub fn perform(&self, f: &mut Function, walk: &Walk) -> Vec<Strided> {
        let stage = Stage::fill(f, &self.staged(), walk.inst);
        let region = Nesting::of(f).parent(walk.inst);
        let mut registers = MAX_HELD_BYTES[0].min(MAX_HELD_BYTES[1] / u64::from(group_volume(f)));
        // Readers along a later axis are not adjacent on the stage, and gain most from registers.
        for swap in self.swaps.iter().rev() {
            let source = swap.source(f, &stage, &mut registers);
            insert(f, region, position(f, region, walk.inst), f[walk.inst].location, |b| {
                swap.build(b, walk, &source);
            });
        }
        // Owners are neighbours only along the first axis.
        let mut accesses = Vec::new();
        for swap in self.swaps.iter().filter(|swap| swap.member_stride(f) == 1) {
            accesses.extend(&swap.term.inside);
            // One owner needs no atomics, and can make wide accesses.
            if swap.segment < swap.axis.extent {
                accesses.extend(swap.updates.iter().map(|update| update.inst));
            }
        }
        let strided = banks::strided(f, &accesses, f[walk.body].params[0]);
        let moved: Vec<Inst> = self.updates().collect();
        f.retain(walk.body, &mut |_, inst| !moved.contains(&inst));
        strided.into_iter().chain(stage.strided()).collect()
    }
}

impl Swap {
    fn plan(
        indexing: &Indexing,
        variation: &Variation,
        walk: &Walk,
        axis: Axis,
        updates: Vec<Update>,
    ) -> Option<Self> {
        let trips = walk.trips.count.unwrap_or(USUAL_TRIPS);
        if updates.is_empty() || trips < MIN_SEGMENT {
            return None;
        }
        let segments =
            (MIN_SEGMENT..=axis.extent).filter(|&segment| axis.extent.is_multiple_of(segment));
        let segment = segments.min_by_key(|&segment| {
            u64::from(trips.div_ceil(segment)) * u64::from(segment + ATOMIC_COST)
        })?;
        let (f, term) = (indexing.f, Term::of(indexing, variation, walk, axis, &updates)?);
        let cost = term.cost(f) * segment.div_ceil(trips);
        let sums =
            updates.iter().map(|update| u32::from(f.ty(f[update.inst].args[1]).lanes())).sum();
        Some(Self { axis, segment, updates, term, cost, sums })
    }

    /// How far apart the linear local ids of neighbours along the axis are.
    fn member_stride(&self, f: &Function) -> u32 {
        group_size(f)[..self.axis.dimension.into()].iter().product::<u32>() * self.axis.stride
    }

    /// This work-item's place in its segment.
    fn own_place(&self, b: &mut Builder) -> Value {
        let (segment, own) = (b.int(Type::I32, self.segment.into()), self.axis.position(b));
        if self.segment < self.axis.extent { b.int_op(IntOp::URem, &[own, segment]) } else { own }
    }

    /// What outlasts a loop is read from the stage just once, if there are `registers` left for it.
    fn source<'a>(&self, f: &mut Function, stage: &'a Stage, registers: &mut u64) -> Source<'a> {
        let bytes = record_bytes(f, &self.term.staged) * u64::from(self.segment);
        let are_floats = self.term.staged.iter().all(|&value| f.ty(value).is_float());
        let pays = are_floats && bytes <= *registers && self.is_unrolled();
        let Some((region, left)) = stage.left_loop.filter(|_| pays) else {
            return Source::Stage(stage);
        };
        *registers -= bytes;
        let arrays = self.term.staged.iter().map(|&value| {
            let layout = Layout::array(Layout::of(f.ty(value)), self.segment.into());
            let name = format!("{}_of_reader", name_or(f, value, "value"));
            f.add_variable(&name, Space::Private, Variable::new(layout))
        });
        let arrays: Vec<Value> = arrays.collect();
        insert(f, region, position(f, region, left), f[left].location, |b| {
            self.for_readers(b, |b, reader| {
                let values = self.fetch(b, &Source::Stage(stage), reader);
                for (&array, value) in arrays.iter().zip(values) {
                    let place = b.offset(array, reader, b.ty(value).align());
                    b.store(place, value);
                }
            });
        });
        Source::Held(arrays)
    }

    /// The staged values of `reader`.
    fn fetch(&self, b: &mut Builder, source: &Source, reader: Value) -> Vec<Value> {
        let member = own_member(b);
        let member = self.moved(b, member, self.member_stride(b.f), reader);
        let fetch = |(nth, &value): (usize, &Value)| match source {
            Source::Stage(stage) => stage.read(b, value, member),
            Source::Held(arrays) => {
                let place = b.offset(arrays[nth], reader, b.ty(value).align());
                b.load(place, b.ty(value))
            }
        };
        self.term.staged.iter().enumerate().map(fetch).collect()
    }

    /// What `id`, which grows by `stride` with each step along the axis, is in `reader`.
    fn moved(&self, b: &mut Builder, id: Value, stride: u32, reader: Value) -> Value {
        let scalar = b.ty(id).scalar().expect("an id is a number");
        let stride = b.int(b.ty(id), stride.into());
        let [back, forth] = [self.own_place(b), reader].map(|steps| {
            let steps = b.convert(steps, scalar);
            b.mul(steps, stride)
        });
        let first = b.sub(id, back);
        b.add(first, forth)
    }

    fn is_unrolled(&self) -> bool {
        self.segment * (self.cost + self.sums) <= MAX_UNROLLED
    }

    fn build(&self, b: &mut Builder, walk: &Walk, source: &Source) {
        let (segment, own) = (b.int(Type::I32, self.segment.into()), self.own_place(b));
        walk.trips.in_blocks(b, segment, &[], |b, block, _| {
            block.at(b, own, &[], |b, index| {
                let partials: Vec<Partial> =
                    self.updates.iter().map(|update| Partial::start(b, update)).collect();
                self.for_readers(b, |b, reader| {
                    let mut map = self.as_reader(b, source, reader);
                    for param in b.f[walk.body].params.clone() {
                        map.insert(param, b.zero(b.ty(param)));
                    }
                    map.insert(b.f[walk.body].params[0], index);
                    let keeps = |inst| self.term.inside.contains(&inst);
                    copy_trip(b, walk.body, &mut map, &partials, &keeps);
                });
                partials.iter().for_each(|partial| partial.deliver(b, walk, index));
                Vec::new()
            })
        });
    }

    fn for_readers(&self, b: &mut Builder, body: impl FnOnce(&mut Builder, Value)) {
        let unroll = self.is_unrolled();
        let bounds = [0, self.segment, 1].map(|bound| b.int(Type::I32, bound.into()));
        for_each(b, Counting { unroll, ..Counting::default() }, bounds, |b, reader| {
            let reader = b.named("reader", reader);
            body(b, reader);
        });
    }

    /// The values from outside the loop as `reader`, counted in the segment, has them.
    fn as_reader(&self, b: &mut Builder, source: &Source, reader: Value) -> ValueMap {
        let mut map = ValueMap::default();
        for &position in &self.term.positions {
            let is_whole = self.segment == self.axis.extent;
            let scalar = b.ty(position).scalar().expect("a position is a number");
            let value = if is_whole {
                b.convert(reader, scalar)
            } else {
                self.moved(b, position, 1, reader)
            };
            map.insert(position, value);
        }
        for (&value, fetched) in self.term.staged.iter().zip(self.fetch(b, source, reader)) {
            map.insert(value, fetched);
        }
        let is_dimension = self.segment == group_size(b.f)[usize::from(self.axis.dimension)];
        for &inst in &self.term.repeated {
            let value = b.f[inst].results[0];
            match b.f[inst].op {
                Op::Launch(LaunchQuery::LocalId, _) if is_dimension => {
                    map.insert(value, b.convert(reader, Scalar::I64));
                }
                Op::Launch(..) => map.insert(value, self.moved(b, value, self.axis.stride, reader)),
                _ => _ = b.copy(inst, &mut map),
            }
        }
        map
    }
}
