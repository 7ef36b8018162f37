//! Recognises float atomics that are written as loops over integer atomics.
//!
//! The matching is by data flow: one trip of the loop is evaluated for each way that its
//! comparisons can turn out, so the spelling of the loop does not matter.

mod compare_exchange;
mod exchange;
mod trial;

use kerngrad_ir::{AtomicOp, Builder, Function, Inst, Op, Region, Value, ValueMap};
use rustc_hash::FxHashSet;

use self::trial::unwrapped;
use crate::pipeline::{CLEAN_UP, run};
use crate::query::{defined_in, is_zero};

pub(crate) fn recognise(f: &mut Function) -> bool {
    let is_swap = |&inst: &Inst| {
        matches!(f[inst].op, Op::Atomic(AtomicOp::Exchange | AtomicOp::CompareExchange, _))
    };
    if !f.walk(f.body).iter().any(is_swap) {
        return false;
    }
    let used = used_values(f);
    let (mut first_reads, mut renamed) = (Vec::new(), ValueMap::default());
    let changed = f.rewrite(|b, inst| {
        let spin = Spin::of(b.f, inst)?;
        let results = compare_exchange::replace(b, &spin)
            .or_else(|| exchange::replace(b, &spin, &used, &mut renamed))?;
        first_reads
            .extend(b.f[inst].args.iter().filter_map(|&initial| spin.read_behind(b.f, initial)));
        first_reads.extend(spin.first_reads(b.f));
        Some(results)
    });
    if changed {
        // A first read is volatile or atomic only to serve the loop, so it goes with the loop.
        f.replace_uses(f.body, |value| renamed.get(value));
        run(f, &CLEAN_UP);
        let used = used_values(f);
        f.retain(f.body, &mut |f, inst| {
            !first_reads.contains(&inst) || used.contains(&f[inst].results[0])
        });
    }
    changed
}

fn used_values(f: &Function) -> FxHashSet<Value> {
    let returned = f[f.body].yields.iter().copied();
    f.walk(f.body).into_iter().flat_map(|inst| f.uses(inst)).chain(returned).collect()
}

/// A loop that does nothing but compute, read, and swap the contents of one address.
struct Spin {
    inst: Inst,
    body: Region,
    pointer: Value,
    swaps: Vec<Inst>,
    /// What can be computed before the loop, in order.
    prelude: Vec<Inst>,
    /// The values that the loop defines, less those of the prelude.
    varying: FxHashSet<Value>,
}

impl Spin {
    fn of(f: &Function, inst: Inst) -> Option<Self> {
        let body = *f[inst].regions.first().filter(|_| matches!(f[inst].op, Op::Loop))?;
        let inside = f.walk(body);
        let is_swap = |&inst: &Inst| matches!(f[inst].op, Op::Atomic(..)) && !only_reads(f, inst);
        let mut swaps: Vec<Inst> = inside.iter().copied().filter(is_swap).collect();
        if swaps.is_empty() {
            // An update that was folded away leaves a swap of the old value for itself.
            let compares =
                |&inst: &Inst| matches!(f[inst].op, Op::Atomic(AtomicOp::CompareExchange, _));
            swaps.extend(inside.iter().copied().rfind(compares));
        }
        let pointer = f[*swaps.first()?].args[0];
        let mut spin =
            Self { inst, body, pointer, swaps, prelude: Vec::new(), varying: defined_in(f, body) };
        for inst in inside {
            let (op, args) = (&f[inst].op, &f[inst].args);
            let is_movable = op.is_speculatable()
                || (f[body].insts.contains(&inst) && spin.is_unrelated(f, inst));
            let accesses_address = matches!(op, Op::Load(_) | Op::Atomic(..)) && args[0] == pointer;
            if is_movable && !args.iter().any(|arg| spin.varying.contains(arg)) {
                spin.varying.remove(&f[inst].results[0]);
                spin.prelude.push(inst);
            } else if !(op.is_pure() || *op == Op::If || accesses_address) {
                return None;
            }
        }
        (!spin.varying.contains(&pointer)).then_some(spin)
    }

    /// Whether `inst` only computes, or plainly loads from another buffer than the one updated.
    fn is_unrelated(&self, f: &Function, inst: Inst) -> bool {
        match f[inst].op {
            Op::Load(access) => !access.volatile && f.root(f[inst].args[0]) != f.root(self.pointer),
            ref op => op.is_pure(),
        }
    }

    /// The read of the address that gives the bits of `value`.
    fn read_behind(&self, f: &Function, value: Value) -> Option<Inst> {
        f.producer(unwrapped(f, value))
            .filter(|&inst| only_reads(f, inst) && f[inst].args[0] == self.pointer)
    }

    /// The reads before the loop that its instructions use.
    fn first_reads(&self, f: &Function) -> Vec<Inst> {
        let operands = f.walk(self.body).into_iter().flat_map(|inst| f.uses(inst));
        operands.filter_map(|value| self.read_behind(f, value)).collect()
    }

    fn copy_prelude(&self, b: &mut Builder) -> ValueMap {
        let mut map = ValueMap::default();
        for &inst in &self.prelude {
            b.copy(inst, &mut map);
        }
        map
    }
}

/// A load, or an atomic that leaves memory as it was.
fn only_reads(f: &Function, inst: Inst) -> bool {
    match (&f[inst].op, &f[inst].args[..]) {
        (Op::Load(_) | Op::Atomic(AtomicOp::Load, _), _) => true,
        (Op::Atomic(AtomicOp::Or | AtomicOp::Xor | AtomicOp::Add, _), &[_, operand]) => {
            f.ty(operand).is_int() && is_zero(f, operand)
        }
        (Op::Atomic(AtomicOp::CompareExchange, _), &[_, expected, desired]) => expected == desired,
        _ => false,
    }
}
