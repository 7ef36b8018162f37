//! Descending loops whose lanes start at different indices, as reversed loops do.

use std::cell::LazyCell;

use kerngrad_ir::*;
use kerngrad_opt::trips;
use rustc_hash::FxHashSet;

use crate::vector::segment::Meetings;
use crate::vector::shape::{Shape, Shapes};

/// Starts all lanes at the greatest index, where each waits for its own. They make no more trips
/// than before, and the index is uniform, so that addresses made from it keep their shape.
pub fn align_descending(f: &mut Function) {
    let shapes = LazyCell::new(|| Shapes::of(f, &FxHashSet::default()));
    let meetings = LazyCell::new(|| Meetings::of(f));
    let is_ragged = |&inst: &Inst| {
        let InstData { op, args, .. } = &f[inst];
        matches!(op, Op::For(counting) if counting.descending)
            && !meetings.contains(inst)
            && shapes.get(args[0]).is_uniform()
            && shapes.get(args[1]) == Shape::Varying
    };
    let ragged = FxHashSet::from_iter(f.walk(f.body).into_iter().filter(is_ragged));
    f.rewrite(|b, inst| {
        let Op::For(counting) = b.f[inst].op else { return None };
        if ragged.contains(&inst) {
            align(b, inst, counting.unsigned);
        }
        None
    });
}

fn align(b: &mut Builder, inst: Inst, unsigned: bool) {
    let end = b.f[inst].args[1];
    let (greatest, below) =
        if unsigned { (Combine::UMax, Predicate::ULt) } else { (Combine::Max, Predicate::Lt) };
    b.f[inst].args[1] = b.collective(Scope::SubGroup, Collective::Reduce(greatest), &[end]);
    trips::guard(b.f, inst, true, |b, index| b.compare(below, index, end));
}
