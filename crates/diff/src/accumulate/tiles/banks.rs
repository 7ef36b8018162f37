//! Gaps between the rows of a tile that is read down its columns.
//!
//! After an exchange or a rotation, lanes read different rows at once. Rows whose length is a
//! multiple of a large power of two start in the same banks, and such reads take turns.
//!
//! Legal for a local variable that is only used by typed accesses, none of which can straddle a gap.

use std::collections::BTreeMap;

use kerngrad_ir::*;

use super::stage;
use crate::Topic;
use crate::accumulate::lowering::{Context, name};
use crate::accumulate::memory;
use crate::memory::accessed_type;

/// In bytes. A gap is as wide, so that it keeps wide accesses aligned.
pub const WIDEST_ACCESS: u64 = 16;
/// An index is taken apart no deeper than this.
const MAX_DEPTH: u32 = 8;

/// Neighbouring lanes access `root` this many bytes apart.
#[derive(Clone, Copy)]
pub struct Strided {
    pub root: Value,
    pub bytes: u64,
}

/// The loads among `insts` whose addresses move evenly with `index`.
pub fn strided_loads(f: &Function, insts: &[Inst], index: Value) -> Vec<Strided> {
    let loads = insts.iter().filter(|&&inst| matches!(f[inst].op, Op::Load(_)));
    let strided = loads.filter_map(|&inst| {
        let bytes = Offset::of(f, f[inst].args[0]).terms.get(&index)?.unsigned_abs();
        Some(Strided { root: f.root(f[inst].args[0]), bytes })
    });
    strided.collect()
}

pub fn pad(f: &mut Function, strided: &[Strided], context: &mut Context) {
    let mut rows: BTreeMap<Value, u64> = BTreeMap::new();
    for &Strided { root, bytes } in strided.iter().filter(|strided| strided.bytes > 0) {
        let row = rows.entry(root).or_default();
        *row = (*row).max(1 << bytes.trailing_zeros());
    }
    for (root, row) in rows {
        let pays = row > WIDEST_ACCESS && gap_bytes(f, root, row) <= stage::room(f);
        if let Some(element) = element_to_pad(f, root).filter(|_| pays) {
            let text = format!("`{}` gets a gap after every {row} bytes", name(f, root));
            context.note(f.location, Topic::Lowered, text);
            spread(f, root, element, row);
        }
    }
}

fn gap_bytes(f: &Function, root: Value, row: u64) -> u64 {
    f.root_layout(root).map_or(0, Layout::size).div_ceil(row) * WIDEST_ACCESS
}

/// What the variable is an array of, if it may have gaps.
fn element_to_pad(f: &Function, root: Value) -> Option<Layout> {
    let mut element = &f.as_variable(root)?.layout;
    while let Layout::Array(inner, _) = element {
        element = inner;
    }
    let reaches = |value| f.ty(value).is_pointer() && f.roots_may_alias(f.root(value), root);
    let is_simple = |inst: Inst| match (memory::access(&f[inst].op), accessed_type(f, inst)) {
        (Some(access), Some(ty)) => {
            f.root(f[inst].args[0]) == root
                && !ty.is_pointer()
                && ty.bytes() <= access.align.min(WIDEST_ACCESS)
        }
        _ => matches!(f[inst].op, Op::Offset { .. }),
    };
    let mut users = f.walk(f.body).into_iter().filter(|&inst| f.uses(inst).any(reaches));
    let fits =
        f.ty(root).space() == Some(Space::Local) && WIDEST_ACCESS.is_multiple_of(element.size());
    (fits && users.all(is_simple)).then(|| element.clone())
}

fn spread(f: &mut Function, root: Value, element: Layout, row: u64) {
    let bytes = f.root_layout(root).map_or(0, Layout::size);
    let count = (bytes + gap_bytes(f, root, row)) / element.size();
    let variable =
        Variable { align: WIDEST_ACCESS, ..Variable::new(Layout::array(element, count)) };
    let name = name(f, root).to_owned();
    let padded = f.add_variable(&name, Space::Local, variable);
    f.rewrite(|b, inst| {
        let access = memory::access(&b.f[inst].op)?;
        let pointer = Some(b.f[inst].args[0]).filter(|&pointer| b.f.root(pointer) == root)?;
        let (unpadded, rows) =
            (b.rebase(pointer, padded, 1), Offset::of(b.f, pointer).rows(b, row));
        b.f[inst].args[0] = b.offset(unpadded, rows, WIDEST_ACCESS);
        if let Op::Load(own) | Op::Store(own) | Op::Accumulate(own, _) | Op::Take(own) =
            &mut b.f[inst].op
        {
            own.align = access.align.min(WIDEST_ACCESS);
        }
        None
    });
}

/// How many bytes a pointer is into its root: `constant + Σ value * factor`.
#[derive(Default)]
struct Offset {
    constant: i64,
    terms: BTreeMap<Value, i64>,
}

impl Offset {
    fn of(f: &Function, pointer: Value) -> Self {
        let address = f.address(pointer);
        let mut offset = Self { constant: address.constant, ..Self::default() };
        for (index, stride) in address.terms {
            offset.add(f, index, stride as i64, MAX_DEPTH);
        }
        offset
    }

    /// Only arithmetic that cannot wrap is taken apart.
    fn add(&mut self, f: &Function, value: Value, factor: i64, depth: u32) {
        if let Some(constant) = f.as_int(value) {
            self.constant = self.constant.wrapping_add(constant.wrapping_mul(factor));
            return;
        }
        let parts = match f.definition(value).filter(|_| depth > 0) {
            Some((Op::Add, &[x, y])) => Some(vec![(x, 1), (y, 1)]),
            Some((Op::Sub, &[x, y])) => Some(vec![(x, 1), (y, -1)]),
            Some((Op::Mul, &[x, y])) => f.as_int(y).map(|y| vec![(x, y)]),
            _ => None,
        };
        let Some(parts) = parts else {
            let sum = self.terms.entry(value).or_default();
            *sum = sum.wrapping_add(factor);
            return;
        };
        for (part, times) in parts {
            self.add(f, part, factor.wrapping_mul(times), depth - 1);
        }
    }

    /// How many rows of this many bytes, a power of two, come before. Whole rows are counted
    /// apart from the rest, so that the target's compiler sees which addresses are adjacent.
    fn rows(&self, b: &mut Builder, row: u64) -> Value {
        let (shift, row) = (row.trailing_zeros(), row as i64);
        let [mut whole, mut rest] = [b.zero(Type::I64); 2];
        let mut grain = row;
        for (&value, &factor) in &self.terms {
            let (sum, factor) = match factor % row {
                0 => (&mut whole, factor / row),
                _ => {
                    grain = grain.min(1 << factor.trailing_zeros());
                    (&mut rest, factor)
                }
            };
            let (value, factor) = (b.convert(value, Scalar::I64), b.int(Type::I64, factor));
            let product = b.mul(value, factor);
            *sum = b.add(*sum, product);
        }
        let within = self.constant.rem_euclid(row) / grain * grain;
        let [within, shift, before] =
            [within, shift.into(), self.constant.div_euclid(row)].map(|n| b.int(Type::I64, n));
        let rest = b.add(rest, within);
        let more = b.int_op(IntOp::SShr, &[rest, shift]);
        let rows = b.add(whole, more);
        b.add(rows, before)
    }
}
