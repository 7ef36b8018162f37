//! No atomic where one work-item owns the address.
//!
//! Legal when no access of another work-item, of any kind, can touch a byte of this one at the same
//! time: they never meet, or a barrier of their common group lies between them.

use kerngrad_ir::analysis::Level;
use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use super::lowering::{Lowering, Pass};
use super::memory;
use crate::Topic;
use crate::index::{Atom, Guard, Indexing, Site, Unknown};
use crate::interface::param_name;

fn is_atomic(op: &Op) -> bool {
    matches!(op, Op::Accumulate(..) | Op::Take(_))
}

/// Lowers the `chosen` operations, and all on private memory.
pub fn lower(lowering: &mut Lowering, chosen: impl Fn(&Op) -> bool) -> bool {
    let (indexing, context) = lowering.analyse();
    let (f, mut owned) = (indexing.f, FxHashSet::default());
    let is_candidate = |op: &Op| is_atomic(op) && chosen(op) && context.allows(Pass::Ownership);
    let mut roots = memory::roots(f, is_candidate);
    roots.retain(|&root| {
        !context.shared.iter().any(|sums| sums.stand_in == root && sums.comes_round)
    });
    for root in roots {
        let sites = indexing.sites(root).unwrap_or_default();
        for site in
            sites.iter().filter(|site| is_atomic(&f[site.inst].op) && chosen(&f[site.inst].op))
        {
            if let Ok(guard) = ownership(&indexing, site, &sites) {
                context.guard.include(&guard);
                let text = format!(
                    "`{}` needs no atomic: one work-item owns the address",
                    param_name(f, root)
                );
                context.note(f[site.inst].location, Topic::Lowered, text);
                owned.insert(site.inst);
            }
        }
    }
    lowering.f.rewrite(|b, inst| {
        let access = memory::access(&b.f[inst].op).filter(|_| is_atomic(&b.f[inst].op))?;
        let pointer = b.f[inst].args[0];
        let is_owned = owned.contains(&inst) || b.ty(pointer).space() == Some(Space::Private);
        is_owned.then(|| memory::perform_plainly(b, inst, pointer, access))
    })
}

/// A guard under which `site` races with none of `sites`, or one that it may race with.
pub fn ownership<'s>(
    indexing: &Indexing,
    site: &'s Site,
    sites: &'s [Site],
) -> Result<Guard, &'s Site> {
    let others = sites.iter().filter(|other| other.inst != site.inst);
    [site]
        .into_iter()
        .chain(others)
        .map(|other| indexing.race_free(site, other).ok_or(other))
        .collect()
}

/// Says of each operation that is still atomic why it is.
pub fn explain_the_rest(lowering: &mut Lowering) {
    let (indexing, context) = lowering.analyse();
    let f = indexing.f;
    for root in memory::roots(f, is_atomic) {
        let sites = indexing.sites(root).unwrap_or_default();
        for inst in f
            .walk(f.body)
            .into_iter()
            .filter(|&inst| is_atomic(&f[inst].op) && f.root(f[inst].args[0]) == root)
        {
            let reason = match sites.iter().find(|site| site.inst == inst) {
                _ if !context.allows(Pass::Ownership) => "the pass `ownership` is off".into(),
                Some(site) => reason(&indexing, site, &sites),
                None => "not all accesses to it could be compared".into(),
            };
            context.note(
                f[inst].location,
                Topic::Atomic,
                format!("`{}` is updated atomically: {reason}", param_name(f, root)),
            );
        }
    }
}

fn reason(indexing: &Indexing, site: &Site, sites: &[Site]) -> String {
    let f = indexing.f;
    let is_opaque = |atom: &Atom| matches!(atom, Atom::Own(Unknown::Opaque(_)));
    match (ownership(indexing, site, sites), indexing.uniformity.value(f[site.inst].args[0])) {
        (Err(other), _) if other.inst != site.inst => {
            format!(
                "another work-item may have the same address at line {}",
                f[other.inst].location.line
            )
        }
        (_, Level::Launch) => "all work-items have the same address".into(),
        (_, Level::WorkGroup | Level::SubGroup) => {
            "neighbouring work-items have the same address".into()
        }
        _ if site.offset.value.involves(&is_opaque) => {
            "its index comes from data, or is no polynomial, and may repeat".into()
        }
        _ => "several work-items may have the same index".into(),
    }
}
