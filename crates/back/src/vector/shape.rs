//! How a value differs between the lanes of a gang.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::segment::Meetings;

/// A larger step is not tracked, so that no sum of steps overflows.
const MAX_STEP: i64 = 1 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    /// One scalar for the whole group, computed outside the loops over gangs.
    Shared,
    /// Each lane has so much more than the one before, modulo the type. Only lane zero is held.
    Linear(i64),
    Varying,
}

impl Shape {
    pub const UNIFORM: Self = Self::Linear(0);

    pub fn step(self) -> Option<i64> {
        match self {
            Self::Shared => Some(0),
            Self::Linear(step) => Some(step),
            Self::Varying => None,
        }
    }

    pub fn is_uniform(self) -> bool {
        self.step() == Some(0)
    }

    fn from_step(step: Option<i64>) -> Self {
        step.filter(|step| step.unsigned_abs() <= MAX_STEP as u64)
            .map_or(Self::Varying, Self::Linear)
    }

    /// The shape of a variable that may hold either.
    fn join(self, other: Self) -> Self {
        match self.step() {
            _ if self == other => self,
            step if step == other.step() => Self::from_step(step),
            _ => Self::Varying,
        }
    }
}

pub struct Shapes(FxHashMap<Value, Shape>);

impl Shapes {
    /// `widened` are the extensions of 32-bit integers that may be taken to keep their step.
    pub fn of(f: &Function, widened: &FxHashSet<Value>) -> Self {
        let (meetings, shapes) = (Meetings::of(f), Self(FxHashMap::default()));
        let mut solver = Solver { f, meetings, widened, shapes, changed: true };
        let own = f.variables().into_iter().filter(|&it| f.ty(it).space() == Some(Space::Private));
        solver.shapes.0.extend(own.map(|variable| (variable, Shape::UNIFORM)));
        while std::mem::take(&mut solver.changed) {
            solver.region(f.body, Shape::Shared);
        }
        solver.shapes
    }

    pub fn get(&self, value: Value) -> Shape {
        self.0.get(&value).copied().unwrap_or(Shape::Shared)
    }

    /// Whether the lanes may part at a branch, or leave a loop at different times.
    pub fn diverges(&self, f: &Function, inst: Inst) -> bool {
        let deciding = match f[inst].op {
            Op::If => &f[inst].args[..1],
            Op::For(_) => &f[inst].args[..3],
            _ => &f[f[inst].regions[0]].yields[..1],
        };
        !deciding.iter().all(|&value| self.get(value).is_uniform())
    }
}

/// Starts each carried value with the shape of its initial one, and widens until nothing changes.
struct Solver<'a> {
    f: &'a Function,
    meetings: Meetings,
    widened: &'a FxHashSet<Value>,
    shapes: Shapes,
    changed: bool,
}

impl Solver<'_> {
    /// `least` is the shape there of what all lanes agree on.
    fn region(&mut self, region: Region, least: Shape) {
        let f = self.f;
        for &inst in &f[region].insts {
            match f[inst].op {
                Op::If => self.branch(inst),
                Op::For(_) | Op::Loop => self.repeat(inst),
                _ => {
                    if let Some(&result) = f[inst].results.first() {
                        self.set(result, self.result(inst, result), least);
                    }
                }
            }
        }
    }

    fn set(&mut self, value: Value, shape: Shape, least: Shape) {
        self.shapes.0.insert(value, if shape == Shape::Shared { least } else { shape });
    }

    fn least_in(&self, inst: Inst) -> Shape {
        if self.meetings.contains(inst) { Shape::Shared } else { Shape::UNIFORM }
    }

    /// The group agrees on a meeting, whether or not the shapes show it.
    fn diverges(&self, inst: Inst) -> bool {
        !self.meetings.contains(inst) && self.shapes.diverges(self.f, inst)
    }

    fn branch(&mut self, inst: Inst) {
        let (f, least) = (self.f, self.least_in(inst));
        f[inst].regions.iter().for_each(|&arm| self.region(arm, least));
        for (slot, &result) in f[inst].results.iter().enumerate() {
            let [a, b] = [0, 1].map(|arm| self.shapes.get(f[f[inst].regions[arm]].yields[slot]));
            self.set(result, if self.diverges(inst) { Shape::Varying } else { a.join(b) }, least);
        }
    }

    fn repeat(&mut self, inst: Inst) {
        let (f, least) = (self.f, self.least_in(inst));
        let (args, body) = (&f[inst].args, f[inst].regions[0]);
        if let Op::For(counting) = f[inst].op {
            let index = match self.shapes.get(args[usize::from(counting.descending)]) {
                _ if least == Shape::Shared => Shape::Shared,
                first if self.shapes.get(args[2]).is_uniform() => first,
                _ => Shape::Varying,
            };
            self.set(f[body].params[0], index, least);
        }
        for Carried { initial, param, .. } in f.carried(inst) {
            let (initial, known) = (self.shapes.get(initial), self.shapes.0.get(&param));
            self.set(param, known.map_or(initial, |known| known.join(initial)), least);
        }
        self.region(body, least);
        for Carried { param, next, result, .. } in f.carried(inst) {
            let shape = self.shapes.get(param).join(self.shapes.get(next));
            self.changed |= shape != self.shapes.get(param);
            self.set(param, shape, least);
            self.set(result, if self.diverges(inst) { Shape::Varying } else { shape }, least);
        }
    }

    fn result(&self, inst: Inst, result: Value) -> Shape {
        let InstData { op, args, .. } = &self.f[inst];
        let shapes = || args.iter().map(|&arg| self.shapes.get(arg));
        let uniform_if = |holds| if holds { Shape::UNIFORM } else { Shape::Varying };
        match op {
            Op::Group(GroupQuery::SubGroupLocalId) => Shape::Linear(1),
            Op::Group(GroupQuery::SubGroupId)
            | Op::Collective(_, Collective::Reduce(_))
            | Op::LockstepMax
            | Op::Printf(_) => Shape::UNIFORM,
            Op::Collective(_, Collective::Shuffle | Collective::Broadcast) => {
                uniform_if(shapes().any(Shape::is_uniform))
            }
            Op::Load(_) => uniform_if(shapes().all(Shape::is_uniform)),
            _ if !op.is_pure() => Shape::Varying,
            _ if shapes().all(|shape| shape == Shape::Shared) => Shape::Shared,
            _ if shapes().all(Shape::is_uniform) => Shape::UNIFORM,
            _ => Shape::from_step(self.step(op, args, result)),
        }
    }

    fn step(&self, op: &Op, args: &[Value], result: Value) -> Option<i64> {
        let f = self.f;
        if !matches!(f.ty(result), Type::I32 | Type::I64 | Type::Pointer(_)) {
            return None;
        }
        let step = |index: usize| self.shapes.get(args[index]).step();
        let times = |index: usize| step(index)?.checked_mul(f.as_int(args[1 - index])?);
        match *op {
            Op::Add | Op::Int(IntOp::WrappingAdd) => Some(step(0)? + step(1)?),
            Op::Sub | Op::Int(IntOp::WrappingSub) => Some(step(0)? - step(1)?),
            Op::Mul | Op::Int(IntOp::WrappingMul) => times(0).or_else(|| times(1)),
            Op::Int(IntOp::Shl) => {
                Some(step(0)? << f.as_int(args[1]).filter(|bits| (0..31).contains(bits))?)
            }
            Op::Offset { stride } => {
                step(1)?.checked_mul(stride.try_into().ok()?)?.checked_add(step(0)?)
            }
            Op::Select if step(0) == Some(0) && step(1) == step(2) => step(1),
            Op::Convert(conversion) if !conversion.saturate => {
                let is_lane = matches!(f.definition(args[0]), Some((Op::Group(_), _)));
                let is_exact = f.ty(args[0]) == Type::I64 || is_lane;
                step(0).filter(|_| is_exact || self.widened.contains(&result))
            }
            _ => None,
        }
    }
}
