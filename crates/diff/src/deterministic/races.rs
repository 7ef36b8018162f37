//! Finds the atomics whose order shows, and which remedy is legal for each.

use std::collections::BTreeMap;

use kerngrad_ir::*;

use crate::accumulate::ownership;
use crate::index::{Guard, Indexing, Overlap, Site};
use crate::interface::param_name;
use crate::memory::{Touch, touches};

/// The `Accumulate`s and `Take`s of a kernel.
#[derive(Default)]
pub(super) struct Races {
    /// They race with nothing.
    pub owned: Vec<Inst>,
    /// They race only within a group.
    pub in_group: Vec<Inst>,
    /// Accumulations that may wait until the launch is over.
    pub postponed: Vec<Inst>,
    /// `Take`s that any one of the work-items that meet there may win.
    pub contested: Vec<Inst>,
}

impl Races {
    pub fn of(
        indexing: &Indexing,
        postponable: &[Value],
        guard: &mut Guard,
    ) -> Result<Self, Diagnostic> {
        let mut races = Self::default();
        for (root, touches) in by_root(indexing.f) {
            if touches.iter().any(|touch| is_atomic(&indexing.f[touch.inst].op)) {
                let memory = Memory { indexing, root, touches, sites: indexing.sites(root) };
                memory.check_other_atomics(guard)?;
                memory.sort(postponable.contains(&root), &mut races, guard)?;
            }
        }
        Ok(races)
    }
}

/// The accesses to each root that work-items can share.
fn by_root(f: &Function) -> BTreeMap<Value, Vec<Touch>> {
    let mut roots = BTreeMap::<Value, Vec<Touch>>::new();
    for touch in touches(f) {
        roots.entry(touch.root).or_default().push(touch);
    }
    roots.retain(|&root, _| f.ty(root).space() != Some(Space::Private));
    roots
}

fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Atomic(..) | Op::Accumulate(..) | Op::Take(_))
}

pub(super) fn adds_floats(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _))
        && f.ty(f[inst].args[1]).is_float()
}

pub(super) fn target(f: &Function, access: Inst) -> String {
    param_name(f, f.root(f[access].args[0]))
}

/// The buffers in which no other kind of access can follow an addition.
pub(super) fn postponable_roots(f: &Function) -> Vec<Value> {
    let nesting = Nesting::of(f);
    let is_postponable = |(root, touches): &(Value, Vec<Touch>)| {
        let (sums, others): (Vec<&Touch>, Vec<&Touch>) =
            touches.iter().partition(|touch| adds_floats(f, touch.inst) && !touch.observes);
        let is_last =
            |sum: &&Touch| !others.iter().any(|other| nesting.may_follow(f, sum.inst, other.inst));
        is_buffer(f, *root) && sums.iter().all(is_last)
    };
    by_root(f).into_iter().filter(is_postponable).map(|(root, _)| root).collect()
}

fn is_buffer(f: &Function, root: Value) -> bool {
    f.ty(root).space() == Some(Space::Global) && f.param_index(root).is_some()
}

/// Turns the primal's float additions into `Accumulate`s, where their results are unused.
pub(super) fn spell_sums_as_accumulations(f: &mut Function) {
    let unused = touches(f).into_iter().filter(|touch| !touch.observes).map(|touch| touch.inst);
    let sums: Vec<Inst> = unused.filter(|&inst| adds_floats(f, inst)).collect();
    f.rewrite(|b, inst| {
        let Op::Atomic(kind, _) = b.f[inst].op else { return None };
        let &[place, term] = &b.f[inst].args[..] else { return None };
        sums.contains(&inst).then(|| {
            let term = if kind == AtomicOp::Sub { b.neg(term) } else { term };
            let access = Access::aligned(b.ty(term).align());
            b.effect(Op::Accumulate(access, Contention::Scattered), &[place, term]);
            vec![b.f.undefined(b.ty(term))]
        })
    });
}

/// One root with its accesses.
struct Memory<'a> {
    indexing: &'a Indexing<'a>,
    root: Value,
    touches: Vec<Touch>,
    sites: Option<Vec<Site>>,
}

impl Memory<'_> {
    fn op(&self, inst: Inst) -> &Op {
        &self.indexing.f[inst].op
    }

    fn site(&self, inst: Inst) -> Option<&Site> {
        self.sites.iter().flatten().find(|site| site.inst == inst)
    }

    fn sort(
        &self,
        is_postponable: bool,
        races: &mut Races,
        guard: &mut Guard,
    ) -> Result<(), Diagnostic> {
        let f = self.indexing.f;
        let mut racing = Vec::new();
        for inst in self.touches.iter().map(|touch| touch.inst) {
            if !matches!(self.op(inst), Op::Accumulate(..) | Op::Take(_)) {
                continue;
            }
            let sites = self.site(inst).zip(self.sites.as_ref());
            match sites.and_then(|(site, sites)| ownership(self.indexing, site, sites).ok()) {
                Some(proof) => {
                    guard.include(&proof);
                    races.owned.push(inst);
                }
                None => racing.push(inst),
            }
        }
        let (sums, takes): (Vec<Inst>, Vec<Inst>) =
            racing.iter().partition(|&&inst| adds_floats(f, inst));
        let stuck_sum = sums.iter().find(|_| !is_postponable);
        let Some(&stuck) = stuck_sum.or(takes.iter().find(|&&take| !self.is_open_to_all(take)))
        else {
            races.postponed.extend(sums);
            races.contested.extend(takes);
            return Ok(());
        };
        guard.include(&self.confinement(&racing).ok_or_else(|| self.refusal(stuck))?);
        races.in_group.extend(racing);
        Ok(())
    }

    /// Whether it finds the buffer as the launch did, unless another `Take` came first, and no
    /// barrier says which of them that must be.
    fn is_open_to_all(&self, take: Inst) -> bool {
        let Indexing { f, nesting, .. } = self.indexing;
        let mut barriers = f.walk(f.body);
        barriers.retain(|&inst| {
            matches!(f[inst].op, Op::Barrier(_, fenced) | Op::Fence(fenced, _) if fenced.global)
                && nesting.may_follow(f, inst, take)
        });
        let must_precede = |&Touch { inst, .. }: &Touch| match self.op(inst) {
            Op::Take(_) => barriers.iter().any(|&barrier| nesting.may_follow(f, inst, barrier)),
            _ => nesting.may_follow(f, inst, take),
        };
        is_buffer(f, self.root) && !self.touches.iter().any(must_precede)
    }

    /// A guard under which no other group touches what these accesses do.
    fn confinement(&self, racing: &[Inst]) -> Option<Guard> {
        let mut guard = Guard::default();
        if self.indexing.f.ty(self.root).space() == Some(Space::Local) {
            return Some(guard);
        }
        for &inst in racing {
            for other in self.sites.as_ref()? {
                let overlap = self.indexing.overlap(self.site(inst)?, other).under(&mut guard);
                (overlap <= Overlap::SameGroup).then_some(())?;
            }
        }
        Some(guard)
    }

    fn refusal(&self, inst: Inst) -> Diagnostic {
        let f = self.indexing.f;
        let message = format!(
            "`{}` is not deterministic: the kernel reads it back, and work-items of \
             different groups may meet at this address",
            target(f, inst)
        );
        let mut help = "keep intermediate values in local memory, or use two kernels".to_owned();
        if f.required_group_size.is_none() {
            help += "; if groups never meet, stating their size may prove it";
        }
        Diagnostic::new(f[inst].location, message).with_help(help)
    }

    /// Refuses the primal's atomics that could give the kernel another value in another order.
    fn check_other_atomics(&self, guard: &mut Guard) -> Result<(), Diagnostic> {
        if !self.touches.iter().any(|touch| touch.observes) {
            return Ok(());
        }
        let changes = |touch: &&Touch| {
            is_atomic(self.op(touch.inst))
                && !matches!(self.op(touch.inst), Op::Atomic(AtomicOp::Load, _))
        };
        for own in self.touches.iter().filter(|touch| matches!(self.op(touch.inst), Op::Atomic(..)))
        {
            for other in self.touches.iter().filter(changes) {
                if own.observes || !self.commute(own.inst, other.inst) {
                    guard.include(&self.separation(own.inst, other.inst)?);
                }
            }
        }
        Ok(())
    }

    fn commute(&self, a: Inst, b: Inst) -> bool {
        use AtomicOp::*;
        let f = self.indexing.f;
        let (&Op::Atomic(first, _), &Op::Atomic(second, _)) = (self.op(a), self.op(b)) else {
            return false;
        };
        match (first, second) {
            (Load, _) | (Add | Sub, Add | Sub) => true,
            (Store | Exchange, Store | Exchange) => {
                f[a].args[1] == f[b].args[1] && f.as_constant(f[a].args[1]).is_some()
            }
            (CompareExchange, _) => false,
            _ => first == second,
        }
    }

    fn separation(&self, atomic: Inst, other: Inst) -> Result<Guard, Diagnostic> {
        let f = self.indexing.f;
        let proof = match self.site(atomic).zip(self.site(other)) {
            Some((a, b)) => self.indexing.race_free(a, b),
            None => None,
        };
        proof.ok_or_else(|| {
            let message = format!(
                "this atomic is not deterministic: what the kernel finds in `{}` depends on the \
                 order of the work-items",
                target(f, atomic)
            );
            Diagnostic::new(f[atomic].location, message)
                .with_help("find positions by a scan, and read totals only after a barrier")
        })
    }
}
