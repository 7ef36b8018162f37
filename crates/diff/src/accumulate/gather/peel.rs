//! A second copy of a stencil's kernel for the interior, without the tests that only edges need.
//!
//! Legal when no work-item waits for another, since they then part ways. A comparison goes only if
//! the interior's tests prove its outcome.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::Topic;
use crate::accumulate::lowering::{Lowering, Pass};
use crate::index::{Emitter, Indexing};
use crate::schedule::may_run_in_strips;

/// A stencil with a smaller window waits for memory, and gains nothing from sharing loads.
const LEAST_WINDOW: i128 = 9;
/// A strip is unrolled, so its rows' windows may have no more elements together.
const MOST_IN_STRIP: i128 = 256;
const MOST_ROWS: i128 = 8;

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

/// How many rows of a peeled kernel each work-item should [take](crate::schedule), if several.
pub fn rows_in_strip(lowering: &mut Lowering) -> Option<u32> {
    let Lowering { f, context } = lowering;
    let rows = (context.window >= LEAST_WINDOW).then(|| MOST_IN_STRIP / context.window)?;
    let rows = rows.min(MOST_ROWS);
    (rows > 1 && context.allows(Pass::Strips) && may_run_in_strips(f)).then(|| {
        let text = format!("each work-item takes {rows} rows, whose windows share their loads");
        context.note(f.location, Topic::Lowered, text);
        rows as u32
    })
}
