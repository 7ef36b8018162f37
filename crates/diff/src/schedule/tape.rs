//! The tape: the work-items' stacks in scratch memory, their sizes, and the check that they held.
//!
//! Slot `s` of the work-item in column `c` is element `s * width + c`, so that neighbours push to
//! neighbouring addresses. A push past the capacity overwrites the last slot and fails the launch.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator, Step};

use super::slices::{FIRST_GROUP, SLICE_GROUPS, Slices};
use super::{Program, first_that_holds, group_size, groups};
use crate::edit::insert;
use crate::history::{History, Setting, Stack};
use crate::interface::{Interface, add_buffer, param_name};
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

    /// The steps that size and allocate the tape. `f` is not [attached](Self::attach) yet.
    pub fn allocate(
        &self,
        f: &Function,
        interface: &Interface,
        program: &mut Program,
    ) -> Vec<Step> {
        let allocate = |buffer, bytes| Step::Allocate { buffer: param_name(f, buffer), bytes };
        let clear_demand = Step::Clear { buffer: param_name(f, self.demand), start: 0.into() };
        let mut steps = vec![allocate(self.demand, (4 * self.columns.len() as i64).into())];

        let mut sizings = Vec::new();
        let bounds: Option<Vec<Expr>> =
            self.columns.iter().map(|column| column.stack.slots.clone()).collect();
        if let Some(bounds) = &bounds {
            let bytes = self.item_bytes(bounds.iter().cloned()) * group_size() * groups();
            sizings
                .push((bytes.apply(Operator::Le, Fact::MemoryBudget), self.set_capacities(bounds)));
        }
        if bounds.is_none() || self.is_overestimated {
            sizings.push((
                1.into(),
                [vec![clear_demand.clone()], self.count(f, interface, program)].concat(),
            ));
        }
        steps.extend(first_that_holds(sizings));

        let capacities = || self.columns.iter().map(|column| Expr::variable(&column.variable));
        let affordable =
            Expr::from(Fact::MemoryBudget) / (self.item_bytes(capacities()) * group_size());
        let value = match self.placement {
            Placement::Sliced(_) => {
                affordable.apply(Operator::Min, groups()).apply(Operator::Max, 1)
            }
            Placement::Lasting { .. } => groups(),
        };
        steps.push(Step::Let { name: SLICE_GROUPS.into(), value });
        for (column, capacity) in self.columns.iter().zip(capacities()) {
            steps.push(allocate(
                column.buffer,
                capacity * width() * column.stack.scalar.bytes() as i64,
            ));
        }
        if let Placement::Lasting { tops } = self.placement {
            steps.push(allocate(tops, width() * (8 * self.columns.len() as i64)));
        }
        steps.extend(self.may_overflow().then_some(clear_demand));
        steps
    }

    /// Bounds that are plain numbers hold for any launch, and spare it the wait for a check.
    fn may_overflow(&self) -> bool {
        let is_fixed = |column: &Column| matches!(column.stack.slots, Some(Expr::Number(_)));
        self.is_overestimated || !self.columns.iter().all(is_fixed)
    }

    fn item_bytes(&self, slots: impl Iterator<Item = Expr>) -> Expr {
        let each = slots
            .zip(&self.columns)
            .map(|(slots, column)| slots * column.stack.scalar.bytes() as i64);
        each.fold(0.into(), |sum, bytes| sum + bytes)
    }

    fn set_capacities(&self, slots: &[Expr]) -> Vec<Step> {
        let set = |(column, slots): (&Column, &Expr)| Step::Let {
            name: column.variable.clone(),
            value: slots.clone().apply(Operator::Max, 1),
        };
        self.columns.iter().zip(slots).map(set).collect()
    }

    /// Sets the capacities by a launch of the forward sweep that only counts its pushes.
    fn count(&self, f: &Function, interface: &Interface, program: &mut Program) -> Vec<Step> {
        let (mut kernel, body) = (f.clone(), f.body);
        kernel[body].insts.truncate(turning_point(f));
        drop_tangents(&mut kernel, interface);
        let b = &mut Builder::new(&mut kernel, body);
        for (position, column) in self.columns.iter().enumerate() {
            let top = b.load(column.stack.top, Type::I64);
            let top = saturate(b, top);
            self.report(b, position, top);
        }
        let (mut steps, _) = program.rehearse(kernel, "count", &[self.demand], interface);
        let counts = self.read_demand(f, "counted", &mut steps);
        // The real launch may round differently, or see atomics in another order, and run longer.
        let with_margin = |count: Expr| count.clone() + count / 8 + 32;
        steps.extend(self.set_capacities(&counts.into_iter().map(with_margin).collect::<Vec<_>>()));
        steps
    }

    fn report(&self, b: &mut Builder, position: usize, slots: Value) {
        let word = b.offset_bytes(self.demand, 4 * position as i64);
        b.value(Op::Atomic(AtomicOp::UMax, Ordering::Relaxed), &[word, slots], Type::I32);
    }

    fn read_demand(&self, f: &Function, prefix: &str, steps: &mut Vec<Step>) -> Vec<Expr> {
        let read = |(index, column): (u32, &Column)| {
            let name = format!("{prefix}_{}", column.stack.scalar);
            steps.push(Step::Read {
                name: name.clone(),
                buffer: param_name(f, self.demand),
                index,
            });
            Expr::variable(&name)
        };
        (0..).zip(&self.columns).map(read).collect()
    }

    /// The steps that fail if a stack overflowed.
    pub fn check(&self, f: &Function) -> Vec<Step> {
        let mut steps = Vec::new();
        if !self.may_overflow() {
            return steps;
        }
        let unmet = self.read_demand(f, "unmet", &mut steps);
        let condition = Expr::all(unmet.into_iter().map(|slots| slots.apply(Operator::Eq, 0)));
        let line = self.columns[0].stack.location.line;
        let message = format!(
            "the tape overflowed: a loop near line {line} ran longer than its bound or its count, \
             so the results are void"
        );
        steps.push(Step::Require { condition, message });
        steps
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

/// The forward sweep of a higher derivative keeps tangents in scratch that is not prepared before
/// the count. No trip depends on them.
fn drop_tangents(f: &mut Function, interface: &Interface) {
    f.rewrite(|b, inst| {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let root = op.accesses_memory().then(|| b.f.root(args[0]))?;
        let name = &b.f.params[b.f.param_index(root)?].name;
        let is_tangent =
            interface.buffers.iter().any(|it| it.name == *name && it.scratch.is_some());
        is_tangent.then(|| b.types(&results).into_iter().map(|ty| b.zero(ty)).collect())
    });
}
