//! A few updates at unpredictable places wait for a second launch, so that the many owned ones
//! beside them need no atomics.
//!
//! Legal when the buffer is only accumulated to, and what the strays add, and where, follows from
//! memory that the first launch does not write.

use kerngrad_ir::*;

use super::lowering::{Lowering, Pass};
use super::memory::{self, Repeatable};
use super::owned::ownership;
use super::slice::{Operands, Slice};
use crate::Topic;
use crate::index::{Indexing, Site, Trust};
use crate::interface::param_name;

pub fn defer(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let f = indexing.f;
    if !context.allows(Pass::Strays)
        || context.sequel.is_some()
        || context.geometry.trust < Trust::Launch
    {
        return false;
    }
    let repeatable = Repeatable::of(f);
    let slice = |strays: &[Inst]| {
        Slice::of(f, &indexing.nesting, &repeatable, strays, Operands::All)
            .filter(|slice| !slice.insts().any(|inst| context.is_load_of_prepared(f, inst)))
    };
    let groups = memory::roots(f, memory::is_accumulate)
        .into_iter()
        .filter_map(|root| strays(&indexing, root));
    let strays: Vec<Inst> = groups.filter(|strays| slice(strays).is_some()).flatten().collect();
    let Some(slice) = slice(&strays).filter(|_| !strays.is_empty()) else { return false };
    context.sequel = Some(slice.kernel(f));
    for &stray in &strays {
        let name = param_name(f, f.root(f[stray].args[0]));
        let text = format!(
            "`{name}` is updated atomically, in a launch of its own: the index may be another work-item's"
        );
        context.note(f[stray].location, Topic::Atomic, text);
    }
    lowering.f.retain(lowering.f.body, &mut |_, inst| !strays.contains(&inst));
    true
}

/// The accumulations outside loops, if only they keep those inside from being owned.
fn strays(indexing: &Indexing, root: Value) -> Option<Vec<Inst>> {
    let Indexing { f, nesting, .. } = indexing;
    let sites = indexing.sites(root).filter(|_| f.ty(root).space() == Some(Space::Global))?;
    let is_in_loop = |site: &Site| nesting.loops(f, nesting.parent(site.inst)).next().is_some();
    let (many, few): (Vec<Site>, Vec<Site>) = sites.iter().cloned().partition(is_in_loop);
    let are_owned =
        |among: &[Site]| many.iter().all(|site| ownership(indexing, site, among).is_ok());
    let only_accumulates = sites.iter().all(|site| memory::is_accumulate(&f[site.inst].op));
    (only_accumulates && !few.is_empty() && !are_owned(&sites) && are_owned(&many))
        .then(|| few.iter().map(|site| site.inst).collect())
}
