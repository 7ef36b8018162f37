//! The tape: the work-items' stacks in scratch memory.
//!
//! Slot `s` of the work-item in column `c` is element `s * width + c`, so that neighbours push to
//! neighbouring addresses. A push past the capacity overwrites the last slot and fails the launch.

mod sizing;

use kerngrad_ir::*;
use kerngrad_plan::Expr;

use super::group_size;
use super::slices::{FIRST_GROUP, SLICE_GROUPS, Slices};
use crate::edit::insert;
use crate::history::{History, Setting, Stack};
use crate::interface::{Interface, add_buffer};
use crate::reverse::turning_point;

/// Stacks whose static bounds add up to at most this many bytes stay in private memory.
const PRIVATE_BYTES: u64 = 512;

/// A stack with the parameters that stand for it.
struct Column {
    stack: Stack,
    buffer: Value,
    capacity: Value,
    /// The plan's name for the capacity.
    variable: String,
}

pub(crate) struct Tape {
    columns: Vec<Column>,
    is_overestimated: bool,
    /// The number of work-items that share the buffers.
    width: Value,
    /// A word for each stack: how many slots a work-item needs, or needed in vain.
    demand: Value,
    placement: Placement,
}

enum Placement {
    Sliced(Slices),
    /// Kept between two launches, with the buffer that holds how full each stack is.
    Lasting {
        tops: Value,
    },
}

impl Tape {
    /// There is none if the history fits in private memory.
    pub fn new(
        f: &mut Function,
        history: History,
        interface: &mut Interface,
        setting: Setting,
    ) -> Option<Self> {
        let variables = f.variables();
        let mut stacks = history.stacks;
        stacks.retain(|stack| variables.contains(&stack.storage));
        let limit = if setting == Setting::Split { 0 } else { PRIVATE_BYTES };
        if stacks.is_empty() || Stack::make_private(f, &stacks, limit).is_ok() {
            return None;
        }
        let scratch = |f: &mut Function, name: &str, ty| {
            add_buffer(f, name, Space::Global, Layout::of(ty), false)
        };
        let column = |stack: Stack| {
            let variable = format!("capacity_{}", stack.scalar);
            let buffer = scratch(f, &format!("tape_{}", stack.scalar), stack.scalar.into());
            let capacity = interface.add_long(f, &variable, Expr::variable(&variable));
            Column { stack, buffer, capacity, variable }
        };
        let columns = stacks.into_iter().map(column).collect();
        let width = interface.add_long(f, "tape_width", width());
        let demand = scratch(f, "tape_demand", Type::I32);
        let placement = match setting {
            Setting::Split => Placement::Lasting { tops: scratch(f, "tape_tops", Type::I64) },
            _ => {
                let first_group = interface.add_long(f, FIRST_GROUP, Expr::variable(FIRST_GROUP));
                Placement::Sliced(Slices { first_group })
            }
        };
        Some(Self { columns, is_overestimated: history.is_overestimated, width, demand, placement })
    }

    pub fn slices(&self) -> Option<&Slices> {
        match &self.placement {
            Placement::Sliced(slices) => Some(slices),
            Placement::Lasting { .. } => None,
        }
    }

    fn report(&self, b: &mut Builder, position: usize, slots: Value) {
        let word = b.offset_bytes(self.demand, 4 * position as i64);
        b.value(Op::Atomic(AtomicOp::UMax, Ordering::Relaxed), &[word, slots], Type::I32);
    }

    /// Moves the stacks of `f` to the tape.
    pub fn attach(&self, f: &mut Function) {
        let (body, location) = (f.body, f.location);
        let forward_column = insert(f, body, 0, location, |b| self.own_column(b));
        insert(f, body, turning_point(f), location, |b| self.end_forward_sweep(b, forward_column));
        let reverse_column = insert(f, body, turning_point(f) + 1, location, |b| {
            let column = self.own_column(b);
            for (place, top) in self.top_places(b, column) {
                let slots = b.load(place, Type::I64);
                b.store(top, slots);
            }
            column
        });
        f.rewrite(|b, inst| {
            let is_push = matches!(b.f[inst].op, Op::Store(_));
            let pointer = *b.f[inst].args.first().filter(|_| b.f[inst].op.accesses_memory())?;
            let (_, &[storage, mut slot]) = b.f.definition(pointer)? else { return None };
            let column = self.columns.iter().find(|column| column.stack.storage == storage)?;
            if is_push {
                let one = b.int(Type::I64, 1);
                let last = b.sub(column.capacity, one);
                slot = b.int_op(IntOp::SMin, &[slot, last]);
            }
            let row = b.mul(slot, self.width);
            let element = b.add(row, if is_push { forward_column } else { reverse_column });
            b.f[inst].args[0] = b.offset(column.buffer, element, column.stack.scalar.bytes());
            None
        });
    }

    fn own_column(&self, b: &mut Builder) -> Value {
        let mut group = b.linear(LaunchQuery::GroupId, LaunchQuery::NumGroups);
        if let Some(slices) = self.slices() {
            group = b.sub(group, slices.first_group);
        }
        let size = b.volume(LaunchQuery::LocalSize);
        let (first, own) =
            (b.mul(group, size), b.linear(LaunchQuery::LocalId, LaunchQuery::LocalSize));
        let column = b.add(first, own);
        b.named("column", column)
    }

    /// Where each stack's top is kept between launches, with the variable that holds it.
    fn top_places(&self, b: &mut Builder, own: Value) -> Vec<(Value, Value)> {
        let Placement::Lasting { tops } = self.placement else { return Vec::new() };
        let place = |(position, column): (i64, &Column)| {
            let position = b.int(Type::I64, position);
            let row = b.mul(position, self.width);
            let element = b.add(row, own);
            (b.offset(tops, element, 8), column.stack.top)
        };
        (0..).zip(&self.columns).map(place).collect()
    }

    fn end_forward_sweep(&self, b: &mut Builder, own: Value) {
        let mut any = b.bool(false);
        for (position, column) in self.columns.iter().enumerate() {
            let top = b.load(column.stack.top, Type::I64);
            let overflowed = b.compare(Predicate::Lt, column.capacity, top);
            b.when(overflowed, |b| {
                let slots = saturate(b, top);
                self.report(b, position, slots);
            });
            any = b.or(any, overflowed);
        }
        for (place, top) in self.top_places(b, own) {
            let slots = b.load(top, Type::I64);
            b.store(place, slots);
        }
        if self.slices().is_some() {
            b.effect(Op::AbandonIf, &[any]);
        }
    }
}

fn width() -> Expr {
    Expr::variable(SLICE_GROUPS) * group_size()
}

fn saturate(b: &mut Builder, slots: Value) -> Value {
    b.convert_with(Conversion { saturate: true, ..Conversion::UNSIGNED }, slots, Scalar::I32)
}
