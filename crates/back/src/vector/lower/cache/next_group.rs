//! Asks early for the memory that the next work-group will use.
//!
//! A gang's rows lie far apart in loops and stencils, and the processor does not foresee them in time.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CacheHint, Transfer};

/// Does so in the first region that moves rows of a buffer. `widened` gets the copies of its own.
pub(super) fn hints(
    f: &mut Function,
    transfers: &[Transfer],
    widened: &mut FxHashSet<Value>,
) -> FxHashMap<Inst, CacheHint> {
    let (nesting, mut first) = (Nesting::of(f), FxHashMap::default());
    let is_chosen = |transfer: &&Transfer| {
        let region = nesting.parent(transfer.inst);
        transfer.is_consecutive
            && *first.entry(f.root(transfer.pointer)).or_insert(region) == region
    };
    let chosen =
        FxHashMap::from_iter(transfers.iter().filter(is_chosen).map(|it| (it.inst, it.pointer)));
    let mut hints = FxHashMap::default();
    f.rewrite(|b, inst| {
        let pointer = *chosen.get(&inst)?;
        let next = NextGroup { widened, copies: FxHashMap::default() }.value(b, pointer);
        if next != pointer {
            hints.insert(inst, CacheHint::NextGroup(next));
        }
        None
    });
    hints
}

struct NextGroup<'a> {
    widened: &'a mut FxHashSet<Value>,
    copies: FxHashMap<Value, Value>,
}

impl NextGroup<'_> {
    /// A guess at `value` there. Whatever could trap, or is more than arithmetic, is taken to stay.
    fn value(&mut self, b: &mut Builder, value: Value) -> Value {
        if let Some(&copy) = self.copies.get(&value) {
            return copy;
        }
        let Some((op, args)) = b.f.definition(value) else { return value };
        let (op, args, ty) = (op.clone(), args.to_vec(), b.ty(value));
        let copy = match harmless(&op).filter(|_| !ty.is_float()) {
            _ if op == Op::Launch(LaunchQuery::GroupId, 0) => {
                let one = b.int(ty, 1);
                b.add(value, one)
            }
            Some((op, changing)) => {
                let mut next = args.clone();
                next.iter_mut().take(changing).for_each(|arg| *arg = self.value(b, *arg));
                if next == args { value } else { b.value(op, &next, ty) }
            }
            None => value,
        };
        if self.widened.contains(&value) {
            self.widened.insert(copy);
        }
        self.copies.insert(value, copy);
        copy
    }
}

/// The form of an operation that is defined whatever so many of its first operands are.
fn harmless(op: &Op) -> Option<(Op, usize)> {
    use IntOp::*;
    Some(match *op {
        Op::Add | Op::Int(WrappingAdd) => (Op::Int(WrappingAdd), 2),
        Op::Sub | Op::Int(WrappingSub) => (Op::Int(WrappingSub), 2),
        Op::Mul | Op::Int(WrappingMul) => (Op::Int(WrappingMul), 2),
        Op::Offset { .. } | Op::Int(SMin | SMax | UMin | UMax) => (op.clone(), 2),
        Op::Convert(_) | Op::Int(Shl | UDiv | URem) => (op.clone(), 1),
        _ => return None,
    })
}
