//! Starts loads together.
//!
//! A mirror loads its seeds after it has recomputed the primal, so it would wait for memory twice.
//! A load of memory that the kernel never writes may move up its region as far as its address can.

use kerngrad_ir::analysis::Roots;
use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::memory::written_roots;
use crate::{Note, Request};

/// Each early load holds registers until its use, so a region starts only so many bytes early.
const EARLY_BYTES: u64 = 64;

pub(super) fn hoist(f: &mut Function, _: &Request, _: &mut Vec<Note>) {
    let written = Roots::of(f, written_roots(f));
    let regions: Vec<Region> =
        f.walk(f.body).into_iter().flat_map(|inst| f[inst].regions.clone()).collect();
    for region in regions.into_iter().chain([f.body]) {
        let is_boundary = |&inst: &Inst| {
            f[inst].op.has_regions()
                || matches!(f[inst].op, Op::Comment(_) | Op::AbandonIf | Op::Barrier(..))
        };
        let runs = f[region].insts.split_inclusive(is_boundary);
        f[region].insts = runs.flat_map(|run| loads_first(f, run, &written)).collect();
    }
}

/// Reorders straight-line code: the loads that need only integer arithmetic, and that arithmetic,
/// come first.
fn loads_first(f: &Function, run: &[Inst], written: &Roots) -> Vec<Inst> {
    let mut late: FxHashSet<Value> = FxHashSet::default();
    let (mut loads, mut bytes) = (FxHashSet::default(), 0);
    for &inst in run {
        let InstData { op, args, results, .. } = &f[inst];
        let is_ready = !args.iter().any(|arg| late.contains(arg));
        let can_move = match op {
            Op::Load(access) if is_ready && !access.volatile => {
                let is_fixed = |root| !written.reaches(f, root);
                let is_global = f.ty(args[0]).space() == Some(Space::Global);
                bytes += f.ty(results[0]).bytes();
                is_global && bytes <= EARLY_BYTES && is_fixed(f.root(args[0])) && loads.insert(inst)
            }
            _ => is_ready && op.is_pure() && !f.ty(results[0]).is_float(),
        };
        if !can_move {
            late.extend(results);
        }
    }
    let mut wanted: FxHashSet<Value> = FxHashSet::default();
    for &inst in run.iter().rev() {
        if loads.contains(&inst) || f[inst].results.iter().any(|result| wanted.contains(result)) {
            loads.insert(inst);
            wanted.extend(&f[inst].args);
        }
    }
    let (early, rest): (Vec<Inst>, Vec<Inst>) = run.iter().partition(|inst| loads.contains(inst));
    [early, rest].concat()
}
