//! Rotation is switched off, block by block, while few trips make their update.
//!
//! It pays for shuffles on every trip, where an atomic under a cutoff costs only when it runs. Both
//! ways are right, so the choice rests on a guess: that a block is like the one before it.

use kerngrad_ir::*;

use super::walk::Walk;
use crate::edit::insert;

/// Rotation starts to pay when some lane updates on more trips of a block than this.
const FEW_UPDATES: i64 = 2;

/// The one test of floats on which all of a walk's common updates rest.
#[derive(Clone, Copy)]
pub struct Cutoff {
    pub branch: Inst,
    /// The arm that has the updates.
    pub within: Region,
}

impl Cutoff {
    pub fn of(f: &Function, nesting: &Nesting, walk: &Walk) -> Option<Self> {
        let within = nesting.parent(walk.common_updates().next()?.inst);
        let branch = nesting.owner(within).filter(|&inst| f[inst].op == Op::If)?;
        let has_all = walk.common_updates().all(|update| nesting.parent(update.inst) == within);
        (has_all && compares_floats(f, f[branch].args[0])).then_some(Self { branch, within })
    }
}

/// A private count of the updates in the latest block.
pub struct Gauge(Value);

impl Gauge {
    /// Makes the loop count.
    pub fn install(f: &mut Function, cutoff: Cutoff) -> Self {
        let count = f.add_variable("updates", Space::Private, Variable::new(Layout::of(Type::I32)));
        let location = f[cutoff.branch].location;
        insert(f, f.body, 0, location, |b| Self(count).reset(b));
        insert(f, cutoff.within, 0, location, |b| {
            let (old, one) = (b.load(count, Type::I32), b.int(Type::I32, 1));
            let new = b.add(old, one);
            b.store(count, new);
        });
        Self(count)
    }

    /// Runs a block in one of two ways, the same in the whole sub-group.
    pub fn choose(
        &self,
        b: &mut Builder,
        dense: impl FnOnce(&mut Builder) -> Vec<Value>,
        sparse: impl FnOnce(&mut Builder) -> Vec<Value>,
    ) -> Vec<Value> {
        let (count, few) = (b.load(self.0, Type::I32), b.int(Type::I32, FEW_UPDATES));
        let is_busy = b.compare(Predicate::Lt, few, count);
        let is_dense = b.collective(Scope::SubGroup, Collective::Reduce(Combine::Or), &[is_busy]);
        self.reset(b);
        b.if_else(is_dense, dense, sparse)
    }

    fn reset(&self, b: &mut Builder) {
        let zero = b.zero(Type::I32);
        b.store(self.0, zero);
    }
}

fn compares_floats(f: &Function, condition: Value) -> bool {
    match f.definition(condition) {
        Some((Op::Compare(_), args)) => f.ty(args[0]).is_float(),
        Some((Op::Int(IntOp::And | IntOp::Or | IntOp::Not), args)) => {
            args.iter().any(|&arg| compares_floats(f, arg))
        }
        _ => false,
    }
}
