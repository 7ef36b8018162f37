//! Arrays of structures of arrays, at the speed of memory.
//!
//! A *record* is rows of one number for each lane, without gaps, at constant offsets from an address.
//! A gang jumps about within its record, which hides the stream from the processor's prefetcher, so
//! the next record is fetched in code. One that is only written need not be fetched at all.
//!
//! This serves records that a table points to, where `lower/prefetch.rs` cannot foresee the next.

use kerngrad_ir::{Function, Inst, Op, ParamKind, Space, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use super::{ALL, Printer};
use crate::vector::lower::Lowered;

/// A smaller record is no more than a stream.
const LEAST_ROWS: usize = 8;
const CACHE_LINE: usize = 64;

/// A row of a record.
#[derive(Clone, Copy)]
pub(super) struct Row {
    bytes: usize,
    record_bytes: usize,
    /// The parameter that holds it, if the kernel only stores to that.
    output: Option<usize>,
}

/// The first access to each row of a record.
pub(super) fn rows(lowered: &Lowered) -> FxHashMap<Inst, Row> {
    let (f, mut groups) = (&lowered.f, FxHashMap::<_, Vec<_>>::default());
    let mut foreseen = FxHashSet::default();
    for inst in f.walk(f.body) {
        if let (Op::Call(_), &[pointer]) = (&f[inst].op, &f[inst].args[..]) {
            foreseen.insert(f.root(pointer));
        }
        let (pointer, ty) = match f[inst].op {
            Op::Load(access) if !access.volatile => (f[inst].args[0], f.ty(f[inst].results[0])),
            Op::Store(access) if !access.volatile => (f[inst].args[0], f.ty(f[inst].args[1])),
            _ => continue,
        };
        // A gather that is repeated a row apart reads much the same rows.
        let is_row = lowered.shapes.get(pointer).step() == Some(ty.bytes() as i64)
            || lowered.indexed.contains(&pointer);
        if is_row && f.ty(pointer).space() == Some(Space::Global) {
            let (address, row) = (f.address(pointer), ty.bytes() * u64::from(lowered.gangs.lanes));
            let group = groups.entry((address.root, address.terms, row as usize)).or_default();
            group.push((address.constant, inst));
        }
    }
    let mut found = FxHashMap::default();
    for ((root, _, bytes), mut rows) in groups {
        rows.sort_by_key(|&(offset, _)| offset);
        rows.dedup_by_key(|&mut (offset, _)| offset);
        let is_dense = rows.windows(2).all(|it| it[1].0.abs_diff(it[0].0) == bytes as u64);
        if is_dense && rows.len() >= LEAST_ROWS && bytes >= CACHE_LINE && !foreseen.contains(&root)
        {
            let row = Row { bytes, record_bytes: bytes * rows.len(), output: output(f, root) };
            found.extend(rows.iter().map(|&(_, inst)| (inst, row)));
        }
    }
    found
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

impl Printer<'_> {
    /// Does what a row of a record needs. Returns whether that includes the access itself.
    pub(super) fn row_of_record(&mut self, inst: Inst) -> bool {
        let Some(&Row { bytes, record_bytes, output }) = self.rows.get(&inst) else { return false };
        let args = &self.f[inst].args;
        let first = match self.f.definition(args[0]) {
            Some((&Op::Offset { stride }, &[base, index])) if self.varies(args[0]) => {
                format!("{} + (int){} * {stride}LL", self.operand(base), self.lane(index, "0"))
            }
            _ => self.operand(args[0]),
        };
        if let Some(index) = output.filter(|_| self.mask == ALL && !self.varies(args[0])) {
            let (name, x) = (self.helper("stream", self.held(args[1])), self.vector(args[1]));
            self.line(format!("{name}({first}, {x}, kg_call->arguments[{index}].bytes);"));
            return true;
        }
        // A prefetch cannot fault, so the last record needs no care.
        for ahead in (record_bytes..record_bytes + bytes).step_by(CACHE_LINE) {
            self.line(format!("__builtin_prefetch({first} + {ahead});"));
        }
        false
    }

    /// Stores that pass the caches by are not ordered with the end of the launch.
    pub(super) fn end_streams(&mut self) {
        if self.rows.values().any(|row| row.output.is_some()) {
            self.line("KG_END_STREAMS();");
        }
    }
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
