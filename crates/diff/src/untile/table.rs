//! A tile that has the start of a buffer at the same offsets, as a copy of a filter's weights does.

use kerngrad_ir::*;

use super::Needs;
use super::source::buffer_read;
use crate::index::{Guard, Indexing, Site};

/// The buffer that all of `stores` copy from in this way.
pub fn copied_buffer(
    indexing: &Indexing,
    stores: &[Site],
    guard: &mut Guard,
) -> Option<(Value, Access)> {
    let (f, mut proofs) = (indexing.f, Guard::default());
    let reads = stores.iter().map(|store| {
        let (pointer, access) = buffer_read(f, f[store.inst].args[1])?;
        let offset =
            indexing.place(indexing.nesting.parent(store.inst)).offset(pointer).under(&mut proofs);
        (offset == store.offset.value && !offset.is_lost()).then_some((f.root(pointer), access))
    });
    let reads: Vec<(Value, Access)> = reads.collect::<Option<_>>()?;
    let first = reads.first().copied().filter(|first| reads.iter().all(|read| read == first))?;
    guard.include(&proofs);
    Some(first)
}

/// Returns the buffer.
pub fn read_through(
    f: &mut Function,
    (buffer, access): (Value, Access),
    loads: &[Site],
    needs: &mut Needs,
) -> Option<Value> {
    for load in loads {
        needs.reach(f, buffer, &load.offset.value, load.ty, &load.facts)?;
    }
    f.rewrite(|b, inst| {
        let load = loads.iter().find(|load| load.inst == inst)?;
        let pointer = b.rebase(b.f[inst].args[0], buffer, 1);
        Some(vec![b.value(Op::Load(access), &[pointer], load.ty)])
    });
    Some(buffer)
}
