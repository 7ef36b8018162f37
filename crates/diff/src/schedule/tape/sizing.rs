//! The plan's side of the tape: its size, its allocation, and the check that it held.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator, Step};

use super::{Column, Placement, Tape, saturate, width};
use crate::interface::{Interface, param_name};
use crate::reverse::turning_point;
use crate::schedule::slices::SLICE_GROUPS;
use crate::schedule::{Program, first_that_holds, group_size, groups};

impl Tape {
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
            self.columns.iter().map(|column| column.stack.slots()).collect();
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
        let is_fixed = |column: &Column| matches!(column.stack.slots(), Some(Expr::Number(_)));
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
