//! Surrogates from a pushforward.
//!
//! The rule runs once, with each input in the place of its own tangent. Its products become slopes
//! and its sums stay sums, so forward mode rebuilds the rule, and reverse mode transposes it.

use kerngrad_ir::*;

use super::linear::{self, sloped};
use super::outputs::Surrogates;
use super::places::declared_floats;
use super::rule::{Fitted, blank_like};
use super::signature::{Line, layout};
use super::subject::{Subject, float_lanes, stand_in};
use crate::memory::touches;

pub fn surrogates(subject: &Subject, rule: Function) -> Result<Surrogates, Diagnostic> {
    let mut fitted = Fitted::new(subject, rule, Direction::Forward)?;
    return_tangents(subject, &mut fitted)?;
    let Fitted { rule, shadows } = &mut fitted;
    let has_floats = |line: &&Line| layout(&subject.f, line.own).has_float();
    let tangents = shadows.params.iter().filter(has_floats).filter_map(|line| line.shadow);
    let seeds: Vec<Value> = tangents.map(|index| rule.param_values()[index]).collect();
    linear::check(rule, &seeds)?;
    linear::rewrite_products(rule, &seeds, sloped);
    zero_loads(rule, &seeds);

    let mut function = blank_like(&subject.f);
    let (params, body) = (function.param_values().to_vec(), function.body);
    let b = &mut Builder::new(&mut function, body);
    let mut args = fitted.arguments(b);
    for line in &fitted.shadows.params {
        let (Some(shadow), input) = (line.shadow, params[line.own]) else { continue };
        args[shadow] = if b.ty(input).is_float() { zeroed(b, input) } else { input };
    }
    function[body].yields = kerngrad_opt::inline(b, &fitted.rule, &args);
    Ok(Surrogates { function, omitted: fitted.omitted(subject) })
}

/// Makes the rule return the tangent of each output, and store nothing.
fn return_tangents(subject: &Subject, fitted: &mut Fitted) -> Result<(), Diagnostic> {
    let Fitted { rule, shadows } = fitted;
    let result = rule.origin.returns_in_param.then(|| stand_in(rule, 0, layout(rule, 0)));
    let mut stored = Vec::new();
    for line in shadows.params.iter().filter(|line| subject.written.contains(&line.own)) {
        subject.copy_in(rule, line.primal, line.own, true);
        if let Some(shadow) = line.shadow {
            let copy = subject.copy_in(rule, shadow, line.own, true);
            stored.extend(subject.stored_in(line.own).map(|slot| (slot, copy)));
        }
    }
    let body = rule.body;
    for shadow in shadows.params.iter().filter_map(|line| line.shadow) {
        let tangent = rule.param_values()[shadow];
        if rule.ty(tangent).is_int() {
            let zero = rule.constant(Constant::int(rule.ty(tangent), 0));
            rule.replace_uses(body, |value| if value == tangent { zero } else { value });
        }
    }
    let b = &mut Builder::new(rule, body);
    let mut tangents = match result {
        Some(result) => declared_floats(b.f, 0).into_iter().map(|it| it.load(b, result)).collect(),
        None => float_lanes(b, &b.f[body].yields.clone()),
    };
    // A rule may return the function's value too, in front.
    tangents.drain(..tangents.len().saturating_sub(subject.outputs().len() - stored.len()));
    tangents.extend(stored.into_iter().map(|(slot, copy)| slot.load(b, copy)));
    rule[body].yields = tangents;
    fitted.finish(&[])
}

/// Zero, with the derivative of `x`.
fn zeroed(b: &mut Builder, x: Value) -> Value {
    let one = b.float(b.ty(x), 1.0);
    sloped(b, x, one)
}

fn zero_loads(rule: &mut Function, seeds: &[Value]) {
    let loads = touches(rule).into_iter().filter(|it| it.observes && seeds.contains(&it.root));
    let loads: Vec<Inst> = loads.map(|touch| touch.inst).collect();
    rule.rewrite(|b, inst| {
        let &result = b.f[inst].results.first()?;
        (loads.contains(&inst) && b.ty(result).is_float()).then(|| {
            let load = b.copy(inst, &mut ValueMap::default());
            vec![zeroed(b, b.f[load].results[0])]
        })
    });
}
