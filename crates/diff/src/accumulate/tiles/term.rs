//! What one work-item needs in order to compute another's contributions to some updates.

use std::collections::BTreeSet;

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::axes::{Axis, Variation};
use super::walk::{Update, Walk, is_settled};
use crate::index::Indexing;

/// The part of a trip that some updates depend on, as a work-item further along `axis` sees it.
#[derive(Default)]
pub struct Term {
    /// The instructions of the loop to run.
    pub inside: FxHashSet<Inst>,
    /// Index arithmetic outside the loop, in order, to repeat with the other's ids.
    pub repeated: Vec<Inst>,
    /// Values that are the other's position along the axis.
    pub positions: Vec<Value>,
    /// Values from outside the loop that the other must hand over.
    pub staged: BTreeSet<Value>,
}

impl Term {
    /// There is none if the updates depend on earlier trips, or on what only their own work-item
    /// can read.
    pub fn of(
        indexing: &Indexing,
        variation: &Variation,
        walk: &Walk,
        axis: Axis,
        updates: &[Update],
    ) -> Option<Self> {
        let (f, nesting) = (indexing.f, &indexing.nesting);
        let mut search = Search { indexing, walk, term: Self::default(), pending: Vec::new() };
        for update in updates {
            search.pending.push(f[update.inst].args[1]);
            search.enter(nesting.parent(update.inst));
        }
        let mut seen = FxHashSet::default();
        while let Some(value) = search.pending.pop() {
            if !seen.insert(value) {
                continue;
            }
            if nesting.encloses(walk.body, nesting.home(f, value)) {
                search.need_inner(value)?;
            } else if variation.is_position(value, axis) {
                search.term.positions.push(value);
            } else if variation.varies(value, axis) {
                search.need_outer(value)?;
            }
        }
        search.term.repeated.sort_by_key(|&inst| nesting.position(inst));
        Some(search.term)
    }

    /// About how many operations on floats it makes.
    pub fn cost(&self, f: &Function) -> u32 {
        let cost = |&inst: &Inst| {
            let floats =
                f[inst].results.iter().map(|&result| f.ty(result)).filter(|ty| ty.is_float());
            let weight = match f[inst].op {
                Op::Load(_) | Op::Construct | Op::Extract(_) | Op::If => 0,
                Op::Math(..) | Op::Div => 4,
                _ => 1,
            };
            floats.map(|ty| u32::from(ty.lanes()) * weight).sum::<u32>()
        };
        self.inside.iter().map(cost).sum()
    }
}

struct Search<'a> {
    indexing: &'a Indexing<'a>,
    walk: &'a Walk,
    term: Term,
    pending: Vec<Value>,
}

impl Search<'_> {
    /// Needs the branches and loops that lead from the start of a trip to `region`.
    fn enter(&mut self, region: Region) {
        let Indexing { f, nesting, .. } = self.indexing;
        for inst in nesting.ancestors(region).take_while(|&inst| inst != self.walk.inst) {
            self.term.inside.insert(inst);
            match f[inst].op {
                Op::Loop => self.pending.push(f[f[inst].regions[0]].yields[0]),
                _ => self.pending.extend(f[inst].args.iter().take(3)),
            }
        }
    }

    fn need_inner(&mut self, value: Value) -> Option<()> {
        let Indexing { f, nesting, .. } = self.indexing;
        let home = nesting.home(f, value);
        let inst = f.producer(value).or_else(|| nesting.owner(home))?;
        let InstData { op, args, results, regions, .. } = &f[inst];
        if inst == self.walk.inst {
            return (value == f[home].params[0]).then_some(());
        }
        self.term.inside.insert(inst);
        self.enter(regions.first().copied().unwrap_or(home));
        match op {
            Op::If => {
                let nth = results.iter().position(|&result| result == value)?;
                self.pending.extend(regions.iter().map(|&arm| f[arm].yields[nth]));
            }
            Op::For(_) | Op::Loop => {
                let carried = f.carried(inst).into_iter();
                let own =
                    carried.filter(|carried| [carried.param, carried.result].contains(&value));
                self.pending.extend(own.flat_map(|carried| [carried.initial, carried.next]));
            }
            Op::Launch(..) | Op::Group(_) => return None,
            _ if op.is_pure() || is_settled(self.indexing, inst) => self.pending.extend(args),
            _ => return None,
        }
        Some(())
    }

    fn need_outer(&mut self, value: Value) -> Option<()> {
        let f = self.indexing.f;
        let is_repeatable = |&inst: &Inst| {
            let InstData { op, args, .. } = &f[inst];
            let has_floats = args.iter().chain([&value]).any(|&value| f.ty(value).is_float());
            op.is_pure() && !has_floats && !matches!(op, Op::Group(_))
        };
        if let Some(inst) = f.producer(value).filter(is_repeatable) {
            self.term.repeated.push(inst);
            self.pending.extend(&f[inst].args);
        } else {
            f.ty(value).scalar().filter(|&scalar| scalar != Scalar::F16)?;
            self.term.staged.insert(value);
        }
        Some(())
    }
}
