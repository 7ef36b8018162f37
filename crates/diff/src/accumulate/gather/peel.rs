//! A second copy of a stencil's kernel for the interior, without the tests that only edges need.
//!
//! Legal when no work-item waits for another, since they then part ways. A comparison, a clamp or a
//! loop goes only if the interior's tests prove its outcome.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use crate::Topic;
use crate::accumulate::lowering::{Context, Lowering, Pass};
use crate::accumulate::shared;
use crate::index::{Emitter, Guard, Guarded, Indexing, Place, Risk};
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
    let (body, [interior, general]) = (f.body, [(); 2].map(|()| f.add_region()));
    f[general].insts = std::mem::take(&mut f[body].insts);
    Builder::new(f, body).copy_contents(general, &mut ValueMap::default());
    enter_single_trips(f, context);
    decide_choices(f, context);
    kerngrad_opt::simplify(f);
    f[interior].insts = std::mem::take(&mut f[body].insts);
    shared::sum_apart(f, general, &mut context.shared);
    let mut b = Builder::new(f, body);
    let is_interior = Emitter::narrow().all(&mut b, &context.interior, &mut context.guard);
    b.branch(is_interior, [interior, general]);
    true
}

/// What `judge` makes of the chosen instructions, given that the work-item is in the interior.
fn survey<T>(
    f: &Function,
    context: &mut Context,
    chosen: impl Fn(&Op) -> bool,
    judge: impl Fn(&mut Place, Inst) -> Option<Guarded<T>>,
) -> FxHashMap<Inst, T> {
    let (indexing, mut places) = (Indexing::of(f, context.geometry), FxHashMap::default());
    let insts = f.walk(f.body).into_iter().filter(|&inst| chosen(&f[inst].op));
    let found = insts.filter_map(|inst| {
        let place = places.entry(indexing.nesting.parent(inst)).or_insert_with_key(|&region| {
            let mut place = indexing.place(region);
            place.facts = place.facts.and(&context.interior);
            place
        });
        Some((inst, judge(place, inst)?.under(&mut context.guard)))
    });
    found.collect()
}

/// An owner's loop over its elements, where the launch may be smaller than the box, is one of these.
fn enter_single_trips(f: &mut Function, context: &mut Context) {
    let single = survey(
        f,
        context,
        |op| matches!(op, Op::For(_)),
        |place, inst| {
            let mut guard = Guard::default();
            let [start, end, step] = place.bounds(inst, &mut guard);
            guard.include(&place.facts.within(&(end - start), &1.into(), &step, Risk::None)?);
            Some(Guarded { value: (), guard })
        },
    );
    f.rewrite(|b, inst| {
        single.get(&inst)?;
        let (InstData { args, regions, .. }, mut map) = (b.f[inst].clone(), ValueMap::default());
        map.insert_all(&b.f[regions[0]].params, &[&args[..1], &args[3..]].concat());
        Some(b.copy_contents(regions[0], &mut map))
    });
}

/// Comparisons become their outcomes, and clamped indices the operand that wins.
fn decide_choices(f: &mut Function, context: &mut Context) {
    let outcomes = survey(
        f,
        context,
        |op| matches!(op, Op::Compare(_)),
        |place, inst| place.decide(f[inst].results[0]),
    );
    let is_extremum = |op: &Op| matches!(op, Op::Int(IntOp::SMin | IntOp::SMax));
    let winners = survey(f, context, is_extremum, |place, inst| {
        let InstData { op, args, .. } = &f[inst];
        if f.ty(args[0]).is_vector() {
            return None;
        }
        let mut guard = Guard::default();
        let [a, b] = [0, 1].map(|i| place.read(args[i], true).under(&mut guard));
        let lead = (a - b) * if *op == Op::Int(IntOp::SMax) { 1 } else { -1 };
        [-&lead, lead].iter().zip([1, 0]).find_map(|(lead, value)| {
            Some(Guarded { value, guard: place.facts.prove(lead, Risk::None)?.and(&guard) })
        })
    });
    f.rewrite(|b, inst| {
        let winner = winners.get(&inst).map(|&operand: &usize| b.f[inst].args[operand]);
        Some(vec![winner.or_else(|| Some(b.bool(*outcomes.get(&inst)?)))?])
    });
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
