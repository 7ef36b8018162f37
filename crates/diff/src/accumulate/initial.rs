//! Fewer clears and copies before the launch.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};
use rustc_hash::{FxHashMap, FxHashSet};

use super::lowering::{Context, Lowering, Pass, parameter};
use super::{Buffer, Initial};
use crate::Topic;
use crate::index::{Guard, Guarded, Indexing, Site, covered_bytes};

/// Makes loads see a buffer's initial contents without their being in it, and drops the writes to
/// scratch that nothing then reads.
///
/// Legal for a load when no write can have touched its bytes: each is to other bytes, or comes
/// later in the same work-item.
pub fn forward(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let (f, mut fresh, mut dead) = (indexing.f, FxHashMap::default(), FxHashSet::default());
    for (root, buffer) in context.buffers.clone() {
        let source = match &buffer.initial {
            _ if !context.allows(Pass::InitialValues) => continue,
            Initial::Given => continue,
            Initial::Zero => None,
            Initial::CopyOf(source) => Some(parameter(f, source)),
        };
        let sites = indexing.sites(root).unwrap_or_default();
        let (writes, loads): (Vec<&Site>, Vec<&Site>) =
            sites.iter().partition(|site| f[site.inst].op.effects().writes);
        for load in loads {
            let proofs = writes.iter().map(|write| indexing.never_before(write, load));
            if let Some(guard) = proofs.collect::<Option<Guard>>() {
                context.guard.include(&guard);
                fresh.insert(load.inst, source);
            }
        }
        let is_unread =
            |site: &Site| f[site.inst].results.is_empty() || fresh.contains_key(&site.inst);
        if buffer.scratch.is_some() && sites.iter().all(is_unread) {
            dead.extend(writes.iter().map(|write| write.inst));
        }
    }
    // Only a derivative starts as zero, and there the sign of a zero means nothing.
    let is_zero = |value| f.producer(value).is_some_and(|inst| fresh.get(&inst) == Some(&None));
    let adds_to_zero = |&inst: &Inst| f[inst].op == Op::Add && is_zero(f[inst].args[0]);
    let first_updates: FxHashSet<Inst> = f.walk(f.body).into_iter().filter(adds_to_zero).collect();
    lowering.f.rewrite(|b, inst| {
        if first_updates.contains(&inst) {
            return Some(vec![b.f[inst].args[1]]);
        }
        if dead.contains(&inst) {
            return Some(Vec::new());
        }
        let source = *fresh.get(&inst)?;
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let Some(source) = source else { return Some(vec![b.zero(b.ty(results[0]))]) };
        let pointer = b.rebase(args[0], source, 1);
        Some(vec![b.value(op, &[pointer], b.ty(results[0]))])
    })
}

/// The steps that the kernel, as it now is, needs before it.
pub fn setup(lowering: &mut Lowering) -> Vec<Step> {
    let (indexing, context) = lowering.analyse();
    let buffers = context.buffers.clone();
    buffers
        .into_iter()
        .flat_map(|(root, buffer)| prepare(&indexing, context, root, buffer))
        .collect()
}

fn prepare(indexing: &Indexing, context: &mut Context, root: Value, buffer: &Buffer) -> Vec<Step> {
    let (f, name, sites) = (indexing.f, buffer.name.clone(), indexing.sites(root));
    let is_untouched =
        sites.as_ref().is_some_and(Vec::is_empty) && buffer.initial != Initial::Given;
    if buffer.scratch.is_some() && is_untouched && context.allows(Pass::InitialValues) {
        let text = format!("`{name}` takes no memory: only its initial contents are read");
        context.note(f.location, Topic::Lowered, text);
        return vec![Step::Allocate { buffer: name, bytes: 0.into() }];
    }
    let filled = context.filled.iter().find(|entry| entry.0 == root).map(|entry| entry.1.clone());
    let may_skip =
        filled.is_none() && buffer.initial != Initial::Given && context.allows(Pass::Coverage);
    let mut start = filled.unwrap_or(0.into());
    if let Some((bytes, store)) =
        sites.filter(|_| may_skip).and_then(|sites| overwritten(indexing, &sites))
    {
        start = bytes.under(&mut context.guard);
        let text =
            format!("`{name}` is stored to, and initialised only where the kernel leaves it alone");
        context.note(f[store].location, Topic::Lowered, text);
    }
    buffer.setup(start)
}

/// How many bytes from the start need no initial contents, and a store that makes it so.
///
/// They need none if a store is certain to write each, and whatever reads it comes later in the
/// same work-item.
fn overwritten(indexing: &Indexing, sites: &[Site]) -> Option<(Guarded<Expr>, Inst)> {
    let op = |site: &Site| &indexing.f[site.inst].op;
    let stores: Vec<&Site> = sites.iter().filter(|site| matches!(op(site), Op::Store(_))).collect();
    let (mut bytes, covering) = covered_bytes(indexing.f, &stores)?;
    for read in sites.iter().filter(|site| op(site).effects().reads) {
        for store in &covering {
            bytes.guard.include(&indexing.never_before(read, store)?);
        }
    }
    Some((bytes, covering[0].inst))
}
