//! Global ids that the source puts together from the group's and the local one.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::accumulate::lowering::{Lowering, Pass};
use crate::index::{Atom, Id, Trust};

/// Replaces `group_id * local_size + local_id` by `global_id`, which a slice can be given another
/// value of. They are equal because a plan's launches have no global offset.
pub fn recognise_global_ids(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let (f, geometry) = (indexing.f, indexing.geometry);
    let cooperates = f.walk(f.body).into_iter().any(|inst| f[inst].op.effects().convergent);
    if !context.allows(Pass::Gather) || geometry.trust < Trust::Arguments || cooperates {
        return false;
    }
    let (mut place, mut found) = (indexing.place(f.body), FxHashMap::default());
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_pure()) {
        let InstData { op: Op::Add | Op::Int(IntOp::WrappingAdd), results, .. } = &f[inst] else {
            continue;
        };
        if ![Type::I32, Type::I64].contains(&f.ty(results[0])) {
            continue;
        }
        let sum = place.read(results[0], true);
        let has_parts = |d| sum.value.involves(&|atom| *atom == Atom::id(Id::Group, d));
        if let Some(d) =
            (0..geometry.rank).find(|&d| has_parts(d) && sum.value == geometry.split_global_id(d))
        {
            context.guard.include(&sum.guard);
            found.insert(inst, d);
        }
    }
    lowering.f.rewrite(|b, inst| {
        let id = b.launch(LaunchQuery::GlobalId, *found.get(&inst)?);
        Some(vec![b.convert(id, b.ty(b.f[inst].results[0]).scalar()?)])
    })
}
