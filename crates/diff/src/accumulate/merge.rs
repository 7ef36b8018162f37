//! Updates of one address in several loops are all made in the last, so that it is written once.
//!
//! Legal when the buffer is only accumulated to, the loops lie in one region and have the same
//! indices, and what an earlier one adds follows from its index, from values outside it, and from
//! memory that nobody writes.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::lowering::{Lowering, Pass};
use super::memory::{self, Repeatable};
use super::slice::{Role, Slice};
use crate::Topic;
use crate::index::{Atom, Indexing, Site};
use crate::interface::param_name;

/// About what reading and writing an element once more costs, in instructions.
const MAX_COST: usize = 64;

struct Move {
    site: Inst,
    slice: Slice,
    from: Inst,
    to: Inst,
}

pub fn into_last_loop(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    if !context.allows(Pass::Merge) {
        return false;
    }
    let f = indexing.f;
    let roots = memory::roots(f, memory::is_accumulate).into_iter();
    let moves: Vec<Move> = roots.flat_map(|root| moves(&indexing, root)).collect();
    let Lowering { f, context } = lowering;
    for Move { site, slice, from, to } in &moves {
        let text = format!(
            "an update of `{}` is computed again in the loop of line {}, and made with that loop's",
            param_name(f, f.root(f[*site].args[0])),
            f[*to].location.line
        );
        context.note(f[*site].location, Topic::Lowered, text);
        let [source, target] = [*from, *to].map(|inst| f[inst].regions[0]);
        let mut map = ValueMap::default();
        map.insert(f[source].params[0], f[target].params[0]);
        let mut role = Role {
            ids: &[],
            sums: &FxHashMap::default(),
            places: &FxHashMap::default(),
            entered: &[],
            map,
        };
        let insts = f[source].insts.clone();
        slice.repeat(&mut Builder::new(f, target), &insts, &mut role);
    }
    f.retain(f.body, &mut |_, inst| !moves.iter().any(|moved| moved.site == inst));
    !moves.is_empty()
}

fn moves(indexing: &Indexing, root: Value) -> Vec<Move> {
    let Indexing { f, nesting, .. } = indexing;
    let sites = indexing.sites(root).unwrap_or_default();
    let only_accumulates = sites.iter().all(|site| memory::is_accumulate(&f[site.inst].op));
    if !only_accumulates || f.ty(root).space() != Some(Space::Global) {
        return Vec::new();
    }
    let repeatable = Repeatable::of(f);
    let counted_loop = |site: &Site| {
        nesting.loops(f, nesting.parent(site.inst)).next().filter(|&inst| f[inst].op != Op::Loop)
    };
    let find = |site: &Site| {
        let from = counted_loop(site)?;
        let to = sites.iter().rev().find_map(|other| {
            let to = counted_loop(other)?;
            let offset = site.offset.value.with(&Atom::trip(from), &Atom::trip(to).into());
            let is_alike = other.ty == site.ty && other.offset.value == offset;
            (is_alike && run_alike(indexing, from, to)).then_some(to)
        });
        let to = to.filter(|&to| to != from)?;
        let slice = Slice::within(f, nesting, &repeatable, site.inst, f[from].regions[0])?;
        (slice.cost(f) <= MAX_COST).then_some(Move { site: site.inst, slice, from, to })
    };
    sites.iter().filter_map(find).collect()
}

/// Whether two `For`s run under the same conditions, over the same indices.
fn run_alike(indexing: &Indexing, first: Inst, second: Inst) -> bool {
    let range = |inst: Inst| {
        let InstData { op, args, .. } = &indexing.f[inst];
        let is_unsigned = matches!(op, Op::For(Counting { unsigned: true, .. }));
        (indexing.nesting.parent(inst), is_unsigned, &args[..3])
    };
    range(first) == range(second)
}
