//! Checkpoints: a long loop becomes a loop over short spans.
//!
//! Nothing else is needed. A span has a small static bound, so [`crate::history`] replays it into
//! private memory, and only the state between spans is left to keep.

use kerngrad_ir::*;
use kerngrad_opt::trips;
use rustc_hash::FxHashMap;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Remainder {
    /// Whole spans test nothing, and a second copy of the body runs the trips left over.
    Peeled,
    /// Every trip tests whether it is past the end.
    Tested,
}

/// Cuts each loop into spans of its own length, and gives the loop that replaces each. None of them
/// may lie in another.
pub(super) fn cut_into_spans(
    f: &mut Function,
    spans: &[(Inst, u32)],
    remainder: Remainder,
) -> FxHashMap<Inst, Inst> {
    let (spans, mut outer) = (FxHashMap::from_iter(spans.iter().copied()), FxHashMap::default());
    f.rewrite(|b, inst| {
        let span = *spans.get(&inst)?;
        let (replacement, results) = match b.f[inst].op {
            Op::For(counting) => cut_counted(b, inst, counting, span, remainder),
            _ => cut_open(b, inst, span),
        };
        outer.insert(inst, replacement);
        Some(results)
    });
    outer
}

fn last_inst(b: &Builder) -> Inst {
    *b.f[b.region].insts.last().expect("a loop was just built")
}

/// A `For` over the `span` trips from zero.
fn one_span(
    b: &mut Builder,
    ty: Type,
    span: u32,
    state: &[Value],
    trip: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let bounds = [0, span.into(), 1].map(|bound| b.int(ty, bound));
    b.for_loop(Counting::default(), bounds, state, trip)
}

/// A copy of the loop's body, run on these parameters.
fn run_body(b: &mut Builder, inst: Inst, params: &[Value]) -> Vec<Value> {
    let (body, mut map) = (b.f[inst].regions[0], ValueMap::default());
    for (old, &new) in b.f[body].params.clone().into_iter().zip(params) {
        map.insert(old, new);
        if let Some(name) = b.f[old].name.clone() {
            b.named(&name, new);
        }
    }
    b.copy_contents(body, &mut map)
}

fn cut_counted(
    b: &mut Builder,
    inst: Inst,
    counting: Counting,
    span: u32,
    remainder: Remainder,
) -> (Inst, Vec<Value>) {
    let args = b.f[inst].args.clone();
    let (ty, initial) = (b.ty(args[0]), &args[3..]);
    let [zero, one, length] = [0, 1, span.into()].map(|number| b.int(ty, number));
    let trips = trips::count(b, counting, &args);
    let whole = b.int_op(IntOp::UDiv, &[trips, length]);
    let left_over = b.int_op(IntOp::URem, &[trips, length]);

    let run_trip = |b: &mut Builder, which_span: Value, within: Value, state: &[Value]| {
        let before = b.int_op(IntOp::WrappingMul, &[which_span, length]);
        let mut trip = b.int_op(IntOp::WrappingAdd, &[before, within]);
        if counting.descending {
            let last = b.int_op(IntOp::WrappingSub, &[trips, one]);
            trip = b.int_op(IntOp::WrappingSub, &[last, trip]);
        }
        let index = trips::index(b, &args, trip);
        run_body(b, inst, &[&[index], state].concat())
    };
    let run_partly = |b: &mut Builder, which_span: Value, count: Value, state: &[Value]| {
        one_span(b, ty, span, state, |b, within, state| {
            let is_due = b.compare(Predicate::ULt, within, count);
            b.if_else(is_due, |b| run_trip(b, which_span, within, state), |_| state.to_vec())
        })
    };

    let spans = if remainder == Remainder::Peeled { whole } else { b.add(whole, one) };
    let state = b.for_loop(Counting::default(), [zero, spans, one], initial, |b, which, state| {
        b.named("span", which);
        if remainder == Remainder::Peeled {
            return one_span(b, ty, span, state, |b, within, state| {
                run_trip(b, which, within, state)
            });
        }
        let is_whole = b.compare(Predicate::Lt, which, whole);
        let count = b.select(is_whole, length, left_over);
        run_partly(b, which, count, state)
    });
    let outer = last_inst(b);
    match remainder {
        Remainder::Peeled => (outer, run_partly(b, whole, left_over, &state)),
        Remainder::Tested => (outer, state),
    }
}

fn cut_open(b: &mut Builder, inst: Inst, span: u32) -> (Inst, Vec<Value>) {
    let results = b.repeat(&b.f[inst].args.clone(), |b, state| {
        let state = [&[b.bool(true)], state].concat();
        let state = one_span(b, Type::I32, span, &state, |b, _, state| {
            b.if_else(state[0], |b| run_body(b, inst, &state[1..]), |_| state.to_vec())
        });
        (state[0], state[1..].to_vec())
    });
    (last_inst(b), results)
}
