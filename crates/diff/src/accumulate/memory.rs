//! Small helpers for reading and writing accesses.

use kerngrad_ir::analysis::Roots;
use kerngrad_ir::*;

/// The distinct roots that the chosen operations access, in order.
pub fn roots(f: &Function, chosen: impl Fn(&Op) -> bool) -> Vec<Value> {
    let accesses = f.walk(f.body).into_iter().map(|inst| &f[inst]);
    let accesses = accesses.filter(|inst| inst.op.accesses_memory() && chosen(&inst.op));
    let mut roots: Vec<Value> = accesses.map(|inst| f.root(inst.args[0])).collect();
    roots.sort_unstable();
    roots.dedup();
    roots
}

pub fn is_accumulate(op: &Op) -> bool {
    matches!(op, Op::Accumulate(..))
}

/// Which instructions give the same result whenever they are repeated on the same operands.
pub struct Repeatable {
    written: Roots,
}

impl Repeatable {
    pub fn of(f: &Function) -> Self {
        Self { written: Roots::of(f, roots(f, |op| op.effects().writes)) }
    }

    pub fn contains(&self, f: &Function, inst: Inst) -> bool {
        let InstData { op, args, .. } = &f[inst];
        let may_change = || self.written.reaches(f, f.root(args[0]));
        op.is_pure() || (matches!(op, Op::Load(access) if !access.volatile) && !may_change())
    }
}

/// Does what the load, store, `Accumulate` or `Take` does, at `pointer` and not atomically.
/// Returns its results.
pub fn perform_plainly(b: &mut Builder, inst: Inst, pointer: Value, access: Access) -> Vec<Value> {
    let InstData { op, args, results, .. } = b.f[inst].clone();
    let ty = b.ty(results.first().copied().unwrap_or_else(|| args[1]));
    let old = op.effects().reads.then(|| b.value(Op::Load(access), &[pointer], ty));
    let new = match (op, old) {
        (Op::Accumulate(..), Some(old)) => Some(b.add(old, args[1])),
        (Op::Take(_), _) => Some(b.zero(ty)),
        _ => args.get(1).copied(),
    };
    if let Some(new) = new {
        b.effect(Op::Store(access), &[pointer, new]);
    }
    old.into_iter().take(results.len()).collect()
}

/// The attributes of a load, store, `Accumulate` or `Take`.
pub fn access(op: &Op) -> Option<Access> {
    match *op {
        Op::Load(access) | Op::Store(access) | Op::Accumulate(access, _) | Op::Take(access) => {
            Some(access)
        }
        _ => None,
    }
}

pub fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    b.lanes(value).into_iter().fold(b.bool(false), |any, lane| {
        let zero = b.zero(b.ty(lane));
        let differs = b.compare(Predicate::Ne, lane, zero);
        b.or(any, differs)
    })
}

/// A private running sum, which the simplifier will keep in a register.
#[derive(Clone, Copy)]
pub struct Sum {
    variable: Value,
    ty: Type,
}

impl Sum {
    pub fn start(b: &mut Builder, name: &str, ty: Type) -> Self {
        let variable =
            b.f.add_variable(&format!("{name}_sum"), Space::Private, Variable::new(Layout::of(ty)));
        let zero = b.zero(ty);
        b.store(variable, zero);
        Self { variable, ty }
    }

    pub fn add(self, b: &mut Builder, value: Value) {
        let old = self.total(b);
        let new = b.add(old, value);
        self.set(b, new);
    }

    pub fn set(self, b: &mut Builder, value: Value) {
        b.store(self.variable, value);
    }

    pub fn total(self, b: &mut Builder) -> Value {
        b.load(self.variable, self.ty)
    }
}
