//! What a value can change: through data, through control, and through memory.

use kerngrad_ir::{Function, ImageOp, Inst, InstData, Nesting, Op, Value};
use rustc_hash::FxHashSet;

use crate::prepare::links::{Edges, Pointees, controls, handed_on, is_root};

/// The address of a write is no influence on the memory here: callers treat it on its own.
pub struct Influence<'f> {
    f: &'f Function,
    pub nesting: Nesting,
    pointees: Pointees,
    edges: Edges,
}

impl<'f> Influence<'f> {
    pub fn of(f: &'f Function) -> Self {
        let (nesting, pointees) = (Nesting::of(f), Pointees::of(f));
        let mut influence = Self { f, nesting, pointees, edges: Edges::default() };
        for inst in f.walk(f.body) {
            for (from, to) in influence.edges_of(inst) {
                influence.edges.add(from, to);
            }
        }
        influence
    }

    pub fn reach(&self, sources: &[Value]) -> FxHashSet<Value> {
        self.edges.reach(sources.iter().copied())
    }

    /// The values that decide whether and how often `inst` runs.
    pub fn guards(&self, inst: Inst) -> impl Iterator<Item = Value> {
        let around = self.nesting.ancestors(self.nesting.parent(inst));
        around.flat_map(|around| controls(self.f, around)).copied()
    }

    /// Whether the address that `inst` accesses is among the values `reached`.
    pub fn is_placed_by(&self, inst: Inst, reached: &FxHashSet<Value>) -> bool {
        let pointer = self.f[inst].args[0];
        !is_root(self.f, pointer) && reached.contains(&pointer)
    }

    pub fn writes(&self, inst: Inst) -> bool {
        let op = &self.f[inst].op;
        op.accesses_memory() && op.effects().writes && *op != Op::Forget
    }

    /// The roots that the first operand may point into.
    pub fn roots(&self, inst: Inst) -> Vec<Value> {
        self.pointees.roots(self.f, self.f[inst].args[0])
    }

    /// Each root that `inst` may read, with the value or root that gets its contents.
    pub fn reads(&self, inst: Inst) -> Vec<(Value, Value)> {
        let InstData { op, args, results, .. } = &self.f[inst];
        let (from, to) = match op {
            Op::CopyBytes(_) => (self.pointees.roots(self.f, args[1]), self.roots(inst)),
            _ if op.accesses_memory() => (self.roots(inst), results.clone()),
            _ => return Vec::new(),
        };
        from.into_iter().flat_map(|root| to.iter().map(move |&to| (root, to))).collect()
    }

    fn edges_of(&self, inst: Inst) -> Vec<(Value, Value)> {
        let f = self.f;
        let InstData { op, args, results, regions, .. } = &f[inst];
        let mut edges = [handed_on(f, inst), self.reads(inst)].concat();
        let mut connect = |from: &[Value], to: &[Value]| {
            edges.extend(from.iter().flat_map(|&from| to.iter().map(move |&to| (from, to))));
        };
        let written = || args[1..].iter().copied().chain(self.guards(inst)).collect::<Vec<_>>();
        match op {
            Op::If | Op::For(_) | Op::Loop => {
                connect(controls(f, inst), &[results.as_slice(), &f[regions[0]].params].concat());
            }
            // A root stands for its contents, which are no influence on an address inside it.
            Op::Offset { .. } if is_root(f, args[0]) => connect(&args[1..], results),
            Op::Image(ImageOp::Write) => connect(&written(), &args[..1]),
            Op::Gauge => connect(&args[..1], results),
            _ => connect(args, results),
        }
        if self.writes(inst) {
            connect(&written(), &self.roots(inst));
        }
        edges
    }
}
