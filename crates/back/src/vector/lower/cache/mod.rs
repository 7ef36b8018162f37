//! Tells the caches of the streams that the processor does not foresee.

mod next_group;
mod records;

use std::ops::Range;

use kerngrad_ir::{Function, Inst, Op, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::vector::gangs::Gangs;
use crate::vector::shape::Shapes;

pub const CACHE_LINE: usize = 64;

/// What goes with a load or a store.
#[derive(Clone)]
pub enum CacheHint {
    /// A guess at its address in the next work-group.
    NextGroup(Value),
    /// It moves a row of a record.
    Record {
        /// The same row of the next record, in bytes from this one.
        next: Range<usize>,
        /// The parameter that holds it, if the kernel only stores to that.
        output: Option<usize>,
    },
}

/// A load or a store of global memory.
struct Transfer {
    inst: Inst,
    pointer: Value,
    /// What each lane moves.
    bytes: u64,
    is_consecutive: bool,
    is_volatile: bool,
}

/// Only the hints use the addresses that this adds, so no removal of dead code may follow.
pub fn hints(
    f: &mut Function,
    gangs: Gangs,
    widened: &mut FxHashSet<Value>,
    indexed: &FxHashSet<Value>,
) -> FxHashMap<Inst, CacheHint> {
    let mut transfers = transfers(f, &Shapes::of(f, widened));
    let mut hints = next_group::hints(f, &transfers, widened);
    let foreseen = FxHashSet::from_iter(hints.keys().map(|&inst| f.root(f[inst].args[0])));
    transfers.retain(|transfer| !foreseen.contains(&f.root(transfer.pointer)));
    hints.extend(records::hints(f, &transfers, gangs, indexed));
    hints
}

fn transfers(f: &Function, shapes: &Shapes) -> Vec<Transfer> {
    let transfer = |inst: Inst| {
        let (access, moved) = match f[inst].op {
            Op::Load(access) => (access, f[inst].results[0]),
            Op::Store(access) => (access, f[inst].args[1]),
            _ => return None,
        };
        let (pointer, bytes) = (f[inst].args[0], f.ty(moved).bytes());
        let is_consecutive = shapes.get(pointer).step() == Some(bytes as i64);
        let transfer =
            Transfer { inst, pointer, bytes, is_consecutive, is_volatile: access.volatile };
        (f.ty(pointer).space() == Some(Space::Global)).then_some(transfer)
    };
    f.walk(f.body).into_iter().filter_map(transfer).collect()
}
