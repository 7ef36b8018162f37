//! What memory an instruction may change.

use kerngrad_ir::{Function, Inst, Op, ParamKind, QueueOp, Scalar, Space, Value};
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
            writes.synchronises |=
                matches!(op, Op::Barrier(..) | Op::Fence(..) | Op::Atomic(..) | Op::Assembly(_));
            writes.calls |= matches!(op, Op::Call(_) | Op::CallDerivative(_));
            // Another stage's launch sees nothing of what this one holds in registers.
            writes.calls |= matches!(op, Op::Queue(QueueOp::Runs(_)));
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
            || self.roots.iter().any(|&written| may_alias(f, written, root))
    }
}

/// As C has it, writing a buffer of floats does not change a read-only buffer of integers. That
/// lets `row_start[i + 1]` be the bound of a loop that writes.
fn may_alias(f: &Function, written: Value, read: Value) -> bool {
    let buffer = |root| match &f.params[f.param_index(root).filter(|_| f.is_kernel)?].kind {
        ParamKind::Buffer { element, is_const, .. } => Some((element, *is_const)),
        _ => None,
    };
    let may_hold_floats = |scalar: Scalar| scalar.is_float() || scalar == Scalar::I8;
    let differ = matches!(
        (buffer(written), buffer(read)),
        (Some((floats, _)), Some((integers, true)))
            if !floats.any_scalar(&Scalar::is_int) && !integers.any_scalar(&may_hold_floats)
    );
    !differ && f.roots_may_alias(written, read)
}
