//! Loops in which work-items walk over the same memory: all-pairs sums, products, attention.
//!
//! On each trip of the reverse of such a loop, many work-items add to one address. [`exchange`] and
//! [`rotate`] both give each trip an owner, who ends up with the sum and adds it once. What they
//! ask of the loop is stated in [`walk`].

mod axes;
mod banks;
mod blocks;
mod exchange;
mod own_slots;
mod quiet;
mod rotate;
mod screen;
mod sparse;
mod stage;
mod term;
#[cfg(test)]
mod tests;
mod walk;

use axes::Variation;
use exchange::Exchange;
use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use walk::Walk;

use super::lowering::{Context, Lowering, Pass};
use super::sink;
use crate::Topic;
use crate::index::{Indexing, Trust};
use crate::interface::param_name;

enum Method {
    Exchange(Exchange),
    Rotate,
}

pub fn lower(lowering: &mut Lowering) -> bool {
    let Lowering { f, context } = lowering;
    let is_wanted = context.allows(Pass::Exchange) || context.allows(Pass::Rotate);
    if !is_wanted || f.required_group_size.is_none() || context.geometry.trust == Trust::NoPlan {
        return false;
    }
    let Some(mut kernel) = converged(f) else { return false };
    quiet::skip_zeros(&mut kernel);
    let chosen = choose(&Indexing::of(&kernel, context.geometry), context);
    if chosen.is_empty() {
        return false;
    }
    let mut strided = Vec::new();
    for (walk, method) in chosen {
        strided.extend(match method {
            Method::Exchange(exchange) => exchange.perform(&mut kernel, &walk),
            Method::Rotate => rotate::perform(&mut kernel, &walk, context),
        });
    }
    kerngrad_opt::simplify(&mut kernel);
    quiet::skip_zeros(&mut kernel);
    if context.allows(Pass::Registers) {
        own_slots::make_private(&mut kernel, context);
    }
    if context.allows(Pass::Padding) {
        banks::pad(&mut kernel, &strided, context);
    }
    let is_new = |variable| {
        kernel.ty(variable).space() == Some(Space::Local) && !f.variables().contains(&variable)
    };
    context.needs_room =
        stage::has_local_arguments(f) && kernel.variables().into_iter().any(is_new);
    *f = kernel;
    true
}

/// A copy of `f` in which the promising loops have left the divergent branches around them.
fn converged(f: &Function) -> Option<Function> {
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let mut loops = walk::promising_loops(f, &nesting, &Variation::of(f, &uniformity));
    if loops.is_empty() {
        return None;
    }
    loops.retain(|&inst| uniformity.control(nesting.parent(inst)) < Level::WorkGroup);
    let mut kernel = f.clone();
    loops.into_iter().for_each(|inst| sink::leave_branches(&mut kernel, inst));
    Some(kernel)
}

/// Of two loops in one another, the inner one is taken.
fn choose(indexing: &Indexing, context: &mut Context) -> Vec<(Walk, Method)> {
    let (f, nesting) = (indexing.f, &indexing.nesting);
    let variation = Variation::of(f, &indexing.uniformity);
    let mut chosen: Vec<(Walk, Method)> = Vec::new();
    let mut room = stage::room(f, context.geometry.trust);
    for inst in walk::promising_loops(f, nesting, &variation).into_iter().rev() {
        let is_inside = |(walk, _): &(Walk, Method)| {
            nesting.encloses(f[inst].regions[0], nesting.parent(walk.inst))
        };
        if !chosen.iter().any(is_inside)
            && let Some(walk) = Walk::of(indexing, &variation, inst)
            && let Some(method) = method(indexing, &variation, &walk, &mut room, context)
        {
            explain(f, &walk, &method, context);
            chosen.push((walk, method));
        }
    }
    chosen
}

/// An exchange takes its stage from `room`.
fn method(
    indexing: &Indexing,
    variation: &Variation,
    walk: &Walk,
    room: &mut u64,
    context: &Context,
) -> Option<Method> {
    let may_rotate = context.allows(Pass::Rotate) && rotate::applies(indexing, walk);
    let exchange = Exchange::plan(indexing, variation, walk).filter(|exchange| {
        context.allows(Pass::Exchange)
            && exchange.stage_bytes(indexing.f) <= *room
            && !(may_rotate && exchange.repeats_much())
    });
    *room -= exchange.as_ref().map_or(0, |exchange| exchange.stage_bytes(indexing.f));
    exchange.map(Method::Exchange).or(may_rotate.then_some(Method::Rotate))
}

fn explain(f: &Function, walk: &Walk, method: &Method, context: &mut Context) {
    let (updates, how): (Vec<Inst>, _) = match method {
        Method::Exchange(exchange) => {
            (exchange.updates().collect(), "exchanged: one work-item sums what all would add")
        }
        Method::Rotate => (
            walk.common_updates().map(|update| update.inst).collect(),
            "rotated: partial sums pass from lane to lane",
        ),
    };
    for inst in updates {
        let text = format!("updates of `{}` are {how}", param_name(f, f.root(f[inst].args[0])));
        context.note(f[inst].location, Topic::Lowered, text);
    }
}
