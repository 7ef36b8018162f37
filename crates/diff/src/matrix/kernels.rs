//! The kernels around each pass, which visit every float of the seeds or of the results.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};

use super::axis::{Axis, Part};
use crate::edit::for_each;
use crate::interface::{Interface, add_buffer};
use crate::memory::float_places;
use crate::schedule::for_each_index;
use crate::steps::add_helper;

/// A kernel in the making.
pub(super) struct Walk {
    f: Function,
    interface: Interface,
    items: Option<Expr>,
}

/// One float of a seed or result, as a work-item sees it.
pub(super) struct Float {
    /// The number of its part on the axis.
    pub part: usize,
    pub ty: Type,
    /// Its row or column, within its block if there are items.
    pub position: Value,
    /// Zero where there are no items, or they share it.
    pub item: Value,
    first_lane: Value,
    units: Value,
    unit_bytes: u64,
    access: Access,
}

/// The parameters that stand for a [`Part`].
struct Passed {
    buffer: Value,
    units: Value,
    start: Value,
    run: Option<Value>,
}

impl Walk {
    pub fn new(primal: &Function, role: &str, items: Option<Expr>) -> Self {
        let mut f = Function::new(format!("{}_{role}", primal.name), true);
        f.location = primal.location;
        Self { f, interface: Interface::default(), items }
    }

    /// Adds a parameter for one of the plan's buffers. All must come before any number, so that
    /// they get their own names.
    pub fn buffer(&mut self, name: &str, element: Layout, is_const: bool) -> Value {
        add_buffer(&mut self.f, name, Space::Global, element, is_const)
    }

    /// Adds a parameter for each part of the axis, given the names of their buffers.
    pub fn buffers(&mut self, axis: &Axis, names: &[String], is_const: bool) -> Vec<Value> {
        let named = axis.parts.iter().zip(names);
        named.map(|(part, name)| self.buffer(name, part.unit.clone(), is_const)).collect()
    }

    pub fn number(&mut self, name: &str, value: Expr) -> Value {
        self.interface.add_long(&mut self.f, name, value)
    }

    /// Adds parameters for the first column or row of a pass, and for the one after its last.
    pub fn range(&mut self, [first, end]: [Expr; 2]) -> [Value; 2] {
        [self.number("first", first), self.number("end", end)]
    }

    /// Adds the kernel, in which `visit` deals with each float of `buffers`. Returns its launch.
    pub fn finish(
        mut self,
        kernels: &mut Vec<Function>,
        axis: &Axis,
        buffers: &[Value],
        visit: impl Fn(&mut Builder, &Float),
    ) -> Step {
        let items = self.number("items", self.items.clone().unwrap_or(1.into()));
        let passed = axis.parts.iter().zip(buffers).map(|(part, &buffer)| self.pass(part, buffer));
        let passed: Vec<Passed> = passed.collect();
        let Self { mut f, mut interface, .. } = self;
        let grid = for_each_index(&mut f, &mut interface, axis.most_units(), |b, index| {
            for (number, (part, passed)) in axis.parts.iter().zip(&passed).enumerate() {
                let is_inside = b.compare(Predicate::Lt, index, passed.units);
                b.when(is_inside, |b| {
                    for float in passed.floats(b, number, &part.unit, index, items) {
                        visit(b, &float);
                    }
                });
            }
        });
        add_helper(kernels, f, &interface, grid)
    }

    fn pass(&mut self, Part { name, units, start, run, .. }: &Part, buffer: Value) -> Passed {
        let mut number = |what, value: &Expr| match *value {
            Expr::Number(known) => self.f.constant(Constant::int(Type::I64, known)),
            _ => self.number(&format!("{name}_{what}"), value.clone()),
        };
        let (units, start) = (number("length", units), number("start", start));
        Passed { buffer, units, start, run: run.as_ref().map(|run| number("run", run)) }
    }
}

impl Passed {
    /// The floats of the unit `index`.
    fn floats(
        &self,
        b: &mut Builder,
        part: usize,
        unit: &Layout,
        index: Value,
        items: Value,
    ) -> Vec<Float> {
        let base = b.offset(self.buffer, index, unit.size());
        let places = float_places(b, base, unit);
        let count = b.int(Type::I64, places.len() as i64);
        let first = b.mul(index, count);
        let float = |(own, (first_lane, ty)): (i64, (Value, Type))| {
            let own = b.int(Type::I64, own);
            let number = b.add(first, own);
            let [item, within] = match self.run {
                Some(run) => deal(b, number, run, items),
                None => [b.zero(Type::I64), number],
            };
            let position = b.add(self.start, within);
            let (item, position) = (b.named("item", item), b.named("position", position));
            let (units, unit_bytes) = (self.units, unit.size());
            let access = Access::aligned(unit.align().min(ty.align()));
            Float { part, ty, position, item, first_lane, units, unit_bytes, access }
        };
        (0..).zip(places).map(float).collect()
    }
}

/// Whose the float `number` is and which of theirs, when each item in turn is dealt `run`.
fn deal(b: &mut Builder, number: Value, run: Value, items: Value) -> [Value; 2] {
    let mut divide = |a, by| [IntOp::UDiv, IntOp::URem].map(|op| b.int_op(op, &[a, by]));
    let [turn, within_run] = divide(number, run);
    let [round, item] = divide(turn, items);
    let earlier = b.mul(round, run);
    [item, b.add(earlier, within_run)]
}

impl Float {
    /// Its address in the first lane.
    pub fn place(&self) -> Value {
        self.first_lane
    }

    pub fn load(&self, b: &mut Builder, place: Value) -> Value {
        b.value(Op::Load(self.access), &[place], self.ty)
    }

    pub fn store(&self, b: &mut Builder, place: Value, value: Value) {
        b.effect(Op::Store(self.access), &[place, value]);
    }

    /// Runs `visit` for each row or column from `first` up to `end`, with its address in that lane.
    pub fn in_each_lane(
        &self,
        b: &mut Builder,
        [first, end]: [Value; 2],
        visit: impl FnOnce(&mut Builder, Value, Value),
    ) {
        let bounds = [first, end, b.int(Type::I64, 1)];
        for_each(b, Counting::default(), bounds, |b, seeded| {
            let seeded = b.named("seeded", seeded);
            let lane = b.sub(seeded, first);
            let skipped = b.mul(lane, self.units);
            let place = b.offset(self.first_lane, skipped, self.unit_bytes);
            visit(b, seeded, place);
        });
    }
}
