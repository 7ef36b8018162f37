//! A launch of fewer groups, each of which does the work of several in turn and keeps the
//! [sums of shared weights](super::stand_ins) until its end.
//!
//! Groups run in no particular order and pass no values to each other, so this is always one of the
//! ways in which the launch could have run. A barrier between turns keeps local memory apart.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator};

use super::geometry::{Groups, make_virtual};
use super::spill;
use super::stand_ins::{Sums, pool};
use crate::accumulate::Coarsening;
use crate::edit::for_each;
use crate::interface::Interface;
use crate::memory::written_roots;

/// How many turns make the cost of adding the sums to their buffer negligible.
const TURNS: i64 = 16;
/// So many work-items fill a large GPU once.
const FEWEST_ITEMS: i64 = 1 << 18;
/// With so many, it hardly matters that the last wave of groups leaves the GPU part idle.
const MOST_ITEMS: i64 = 1 << 21;
/// Turns are counted in 32 bits.
const MAX_GROUPS: i64 = 1 << 30;

/// Returns what the launch must satisfy, and the groups that stand in for `groups`.
pub(super) fn apply(
    f: &mut Function,
    coarsening: &Coarsening,
    groups: &Groups,
    interface: &mut Interface,
) -> (Expr, Groups) {
    let sums: Vec<Sums> =
        coarsening.sums.iter().map(|shared| Sums::place(f, shared, interface)).collect();
    let counts = groups.add_counts(f, interface);
    let (body, queries) = (f.body, f.walk(f.body));
    let is_local = |root| f.ty(root).space() == Some(Space::Local);
    let has_local_sums = sums.iter().any(|sums| is_local(sums.memory));
    let writes_local = written_roots(f).into_iter().any(is_local);
    let b = &mut Builder::new(f, body);
    if writes_local {
        b.barrier(Fenced::LOCAL);
    }
    let work = std::mem::take(&mut b.f[body].insts);
    sums.iter().for_each(|sums| sums.clear(b));
    if has_local_sums {
        b.barrier(Fenced::LOCAL);
    }
    let mut ids = [b.zero(Type::I64); 3];
    take_turns(b, &counts[..coarsening.rank.into()], &mut ids, work);
    b.comment("the sums of all turns");
    pool(b, sums).iter().for_each(|sums| sums.flush(b));
    make_virtual(f, &queries, ids, counts);

    let fits = spill::fits(f, &[], interface);
    let can_count = groups.total().apply(Operator::Le, MAX_GROUPS);
    (Expr::all([fits, can_count]), fewer(groups))
}

/// The first dimensions keep their groups as far as they can, so that neighbours run together.
fn fewer(groups: &Groups) -> Groups {
    let [fewest, most] =
        [FEWEST_ITEMS, MOST_ITEMS].map(|items| Expr::from(items) / groups.members());
    let mut wanted =
        (groups.total() / TURNS).apply(Operator::Max, fewest).apply(Operator::Min, most);
    let counts = groups.counts.clone().map(|all| {
        let count = all.clone().apply(Operator::Min, wanted.clone().apply(Operator::Max, 1));
        wanted = wanted.clone() / all;
        count
    });
    Groups { counts, size: groups.size.clone() }
}

/// Nests `work` in a loop for each dimension of `counts`, and leaves their indices in `ids`.
fn take_turns(b: &mut Builder, counts: &[Value], ids: &mut [Value; 3], work: Vec<Inst>) {
    let Some((&count, inner)) = counts.split_last() else {
        return work.into_iter().for_each(|inst| b.append(inst));
    };
    let dimension = inner.len();
    let [first, step] = [LaunchQuery::GroupId, LaunchQuery::NumGroups]
        .map(|query| b.launch(query, dimension as u8));
    let bounds = [first, count, step].map(|bound| b.convert(bound, Scalar::I32));
    for_each(b, Counting::default(), bounds, |b, id| {
        b.named(["group_x", "group_y", "group_z"][dimension], id);
        ids[dimension] = b.convert_with(Conversion::UNSIGNED, id, Scalar::I64);
        take_turns(b, inner, ids, work);
    });
}
