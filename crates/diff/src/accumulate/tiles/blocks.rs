//! Running a loop in blocks of trips, each trip with an owner who keeps its sums.

use kerngrad_ir::*;

use super::walk::{Update, Walk};
use crate::accumulate::memory::{Sum, is_nonzero};
use crate::interface::param_name;

/// Larger steps could overflow when a block's are added up.
const MAX_STEP: i64 = 1 << 16;

/// How a `For` with a constant step counts.
#[derive(Clone, Copy)]
pub struct Trips {
    inst: Inst,
    unsigned: bool,
    step: i64,
    pub count: Option<u32>,
}

impl Trips {
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let Op::For(Counting { unsigned, .. }) = f[inst].op else { return None };
        let [start, end, step] = [0, 1, 2].map(|i| f.as_int(f[inst].args[i]));
        let step = step.filter(|step| (1..=MAX_STEP).contains(step))?;
        let count = match (start, end) {
            (Some(start @ 0..), Some(end @ 0..)) => Some(end - start),
            (Some(start), Some(end)) if !unsigned => end.checked_sub(start),
            _ => None,
        };
        let count = count.and_then(|length| u32::try_from(length).ok());
        let count = count.map(|length| length.div_ceil(step as u32));
        (f.ty(f[inst].args[0]).bytes() >= 4).then_some(Self { inst, unsigned, step, count })
    }

    /// A loop over blocks of `width` trips, an `i32`.
    pub fn in_blocks(
        self,
        b: &mut Builder,
        width: Value,
        initial: &[Value],
        body: impl FnOnce(&mut Builder, &Block, &[Value]) -> Vec<Value>,
    ) -> Vec<Value> {
        let [start, end] = [0, 1].map(|i| b.f[self.inst].args[i]);
        let is_full = match (self.count, b.f.as_int(width)) {
            (None, _) => b.bool(false),
            (Some(count), Some(width)) => b.bool(i64::from(count) % width == 0),
            (Some(count), None) => {
                let (count, zero) = (b.int(Type::I32, count.into()), b.zero(Type::I32));
                let rest = b.int_op(IntOp::URem, &[count, width]);
                b.compare(Predicate::Eq, rest, zero)
            }
        };
        let bounds = [start, end, self.distance(b, width)];
        let counting = Counting { unsigned: self.unsigned, ..Counting::default() };
        b.for_loop(counting, bounds, initial, |b, first, carried| {
            let room = b.int_op(IntOp::WrappingSub, &[end, first]);
            let first = b.named("block", first);
            body(b, &Block { trips: self, first, room, is_full }, carried)
        })
    }

    /// How far the index moves in so many trips.
    fn distance(self, b: &mut Builder, trips: Value) -> Value {
        let ty = b.ty(b.f[self.inst].args[0]);
        let trips = b.convert(trips, ty.scalar().expect("an index is a number"));
        let step = b.int(ty, self.step);
        b.mul(trips, step)
    }
}

pub struct Block {
    trips: Trips,
    first: Value,
    /// From the first index to the loop's end.
    room: Value,
    is_full: Value,
}

impl Block {
    /// Calls `then` with the index of the block's `nth` trip. If the loop ends before that trip,
    /// the results are `otherwise`.
    pub fn at(
        &self,
        b: &mut Builder,
        nth: Value,
        otherwise: &[Value],
        then: impl FnOnce(&mut Builder, Value) -> Vec<Value>,
    ) -> Vec<Value> {
        let distance = self.trips.distance(b, nth);
        let is_early = b.compare(Predicate::ULt, distance, self.room);
        let exists = b.or(self.is_full, is_early);
        let then = |b: &mut Builder| {
            let index = match self.trips.unsigned {
                true => b.int_op(IntOp::WrappingAdd, &[self.first, distance]),
                false => b.add(self.first, distance),
            };
            then(b, index)
        };
        b.if_else(exists, then, |_| otherwise.to_vec())
    }

    /// Runs the block's `nth` trip, if it has one.
    pub fn run(
        &self,
        b: &mut Builder,
        walk: &Walk,
        nth: Value,
        partials: &[Partial],
        carried: &[Value],
    ) -> Vec<Value> {
        self.at(b, nth, carried, |b, index| {
            let mut map = ValueMap::default();
            map.insert_all(&b.f[walk.body].params, &[&[index], carried].concat());
            copy_trip(b, walk.body, &mut map, partials, &|_| true)
        })
    }
}

/// What has been gathered for one update's address, lane by lane.
pub struct Partial<'a> {
    update: &'a Update,
    /// A lane to which the update adds a constant zero has none.
    lanes: Vec<Option<Sum>>,
}

impl<'a> Partial<'a> {
    pub fn start(b: &mut Builder, update: &'a Update) -> Self {
        let [pointer, value] = [0, 1].map(|i| b.f[update.inst].args[i]);
        let (name, ty) = (param_name(b.f, b.f.root(pointer)), b.ty(value));
        let lanes = (0..ty.lanes())
            .map(|lane| (!is_zero(b.f, value, lane)).then(|| Sum::start(b, &name, ty.element())));
        Self { update, lanes: lanes.collect() }
    }

    pub fn sums(&self) -> impl Iterator<Item = Sum> {
        self.lanes.iter().copied().flatten()
    }

    fn add(&self, b: &mut Builder, value: Value) {
        for (sum, lane) in self.lanes.iter().zip(b.lanes(value)) {
            sum.iter().for_each(|sum| sum.add(b, lane));
        }
    }

    /// Makes the update of the trip `index`. An address that nobody may have used need not exist,
    /// so a sum of zero is not added to it.
    pub fn deliver(&self, b: &mut Builder, walk: &Walk, index: Value) {
        let InstData { op, args, location, .. } = b.f[self.update.inst].clone();
        let zero = b.zero(b.ty(args[1]).element());
        let lanes = self.lanes.iter().map(|sum| sum.map_or(zero, |sum| sum.total(b)));
        let lanes: Vec<Value> = lanes.collect();
        let total = b.construct(&lanes);
        let is_wanted = if self.update.always_runs { b.bool(true) } else { is_nonzero(b, total) };
        b.when(is_wanted, |b| {
            let mut map = ValueMap::default();
            map.insert(b.f[walk.body].params[0], index);
            self.update.recipe.iter().for_each(|&step| _ = b.copy(step, &mut map));
            b.location = location;
            b.effect(op, &[map.get(args[0]), total]);
        });
    }
}

fn is_zero(f: &Function, value: Value, lane: u8) -> bool {
    match f.definition(value) {
        Some((Op::Construct, lanes)) => is_zero(f, lanes[usize::from(lane)], 0),
        _ => f.as_constant(value).and_then(Constant::real) == Some(0.0),
    }
}

/// Appends a trip in which the updates of `partials` add to those, and returns what it yields.
/// Of the other instructions, it has those that `keeps` accepts.
pub fn copy_trip(
    b: &mut Builder,
    region: Region,
    map: &mut ValueMap,
    partials: &[Partial],
    keeps: &dyn Fn(Inst) -> bool,
) -> Vec<Value> {
    for inst in b.f[region].insts.clone() {
        let InstData { op, args, results, regions, location } = b.f[inst].clone();
        if let Some(partial) = partials.iter().find(|partial| partial.update.inst == inst) {
            partial.add(b, map.get(args[1]));
        } else if !keeps(inst) {
            results.iter().for_each(|&result| map.insert(result, b.zero(b.ty(result))));
        } else if regions.is_empty() {
            b.copy(inst, map);
        } else {
            let copy = |&inner: &Region| {
                let params = b.f[inner].params.clone();
                b.region(&b.types(&params), |b, new| {
                    map.insert_all(&params, new);
                    copy_trip(b, inner, map, partials, keeps)
                })
            };
            let regions: Vec<Region> = regions.iter().map(copy).collect();
            let copy = b.inst(op, &map.get_all(&args), &b.types(&results), &regions);
            b.f[copy].location = location;
            map.insert_all(&results, &b.f[copy].results);
        }
    }
    map.get_all(&b.f[region].yields)
}
