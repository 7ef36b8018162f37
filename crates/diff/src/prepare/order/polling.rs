//! Atomic loads whose result depends on how far another work-item has come.

use kerngrad_ir::{AtomicOp, Function, Inst, Nesting, Op, ParamKind};

use super::lockstep::as_plain_kernel;
use crate::index::{Geometry, Indexing, Trust};
use crate::prepare::links::atomic_only_reads;

/// Those that may meet another work-item's atomic write, with no barrier between the two.
pub fn racing_loads(f: &Function) -> Vec<Inst> {
    let insts = f.walk(f.body);
    let atomics = insts.iter().copied().filter(|&inst| matches!(f[inst].op, Op::Atomic(..)));
    let (mut loads, writes): (Vec<Inst>, Vec<Inst>) =
        atomics.partition(|&it| atomic_only_reads(f, it));
    loads.retain(|&load| matches!(f[load].op, Op::Atomic(AtomicOp::Load, _)));
    if loads.is_empty() || writes.is_empty() {
        return Vec::new();
    }
    let nesting = Nesting::of(f);
    let has_barrier = |first, last| {
        let mut barriers = insts.iter().filter(|&&inst| matches!(f[inst].op, Op::Barrier(..)));
        barriers.any(|&it| nesting.may_follow(f, first, it) && nesting.may_follow(f, it, last))
    };
    let mut plain = as_plain_kernel(f);
    for param in &mut plain.params {
        if let ParamKind::Buffer { restrict, .. } = &mut param.kind {
            *restrict = true;
        }
    }
    let indexing = Indexing::of(&plain, Geometry::new(&plain, Trust::Arguments, 1));
    loads.retain(|&load| {
        let root = f.root(f[load].args[0]);
        let sites = indexing.sites(root).unwrap_or_default();
        let site = |inst| sites.iter().find(|site| site.inst == inst);
        writes.iter().any(|&write| {
            f.root(f[write].args[0]) == root
                && !has_barrier(write, load)
                && !has_barrier(load, write)
                && site(write).zip(site(load)).and_then(|(a, b)| indexing.race_free(a, b)).is_none()
        })
    });
    loads
}
