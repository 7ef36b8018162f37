//! The pushforward and the pullback of a plain function.

use kerngrad_ir::*;

use super::{Callable, add_value, call_derivative, expanded};
use crate::custom::signature::{is_buffer, layout};
use crate::interface::add_buffer;
use crate::memory::float_places;

pub fn pushforward(
    callable: &Callable,
    wrt: &[usize],
    of: &[usize],
) -> Result<Function, Diagnostic> {
    let (source, mut f) = (&callable.function, callable.start("pushforward"));
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    let mut call = Call::default();
    for index in callable.own() {
        let is_written = callable.has(index, |touch| touch.writes);
        let is_active = wrt.contains(&index) || of.contains(&index);
        let shadow = is_active.then(|| match is_buffer(source, index) {
            true => add_shadow(b.f, source, index, !is_written),
            false => {
                add_value(b.f, &shadow_name(source, index), source.ty(source.param_values()[index]))
            }
        });
        call.pass(b.f.param_values()[index], shadow, Passing::Duplicated);
    }
    let mut returned = None;
    if let Some(index) = callable.result() {
        let element = layout(source, index);
        let tangent = of.contains(&index).then(|| match number(&element) {
            Some(ty) => returned.insert((variable(b, "d_result", &element), ty)).0,
            None => add_buffer(b.f, "d_result", Space::Private, element.clone(), false),
        });
        call.pass(variable(b, "result", &element), tangent, Passing::DuplicatedNoNeed);
    }
    call_derivative(b, source, Direction::Forward, call.passing, &call.operands);
    b.f[body].yields = Vec::from_iter(returned.map(|(tangent, ty)| b.load(tangent, ty)));
    expanded(f, source)
}

pub fn pullback(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Function, Diagnostic> {
    let (source, mut f) = (&callable.function, callable.start("pullback"));
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    let result = callable.result().map(|index| {
        let element = layout(source, index);
        (variable(b, "result", &element), of.contains(&index).then(|| add_seed(b, &element)))
    });
    let (mut call, mut by_value) = (Call::default(), Vec::new());
    for index in callable.own() {
        let is_active = wrt.contains(&index) || of.contains(&index);
        let shadow = is_active.then(|| add_shadow(b.f, source, index, false));
        match shadow.filter(|_| !is_buffer(source, index)) {
            Some(shadow) => {
                call.operands.push(b.f.param_values()[index]);
                call.passing.push(Passing::Out);
                by_value.push(shadow);
            }
            None => call.pass(b.f.param_values()[index], shadow, Passing::Duplicated),
        }
    }
    if let Some((result, seed)) = result {
        call.pass(result, seed, Passing::DuplicatedNoNeed);
    }
    let terms = call_derivative(b, source, Direction::Reverse, call.passing, &call.operands);
    for (shadow, term) in by_value.into_iter().zip(terms) {
        let old = b.load(shadow, b.ty(term));
        let new = b.add(old, term);
        b.store(shadow, new);
    }
    expanded(f, source)
}

#[derive(Default)]
struct Call {
    passing: Vec<Passing>,
    operands: Vec<Value>,
}

impl Call {
    /// Without a shadow, the operand is constant.
    fn pass(&mut self, operand: Value, shadow: Option<Value>, passing: Passing) {
        self.passing.push(shadow.map_or(Passing::Const, |_| passing));
        self.operands.extend([operand].into_iter().chain(shadow));
    }
}

fn number(layout: &Layout) -> Option<Type> {
    match *layout {
        Layout::Number { scalar, lanes, .. } => Some(Type::Number(scalar, lanes)),
        _ => None,
    }
}

fn variable(b: &mut Builder, name: &str, layout: &Layout) -> Value {
    b.f.add_variable(name, Space::Private, Variable::new(layout.clone()))
}

fn shadow_name(source: &Function, index: usize) -> String {
    format!("d_{}", source.params[index].name)
}

/// A pointer to the derivative of a parameter.
fn add_shadow(f: &mut Function, source: &Function, index: usize, is_const: bool) -> Value {
    let kind = ParamKind::Buffer { element: layout(source, index), is_const, restrict: false };
    let space = source.ty(source.param_values()[index]).space().unwrap_or(Space::Private);
    f.add_param(Param { name: shadow_name(source, index), kind }, Type::Pointer(space))
}

/// Adds the cotangent of the result. Returns a copy, since the reverse sweep clears it.
fn add_seed(b: &mut Builder, element: &Layout) -> Value {
    let copy = variable(b, "seed", element);
    if let Some(ty) = number(element) {
        let seed = add_value(b.f, "d_result", ty);
        b.store(copy, seed);
        return copy;
    }
    let seed = add_buffer(b.f, "d_result", Space::Private, element.clone(), true);
    let (from, to) = (float_places(b, seed, element), float_places(b, copy, element));
    for ((from, ty), (to, _)) in from.into_iter().zip(to) {
        let value = b.load(from, ty);
        b.store(to, value);
    }
    copy
}
