//! Finds the accumulations that can wait and be made as one.

use std::collections::BTreeSet;

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::addresses::Addresses;
use crate::accumulate::lowering::{Context, Pass};
use crate::accumulate::memory;
use crate::index::Indexing;

/// Accumulations to one address, in or inside a stretch of one region.
pub struct Group {
    pub members: Vec<Inst>,
    /// The instructions of the region where the stretch starts and ends.
    pub first: Inst,
    pub last: Inst,
    /// How to compute the last member's address after the stretch.
    pub recipe: Vec<Inst>,
    pub always_runs: bool,
    /// The work-group sums first, and one of its members adds.
    pub is_reduced: bool,
}

pub fn find(indexing: &Indexing, context: &Context) -> Vec<Group> {
    let f = indexing.f;
    let roots = memory::roots(f, memory::is_accumulate);
    let mut finder = Finder {
        indexing,
        context,
        addresses: Addresses::of(f, &indexing.nesting),
        observers: roots.iter().map(|&root| (root, observers(f, root))).collect(),
        taken: FxHashSet::default(),
        groups: Vec::new(),
    };
    let inner = f.walk(f.body).into_iter().flat_map(|inst| f[inst].regions.clone());
    for region in [f.body].into_iter().chain(inner) {
        finder.roots_in(region).into_iter().for_each(|root| finder.search(region, root));
    }
    finder.groups
}

/// The instructions that could tell when an accumulation to `root` is made.
fn observers(f: &Function, root: Value) -> FxHashSet<Inst> {
    let reaches =
        |&value: &Value| f.ty(value).is_pointer() && f.roots_may_alias(f.root(value), root);
    let observes = |&inst: &Inst| match &f[inst].op {
        Op::Call(_) | Op::CallDerivative(_) => true,
        op => {
            op.accesses_memory() && !memory::is_accumulate(op) && f[inst].args.iter().any(reaches)
        }
    };
    f.walk(f.body).into_iter().filter(observes).collect()
}

struct Finder<'a> {
    indexing: &'a Indexing<'a>,
    context: &'a Context<'a>,
    addresses: Addresses<'a>,
    observers: FxHashMap<Value, FxHashSet<Inst>>,
    taken: FxHashSet<Inst>,
    groups: Vec<Group>,
}

/// An accumulation, and the instruction of the region that it is or lies in.
type Member = (Inst, Inst);

impl Finder<'_> {
    /// The roots that are accumulated to in `region`.
    fn roots_in(&self, region: Region) -> BTreeSet<Value> {
        let f = self.indexing.f;
        let insts = f.walk(region).into_iter().filter(|&inst| memory::is_accumulate(&f[inst].op));
        insts.map(|inst| f.root(f[inst].args[0])).collect()
    }

    fn search(&mut self, region: Region, root: Value) {
        let f = self.indexing.f;
        let (mut open, mut places) = (Vec::<Vec<Member>>::new(), FxHashMap::default());
        for &outer in &f[region].insts {
            let inside = f.walk_from(&[outer]);
            if inside.iter().any(|&inst| self.cannot_pass(inst, root)) {
                open.drain(..).for_each(|members| self.close(region, root, &members));
                places = FxHashMap::default();
                continue;
            }
            for inst in inside.into_iter().filter(|inst| !self.taken.contains(inst)) {
                let InstData {
                    op: Op::Accumulate(Access { volatile: false, .. }, _), args, ..
                } = &f[inst]
                else {
                    continue;
                };
                let Some(number) =
                    self.addresses.number(args[0], region).filter(|_| f.root(args[0]) == root)
                else {
                    continue;
                };
                let place = *places.entry((number, f.ty(args[1]))).or_insert(open.len());
                open.resize_with(open.len().max(place + 1), Vec::new);
                open[place].push((inst, outer));
            }
        }
        open.into_iter().for_each(|members| self.close(region, root, &members));
    }

    /// An accumulation cannot wait past an observer, nor past what lets another work-item's run.
    fn cannot_pass(&self, inst: Inst, root: Value) -> bool {
        let (f, observers) = (self.indexing.f, &self.observers[&root]);
        let orders = match f[inst].op {
            Op::Atomic(_, ordering) => ordering != Ordering::Relaxed,
            ref op => matches!(op, Op::Barrier(..) | Op::Fence(..)),
        };
        observers.contains(&inst) || (orders && !(f.is_kernel && observers.is_empty()))
    }

    fn close(&mut self, region: Region, root: Value, members: &[Member]) {
        let f = self.indexing.f;
        let ((_, first), (latest, last)) = (members[0], members[members.len() - 1]);
        let is_reduced = self.is_reducible(region, root, members);
        let saves =
            self.context.allows(Pass::Registers) && (first != last || f[first].op.is_loop());
        if saves || is_reduced {
            self.taken.extend(members.iter().map(|&(inst, _)| inst));
            self.groups.push(Group {
                members: members.iter().map(|&(inst, _)| inst).collect(),
                first,
                last,
                recipe: self.addresses.recipe(f[latest].args[0], region),
                always_runs: members.iter().any(|(inst, outer)| inst == outer),
                is_reduced,
            });
        }
    }

    /// The whole group must get here with the address, and nobody may look for its own part there
    /// before a barrier. Local atomics are too cheap to pay for a reduction on each trip of a loop.
    fn is_reducible(&self, region: Region, root: Value, members: &[Member]) -> bool {
        let Indexing { f, nesting, uniformity, .. } = self.indexing;
        let repeats = nesting.loops(f, region).next().is_some()
            || self.context.shared.iter().any(|sums| sums.stand_in == root);
        let is_cheap = f.ty(root).space() == Some(Space::Local) && repeats;
        let is_common = |&(inst, _): &Member| {
            let is_apart = |&observer: &Inst| {
                f[observer].op.accesses_memory() && !self.indexing.may_coincide(inst, observer)
            };
            uniformity.value(f[inst].args[0]) >= Level::WorkGroup
                && self.observers[&root].iter().all(is_apart)
        };
        let is_alone = |&(inst, _): &Member| self.indexing.has_one_member(nesting.parent(inst));
        self.context.allows(Pass::Reductions)
            && f.is_kernel
            && !is_cheap
            && uniformity.control(region) >= Level::WorkGroup
            && members.iter().all(is_common)
            && !members.iter().all(is_alone)
    }
}
