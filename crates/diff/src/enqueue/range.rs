//! A child's range, and the groups of a batch that run it.
//!
//! A batch is one row of groups. A child whose work-items cooperate gets a real group for each of
//! its own. Any other gets as many groups of [`PLAIN_GROUP`] as its work-items fill.

use kerngrad_ir::*;

pub(super) const PLAIN_GROUP: i64 = 64;
pub(super) const LARGEST_GROUP: i64 = 4096;
/// A child has fewer work-items, so that its ids can be taken apart in 32 bits.
pub(super) const TOO_MANY: i64 = 1 << 31;

pub(super) struct Range {
    dimensions: Value,
    offset: [Value; 3],
    global: [Value; 3],
    local: [Value; 3],
}

/// The groups that a child needs.
pub(super) struct Extent {
    pub groups: Value,
    pub group_size: Value,
    pub is_valid: Value,
    /// Whether its groups are all whole, if they need to be.
    pub is_uniform: Value,
}

/// What a work-item of a child is told.
struct Ids {
    /// Its global id without the offset.
    position: [Value; 3],
    local: [Value; 3],
    group: [Value; 3],
}

impl Range {
    /// From the first fields of a record.
    pub fn new(fields: &[Value]) -> Self {
        let three = |first: usize| [0, 1, 2].map(|dimension| fields[first + dimension]);
        Self { dimensions: fields[0], offset: three(1), global: three(4), local: three(7) }
    }

    pub fn extent(&self, b: &mut Builder, is_cooperative: bool) -> Extent {
        let (items, few_items) = bounded_product(b, self.global, TOO_MANY - 1);
        let (members, few_members) = bounded_product(b, self.local, LARGEST_GROUP);
        let (zero, one) = (b.zero(Type::I64), b.int(Type::I64, 1));
        let has_members = b.compare(Predicate::Ne, members, zero);
        let is_small = b.and(few_items, few_members);
        let is_valid = b.and(is_small, has_members);
        let mut is_uniform = b.bool(true);
        for (global, local) in self.global.into_iter().zip(self.local).filter(|_| is_cooperative) {
            let local = b.int_op(IntOp::UMax, &[local, one]);
            let rest = b.int_op(IntOp::URem, &[global, local]);
            let is_whole = b.compare(Predicate::Eq, rest, zero);
            is_uniform = b.and(is_uniform, is_whole);
        }
        let group_size = match is_cooperative {
            true => b.int_op(IntOp::UMax, &[members, one]),
            false => b.int(Type::I64, PLAIN_GROUP),
        };
        Extent { groups: divide_up(b, items, group_size), group_size, is_valid, is_uniform }
    }

    /// The size of a batch's groups, if it is always the same.
    pub fn group_size(&self, f: &Function, is_cooperative: bool) -> Option<u32> {
        let members =
            || self.local.iter().try_fold(1_i64, |all, &it| all.checked_mul(f.as_int(it)?));
        let size = if is_cooperative { members()? } else { PLAIN_GROUP };
        (1..=LARGEST_GROUP).contains(&size).then_some(size as u32)
    }

    /// Appends `body` as the work of the child's `group`th group in the batch, with the child's ids.
    pub fn run(&self, b: &mut Builder, group: Value, is_cooperative: bool, body: Region) {
        let member = b.launch(LaunchQuery::LocalId, 0);
        let counts = [0, 1, 2].map(|d| divide_up(b, self.global[d], self.local[d]));
        let (ids, is_inside) = if is_cooperative {
            let (group, local) = (self.split(b, group, counts), self.split(b, member, self.local));
            let position = [0, 1, 2].map(|d| position(b, group[d], self.local[d], local[d]));
            (Ids { position, local, group }, b.bool(true))
        } else {
            let size = b.int(Type::I64, PLAIN_GROUP);
            let (item, (items, _)) =
                (position(b, group, size, member), bounded_product(b, self.global, TOO_MANY));
            let position = self.split(b, item, self.global);
            let [local, group] = [IntOp::URem, IntOp::UDiv]
                .map(|op| [0, 1, 2].map(|d| in_32_bits(b, op, position[d], self.local[d])));
            (Ids { position, local, group }, b.compare(Predicate::Lt, item, items))
        };
        let mut answers = ValueMap::default();
        for inst in b.f.walk(body) {
            let answer = match b.f[inst].op {
                Op::Group(GroupQuery::WorkDim) => b.convert(self.dimensions, Scalar::I32),
                Op::Launch(query, d) => {
                    self.answer(b, query, d.into(), &ids, counts, is_cooperative)
                }
                _ => continue,
            };
            answers.insert(b.f[inst].results[0], answer);
        }
        b.f.replace_uses(body, |value| answers.get(value));
        let nothing = b.f.add_region();
        b.branch(is_inside, [body, nothing]);
    }

    fn answer(
        &self,
        b: &mut Builder,
        query: LaunchQuery,
        d: usize,
        ids: &Ids,
        counts: [Value; 3],
        is_uniform: bool,
    ) -> Value {
        match query {
            LaunchQuery::GlobalId => b.add(self.offset[d], ids.position[d]),
            LaunchQuery::LocalId => ids.local[d],
            LaunchQuery::GroupId => ids.group[d],
            LaunchQuery::GlobalSize => self.global[d],
            LaunchQuery::NumGroups => counts[d],
            LaunchQuery::GlobalOffset => self.offset[d],
            LaunchQuery::LocalSize if !is_uniform => {
                let first = b.sub(ids.position[d], ids.local[d]);
                let left = b.sub(self.global[d], first);
                b.int_op(IntOp::SMin, &[self.local[d], left])
            }
            LaunchQuery::LocalSize | LaunchQuery::EnqueuedLocalSize => self.local[d],
        }
    }

    /// The three indices of `linear` in a block of `extents`, dimension 0 fastest.
    fn split(&self, b: &mut Builder, mut linear: Value, extents: [Value; 3]) -> [Value; 3] {
        [0, 1, 2].map(|d| {
            if self.global[d + 1..].iter().all(|&later| b.f.as_int(later) == Some(1)) {
                return std::mem::replace(&mut linear, b.zero(Type::I64));
            }
            let index = in_32_bits(b, IntOp::URem, linear, extents[d]);
            linear = in_32_bits(b, IntOp::UDiv, linear, extents[d]);
            index
        })
    }
}

fn position(b: &mut Builder, group: Value, size: Value, member: Value) -> Value {
    let first = b.mul(group, size);
    b.add(first, member)
}

/// GPUs divide many times faster so.
fn in_32_bits(b: &mut Builder, op: IntOp, x: Value, y: Value) -> Value {
    let operands = [x, y].map(|operand| b.convert(operand, Scalar::I32));
    let result = b.int_op(op, &operands);
    b.convert_with(Conversion::UNSIGNED, result, Scalar::I64)
}

fn divide_up(b: &mut Builder, x: Value, y: Value) -> Value {
    let (sum, one) = (b.int_op(IntOp::WrappingAdd, &[x, y]), b.int(Type::I64, 1));
    let last = b.int_op(IntOp::WrappingSub, &[sum, one]);
    in_32_bits(b, IntOp::UDiv, last, y)
}

/// The product, and whether it and all on the way to it are at most `limit`.
fn bounded_product(b: &mut Builder, factors: [Value; 3], limit: i64) -> (Value, Value) {
    let limit = b.int(Type::I64, limit);
    factors.into_iter().fold((b.int(Type::I64, 1), b.bool(true)), |(product, fits), factor| {
        let product = b.int_op(IntOp::WrappingMul, &[product, factor]);
        let greater = b.int_op(IntOp::UMax, &[product, factor]);
        let is_small = b.compare(Predicate::ULe, greater, limit);
        (product, b.and(fits, is_small))
    })
}
