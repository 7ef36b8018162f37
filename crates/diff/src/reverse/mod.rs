//! Reverse mode: a forward sweep that keeps a history, then the adjoint of each step, last first.

mod adjoint;
mod checkpoint;
mod induction;
mod postpone;

use adjoint::Adjoints;
pub(crate) use adjoint::Mirrors;
use checkpoint::{Remainder, cut_into_spans};
pub(crate) use induction::{index, trip_counter, trip_number};
use kerngrad_ir::*;
use kerngrad_plan::Expr;
use rustc_hash::FxHashMap;

use crate::edit::{insert, remove_unused_values};
use crate::higher::singular;
use crate::history::{self, History, Setting};
use crate::host::Bounds;
use crate::memory::{float_places, outlives, touches};
use crate::prepare::Activity;
use crate::rules::derivative_type;
use crate::shadow::Shadows;
use crate::unwanted::{drop_unread_writes, drop_unwanted_work};
use crate::{Note, Topic};

pub(crate) const CHECKPOINT: &str = "checkpoint";

/// The comment between the two sweeps, which also marks where split mode cuts.
const TURNING_POINT: &str = "reverse sweep";

/// With private memory only, a loop is cut into spans of spans to this depth.
const PRIVATE_LEVELS: usize = 3;
const PRIVATE_SPAN: u32 = 32;

/// A bound on the trips of each loop that has one.
pub(crate) type Trips = FxHashMap<Inst, Expr>;

/// What to reverse.
pub(crate) struct Job<'a> {
    pub setting: Setting,
    pub wrt: &'a [Value],
    pub of: &'a [Value],
    pub shadows: &'a Shadows,
    /// The buffers whose final contents nobody wants.
    pub unwanted: &'a [Value],
    /// The size of each local-memory parameter.
    pub local_sizes: &'a [history::LocalSize],
    pub may_checkpoint: bool,
    pub may_replay: bool,
    pub may_restore_tiles: bool,
}

/// Appends the reverse sweep to the body, which then yields the adjoints of the by-value floats in
/// `wrt`, a struct's one by one. Floats that it yielded before are seeded with one.
pub(crate) fn add_reverse_sweep(f: &mut Function, job: &Job) -> History {
    let mut trial = f.clone();
    let history = reverse(&mut trial, job, &bound_trips(f));
    if history.long_loops.is_empty() || !job.may_checkpoint {
        *f = trial;
        return history;
    }
    let mut notes = Vec::new();
    let mut spans = Vec::new();
    let old_trips = bound_trips(f);
    for &(inst, span) in &history.long_loops {
        let location = f[inst].location;
        let text = if job.setting == Setting::InPlace {
            cut_for_private_memory(f, inst);
            "the loop is replayed from checkpoints in private memory".to_owned()
        } else {
            spans.push((inst, span));
            format!("the loop is checkpointed every {span} trips, and replayed into registers")
        };
        notes.push(Note { location, topic: Topic::Recomputed, text });
    }
    let outer = cut_into_spans(f, &spans, Remainder::Peeled);
    let mut trips = bound_trips(f);
    for (inst, span) in spans {
        let bound = old_trips.get(&inst).map(|old| old.clone() / i64::from(span));
        trips.extend(outer.get(&inst).copied().zip(bound));
    }
    let mut history = reverse(f, job, &trips);
    history.notes.extend(notes);
    history
}

fn cut_for_private_memory(f: &mut Function, mut inst: Inst) {
    // Each replay must take the same exits, which it might not if it were rounded differently.
    f.may_contract &= f[inst].op != Op::Loop;
    for _ in 0..PRIVATE_LEVELS {
        inst = cut_into_spans(f, &[(inst, PRIVATE_SPAN)], Remainder::Tested)[&inst];
    }
}

fn bound_trips(f: &Function) -> Trips {
    let bounds = Bounds::of(f);
    let loops = f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_loop());
    loops.filter_map(|inst| Some((inst, bounds.trips(inst)?))).collect()
}

fn reverse(f: &mut Function, job: &Job, trips: &Trips) -> History {
    induction::number_trips(f, trips);
    let activity = Activity::of(f, job.wrt, job.of);
    let body = f.body;
    let mut seeds = Vec::new();
    for value in std::mem::take(&mut f[body].yields) {
        if f.ty(value).is_float() {
            seeds.push((value, f.constant(Constant::float(derivative_type(f.ty(value)), 1.0))));
        }
    }
    let (mirrors, adjoints) = adjoint::sweep(f, &activity, job.shadows, &seeds);
    let sweep = mirrors.regions[&body];
    f[sweep].yields = by_value_adjoints(&mut Builder::new(f, sweep), job, &adjoints);
    remove_unused_values(f, sweep);
    singular::after_reverse_sweep(f, sweep);

    let unwanted = unwanted_roots(f, job);
    if job.setting == Setting::InPlace {
        postpone::last_stores(f, sweep, job.unwanted);
    }
    let history = history::provide(f, &mirrors, trips, job, |root| unwanted.contains(&root));

    insert(f, body, 0, f.location, |b| b.comment("forward sweep"));
    Builder::new(f, body).comment(TURNING_POINT);
    let RegionData { insts, yields, .. } = std::mem::take(&mut f[sweep]);
    f[body].insts.extend(insts);
    f[body].yields = yields;
    drop_unwanted_work(f, |root| unwanted.contains(&root));
    tidy_forward_sweep(f, &history);
    history
}

fn unwanted_roots(f: &Function, job: &Job) -> Vec<Value> {
    let roots = f.param_values().iter().copied().chain(f.variables());
    let temporary = roots.filter(|&root| f.ty(root).is_pointer() && !outlives(f, root));
    temporary.chain(job.unwanted.iter().copied()).collect()
}

fn by_value_adjoints(b: &mut Builder, job: &Job, adjoints: &Adjoints) -> Vec<Value> {
    let mut found = Vec::new();
    for &param in job.wrt {
        let kind = b.f.param_index(param).map(|index| b.f.params[index].kind.clone());
        match (kind, job.shadows.get(param)) {
            (Some(ParamKind::Struct(layout)), Some(shadow)) => {
                let places = float_places(b, shadow, &layout);
                found.extend(places.into_iter().map(|(place, ty)| b.load(place, ty)));
            }
            (Some(ParamKind::Value { .. }), _) => {
                let zero = b.zero(derivative_type(b.ty(param)));
                found.push(adjoints.get(&param).copied().unwrap_or(zero));
            }
            _ => {}
        }
    }
    found
}

/// The position in the body of the reverse sweep's first instruction.
pub(crate) fn turning_point(f: &Function) -> usize {
    let marker = Op::Comment(TURNING_POINT.into());
    let position = f[f.body].insts.iter().rposition(|&inst| f[inst].op == marker);
    position.expect("the body has a reverse sweep")
}

/// Removes the stores to tiles that only the reverse sweep reads, after filling them again itself,
/// and then barriers that have nothing left to order.
fn tidy_forward_sweep(f: &mut Function, history: &History) {
    let (body, turn) = (f.body, turning_point(f));
    let reverse_sweep = f[body].insts.split_off(turn);
    let yields = std::mem::take(&mut f[body].yields);
    // The reverse sweep may use what the forward sweep loads.
    let loaded = f.walk(body).into_iter().filter(|&inst| matches!(f[inst].op, Op::Load(_)));
    f[body].yields = loaded.map(|inst| f[inst].results[0]).collect();
    drop_unread_writes(f, |root| history.refilled.contains(&root));
    let is_shared = |root| f.ty(root).space() != Some(Space::Private);
    if f.is_kernel && !touches(f).iter().any(|touch| touch.writes && is_shared(touch.root)) {
        f.retain(body, &mut |f, inst| !matches!(f[inst].op, Op::Barrier(..) | Op::Fence(..)));
    }
    f[body].insts.extend(reverse_sweep);
    f[body].yields = yields;
}
