//! Removes the barriers that order nothing.
//!
//! Legal when no access that can come before the barrier conflicts with one that can come after it,
//! among those that no other barrier of at least its strength parts from it. Two accesses conflict
//! if they may reach the same root and one writes, unless both only accumulate.

use std::cmp::Reverse;

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::{Note, Request, Topic};

pub(crate) fn remove_idle(f: &mut Function, _: &Request, notes: &mut Vec<Note>) {
    let text = "a barrier is left out: it orders no accesses of the derivative";
    let removed = remove_idle_among(f, &f.walk(f.body));
    if !removed.is_empty() {
        kerngrad_opt::simplify(f);
    }
    notes.extend(removed.into_iter().map(|location| Note {
        location,
        topic: Topic::Lowered,
        text: text.into(),
    }));
}

/// Returns where they were.
pub(crate) fn remove_idle_among(f: &mut Function, candidates: &[Inst]) -> Vec<Location> {
    let nesting = Nesting::of(f);
    let mut barriers: Vec<(Inst, Fenced)> =
        candidates.iter().filter_map(|&inst| Some((inst, fenced_by(f, inst)?))).collect();
    // Of two that do the same job, the one that runs more often should go.
    barriers.sort_by_key(|&(inst, _)| Reverse(nesting.loops(f, nesting.parent(inst)).count()));
    let mut removed = Vec::new();
    for (barrier, fenced) in barriers {
        let [before, after] = [false, true].map(|forwards| {
            Search { f, fenced, forwards, found: FxHashSet::default() }.from(&nesting, barrier)
        });
        if !before.iter().any(|a| after.iter().any(|b| a.conflicts_with(f, b))) {
            f[nesting.parent(barrier)].insts.retain(|&inst| inst != barrier);
            removed.push(f[barrier].location);
        }
    }
    removed
}

fn fenced_by(f: &Function, inst: Inst) -> Option<Fenced> {
    match f[inst].op {
        Op::Barrier(Scope::WorkGroup, fenced) => Some(fenced),
        _ => None,
    }
}

#[derive(PartialEq, Eq, Hash)]
enum Use {
    Read(Value),
    Write(Value),
    Accumulate(Value),
    Unknown,
}

impl Use {
    fn conflicts_with(&self, f: &Function, other: &Self) -> bool {
        use Use::*;
        match (self, other) {
            (Unknown, _) | (_, Unknown) => true,
            (Read(_), Read(_)) | (Accumulate(_), Accumulate(_)) => false,
            (Read(a) | Write(a) | Accumulate(a), Read(b) | Write(b) | Accumulate(b)) => {
                f.roots_may_alias(*a, *b)
            }
        }
    }
}

/// A walk away from a barrier, as far as the next ones.
struct Search<'f> {
    f: &'f Function,
    fenced: Fenced,
    forwards: bool,
    found: FxHashSet<Use>,
}

impl Search<'_> {
    fn from(mut self, nesting: &Nesting, barrier: Inst) -> FxHashSet<Use> {
        let f = self.f;
        for inst in std::iter::once(barrier).chain(nesting.ancestors(nesting.parent(barrier))) {
            if f[inst].op.is_loop() {
                self.passes_all(&f[f[inst].regions[0]].insts);
            }
            let insts = &f[nesting.parent(inst)].insts;
            let at = insts.partition_point(|&it| nesting.position(it) < nesting.position(inst));
            if !self.passes_all(if self.forwards { &insts[at + 1..] } else { &insts[..at] }) {
                break;
            }
        }
        self.found
    }

    fn passes_all(&mut self, insts: &[Inst]) -> bool {
        match self.forwards {
            true => insts.iter().all(|&inst| self.passes(inst)),
            false => insts.iter().rev().all(|&inst| self.passes(inst)),
        }
    }

    /// Whether some path through `inst` meets no barrier that can stand in.
    fn passes(&mut self, inst: Inst) -> bool {
        let f = self.f;
        if let Some(other) = fenced_by(f, inst) {
            return (self.fenced.local && !other.local) || (self.fenced.global && !other.global);
        }
        self.found.extend(self.use_by(inst));
        let open = f[inst].regions.iter().filter(|&&region| self.passes_all(&f[region].insts));
        open.count() > 0 || f[inst].op != Op::If
    }

    fn use_by(&self, inst: Inst) -> Option<Use> {
        let InstData { op, args, .. } = &self.f[inst];
        let root = || self.f.root(args[0]);
        let is_fenced = || match self.f.ty(args[0]).space() {
            Some(Space::Private | Space::Constant) => false,
            Some(Space::Local) => self.fenced.local,
            Some(Space::Global) => self.fenced.global,
            _ => true,
        };
        // Any barrier puts atomics in order, whatever it fences.
        match op {
            Op::Load(access) => (access.volatile || is_fenced()).then(|| Use::Read(root())),
            Op::Store(access) => (access.volatile || is_fenced()).then(|| Use::Write(root())),
            Op::Accumulate(..) => Some(Use::Accumulate(root())),
            Op::Atomic(_, Ordering::Relaxed) | Op::Take(_) => Some(Use::Write(root())),
            Op::Forget | Op::Barrier(..) => None,
            _ => op
                .effects()
                .writes
                .then_some(Use::Unknown)
                .or_else(|| op.effects().reads.then(|| Use::Read(root()))),
        }
    }
}
