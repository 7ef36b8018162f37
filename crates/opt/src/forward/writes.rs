//! What memory an instruction may change.

use kerngrad_ir::{Function, Inst, Op, Space, Value};
use rustc_hash::FxHashSet;

/// The memory that some instructions may change, or let other work-items change.
#[derive(Default)]
pub(crate) struct Writes {
    roots: FxHashSet<Value>,
    synchronises: bool,
    calls: bool,
}

impl Writes {
    /// Of `inst` and all that is inside it.
    pub fn inside(f: &Function, inst: Inst) -> Self {
        let mut writes = Self::default();
        for inst in f.walk_from(&[inst]) {
            let op = &f[inst].op;
            writes.synchronises |= matches!(op, Op::Barrier(..) | Op::Fence(..) | Op::Atomic(..));
            writes.calls |= matches!(op, Op::Call(_) | Op::CallDerivative(_));
            if op.accesses_memory() && op.effects().writes {
                writes.roots.insert(f.root(f[inst].args[0]));
            }
        }
        writes
    }

    pub fn may_change(&self, f: &Function, root: Value) -> bool {
        let is_shared = !matches!(f.ty(root).space(), Some(Space::Private | Space::Constant));
        self.calls
            || (self.synchronises && is_shared)
            || self.roots.iter().any(|&written| f.roots_may_alias(written, root))
    }
}
