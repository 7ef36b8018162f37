//! Gaps between the rows of a tile that is accessed down its columns.
//!
//! After an exchange or a rotation, lanes read different rows at once. Rows whose length is a
//! multiple of a large power of two start in the same banks, and such reads take turns.
//!
//! Legal for a local variable that is only used by typed accesses, none of which can straddle a gap.

use std::collections::BTreeMap;

use kerngrad_ir::*;

use super::stage;
use crate::Topic;
use crate::accumulate::lowering::Context;
use crate::accumulate::memory;
use crate::interface::param_name;
use crate::memory::{accessed_type, only_scalar};

/// In bytes.
pub const WIDEST_ACCESS: u64 = 16;
/// An index is taken apart no deeper than this.
const MAX_DEPTH: u32 = 8;
/// The bytes of one word in each bank.
const ALL_BANKS: u64 = 128;

/// Neighbouring lanes access `root` this many bytes apart.
#[derive(Clone, Copy)]
pub struct Strided {
    pub root: Value,
    pub bytes: u64,
}

/// The accesses among `insts` whose addresses move evenly with `index`.
pub fn strided(f: &Function, insts: &[Inst], index: Value) -> Vec<Strided> {
    let accesses = insts.iter().filter(|&&inst| f[inst].op.accesses_memory());
    let strided = accesses.filter_map(|&inst| {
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
    let (mut room, shadows) =
        (stage::room(f, context.geometry.trust), memory::roots(f, memory::is_accumulate));
    // What is read on each trip comes first.
    let mut rows: Vec<(Value, u64)> = rows.into_iter().collect();
    rows.sort_by_key(|(root, _)| shadows.contains(root));
    for (root, row) in rows {
        let is_shadow = shadows.contains(&root);
        let Some(padding) = Padding::of(f, root, row, is_shadow) else { continue };
        // The schedule would no longer know a padded shadow, so it needs room for all of itself.
        let needed = padding.bytes() - if is_shadow { 0 } else { padding.unpadded };
        if needed <= room {
            room -= needed;
            let text =
                format!("`{}` gets a gap after every {} bytes", param_name(f, root), padding.row);
            context.note(f.location, Topic::Lowered, text);
            padding.apply(f, root);
        }
    }
}

/// All in bytes.
struct Padding {
    word: Scalar,
    unpadded: u64,
    row: u64,
    gap: u64,
}

impl Padding {
    /// A tile is read in wide loads, and a shadow updated one word at a time.
    fn of(f: &Function, root: Value, row: u64, is_shadow: bool) -> Option<Self> {
        let layout = &f.as_variable(root)?.layout;
        let word = only_scalar(layout).filter(|word| word.bytes() >= 4)?;
        let gap = if is_shadow { word.bytes() } else { WIDEST_ACCESS };
        let fits = f.ty(root).space() == Some(Space::Local) && has_simple_accesses(f, root, word);
        (fits && row > gap).then(|| {
            let row = if is_shadow { row.max(ALL_BANKS) } else { row };
            Self { word, unpadded: layout.size(), row, gap }
        })
    }

    fn bytes(&self) -> u64 {
        self.unpadded + self.unpadded.div_ceil(self.row) * self.gap
    }

    fn apply(&self, f: &mut Function, root: Value) {
        let layout = Layout::array(Layout::of(self.word.into()), self.bytes() / self.word.bytes());
        let (name, variable) = (param_name(f, root), Variable::new(layout));
        let padded = f.add_variable(&name, Space::Local, Variable { align: self.gap, ..variable });
        f.rewrite(|b, inst| {
            memory::access(&b.f[inst].op)?;
            let pointer = Some(b.f[inst].args[0]).filter(|&pointer| b.f.root(pointer) == root)?;
            let rows = Offset::of(b.f, pointer).rows(b, self.row);
            let unpadded = b.rebase(pointer, padded, 1);
            b.f[inst].args[0] = b.offset(unpadded, rows, self.gap);
            if let Op::Load(access)
            | Op::Store(access)
            | Op::Accumulate(access, _)
            | Op::Take(access) = &mut b.f[inst].op
            {
                access.align = access.align.min(self.gap);
            }
            None
        });
    }
}

/// Whether each access to `root` is to words that lie within one aligned [`WIDEST_ACCESS`].
fn has_simple_accesses(f: &Function, root: Value, word: Scalar) -> bool {
    let reaches = |value| f.ty(value).is_pointer() && f.roots_may_alias(f.root(value), root);
    let is_simple = |inst: Inst| match (memory::access(&f[inst].op), accessed_type(f, inst)) {
        (Some(access), Some(ty)) => {
            f.root(f[inst].args[0]) == root
                && ty.scalar() == Some(word)
                && ty.bytes() <= access.align.min(WIDEST_ACCESS)
        }
        _ => matches!(f[inst].op, Op::Offset { .. }),
    };
    f.walk(f.body).into_iter().filter(|&inst| f.uses(inst).any(reaches)).all(is_simple)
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
