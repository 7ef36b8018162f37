//! Surrogates from a pullback.
//!
//! The rule runs once for each output, with a cotangent of one there. Whatever it then adds to the
//! cotangent of an input is the slope of that output by that input.

use kerngrad_ir::*;

use super::additions::slope_additions;
use super::linear::{self, sloped};
use super::outputs::{Surrogates, values_alone};
use super::places::{Slot, declared_floats, slot};
use super::rule::{Fitted, blank_like};
use super::signature::{Line, is_buffer, layout, returned_floats};
use super::subject::{Subject, stand_in};
use crate::declared;
use crate::edit::insert;
use crate::memory::touches;
use crate::prepare::Activity;

pub fn surrogates(subject: &Subject, rule: Function) -> Result<Surrogates, Diagnostic> {
    let mut fitted = Fitted::new(subject, rule, Direction::Reverse)?;
    refuse_reads_of_results(subject, &fitted)?;
    refuse_undeclared_inputs(&subject.f)?;
    let outputs = subject.outputs();
    let add_seed = |&ty| {
        let param = Param { name: "seed".into(), kind: ParamKind::Value { unsigned: false } };
        fitted.rule.add_param(param, ty)
    };
    let seeds: Vec<Value> = outputs.iter().map(add_seed).collect();
    let inputs = return_cotangents(subject, &mut fitted, &seeds);

    let is_array =
        |line: &&Line| is_buffer(&subject.f, line.own) && !subject.written.contains(&line.own);
    let params = fitted.rule.param_values();
    let arrays = fitted.shadows.params.iter().filter(is_array);
    let arrays: Vec<[Value; 2]> =
        arrays.filter_map(|line| Some([line.shadow?, line.primal].map(|it| params[it]))).collect();
    let shadows: Vec<Value> = arrays.iter().map(|&[shadow, _]| shadow).collect();
    fitted.finish(&shadows)?;
    let sources = [seeds, shadows].concat();
    linear::check(&values_alone(&fitted.rule), &sources)?;
    linear::rewrite_products(&mut fitted.rule, &sources, |b, seed, factor| b.scale(seed, factor));
    let wide = if outputs.contains(&Type::F64) { Scalar::F64 } else { Scalar::F32 };
    slope_additions(&mut fitted.rule, &arrays, wide)?;

    let mut function = blank_like(&subject.f);
    let body = function.body;
    let b = &mut Builder::new(&mut function, body);
    let inputs: Vec<Value> = inputs.into_iter().map(|input| input.read(b)).collect();
    for (output, ty) in outputs.iter().enumerate() {
        let args = arguments(b, &fitted, &outputs, output);
        let mut slopes = kerngrad_opt::inline(b, &fitted.rule, &args);
        let mut sum = slopes.pop().expect("the sum over the arrays comes last");
        for (&input, slope) in inputs.iter().zip(slopes) {
            let term = sloped(b, input, slope);
            let term = b.convert(term, wide);
            sum = b.add(sum, term);
        }
        let sum = b.convert(sum, ty.scalar().unwrap_or(wide));
        b.f[body].yields.push(sum);
    }
    Ok(Surrogates { function, omitted: fitted.omitted(subject) })
}

fn arguments(b: &mut Builder, fitted: &Fitted, outputs: &[Type], output: usize) -> Vec<Value> {
    let mut args = fitted.arguments(b);
    let first = args.len() - outputs.len();
    for (other, &ty) in outputs.iter().enumerate() {
        args[first + other] = b.float(ty, f64::from(other == output));
    }
    // Nothing is reached through these, but the rule may test that they are not null.
    for shadow in fitted.shadows.params.iter().filter_map(|line| line.shadow) {
        args[shadow] = b.int(b.ty(args[shadow]), 1);
    }
    args
}

/// Feeds the rule from `seeds`, and makes it return the cotangents that have fixed places. Gives the
/// inputs that those belong to.
fn return_cotangents(subject: &Subject, fitted: &mut Fitted, seeds: &[Value]) -> Vec<Slot> {
    let Fitted { rule, shadows } = fitted;
    let (body, location) = (rule.body, rule.location);
    if let Some(index) = shadows.seed {
        feed(rule, index, &seeds[..returned_floats(&subject.f).len()]);
    }
    let mut inputs: Vec<(Slot, Slot, Value)> = Vec::new();
    for &Line { own, primal, shadow } in &shadows.params {
        if subject.written.contains(&own) {
            subject.copy_in(rule, primal, own, true);
            let Some(shadow) = shadow else { continue };
            let before = rule[body].insts.len();
            let copy = subject.copy_in(rule, shadow, own, false);
            let added = rule[body].insts.len() - before;
            insert(rule, body, added, location, |b| {
                for slot in subject.stored_in(own) {
                    subject
                        .output_of(slot)
                        .into_iter()
                        .for_each(|it| slot.store(b, copy, seeds[it]));
                }
            });
            let loaded = subject.loaded_from(own).into_iter().filter(|slot| slot.ty.is_float());
            inputs.extend(loaded.map(|slot| (slot, slot, copy)));
        } else if let Some(shadow) = shadow.filter(|_| !is_buffer(&subject.f, own)) {
            let (places, copy) =
                (declared_floats(rule, shadow), stand_in(rule, shadow, layout(rule, shadow)));
            insert(rule, body, 0, location, |b| {
                for place in &places {
                    let zero = b.zero(place.ty);
                    place.store(b, copy, zero);
                }
            });
            let own = declared_floats(&subject.f, own);
            inputs.extend(own.into_iter().zip(places).map(|(input, place)| (input, place, copy)));
        }
    }
    let b = &mut Builder::new(rule, body);
    b.f[body].yields = inputs.iter().map(|&(_, place, copy)| place.load(b, copy)).collect();
    inputs.into_iter().map(|(input, ..)| input).collect()
}

/// Makes the rule find `lanes` in the parameter that is passed by value at `index`.
fn feed(rule: &mut Function, index: usize, lanes: &[Value]) {
    let (param, body, location) = (rule.param_values()[index], rule.body, rule.location);
    if rule.ty(param).is_float() {
        let whole = insert(rule, body, 0, location, |b| b.construct(lanes));
        return rule.replace_uses(body, |value| if value == param { whole } else { value });
    }
    let (places, copy) = (declared_floats(rule, index), stand_in(rule, index, layout(rule, index)));
    insert(rule, body, 0, location, |b| {
        places.into_iter().zip(lanes).for_each(|(place, &lane)| place.store(b, copy, lane));
    });
    // A struct that is passed by value would be copied from the argument.
    let element = layout(rule, index);
    rule.params[index].kind = ParamKind::Buffer { element, is_const: true, restrict: false };
}

/// The rule is given the arguments as they were before the call.
fn refuse_reads_of_results(
    subject: &Subject,
    Fitted { rule, shadows }: &Fitted,
) -> Result<(), Diagnostic> {
    for line in shadows.params.iter().filter(|line| subject.written.contains(&line.own)) {
        let (root, loaded) = (rule.param_values()[line.primal], subject.loaded_from(line.own));
        let first = touches(rule).into_iter().find(|touch| touch.root == root);
        let is_input = |read: Slot| loaded.iter().any(|slot| slot.offset == read.offset);
        if let Some(touch) =
            first.filter(|it| !it.writes && !slot(rule, it.inst).is_some_and(is_input))
        {
            let message = format!(
                "the results of `{}` are not given to its pullback",
                subject.f.source_name()
            );
            return Err(Diagnostic::new(rule[touch.inst].location, message)
                .with_help("call the function first"));
        }
    }
    Ok(())
}

/// The cotangent of a struct that is passed by value is read back one declared float at a time.
fn refuse_undeclared_inputs(f: &Function) -> Result<(), Diagnostic> {
    let params = f.param_values();
    let by_value = (0..params.len()).filter(|&index| !is_buffer(f, index));
    let by_value = Vec::from_iter(by_value.map(|index| params[index]));
    declared::check(f, &by_value, &Activity::of(f, &by_value, params))
}
