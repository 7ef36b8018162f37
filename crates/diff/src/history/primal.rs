//! What is known of the forward sweep before anything is added to it.

use kerngrad_ir::*;
use kerngrad_plan::Expr;
use rustc_hash::FxHashMap;

use super::Setting;
use crate::memory::{ByRoot, Touch, outlives, touches};
use crate::reverse::Trips;

pub(super) struct Primal<'a> {
    pub nesting: Nesting,
    pub trips: &'a Trips,
    /// The region that defines each value, other than the function's parameters.
    homes: FxHashMap<Value, Region>,
    /// For each load that may run again, the region in whose mirror it finds the same value.
    pub reloads: FxHashMap<Inst, Region>,
}

impl<'a> Primal<'a> {
    pub fn of(f: &Function, trips: &'a Trips, setting: Setting) -> Self {
        let nesting = Nesting::of(f);
        let mut homes = FxHashMap::default();
        for inst in f.walk(f.body) {
            homes.extend(f[inst].results.iter().map(|&result| (result, nesting.parent(inst))));
            for &region in &f[inst].regions {
                homes.extend(f[region].params.iter().map(|&param| (param, region)));
            }
        }
        let touches = touches(f);
        let writes = ByRoot::of(f, touches.iter().filter(|touch| touch.writes));
        // Between the two launches of split mode, only what the kernel never writes is safe.
        let is_split = setting == Setting::Split;
        let is_unordered = |it: &&Touch| it.writes && (is_split || is_shared_update(f, it));
        let unordered = ByRoot::of(f, touches.iter().filter(is_unordered));
        let survives = |read: &&Touch| {
            let is_lost = is_split && f.ty(read.root).space() == Some(Space::Local);
            let is_overwritten =
                unordered.may_reach(f, read.root) || writes.may_follow(f, &nesting, read);
            !read.writes && !is_lost && !is_overwritten
        };
        let reloads = (touches.iter().filter(survives))
            .filter(|read| matches!(f[read.inst].op, Op::Load(_) | Op::Image(_)))
            .map(|read| (read.inst, f.body))
            .collect();
        Self { nesting, trips, homes, reloads }
    }

    pub fn home(&self, value: Value) -> Option<Region> {
        self.homes.get(&value).copied()
    }

    pub fn set_home(&mut self, value: Value, region: Region) {
        self.homes.insert(value, region);
    }

    /// The innermost loop body around `region`, or the function's body.
    pub fn frame(&self, f: &Function, region: Region) -> Region {
        self.nesting.loops(f, region).next().map_or(f.body, |inst| f[inst].regions[0])
    }

    /// Whether a region-free instruction gives the same result again in the mirror of `region`.
    pub fn can_repeat(&self, f: &Function, inst: Inst, region: Region) -> bool {
        f[inst].op.is_pure()
            || self.reloads.get(&inst).is_some_and(|&scope| self.nesting.encloses(scope, region))
    }

    /// The loop's bound, if it is a number and no greater than `limit`.
    pub fn few_trips(&self, inst: Inst, limit: u64) -> Option<u64> {
        let &Expr::Number(trips) = self.trips.get(&inst)? else { return None };
        u64::try_from(trips).ok().filter(|&trips| trips <= limit)
    }

    /// A bound on how often one work-item enters `region`.
    pub fn entries(&self, f: &Function, region: Region) -> Option<Expr> {
        (self.nesting.loops(f, region))
            .try_fold(Expr::from(1), |product, inst| Some(product * self.trips.get(&inst)?.clone()))
    }
}

/// Whether other work-items may change the memory at any time, wherever this one is.
fn is_shared_update(f: &Function, write: &Touch) -> bool {
    matches!(f[write.inst].op, Op::Atomic(..)) && outlives(f, write.root)
}
