//! How values pass through regions, and what pointers may point into.

use kerngrad_ir::{AtomicOp, Def, Function, Inst, Op, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

/// The pairs `(from, to)` of values that an `If` or a loop hands on unchanged.
pub fn handed_on(f: &Function, inst: Inst) -> Vec<(Value, Value)> {
    if f[inst].op.is_loop() {
        let pairs = f.carried(inst).into_iter().flat_map(|carried| {
            [carried.initial, carried.next]
                .map(|from| [(from, carried.param), (from, carried.result)])
        });
        return pairs.flatten().collect();
    }
    let arms = f[inst].regions.iter().map(|&arm| f[arm].yields.iter().copied());
    arms.flat_map(|yields| yields.zip(f[inst].results.iter().copied())).collect()
}

/// What an instruction needs whichever of its results are wanted. For a branch or a loop, these
/// values steer it.
pub fn controls(f: &Function, inst: Inst) -> &[Value] {
    match f[inst].op {
        Op::For(_) => &f[inst].args[..3],
        Op::Loop => &f[f[inst].regions[0]].yields[..1],
        _ => &f[inst].args,
    }
}

/// A directed graph of values.
#[derive(Default)]
pub struct Edges(FxHashMap<Value, Vec<Value>>);

impl Edges {
    pub fn add(&mut self, from: Value, to: Value) {
        self.0.entry(from).or_default().push(to);
    }

    /// The starts and all that they lead to.
    pub fn reach(&self, starts: impl IntoIterator<Item = Value>) -> FxHashSet<Value> {
        let mut reached = FxHashSet::default();
        let mut pending: Vec<Value> = starts.into_iter().collect();
        while let Some(value) = pending.pop() {
            if reached.insert(value) {
                pending.extend(self.0.get(&value).into_iter().flatten());
            }
        }
        reached
    }
}

/// Whether `value` is a parameter or a variable.
pub fn is_root(f: &Function, value: Value) -> bool {
    matches!(f[value].def, Def::Variable(_)) || f[value].def == Def::Param(f.body)
}

pub struct Pointees {
    /// From each pointer to those it is made from.
    origins: Edges,
    /// What a pointer that comes out of memory or out of an integer may point into: the roots whose
    /// addresses went there, and all such pointers, which stand for memory that has no root.
    unknown: Vec<Value>,
}

impl Pointees {
    pub fn of(f: &Function) -> Self {
        let mut origins = Edges::default();
        let mut escaped = Vec::new();
        let is_pointer = |value: &Value| f.ty(*value).is_pointer();
        for inst in f.walk(f.body) {
            let (args, results) = (&f[inst].args, &f[inst].results);
            for (from, to) in handed_on(f, inst).into_iter().filter(|(from, _)| is_pointer(from)) {
                origins.add(to, from);
            }
            match f[inst].op {
                Op::Offset { .. } | Op::CastSpace | Op::Select => {
                    args.iter()
                        .copied()
                        .filter(is_pointer)
                        .for_each(|arg| origins.add(results[0], arg));
                }
                Op::PointerToInt => escaped.push(args[0]),
                Op::Store(_) if is_pointer(&args[1]) => escaped.push(args[1]),
                _ => escaped.extend(results.iter().filter(|&&result| is_opaque(f, result))),
            }
        }
        let unknown = origins.reach(escaped).into_iter();
        let unknown = unknown.filter(|&value| is_root(f, value) || is_opaque(f, value)).collect();
        Self { origins, unknown }
    }

    /// The roots that `pointer` may point into.
    pub fn roots(&self, f: &Function, pointer: Value) -> Vec<Value> {
        let base = f.root(pointer);
        if is_root(f, base) {
            return vec![base];
        }
        let mut roots = self.origins.reach([base]);
        if roots.iter().any(|&value| is_opaque(f, value)) {
            roots.extend(&self.unknown);
        }
        let fits = |root: Value| {
            let spaces = [root, pointer].map(|value| f.ty(value).space());
            spaces[0] == spaces[1] || spaces.contains(&Some(Space::Generic))
        };
        roots
            .into_iter()
            .filter(|&root| (is_root(f, root) || is_opaque(f, root)) && fits(root))
            .collect()
    }
}

fn is_opaque(f: &Function, value: Value) -> bool {
    f.ty(value).is_pointer()
        && matches!(f.definition(value), Some((Op::Load(_) | Op::IntToPointer, _)))
}

/// How a message speaks of a root.
pub fn name_of(f: &Function, root: Value) -> String {
    let name = f[root].name.as_ref().filter(|_| is_root(f, root));
    name.map_or_else(|| "memory that needs a derivative".into(), |name| format!("`{name}`"))
}

/// Whether `inst` is an atomic that leaves memory as it is, like OpenCL 1.2's `atomic_or(p, 0)`.
pub fn atomic_only_reads(f: &Function, inst: Inst) -> bool {
    use AtomicOp::*;
    match (&f[inst].op, f[inst].args.as_slice()) {
        (Op::Atomic(Load, _), _) => true,
        (Op::Atomic(Add | Sub | Or | Xor, _), &[_, operand]) => f.as_int(operand) == Some(0),
        (Op::Atomic(CompareExchange, _), &[_, expected, desired]) => expected == desired,
        _ => false,
    }
}
