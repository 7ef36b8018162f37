//! The loops whose accumulations other work-items may make, and in another order.
//!
//! The whole group runs such a loop with the same bounds. It has no effects but accumulations,
//! and reads none of their buffers. An accumulation may change hands if a barrier parts it from
//! every other kind of access to its buffer, and if whoever gets it can compute its address.

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::axes::{Axis, Variation};
use super::blocks::Trips;
use crate::accumulate::memory::is_accumulate;
use crate::index::Indexing;

/// A row of so few weights, common to the launch, is better summed in each work-item's registers.
const FEW_WEIGHTS: u32 = 31;

pub struct Walk {
    pub inst: Inst,
    pub body: Region,
    pub trips: Trips,
    pub updates: Vec<Update>,
}

/// An accumulation whose address changes from trip to trip, but not along some axes.
#[derive(Clone)]
pub struct Update {
    pub inst: Inst,
    /// The instructions of the loop that compute the address, in order.
    pub recipe: Vec<Inst>,
    pub shared_along: Vec<Axis>,
    /// The whole group has the address.
    pub is_common: bool,
    pub always_runs: bool,
}

/// The loops that have an [`Update`], in program order.
pub fn promising_loops(f: &Function, nesting: &Nesting, variation: &Variation) -> Vec<Inst> {
    let has_update = |&inst: &Inst| {
        Trips::of(f, inst).is_some() && !updates(f, nesting, variation, inst).is_empty()
    };
    f.walk(f.body).into_iter().filter(has_update).collect()
}

fn updates(f: &Function, nesting: &Nesting, variation: &Variation, inst: Inst) -> Vec<Update> {
    let body = f[inst].regions[0];
    let accumulations = f.walk(body).into_iter().filter(|&inst| is_accumulate(&f[inst].op));
    accumulations.filter_map(|inst| Update::of(f, nesting, variation, body, inst)).collect()
}

impl Update {
    fn of(
        f: &Function,
        nesting: &Nesting,
        variation: &Variation,
        body: Region,
        inst: Inst,
    ) -> Option<Self> {
        let (mut pending, mut seen) = (vec![f[inst].args[0]], FxHashSet::default());
        let (mut recipe, mut shared_along) = (Vec::new(), variation.axes.clone());
        let index = f[body].params[0];
        while let Some(value) = pending.pop() {
            if !seen.insert(value) || value == index {
                continue;
            }
            if !nesting.encloses(body, nesting.home(f, value)) {
                shared_along.retain(|&axis| !variation.varies(value, axis));
                continue;
            }
            let step = f.producer(value)?;
            match f[step].op {
                Op::Load(_) if is_shared_memory(f, f[step].args[0]) => {}
                Op::Launch(..) | Op::Group(_) => {
                    shared_along.retain(|&axis| !variation.varies(value, axis));
                }
                ref op if op.is_pure() => {}
                _ => return None,
            }
            recipe.push(step);
            pending.extend(&f[step].args);
        }
        recipe.sort_by_key(|&step| nesting.position(step));
        let moves = seen.contains(&index) && is_shared_memory(f, f[inst].args[0]);
        (moves && !shared_along.is_empty()).then(|| Self {
            inst,
            recipe,
            is_common: shared_along == variation.axes,
            shared_along,
            always_runs: nesting.parent(inst) == body,
        })
    }
}

impl Walk {
    pub fn of(indexing: &Indexing, variation: &Variation, inst: Inst) -> Option<Self> {
        let Indexing { f, nesting, uniformity, .. } = indexing;
        let body = f[inst].regions[0];
        let inside = f.walk(body);
        let is_harmless = |&inst: &Inst| match f[inst].op {
            Op::Accumulate(access, _) => !access.volatile && is_unobserved(indexing, inst),
            Op::Comment(_) => true,
            ref op => !op.effects().observable && !op.effects().convergent,
        };
        if uniformity.control(body) < Level::WorkGroup || !inside.iter().all(is_harmless) {
            return None;
        }
        let mut updates = updates(f, nesting, variation, inst);
        let trips = Trips::of(f, inst)?;
        updates.retain(|update| {
            let is_weight = uniformity.value(f[update.inst].args[0]) == Level::Launch;
            !(is_weight && trips.count.is_some_and(|count| count <= FEW_WEIGHTS))
        });
        updates.retain(|update| {
            update.recipe.iter().all(|&step| f[step].op.is_pure() || is_settled(indexing, step))
                && !indexing.has_one_member(nesting.parent(update.inst))
        });
        Some(Self { inst, body, trips, updates })
    }

    pub fn common_updates(&self) -> impl Iterator<Item = &Update> {
        self.updates.iter().filter(|update| update.is_common)
    }
}

fn is_shared_memory(f: &Function, pointer: Value) -> bool {
    matches!(f.ty(pointer).space(), Some(Space::Local | Space::Global | Space::Constant))
}

/// Whether `inst` is a load that gives the same to whichever member of the group runs it.
pub fn is_settled(indexing: &Indexing, inst: Inst) -> bool {
    let f = indexing.f;
    matches!(f[inst].op, Op::Load(_))
        && is_shared_memory(f, f[inst].args[0])
        && !meets(indexing, inst, |op| op.effects().writes)
}

fn is_unobserved(indexing: &Indexing, accumulation: Inst) -> bool {
    !meets(indexing, accumulation, |op| !is_accumulate(op))
}

/// Whether one of the `chosen` operations may touch the buffer of `access` with no barrier between.
fn meets(indexing: &Indexing, access: Inst, chosen: impl Fn(&Op) -> bool) -> bool {
    let f = indexing.f;
    let root = f.root(f[access].args[0]);
    let reaches = |&arg: &Value| f.ty(arg).is_pointer() && f.roots_may_alias(f.root(arg), root);
    f.walk(f.body).into_iter().any(|other| {
        let InstData { op, args, .. } = &f[other];
        op.accesses_memory()
            && chosen(op)
            && args.iter().any(reaches)
            && indexing.may_coincide(access, other)
    })
}
