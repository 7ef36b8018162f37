//! Which instructions the members of a work-group can run with no barrier between them.

use std::collections::BTreeSet;

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

/// Where a stretch without barriers may have begun.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Start {
    Entry,
    Barrier(Inst),
}

/// The stretches between the barriers that order one address space.
pub struct Epochs<'f> {
    f: &'f Function,
    space: Space,
    starts: FxHashMap<Inst, BTreeSet<Start>>,
}

impl<'f> Epochs<'f> {
    pub fn of(f: &'f Function, space: Space) -> Self {
        let mut epochs = Self { f, space, starts: FxHashMap::default() };
        epochs.visit(f.body, [Start::Entry].into());
        epochs
    }

    /// Whether two members of a group can run these at the same time.
    pub fn may_coincide(&self, a: Inst, b: Inst) -> bool {
        !self.starts[&a].is_disjoint(&self.starts[&b])
    }

    /// Whether they can do so while on different trips of the loop `around` both.
    pub fn may_straddle(&self, nesting: &Nesting, around: Inst, a: Inst, b: Inst) -> bool {
        let reaches = |inst, forwards| self.reaches_edge(nesting, around, inst, forwards);
        (reaches(a, true) && reaches(b, false)) || (reaches(b, true) && reaches(a, false))
    }

    /// Whether no barrier need lie between `inst` and the end, or the start, of a trip.
    fn reaches_edge(&self, nesting: &Nesting, around: Inst, inst: Inst, forwards: bool) -> bool {
        let path = std::iter::once(inst).chain(nesting.ancestors(nesting.parent(inst)));
        path.take_while(|&step| step != around).all(|step| {
            let mut beyond =
                self.f[nesting.parent(step)].insts.iter().copied().filter(|&other| {
                    (nesting.position(other) > nesting.position(step)) == forwards
                });
            !beyond.any(|other| self.is_barrier(other))
        })
    }

    fn is_barrier(&self, inst: Inst) -> bool {
        matches!(self.f[inst].op, Op::Barrier(Scope::WorkGroup, fenced)
            if if self.space == Space::Local { fenced.local } else { fenced.global })
    }

    fn visit(&mut self, region: Region, mut open: BTreeSet<Start>) -> BTreeSet<Start> {
        let f = self.f;
        for &inst in &f[region].insts {
            if self.is_barrier(inst) {
                open = [Start::Barrier(inst)].into();
            } else if f[inst].op.accesses_memory() {
                self.starts.insert(inst, open.clone());
            } else if f[inst].op.is_loop() {
                let body = f[inst].regions[0];
                let again = self.passed(body, BTreeSet::new());
                open = self.visit(body, &open | &again).union(&open).copied().collect();
            } else if let [then, otherwise] = f[inst].regions[..] {
                open = &self.visit(then, open.clone()) | &self.visit(otherwise, open);
            }
        }
        open
    }

    /// What `visit` returns, in one pass and without recording anything.
    fn passed(&self, region: Region, open: BTreeSet<Start>) -> BTreeSet<Start> {
        self.f[region].insts.iter().fold(open, |open, &inst| match self.f[inst].regions[..] {
            _ if self.is_barrier(inst) => [Start::Barrier(inst)].into(),
            [body] => &self.passed(body, open.clone()) | &open,
            [then, otherwise] => &self.passed(then, open.clone()) | &self.passed(otherwise, open),
            _ => open,
        })
    }
}
