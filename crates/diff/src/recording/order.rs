//! Buffers whose final contents depend on the order of the work-items.

use kerngrad_ir::*;

use crate::memory::touches;
use crate::prepare::{Activity, order_dependence};

/// The atomic that makes them so. The rounding of atomic sums does not count.
pub(super) fn disorder(f: &Function, root: Value) -> Option<Location> {
    let activity = Activity::of(f, &[root], &[root]);
    let placed = order_dependence(f, &activity, &[root]).map(|refusal| refusal.location);
    placed.or_else(|| {
        let mut own = touches(f).into_iter().filter(|touch| touch.root == root);
        own.find(|touch| last_one_wins(f, touch.inst)).map(|touch| f[touch.inst].location)
    })
}

fn last_one_wins(f: &Function, inst: Inst) -> bool {
    use AtomicOp::{CompareExchange, Exchange, Store};
    let InstData { op, args, .. } = &f[inst];
    matches!(op, Op::Atomic(Store | Exchange | CompareExchange, _))
        && args.last().is_some_and(|&stored| f.as_constant(stored).is_none())
}
