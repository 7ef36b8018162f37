//! Pinned values: decisions that the reverse sweep must take exactly as the forward sweep did.
//!
//! A driver may round the same expression differently in two places, for instance by fusing a
//! product in only one. Where a decision says which history exists, a different answer would read
//! what was never written, so a decision that rests on float arithmetic is kept, not recomputed.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::primal::Primal;
use super::slice::yields_for;

#[derive(Default)]
pub(super) struct Pins {
    pinned: FxHashSet<Value>,
    visited: FxHashSet<Value>,
}

impl Pins {
    pub fn contains(&self, value: Value) -> bool {
        self.pinned.contains(&value)
    }

    /// Pins whatever could make these values come out differently. Returns whether any pin is new.
    pub fn make_exact(&mut self, f: &Function, primal: &Primal, values: &[Value]) -> bool {
        let before = self.pinned.len();
        let mut pending = values.to_vec();
        while let Some(value) = pending.pop() {
            let Some(inst) = f.producer(value).filter(|_| self.visited.insert(value)) else {
                continue;
            };
            let is_rounded = |&operand: &Value| {
                f.ty(operand).is_float()
                    && !matches!(f.definition(operand), None | Some((Op::Load(_), _)))
            };
            let is_refilled = primal.reloads.get(&inst).is_some_and(|&scope| scope != f.body);
            if f[inst].op.is_loop() || is_refilled || f[inst].args.iter().any(is_rounded) {
                self.pinned.insert(value);
            } else if f[inst].op == Op::If {
                pending.extend(yields_for(f, inst, value).into_iter().chain([f[inst].args[0]]));
            } else if primal.can_repeat(f, inst, f.body) {
                pending.extend(&f[inst].args);
            }
        }
        self.pinned.len() > before
    }
}
