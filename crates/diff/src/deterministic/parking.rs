//! Takes an accumulation out of the divergent branches around it, where no barrier can stand.
//!
//! Its operands wait in private variables. Legal when no loop lies between it and the statement that
//! it leaves, and nothing in that statement could observe it.

use kerngrad_ir::*;

use crate::accumulate::is_nonzero;
use crate::index::Indexing;

pub(super) fn may_leave(indexing: &Indexing, update: Inst, statement: Inst) -> bool {
    let Indexing { f, nesting, .. } = indexing;
    let (root, inside) = (f.root(f[update].args[0]), f.walk_from(&[statement]));
    let observes = |&inst: &Inst| match &f[inst].op {
        Op::Accumulate(..) | Op::Offset { .. } => false,
        Op::Barrier(..) | Op::Fence(..) => true,
        _ => f[inst].args.iter().any(|&arg| f.root(arg) == root),
    };
    update != statement
        && !nesting.loops(f, nesting.parent(update)).any(|around| inside.contains(&around))
        && !inside.iter().any(observes)
}

/// An accumulation that has left its place.
pub(super) struct Parked {
    inst: Inst,
    root: Value,
    /// From the root outwards, each with its stride.
    indices: Vec<(Slot, u64)>,
    constant: i64,
    /// Zero in the work-items that do not get to the accumulation.
    term: Slot,
}

#[derive(Clone, Copy)]
struct Slot {
    variable: Value,
    ty: Type,
}

impl Slot {
    fn keep(b: &mut Builder, name: &str, value: Value) -> Self {
        let ty = b.ty(value);
        let variable = b.f.add_variable(name, Space::Private, Variable::new(Layout::of(ty)));
        b.store(variable, value);
        Self { variable, ty }
    }

    fn get(self, b: &mut Builder) -> Value {
        b.load(self.variable, self.ty)
    }
}

impl Parked {
    /// Builds what takes the place of `inst`.
    pub fn park(b: &mut Builder, inst: Inst) -> Self {
        let Address { root, constant, terms } = b.f.address(b.f[inst].args[0]);
        let indices = terms.iter().map(|&(index, stride)| (Slot::keep(b, "index", index), stride));
        let indices = indices.collect();
        Self { inst, root, indices, constant, term: Slot::keep(b, "term", b.f[inst].args[1]) }
    }

    /// Must come before the statement.
    pub fn reset(&self, b: &mut Builder) {
        for slot in self.indices.iter().map(|(slot, _)| slot).chain([&self.term]) {
            let zero = b.zero(slot.ty);
            b.store(slot.variable, zero);
        }
    }

    pub fn perform(&self, b: &mut Builder) {
        let term = self.term.get(b);
        let matters = is_nonzero(b, term);
        b.when(matters, |b| {
            let base = self.indices.iter().fold(self.root, |base, &(index, stride)| {
                let index = index.get(b);
                b.offset(base, index, stride)
            });
            b.f[self.inst].args = vec![b.offset_bytes(base, self.constant), term];
            b.append(self.inst);
        });
    }
}
