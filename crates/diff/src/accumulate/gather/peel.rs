//! A second copy of a stencil's kernel for the interior, without the tests that only edges need.
//!
//! Legal when no work-item waits for another, since they then part ways. A comparison goes only if
//! the interior's tests prove its outcome.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::accumulate::lowering::Lowering;
use crate::index::{Emitter, Indexing};

pub fn peel_interior(lowering: &mut Lowering) -> bool {
    let Lowering { f, context } = lowering;
    let stays_together =
        |inst: Inst| f[inst].op.effects().convergent || f[inst].op == Op::AbandonIf;
    if context.interior.is_empty() || f.walk(f.body).into_iter().any(stays_together) {
        return false;
    }
    let (body, general) = (f.body, f.add_region());
    f[general].insts = std::mem::take(&mut f[body].insts);
    let mut b = Builder::new(f, body);
    let is_interior = Emitter::narrow().all(&mut b, &context.interior, &mut context.guard);
    let interior = b.region(&[], |b, _| b.copy_contents(general, &mut ValueMap::default()));
    b.branch(is_interior, [interior, general]);

    let indexing = Indexing::of(f, context.geometry);
    let (mut places, mut outcomes) = (FxHashMap::default(), FxHashMap::default());
    for inst in f.walk(interior).into_iter().filter(|&inst| matches!(f[inst].op, Op::Compare(_))) {
        let place = places.entry(indexing.nesting.parent(inst)).or_insert_with_key(|&region| {
            let mut place = indexing.place(region);
            place.facts = place.facts.and(&context.interior);
            place
        });
        if let Some(outcome) = place.decide(f[inst].results[0]) {
            outcomes.insert(inst, outcome.under(&mut context.guard));
        }
    }
    f.rewrite(|b, inst| outcomes.get(&inst).map(|&outcome| vec![b.bool(outcome)]));
    true
}
