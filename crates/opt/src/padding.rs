//! Non-uniform work-groups, on devices whose groups are all of one size.
//!
//! The launch is rounded up to whole groups. The added work-items take part in barriers and
//! collectives, and skip everything else.

use kerngrad_ir::LaunchQuery::{
    EnqueuedLocalSize, GlobalId, GlobalSize, GroupId, LocalId, LocalSize,
};
use kerngrad_ir::{
    Builder, Collective, Combine, Function, GroupQuery, IntOp, Op, Param, ParamKind, Predicate,
    Scalar, Scope, Type, Value,
};
use rustc_hash::FxHashMap;

use crate::predicate::converge;
use crate::variables::unused_name;

/// Where a launch has groups that are cut short.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Partial {
    /// Only along this dimension, and groups are one work-item deep in all later ones.
    Along(u8),
    /// Along any dimensions.
    Anywhere,
}

impl Partial {
    /// There are none if the local sizes divide the global ones.
    pub fn of(global: &[u64], local: &[u64]) -> Option<Self> {
        let first = global.iter().zip(local).position(|(all, own)| !all.is_multiple_of(*own))?;
        let is_last = local[first + 1..].iter().all(|&size| size == 1);
        Some(if is_last { Self::Along(first as u8) } else { Self::Anywhere })
    }

    /// The dimensions whose true global sizes a padded kernel takes.
    pub fn dimensions(self) -> std::ops::Range<u8> {
        match self {
            Self::Along(dimension) => dimension..dimension + 1,
            Self::Anywhere => 0..3,
        }
    }
}

/// Makes a flattened kernel one for a launch that is rounded up to whole groups. It gains an `i64`
/// parameter for each of the [`dimensions`](Partial::dimensions).
pub fn pad_groups(f: &mut Function, partial: Partial) {
    let (body, ops) =
        (f.body, Vec::from_iter(f.walk(f.body).into_iter().map(|it| f[it].op.clone())));
    let source = f.add_region();
    f[source].insts = std::mem::take(&mut f[body].insts);
    let (b, mut answers) = (&mut Builder::new(f, body), Answers::default());
    let mut exists = answers.cut_short(b, partial);
    if partial == Partial::Anywhere && ops.iter().any(counts_members) {
        exists = answers.renumber(b);
    }
    answers.count_sub_groups(b, exists, &ops);
    let (prologue, otherwise) = (b.f[body].insts.clone(), b.f.add_region());
    b.branch(exists, [source, otherwise]);
    f.rewrite(|b, inst| {
        let answer = answers.0.get(&b.f[inst].op).filter(|_| !prologue.contains(&inst));
        answer.map(|&answer| vec![answer])
    });
    assume_whole_groups(f);
    crate::simplify(f);
    if converge(f) {
        crate::simplify(f);
    }
}

/// Makes a flattened kernel one for launches whose groups all have the size that was asked for.
pub fn assume_whole_groups(f: &mut Function) {
    let changed = f.rewrite(|b, inst| {
        let Op::Launch(EnqueuedLocalSize, dimension) = b.f[inst].op else { return None };
        Some(vec![b.launch(LocalSize, dimension)])
    });
    if changed {
        crate::simplify(f);
    }
}

/// Whether the operation goes by linear local ids, and not just by their order.
fn counts_members(op: &Op) -> bool {
    match *op {
        Op::Collective(Scope::WorkGroup, kind) => {
            matches!(kind, Collective::Broadcast | Collective::Shuffle | Collective::ShuffleXor)
        }
        Op::Collective(..) | Op::Barrier(Scope::SubGroup, _) => true,
        Op::Group(query) => !matches!(query, GroupQuery::WorkDim | GroupQuery::FlatMemory),
        _ => false,
    }
}

/// What the source's queries give, where the device would say otherwise.
#[derive(Default)]
struct Answers(FxHashMap<Op, Value>);

impl Answers {
    /// Gives the sizes. Returns whether this work-item is one of the source's.
    fn cut_short(&mut self, b: &mut Builder, partial: Partial) -> Value {
        let mut exists = b.bool(true);
        for dimension in partial.dimensions() {
            let name = unused_name(b.f, &format!("global_size_{dimension}"));
            let param = Param { name, kind: ParamKind::Value { unsigned: false } };
            let all = b.f.add_param(param, Type::I64);
            let [id, group, whole] =
                [GlobalId, GroupId, LocalSize].map(|it| b.launch(it, dimension));
            let before = b.mul(group, whole);
            let left = b.sub(all, before);
            let own = b.int_op(IntOp::SMin, &[whole, left]);
            self.0.insert(Op::Launch(GlobalSize, dimension), all);
            self.0.insert(Op::Launch(LocalSize, dimension), b.named("local_size", own));
            let is_within = b.compare(Predicate::Lt, id, all);
            exists = b.and(exists, is_within);
        }
        exists
    }

    /// Gives the ids of a partial group to the first members of the whole one, so that linear ids
    /// and sub-groups are the same in both. Returns whether this work-item is one of those.
    fn renumber(&mut self, b: &mut Builder) -> Value {
        let mut rest = b.member(Scope::WorkGroup);
        for dimension in 0..3 {
            let size = b.convert(self.0[&Op::Launch(LocalSize, dimension)], Scalar::I32);
            let id = b.int_op(IntOp::URem, &[rest, size]);
            rest = b.int_op(IntOp::UDiv, &[rest, size]);
            let [group, whole] = [GroupId, LocalSize].map(|query| b.launch(query, dimension));
            let (before, id) = (b.mul(group, whole), b.convert(id, Scalar::I64));
            self.0.insert(Op::Launch(LocalId, dimension), id);
            self.0.insert(Op::Launch(GlobalId, dimension), b.add(before, id));
        }
        let zero = b.zero(Type::I32);
        b.compare(Predicate::Eq, rest, zero)
    }

    /// Counts by collectives, since only the device knows how it forms sub-groups.
    fn count_sub_groups(&mut self, b: &mut Builder, exists: Value, ops: &[Op]) {
        let (zero, one) = (b.zero(Type::I32), b.int(Type::I32, 1));
        for (query, id, scope) in [
            (GroupQuery::SubGroupSize, GroupQuery::SubGroupLocalId, Scope::SubGroup),
            (GroupQuery::NumSubGroups, GroupQuery::SubGroupId, Scope::WorkGroup),
        ] {
            if ops.contains(&Op::Group(query)) {
                let id = b.group(id);
                let up_to_own = b.add(id, one);
                let least = b.select(exists, up_to_own, zero);
                let count = b.collective(scope, Collective::Reduce(Combine::Max), &[least]);
                self.0.insert(Op::Group(query), count);
            }
        }
    }
}
