//! A tile's shadow becomes private once each of its places has only one user.
//!
//! An exchange often leaves the sum for an element with the work-item that stored the element, and
//! that goes on to take it. Legal when every access, but for the clearing that comes before them
//! all, is at a fixed distance from a place that depends on local ids alone, and no two work-items
//! reach the same byte.

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::axes::group_size;
use crate::Topic;
use crate::accumulate::lowering::Context;
use crate::accumulate::memory;
use crate::edit::insert;
use crate::index::{Atom, Guard, Id, Indexing, Poly, Site, Unknown};
use crate::interface::param_name;

struct Slots {
    root: Value,
    ty: Type,
    clears: Vec<Inst>,
    /// How far each other access is from the first.
    distances: FxHashMap<Inst, i128>,
}

pub fn make_private(f: &mut Function, context: &mut Context) {
    let indexing = Indexing::of(f, context.geometry);
    let mut roots = memory::roots(f, memory::is_accumulate);
    roots.retain(|&root| f.ty(root).space() == Some(Space::Local));
    let found = roots.into_iter().filter_map(|root| Slots::of(&indexing, root));
    for (slots, guard) in found.collect::<Vec<_>>() {
        context.guard.include(&guard);
        let text =
            format!("`{}` is kept in registers: no place has two users", param_name(f, slots.root));
        context.note(f.location, Topic::Lowered, text);
        slots.replace(f);
    }
}

impl Slots {
    fn of(indexing: &Indexing, root: Value) -> Option<(Self, Guard)> {
        let (f, sites) = (indexing.f, indexing.sites(root)?);
        let is_clear = |site: &&Site| {
            let InstData { op, args, .. } = &f[site.inst];
            matches!(op, Op::Store(_)) && f.as_constant(args[1]).is_some_and(|c| c.bits == 0)
        };
        let (clears, uses) = sites.split_at(sites.iter().take_while(is_clear).count());
        let first = uses.first()?;
        let distance = |site: &Site| {
            let is_alike = site.ty == first.ty && memory::access(&f[site.inst].op).is_some();
            let distance = (&site.offset.value - &first.offset.value).as_constant();
            Some((site.inst, distance.filter(|_| is_alike)?))
        };
        let distances: FxHashMap<Inst, i128> = uses.iter().map(distance).collect::<Option<_>>()?;
        let is_late = |clear: &Site| indexing.nesting.may_follow(f, first.inst, clear.inst);
        let distinct: FxHashSet<i128> = distances.values().copied().collect();
        if clears.iter().any(is_late) || !are_disjoint(f, first, &distinct)? {
            return None;
        }
        let clears = clears.iter().map(|site| site.inst).collect();
        let guard = uses.iter().map(|site| site.offset.guard.clone()).collect();
        Some((Self { root, ty: first.ty, clears, distances }, guard))
    }

    fn replace(&self, f: &mut Function) {
        let (name, mut variables) = (param_name(f, self.root), FxHashMap::default());
        for inst in f.walk(f.body) {
            let Some(&distance) = self.distances.get(&inst) else { continue };
            variables.entry(distance).or_insert_with(|| {
                let own = f.add_variable(&name, Space::Private, Variable::new(Layout::of(self.ty)));
                insert(f, f.body, 0, f.location, |b| {
                    let zero = b.zero(self.ty);
                    b.store(own, zero);
                });
                own
            });
        }
        f.rewrite(|b, inst| {
            if self.clears.contains(&inst) {
                return Some(Vec::new());
            }
            let own = variables[self.distances.get(&inst)?];
            Some(memory::perform_plainly(b, inst, own, Access::aligned(self.ty.align())))
        });
    }
}

/// Whether the places at `distances` from that of `site`, in all the work-items, never overlap.
fn are_disjoint(f: &Function, site: &Site, distances: &FxHashSet<i128>) -> Option<bool> {
    let [width, height, depth] = group_size(f).map(i128::from);
    let mut starts = Vec::new();
    for member in 0..width * height * depth {
        let ids = [member % width, member / width % height, member / width / height];
        let place = site.offset.value.substitute(&|atom| match *atom {
            Atom::Own(Unknown::Id(Id::Local, d)) => Some(Poly::from(ids[usize::from(d)])),
            _ => None,
        });
        let place = place.as_constant()?;
        starts.extend(distances.iter().map(|distance| place + distance));
    }
    starts.sort_unstable();
    Some(starts.windows(2).all(|pair| pair[1] - pair[0] >= site.ty.bytes().into()))
}
