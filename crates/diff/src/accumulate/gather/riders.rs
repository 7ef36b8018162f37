//! The derivative of a stencil's weights is summed where the stencil is gathered.
//!
//! A weight's term is a seed times the element that the weight multiplied. The owner of that element
//! has gathered the seed already, and needs one element where the sender needed a window of them.
//!
//! Legal when the rider's buffer is only accumulated to, it runs on just the trips and under just the
//! conditions of its host, and anyone can recompute it. The gather repeats each execution of the host
//! exactly once, and so each of the rider.

use std::collections::BTreeSet;

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;

use crate::accumulate::memory;
use crate::accumulate::shared::are_few;
use crate::index::{Guard, Indexing, Site};

/// An accumulation that is made whenever one of a stencil is.
#[derive(Clone)]
pub struct Rider {
    pub inst: Inst,
    pub host: Inst,
    /// The load among its sources that has the host's offset, in another buffer.
    pub read: Inst,
    /// Under which those offsets are equal.
    pub guard: Guard,
    /// The condition of a branch that is around the host alone. It must be [`split`] on that first.
    pub lacks: Option<Value>,
}

/// One of the things that decide when an instruction runs.
#[derive(Clone, Copy, PartialEq)]
enum Control {
    Branch(Value, bool),
    Loop(Inst),
}

/// The accumulations to a few addresses that all work-items share, and that can ride with `hosts`
/// if they can be recomputed.
pub fn find(indexing: &Indexing, hosts: &[Site]) -> Vec<Rider> {
    let Indexing { f, uniformity, .. } = indexing;
    let is_common = |site: &Site| {
        memory::is_accumulate(&f[site.inst].op)
            && uniformity.value(f[site.inst].args[0]) == Level::Launch
    };
    let roots = memory::roots(f, memory::is_accumulate).into_iter();
    let buffers = roots.filter(|&root| f.ty(root).space() == Some(Space::Global));
    let shared = buffers.filter_map(|root| indexing.sites(root));
    let riders = shared
        .filter(|sites| sites.iter().all(is_common) && are_few(sites) == Some(true))
        .flatten()
        .filter_map(|site| {
            let mut reads = loads_behind(f, f[site.inst].args[1]).into_iter();
            reads.find_map(|read| Rider::of(indexing, hosts, site.inst, read))
        });
    riders.collect()
}

/// The loads that `value` is computed from without a loop in between.
fn loads_behind(f: &Function, value: Value) -> BTreeSet<Inst> {
    let (mut pending, mut seen) = (vec![value], BTreeSet::new());
    while let Some(value) = pending.pop() {
        let Some(inst) = f.producer(value).filter(|&inst| seen.insert(inst)) else { continue };
        if f[inst].op.is_pure() || f[inst].op == Op::If {
            pending.extend(f.uses(inst));
        }
    }
    seen.retain(|&inst| matches!(f[inst].op, Op::Load(_)));
    seen
}

impl Rider {
    fn of(indexing: &Indexing, hosts: &[Site], inst: Inst, read: Inst) -> Option<Self> {
        let Indexing { f, nesting, .. } = indexing;
        let (own, around) = (control(indexing, inst), control(indexing, read));
        let lacks = match *around.strip_suffix(&own[..])? {
            [] => None,
            [Control::Branch(condition, _)] => Some(condition),
            _ => return None,
        };
        let is_at_hand = |condition: Value| {
            nesting.encloses(nesting.home(f, condition), nesting.parent(inst))
                && f.producer(condition)
                    .is_none_or(|test| nesting.position(test) < nesting.position(inst))
        };
        let offset = indexing.place(nesting.parent(read)).offset(f[read].args[0]);
        let host = hosts.iter().find(|host| {
            host.offset.value == offset.value && control(indexing, host.inst) == around
        })?;
        // A seed has the host's offset too, on the stencil's middle tap.
        let is_seed = matches!(
            f.definition(f[inst].args[1]),
            Some((Op::Scale, &[seed, _])) if seed == f[read].results[0]
        );
        (lacks.is_none_or(is_at_hand) && !offset.value.is_lost() && !is_seed).then_some(Self {
            inst,
            host: host.inst,
            read,
            guard: offset.guard,
            lacks,
        })
    }
}

/// From the inside out.
fn control(indexing: &Indexing, inst: Inst) -> Vec<Control> {
    let Indexing { f, nesting, .. } = indexing;
    let around = nesting.outwards(nesting.parent(inst)).filter_map(|region| {
        let owner = nesting.owner(region)?;
        Some(match f[owner].op {
            Op::If => Control::Branch(f[owner].args[0], f[owner].regions[0] == region),
            _ => Control::Loop(owner),
        })
    });
    around.collect()
}

/// Puts a copy of each rider in both arms of the branch that it lacks, as where a pixel beyond the
/// edge counts as a constant. One copy can then ride. Returns whether any lacked one.
pub fn split(f: &mut Function, riders: &[Rider]) -> bool {
    f.rewrite(|b, inst| {
        let condition = riders.iter().find(|rider| rider.inst == inst)?.lacks?;
        let copy = |b: &mut Builder| {
            b.copy(inst, &mut ValueMap::default());
            Vec::new()
        };
        Some(b.if_else(condition, copy, copy))
    })
}
