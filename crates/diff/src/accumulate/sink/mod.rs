//! Sums in registers what goes to one address, and across the group what all send there.
//!
//! Accumulations commute, so one may wait until something could observe it: another kind of access
//! to its buffer, or a barrier if the buffer has any such access. It may leave a loop or a branch
//! if its address can be computed outside. A sum of zero is then not added, so memory that no trip
//! or branch would have touched, and that may not exist, stays untouched.

mod addresses;
mod converge;
mod groups;

use std::iter::repeat;

pub use converge::leave_branches;
use groups::Group;
use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::lowering::{Lowering, Pass};
use super::memory::{Sum, is_nonzero};
use crate::Topic;
use crate::edit::{insert, position};
use crate::interface::param_name;

/// With fewer neighbours at one address, finding them costs more than it saves.
const SMALLEST_BATCH: i64 = 16;

/// Prepares for `lower` to reduce inside loops.
pub fn converge(lowering: &mut Lowering) -> bool {
    lowering.context.allows(Pass::Reductions)
        && lowering.f.is_kernel
        && converge::loops(&mut lowering.f)
}

pub fn lower(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let (f, groups) = (indexing.f, groups::find(&indexing, context));
    let mut regions = Vec::new();
    for group in &groups {
        regions.push(indexing.nesting.parent(group.first));
        let how = if group.is_reduced { "across the work-group" } else { "in a register" };
        for &member in &group.members {
            let text = format!(
                "updates of `{}` are summed {how}, then added once",
                param_name(f, f.root(f[member].args[0]))
            );
            context.note(f[member].location, Topic::Lowered, text);
        }
    }
    let f = &mut lowering.f;
    let sums: Vec<Sum> =
        groups.iter().zip(regions).map(|(group, region)| surround(f, region, group)).collect();
    let sum_of = groups.iter().zip(sums).flat_map(|(it, sum)| it.members.iter().zip(repeat(sum)));
    let sum_of = FxHashMap::from_iter(sum_of);
    f.rewrite(|b, inst| {
        sum_of.get(&inst)?.add(b, b.f[inst].args[1]);
        Some(Vec::new())
    })
}

/// Starts a sum before the group's stretch, and adds it to memory after.
fn surround(f: &mut Function, region: Region, group: &Group) -> Sum {
    let model = f[group.members[group.members.len() - 1]].clone();
    let (name, ty) = (param_name(f, f.root(model.args[0])), f.ty(model.args[1]));
    let sum = insert(f, region, position(f, region, group.first), model.location, |b| {
        Sum::start(b, &name, ty)
    });
    insert(f, region, position(f, region, group.last) + 1, model.location, |b| {
        let (mut total, mut wanted) = (sum.total(b), b.bool(true));
        if group.is_reduced {
            total = b.collective(Scope::WorkGroup, Collective::Reduce(Combine::Add), &[total]);
            wanted = (0..3).fold(wanted, |wanted, dimension| {
                let (id, zero) = (b.launch(LaunchQuery::LocalId, dimension), b.zero(Type::I64));
                let is_first = b.compare(Predicate::Eq, id, zero);
                b.and(wanted, is_first)
            });
        }
        if !group.always_runs {
            let matters = is_nonzero(b, total);
            wanted = b.and(wanted, matters);
        }
        b.when(wanted, |b| {
            let mut map = ValueMap::default();
            for &inst in &group.recipe {
                b.copy(inst, &mut map);
            }
            b.effect(model.op.clone(), &[map.get(model.args[0]), total]);
        });
    });
    sum
}

/// Tells the back end where neighbours still add to one address.
pub fn mark_shared(lowering: &mut Lowering) {
    if !lowering.context.allows(Pass::Reductions) {
        return;
    }
    let (indexing, _) = lowering.analyse();
    let f = indexing.f;
    let batched = by_batch(f, &indexing.uniformity);
    let is_shared = |&inst: &Inst| {
        matches!(f[inst].op, Op::Accumulate(..))
            && (indexing.uniformity.value(f[inst].args[0]) >= Level::SubGroup
                || batched.contains(&f[inst].args[0]))
            && !indexing.has_one_member(indexing.nesting.parent(inst))
    };
    for inst in f.walk(f.body).into_iter().filter(is_shared).collect::<Vec<_>>() {
        if let Op::Accumulate(_, contention) = &mut lowering.f[inst].op {
            *contention = Contention::Shared;
        }
    }
}

/// The values that follow from a quotient such as `id / n`, which numbers the batches of a flat
/// launch. Neighbours nearly always agree on them.
fn by_batch(f: &Function, uniformity: &Uniformity) -> FxHashSet<Value> {
    let mut batched = FxHashSet::default();
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_pure()) {
        let InstData { op, args, results, .. } = &f[inst];
        let is_common =
            |it: &Value| batched.contains(it) || uniformity.value(*it) >= Level::SubGroup;
        let is_batch = matches!(op, Op::Int(IntOp::SDiv | IntOp::UDiv))
            && is_common(&args[1])
            && f.as_int(args[1]).is_none_or(|size| size >= SMALLEST_BATCH);
        if is_batch || (!args.is_empty() && args.iter().all(is_common)) {
            batched.extend(results);
        }
    }
    batched
}
