//! Global ids that the source puts together from the group's and the local one.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::accumulate::lowering::{Lowering, Pass};
use crate::index::{Atom, Emitter, Geometry, Id, Poly, Trust, Unknown};

/// Replaces `group_id * local_size + local_id`, in whatever sum its parts meet, by `global_id`, which
/// a slice can be given another value of. They are equal because a plan's launches have no global
/// offset.
pub fn recognise_global_ids(lowering: &mut Lowering) -> bool {
    let (indexing, context) = lowering.analyse();
    let (f, geometry) = (indexing.f, indexing.geometry);
    let cooperates = f.walk(f.body).into_iter().any(|inst| f[inst].op.effects().convergent);
    if !context.allows(Pass::Gather) || geometry.trust < Trust::Arguments || cooperates {
        return false;
    }
    let (mut place, mut found) = (indexing.place(f.body), FxHashMap::default());
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_pure()) {
        let InstData { op: Op::Add | Op::Int(IntOp::WrappingAdd), args, results, .. } = &f[inst]
        else {
            continue;
        };
        if ![Type::I32, Type::I64].contains(&f.ty(results[0])) {
            continue;
        }
        let sum = place.read(results[0], true);
        let Some(whole) = with_global_ids(&sum.value, geometry) else { continue };
        let is_part =
            |&arg: &Value| with_global_ids(&place.read(arg, true).value, geometry).is_none();
        if args.iter().any(is_part) && sum.value.involves(&|atom| is_id(atom, Id::Group)) {
            context.guard.include(&sum.guard);
            found.insert(inst, whole);
        }
    }
    let Lowering { f, context } = lowering;
    f.rewrite(|b, inst| {
        let (whole, ty) = (found.get(&inst)?, b.ty(b.f[inst].results[0]));
        let emitter = if ty == Type::I32 { Emitter::narrow() } else { Emitter::default() };
        Some(vec![emitter.value(b, whole, &mut context.guard)])
    })
}

fn is_id(atom: &Atom, kind: Id) -> bool {
    matches!(atom, Atom::Own(Unknown::Id(id, _)) if *id == kind)
}

/// `poly` in terms of global ids and the host's numbers alone, if it can be.
fn with_global_ids(poly: &Poly, geometry: Geometry) -> Option<Poly> {
    let whole = (0..geometry.rank).try_fold(poly.clone(), |poly, d| {
        let (slope, rest) = poly.linear_in(&Atom::id(Id::Group, d))?;
        let first = geometry.id(Id::Global, d) - geometry.id(Id::Local, d);
        Some(slope.divide_exactly(&geometry.size(Id::Local, d))? * first + rest)
    })?;
    let is_plain = whole.unknowns().iter().all(|atom| is_id(atom, Id::Global));
    (is_plain && !whole.is_lost()).then_some(whole)
}
