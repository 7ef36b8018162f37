//! Collectives in local memory. The whole work-group runs them together.

use kerngrad_ir::{
    Access, Builder, Collective, Combine, Counting, Fenced, Function, GroupQuery, IntOp, Layout,
    Op, Predicate, Scope, Space, Type, Value, Variable,
};
use rustc_hash::FxHashMap;

use super::bits;
use crate::formulas::{combine, identity};
use crate::memory::group_size;
use crate::prelude::SLOTS;

const WIDTH: i64 = 32;

/// The arrays through which a kernel's work-items exchange values, one for each width of value.
pub struct Slots {
    arrays: FxHashMap<Type, Value>,
    /// The size of a work-group, if it is known. Otherwise work-items take turns.
    group_size: Option<u64>,
}

/// One turn, as a work-item sees it.
#[derive(Clone, Copy)]
struct Turn {
    array: Value,
    ty: Type,
    count: Value,
    /// The work-item that has slot zero.
    first: Value,
    own_slot: Value,
    has_slot: Value,
}

impl Slots {
    pub fn of(f: &Function) -> Self {
        Self { arrays: FxHashMap::default(), group_size: group_size(f) }
    }

    pub fn collective(
        &mut self,
        b: &mut Builder,
        scope: Scope,
        kind: Collective,
        args: &[Value],
    ) -> Value {
        let (x, id, size) = (args[0], local_id(b), local_size(b));
        let from = if scope == Scope::SubGroup {
            with(b, IntOp::And, id, -WIDTH)
        } else {
            b.zero(Type::I32)
        };
        let (how, to) = match kind {
            Collective::Reduce(how) if scope == Scope::WorkGroup => (how, size),
            Collective::Reduce(how) => (how, segment_end(b, from, size)),
            Collective::InclusiveScan(how) => (how, with(b, IntOp::WrappingAdd, id, 1)),
            Collective::ExclusiveScan(how) => (how, id),
            _ if scope == Scope::WorkGroup => return self.shuffle(b, x, args[1], [id, size]),
            _ => {
                let lane = with(b, IntOp::And, args[1], WIDTH - 1);
                let member = b.add(from, lane);
                return self.shuffle(b, x, member, [id, size]);
            }
        };
        self.combine_range(b, how, x, [from, to], [id, size])
    }

    /// For each turn, puts `x` in the slots and lets `read` update the result from them.
    fn in_turns(
        &mut self,
        b: &mut Builder,
        [x, initial]: [Value; 2],
        [id, size]: [Value; 2],
        read: impl Fn(&mut Builder, Turn, Value) -> Value,
    ) -> Value {
        let (ty, count) = (b.ty(x), self.group_size.unwrap_or(SLOTS));
        let array = *self.arrays.entry(bits(ty)).or_insert_with(|| {
            let layout = Layout::array(Layout::of(bits(ty)), count);
            b.f.add_variable("kg_slots", Space::Local, Variable::new(layout))
        });
        let (zero, count) = (b.zero(Type::I32), b.int(Type::I32, count as i64));
        let take_turn = |b: &mut Builder, first, result| {
            let own_slot = b.sub(id, first);
            let has_slot = b.compare(Predicate::ULt, own_slot, count);
            let turn = Turn { array, ty, count, first, own_slot, has_slot };
            b.when(has_slot, |b| turn.store(b, own_slot, x));
            b.barrier(Fenced::LOCAL);
            let result = read(b, turn, result);
            b.barrier(Fenced::LOCAL);
            result
        };
        if self.group_size.is_some() {
            return take_turn(b, zero, initial);
        }
        b.repeat(&[zero, initial], |b, carried| {
            let (result, next) = (take_turn(b, carried[0], carried[1]), b.add(carried[0], count));
            (b.compare(Predicate::Lt, next, size), vec![next, result])
        })[1]
    }

    fn shuffle(&mut self, b: &mut Builder, x: Value, member: Value, group: [Value; 2]) -> Value {
        self.in_turns(b, [x, x], group, |b, turn, result| {
            let slot = b.int_op(IntOp::WrappingSub, &[member, turn.first]);
            let (is_here, exists) = (
                b.compare(Predicate::ULt, slot, turn.count),
                b.compare(Predicate::Lt, member, group[1]),
            );
            let is_ready = b.and(is_here, exists);
            b.if_else(is_ready, |b| vec![turn.load(b, slot)], |_| vec![result])[0]
        })
    }

    /// Combines the values of the work-items from `from`, a multiple of 32, up to but not including `to`.
    fn combine_range(
        &mut self,
        b: &mut Builder,
        how: Combine,
        x: Value,
        [from, to]: [Value; 2],
        group: [Value; 2],
    ) -> Value {
        let initial = identity(b, how, b.ty(x));
        self.in_turns(b, [x, initial], group, |b, turn, result| {
            let (lane, zero) = (with(b, IntOp::And, turn.own_slot, WIDTH - 1), b.zero(Type::I32));
            let leads = b.compare(Predicate::Eq, lane, zero);
            let leads = b.and(turn.has_slot, leads);
            b.when(leads, |b| turn.scan_segment(b, how, group));
            b.barrier(Fenced::LOCAL);
            let end = b.add(turn.first, turn.count);
            let bounds = [
                b.int_op(IntOp::SMax, &[from, turn.first]),
                b.int_op(IntOp::SMin, &[to, end]),
                b.int(Type::I32, WIDTH),
            ];
            b.for_loop(Counting::default(), bounds, &[result], |b, start, result| {
                let end = segment_end(b, start, to);
                let last = with(b, IntOp::WrappingSub, end, 1);
                let slot = b.sub(last, turn.first);
                let total = turn.load(b, slot);
                vec![combine(b, how, result[0], total)]
            })[0]
        })
    }
}

impl Turn {
    fn load(self, b: &mut Builder, slot: Value) -> Value {
        let place = b.offset(self.array, slot, self.ty.bytes());
        b.load(place, self.ty)
    }

    fn store(self, b: &mut Builder, slot: Value, x: Value) {
        let place = b.offset(self.array, slot, self.ty.bytes());
        b.store(place, x);
    }

    /// The first of 32 work-items turns their values into running totals.
    fn scan_segment(self, b: &mut Builder, how: Combine, [id, size]: [Value; 2]) {
        let (end, one) = (segment_end(b, id, size), b.int(Type::I32, 1));
        let bounds = [b.add(self.own_slot, one), b.sub(end, self.first), one];
        let own = self.load(b, self.own_slot);
        b.for_loop(Counting::default(), bounds, &[own], |b, slot, total| {
            let next = self.load(b, slot);
            let total = combine(b, how, total[0], next);
            self.store(b, slot, total);
            vec![total]
        });
    }
}

/// A fact about sub-groups of 32, or `None` for another fact.
pub fn query(b: &mut Builder, query: GroupQuery) -> Option<Value> {
    let id_with = |b: &mut Builder, op, number| {
        let id = local_id(b);
        with(b, op, id, number)
    };
    let size_with = |b: &mut Builder, op, number| {
        let size = local_size(b);
        with(b, op, size, number)
    };
    Some(match query {
        GroupQuery::WorkDim | GroupQuery::FlatMemory => return None,
        GroupQuery::SubGroupId => id_with(b, IntOp::UDiv, WIDTH),
        GroupQuery::SubGroupLocalId => id_with(b, IntOp::And, WIDTH - 1),
        GroupQuery::MaxSubGroupSize => size_with(b, IntOp::SMin, WIDTH),
        GroupQuery::SubGroupSize => {
            let (start, size) = (id_with(b, IntOp::And, -WIDTH), local_size(b));
            let end = segment_end(b, start, size);
            b.sub(end, start)
        }
        GroupQuery::NumSubGroups => {
            let rounded_up = size_with(b, IntOp::WrappingAdd, WIDTH - 1);
            with(b, IntOp::UDiv, rounded_up, WIDTH)
        }
    })
}

fn with(b: &mut Builder, op: IntOp, x: Value, number: i64) -> Value {
    let number = b.int(Type::I32, number);
    b.int_op(op, &[x, number])
}

/// Where the 32 work-items from `start` end, if that is before `limit`.
fn segment_end(b: &mut Builder, start: Value, limit: Value) -> Value {
    let end = with(b, IntOp::WrappingAdd, start, WIDTH);
    b.int_op(IntOp::SMin, &[end, limit])
}

fn local_id(b: &mut Builder) -> Value {
    let id = b.member(Scope::WorkGroup);
    opaque(b, id)
}

fn local_size(b: &mut Builder) -> Value {
    let size = b.members(Scope::WorkGroup);
    opaque(b, size)
}

/// Intel's CPU runtime can crash while it rebuilds a value from work-item ids after each barrier.
fn opaque(b: &mut Builder, x: Value) -> Value {
    let cell = b.f.add_variable("hidden", Space::Private, Variable::new(Layout::of(Type::I32)));
    let access = Access { align: 4, volatile: true };
    b.effect(Op::Store(access), &[cell, x]);
    b.value(Op::Load(access), &[cell], Type::I32)
}
