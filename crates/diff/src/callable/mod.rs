//! Derivatives of a plain function, as functions that a kernel can call.
//!
//! They run in place, as `__enzyme_autodiff` does, and have the signatures of custom rules.

mod arrays;
mod bounds;
mod differences;
mod handles;
mod lanes;
mod map;
mod matrices;
mod products;

use std::sync::Arc;

use kerngrad_ir::*;
use map::Map;

use crate::custom::signature::{declared, is_buffer, layout};
use crate::custom::values_alone;
use crate::enzyme::expand_calls;
use crate::interface::add_buffer;
use crate::memory::{Touch, touches};
use crate::rounding::Model;

/// The name of the parameter that stands for what the function returns.
const RETURN: &str = "return";

/// The first two have the signatures of rules. The others take and give arrays.
#[derive(Clone, Copy)]
pub enum Kind<'a> {
    /// Forward mode, as a `_pushforward` rule.
    Pushforward,
    /// Reverse mode, as a `_pullback` rule.
    Pullback,
    /// Derivatives along given directions.
    Tangents {
        /// How many times to differentiate along each.
        order: u32,
        /// The number of directions.
        width: u32,
    },
    /// Products of given rows with the Jacobian.
    Cotangents {
        /// The number of rows.
        width: u32,
    },
    /// Every output by every input.
    Jacobian,
    /// The second derivatives by every pair of inputs.
    Hessian,
    /// The second derivatives by each input alone.
    HessianDiagonal,
    /// Products of the Hessian with given directions.
    HessianProducts {
        /// The number of directions.
        width: u32,
    },
    /// The Jacobian by finite differences, and their errors.
    Differences,
    /// Bounds on rounding errors, for which `wrt` holds the inputs that were rounded.
    Error(Model<'a>),
}

/// A function in the form that its derivatives are made from.
pub struct Callable {
    /// It returns nothing: floats that it returned go to a last parameter. It takes structs by
    /// pointer, and pointers that have no address space are private.
    pub function: Function,
    /// Whether each parameter was a pointer in the source.
    by_pointer: Vec<bool>,
}

impl Callable {
    /// Wraps `source` in a function of that form, and flattens it.
    pub fn new(module: &Module, source: &Function) -> Result<Self, Diagnostic> {
        if let Some(fault) = &source.origin.fault {
            return Err(Diagnostic::new(source.location, fault));
        }
        let mut f = Function::new(format!("{} as called", source.name), false);
        (f.location, f.warps) = (source.location, source.warps);
        let (body, passed) = (f.body, declared(source).start..source.params.len());
        let b = &mut Builder::new(&mut f, body);
        let mut args: Vec<Value> = passed.clone().map(|it| repeat_param(b, source, it)).collect();
        let types: Vec<Type> = source[source.body].yields.iter().map(|&it| source.ty(it)).collect();
        let result =
            if source.origin.returns_in_param { layout(source, 0) } else { packed(&types) };
        let place = match result.has_float() {
            true => add_buffer(b.f, RETURN, Space::Private, result.clone(), false),
            false => b.f.add_variable("result", Space::Private, Variable::new(result.clone())),
        };
        if source.origin.returns_in_param {
            args.insert(0, cast(b, place, source.ty(source.param_values()[0])));
        }
        let call = b.inst(Op::Call(source.name.as_str().into()), &args, &types, &[]);
        for (value, offset) in b.f[call].results.clone().into_iter().zip(offsets(&types)) {
            if b.ty(value).is_float() {
                let place = b.offset_bytes(place, offset as i64);
                b.store(place, value);
            }
        }
        let mut function = kerngrad_opt::flatten(module, &f)?;
        expand_calls(module, &mut function)?;
        function.name = SourceName::parse(source.source_name()).last().into();
        let by_pointer = passed.map(|index| is_buffer(source, index)).collect();
        Ok(Self { function, by_pointer })
    }

    /// The floats that it takes by value, and those that it reads through pointers, constants aside.
    pub fn default_wrt(&self) -> Vec<usize> {
        let f = &self.function;
        let is_constant =
            |index: usize| f.ty(f.param_values()[index]).space() == Some(Space::Constant);
        let is_input = |&index: &usize| {
            !self.by_pointer[index]
                || !is_constant(index) && self.has(index, |touch| touch.observes)
        };
        self.own().filter(|&index| layout(f, index).has_float()).filter(is_input).collect()
    }

    /// The floats that it writes through pointers, and those that it returns.
    pub fn default_of(&self) -> Vec<usize> {
        let is_output =
            |&index: &usize| self.may_be_output(index) && self.has(index, |it| it.writes);
        (0..self.function.params.len()).filter(is_output).collect()
    }

    /// Whether the parameter is one of the source's own, and holds floats.
    pub fn may_be_input(&self, index: usize) -> bool {
        self.own().contains(&index) && layout(&self.function, index).has_float()
    }

    /// Whether the parameter holds floats that the caller sees afterwards.
    pub fn may_be_output(&self, index: usize) -> bool {
        self.by_pointer.get(index) != Some(&false) && layout(&self.function, index).has_float()
    }

    /// `wrt` and `of` hold positions that may be inputs and outputs.
    pub fn derivative(
        &self,
        kind: Kind,
        wrt: &[usize],
        of: &[usize],
    ) -> Result<Function, Diagnostic> {
        let map = || Map::new(self, wrt, of);
        let mut derivative = match kind {
            Kind::Pushforward => products::pushforward(self, wrt, of),
            Kind::Pullback => products::pullback(self, wrt, of),
            Kind::Tangents { order, width } => lanes::tangents(self, &map()?, order, width),
            Kind::Cotangents { width } => lanes::cotangents(self, &map()?, width),
            Kind::Jacobian => matrices::jacobian(self, &map()?),
            Kind::Hessian => matrices::hessian(self, &map()?),
            Kind::HessianDiagonal => matrices::hessian_diagonal(self, &map()?),
            Kind::HessianProducts { width } => lanes::hessian_products(self, &map()?, width),
            Kind::Differences => differences::differences(self, wrt, of),
            Kind::Error(model) => bounds::bounds(self, wrt, of, model),
        }?;
        kerngrad_opt::simplify(&mut derivative);
        verify(&derivative).map(|()| derivative)
    }

    fn without_rules(&self) -> Self {
        Self { function: values_alone(&self.function), by_pointer: self.by_pointer.clone() }
    }

    fn has(&self, index: usize, test: fn(&Touch) -> bool) -> bool {
        let root = self.function.param_values()[index];
        touches(&self.function).iter().any(|touch| touch.root == root && test(touch))
    }

    /// The positions of the source's own parameters.
    fn own(&self) -> std::ops::Range<usize> {
        0..self.by_pointer.len()
    }

    /// The position of the parameter that stands for the returned floats.
    fn result(&self) -> Option<usize> {
        Some(self.own().end).filter(|&index| index < self.function.params.len())
    }

    /// A function with the source's own parameters, and no body yet.
    fn start(&self, suffix: &str) -> Function {
        let f = &self.function;
        let mut started = Function::new(format!("{}_{suffix}", f.name), false);
        (started.location, started.warps) = (f.location, f.warps);
        for index in self.own() {
            started.add_param(f.params[index].clone(), f.ty(f.param_values()[index]));
        }
        started
    }
}

/// Adds a parameter for one of the source's. Returns the argument to pass on.
fn repeat_param(b: &mut Builder, source: &Function, index: usize) -> Value {
    let (Param { name, kind }, ty) =
        (source.params[index].clone(), source.ty(source.param_values()[index]));
    let kind = match kind {
        ParamKind::Struct(element) => {
            ParamKind::Buffer { element, is_const: true, restrict: false }
        }
        kind => kind,
    };
    let own = if ty == Type::Pointer(Space::Generic) { Type::Pointer(Space::Private) } else { ty };
    let param = b.f.add_param(Param { name, kind }, own);
    cast(b, param, ty)
}

fn cast(b: &mut Builder, pointer: Value, ty: Type) -> Value {
    if b.ty(pointer) == ty { pointer } else { b.value(Op::CastSpace, &[pointer], ty) }
}

fn add_value(f: &mut Function, name: &str, ty: Type) -> Value {
    f.add_param(Param { name: name.into(), kind: ParamKind::Value { unsigned: false } }, ty)
}

/// Where C puts fields of these types.
fn offsets(types: &[Type]) -> impl Iterator<Item = u64> {
    types.iter().scan(0_u64, |end, ty| {
        let offset = end.next_multiple_of(ty.align());
        *end = offset + ty.align();
        Some(offset)
    })
}

/// The one value that a function returns, or the struct whose fields it returns one by one.
fn packed(types: &[Type]) -> Layout {
    if let &[only] = types {
        return Layout::of(only);
    }
    let field = |(offset, &ty)| Field { offset, layout: Layout::of(ty) };
    let fields: Vec<Field> = offsets(types).zip(types).map(field).collect();
    let align = types.iter().map(|ty| ty.align()).max().unwrap_or(1);
    let size =
        fields.last().map_or(1, |last| last.offset + last.layout.size()).next_multiple_of(align);
    Layout::Struct(Arc::new(StructLayout {
        name: "result".into(),
        size,
        align,
        fields,
        is_union: false,
    }))
}

/// Calls a derivative of `callee`, and returns the results of the [`Op::CallDerivative`].
fn call_derivative(
    b: &mut Builder,
    callee: &Function,
    direction: Direction,
    passing: Vec<Passing>,
    operands: &[Value],
) -> Vec<Value> {
    let results: Vec<Type> = match direction {
        Direction::Forward => callee[callee.body].yields.iter().map(|&it| callee.ty(it)).collect(),
        Direction::Reverse => (callee.param_values().iter().zip(&passing))
            .filter(|&(_, &passing)| passing == Passing::Out)
            .map(|(&param, _)| callee.ty(param))
            .collect(),
    };
    let call = DerivativeCall { callee: callee.name.as_str().into(), direction, passing };
    let inst = b.inst(Op::CallDerivative(Arc::new(call)), operands, &results, &[]);
    b.f[inst].results.clone()
}

/// Replaces the calls of derivatives of `callee` by their code.
fn expanded(mut f: Function, callee: &Function) -> Result<Function, Diagnostic> {
    let module = Module { functions: vec![callee.clone()], ..Module::default() };
    expand_calls(&module, &mut f).map(|()| f)
}
