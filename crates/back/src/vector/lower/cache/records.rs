//! Arrays of structures of arrays, at the speed of memory.
//!
//! A *record* is rows of one number for each lane, without gaps, at constant offsets from an address.
//! A gang jumps about within its record, which hides the stream from the processor's prefetcher, so
//! the next record is fetched in code. One that is only written need not be fetched at all.
//!
//! This serves records that a table points to, where the next group's address cannot be guessed.

use kerngrad_ir::{Function, Inst, Op, ParamKind, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{CACHE_LINE, CacheHint, Transfer};
use crate::vector::gangs::Gangs;

/// A smaller record is no more than a stream.
const LEAST_ROWS: usize = 8;

/// A hint for the first access to each row of a record.
pub(super) fn hints(
    f: &Function,
    transfers: &[Transfer],
    gangs: Gangs,
    indexed: &FxHashSet<Value>,
) -> Vec<(Inst, CacheHint)> {
    let mut groups = FxHashMap::<_, Vec<_>>::default();
    // A gather that is repeated a row apart reads much the same rows.
    let is_row = |it: &&Transfer| it.is_consecutive || indexed.contains(&it.pointer);
    for transfer in transfers.iter().filter(is_row).filter(|it| !it.is_volatile) {
        let (address, row) = (f.address(transfer.pointer), transfer.bytes * u64::from(gangs.lanes));
        let group = groups.entry((address.root, address.terms, row as usize)).or_default();
        group.push((address.constant, transfer.inst));
    }
    let mut hints = Vec::new();
    for ((root, _, bytes), mut rows) in groups {
        rows.sort_by_key(|&(offset, _)| offset);
        rows.dedup_by_key(|&mut (offset, _)| offset);
        let is_dense = rows.windows(2).all(|it| it[1].0.abs_diff(it[0].0) == bytes as u64);
        if is_dense && rows.len() >= LEAST_ROWS && bytes >= CACHE_LINE {
            let record = bytes * rows.len();
            let hint = CacheHint::Record { next: record..record + bytes, output: output(f, root) };
            hints.extend(rows.iter().map(|&(_, inst)| (inst, hint.clone())));
        }
    }
    hints
}

fn output(f: &Function, root: Value) -> Option<usize> {
    let index = f.param_index(root)?;
    let is_only_stored = || {
        f.walk(f.body).into_iter().all(|inst| {
            matches!(f[inst].op, Op::Offset { .. } | Op::Store(_))
                || f.uses(inst).all(|used| f.root(used) != root)
        })
    };
    let is_apart = matches!(f.params[index].kind, ParamKind::Buffer { restrict: true, .. });
    (is_apart && is_only_stored()).then_some(index)
}

#[cfg(test)]
mod tests {
    /// The C of a kernel that clears so many floats, `pitch` apart, for each work-item.
    fn clearing(qualifier: &str, rows: usize, pitch: usize) -> String {
        let store = |row| {
            format!(
                "%r{row}: *global = offset.4 %own, {}:i64\nstore %r{row}, 0.0:f32\n",
                row * pitch
            )
        };
        let text = format!(
            "kernel clear(%y: *global f32 {qualifier}, %table: *global i64) group_size(16, 1, 1) {{
               %lane: i64 = local_id.0
               %group: i64 = group_id.0
               %entry: *global = offset.8 %table, %group
               %number: i64 = load %entry
               %record: *global = offset.{} %y, %number
               %own: *global = offset.4 %record, %lane
               {}}}",
            4 * rows * pitch,
            String::from_iter((0..rows).map(store))
        );
        crate::vector::emit_c(&[text.parse().unwrap()], None).unwrap()
    }

    #[test]
    fn only_large_dense_records_are_fetched_ahead() {
        assert_eq!(clearing("", 9, 16).matches(" + 576);").count(), 9);
        for c in [clearing("", 7, 16), clearing("", 9, 1000)] {
            assert!(!c.contains("__builtin_prefetch("), "{c}");
        }
    }

    #[test]
    fn only_outputs_that_nothing_reads_are_streamed() {
        let streams = |qualifier| clearing(qualifier, 9, 16).matches("[0].bytes);").count();
        assert_eq!([streams("restrict"), streams("")], [9, 0]);
    }
}
