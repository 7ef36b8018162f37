//! Atomic minima and maxima on active local memory.
//!
//! The atomic loses its derivative, and after the next barrier the winner stores its value again.
//! There is at most one winner: only one work-item can have changed the memory to its final value.

use kerngrad_ir::{
    Address, AtomicOp, Builder, Diagnostic, Fenced, Function, Inst, Layout, Nesting, Op, Predicate,
    Scope, Space, Type, Value, Variable,
};

use super::Activity;

/// Whether `inst` is a float minimum or maximum on active memory in `space`.
pub fn is_extremum(f: &Function, activity: &Activity, inst: Inst, space: Space) -> bool {
    let args = &f[inst].args;
    matches!(f[inst].op, Op::Atomic(AtomicOp::Min | AtomicOp::Max, _))
        && f.ty(args[1]).is_float()
        && f.ty(args[0]) == Type::Pointer(space)
        && activity.is_active(f.root(args[0]))
}

pub fn repeat_winners(f: &mut Function, activity: &Activity) -> Result<bool, Diagnostic> {
    let insts = f.walk(f.body);
    let atomics =
        insts.iter().copied().filter(|&inst| is_extremum(f, activity, inst, Space::Local));
    let atomics: Vec<Inst> = atomics.collect();
    if atomics.is_empty() {
        return Ok(false);
    }
    let nesting = Nesting::of(f);
    let mut contests = Vec::new();
    for atomic in atomics {
        let is_used =
            insts.iter().any(|&inst| f.uses(inst).any(|used| used == f[atomic].results[0]));
        let span = span(f, &nesting, atomic).filter(|_| !is_used).ok_or_else(|| {
            let message = "this atomic minimum or maximum on local memory has no derivative here";
            Diagnostic::new(f[atomic].location, message).with_help(
                "leave its result unused, give it one address for each work-item, and follow it \
                 by a barrier before any other access to that memory; or reduce in a tree",
            )
        })?;
        contests.push(Contest::new(f, atomic, span));
    }
    Ok(f.rewrite(|b, inst| {
        let closing: Vec<&Contest> = contests.iter().filter(|c| c.span[1] == inst).collect();
        if !closing.is_empty() {
            settle(b, inst, &closing);
            return Some(Vec::new());
        }
        contests.iter().filter(|c| c.span[0] == inst).for_each(|contest| contest.reset(b));
        contests.iter().find(|c| c.atomic == inst).map(|contest| vec![contest.enter(b)])
    }))
}

/// The instruction that is or holds `atomic`, and the barrier after it in the same region. Between
/// them the atomic has one address, and only its like touch its root.
fn span(f: &Function, nesting: &Nesting, atomic: Inst) -> Option<[Inst; 2]> {
    let is_barrier = |&inst: &Inst| matches!(f[inst].op, Op::Barrier(Scope::WorkGroup, _));
    let mut holders = [atomic].into_iter().chain(nesting.ancestors(nesting.parent(atomic)));
    let run = holders.find_map(|holder| {
        let insts = &f[nesting.parent(holder)].insts;
        let rest = &insts[insts.iter().position(|&inst| inst == holder)?..];
        Some(&rest[..=rest.iter().position(is_barrier)?])
    })?;
    let (&barrier, before) = run.split_last()?;
    let inside = f.walk_from(before);
    let Address { root, terms, .. } = f.address(f[atomic].args[0]);
    let interferes = |&inst: &Inst| {
        let touches = f[inst].op.accesses_memory() && f.root(f[inst].args[0]) == root;
        is_barrier(&inst) || (touches && f[inst].op != f[atomic].op)
    };
    let moves = |&(index, _): &(Value, u64)| {
        nesting.loops(f, nesting.home(f, index)).any(|around| inside.contains(&around))
    };
    (!inside.iter().any(interferes) && !terms.iter().any(moves)).then_some([run[0], barrier])
}

/// One atomic, with private variables for what this work-item last changed through it.
struct Contest {
    atomic: Inst,
    span: [Inst; 2],
    /// NaN until the work-item changes the memory, and so equal to nothing.
    best: Value,
    offset: Value,
}

impl Contest {
    fn new(f: &mut Function, atomic: Inst, span: [Inst; 2]) -> Self {
        let [best, offset] = [("best", f.ty(f[atomic].args[1])), ("best_at", Type::I64)]
            .map(|(name, ty)| f.add_variable(name, Space::Private, Variable::new(Layout::of(ty))));
        Self { atomic, span, best, offset }
    }

    fn ty(&self, f: &Function) -> Type {
        f.ty(f[self.atomic].args[1])
    }

    fn reset(&self, b: &mut Builder) {
        let (nan, zero) = (b.float(self.ty(b.f), f64::NAN), b.zero(Type::I64));
        b.store(self.best, nan);
        b.store(self.offset, zero);
    }

    fn enter(&self, b: &mut Builder) -> Value {
        let (op, ty) = (b.f[self.atomic].op.clone(), self.ty(b.f));
        let (pointer, value) = (b.f[self.atomic].args[0], b.f[self.atomic].args[1]);
        let detached = b.value(Op::Detach, &[value], ty);
        let old = b.value(op.clone(), &[pointer, detached], ty);
        let (low, high) =
            if let Op::Atomic(AtomicOp::Min, _) = op { (old, value) } else { (value, old) };
        let (loses, is_number) =
            (b.compare(Predicate::Le, low, high), b.compare(Predicate::Eq, value, value));
        let wins = b.not(loses);
        let (improves, best) = (b.and(wins, is_number), b.load(self.best, ty));
        let (best, offset) = (b.select(improves, value, best), b.byte_offset(pointer));
        b.store(self.best, best);
        b.store(self.offset, offset);
        old
    }

    /// Whether this work-item won, where, and with what.
    fn outcome(&self, b: &mut Builder) -> [Value; 3] {
        let (ty, root) = (self.ty(b.f), b.f.root(b.f[self.atomic].args[0]));
        let (best, offset) = (b.load(self.best, ty), b.load(self.offset, Type::I64));
        let place = b.offset(root, offset, 1);
        let changed = b.compare(Predicate::Eq, best, best);
        let is_final = |b: &mut Builder| {
            let last = b.load(place, ty);
            vec![b.compare(Predicate::Eq, last, best)]
        };
        [b.if_else(changed, is_final, |b| vec![b.bool(false)])[0], place, best]
    }
}

fn settle(b: &mut Builder, barrier: Inst, contests: &[&Contest]) {
    b.append(barrier);
    let outcomes: Vec<[Value; 3]> = contests.iter().map(|contest| contest.outcome(b)).collect();
    b.barrier(Fenced::LOCAL);
    for [won, place, best] in outcomes {
        b.when(won, |b| _ = b.store(place, best));
    }
    b.barrier(Fenced::LOCAL);
}
