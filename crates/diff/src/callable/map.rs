//! A plain function as a map from a fixed list of floats to another, and that map's derivatives.

use kerngrad_ir::*;

use super::handles::{add_handles, inputs_in};
use super::{Callable, add_pointer, add_value, call_derivative, expanded};
use crate::custom::places::fix_places;
use crate::custom::subject::Subject;
use crate::custom::{blank_like, converted};

/// Each row or column of a matrix is a copy of a derivative's code.
const MAX_COPIES: usize = 64;

pub struct Map {
    /// Takes the source's parameters and then the [handles](super::handles), and returns the outputs.
    pub function: Function,
    pub own: usize,
    pub inputs: Vec<Type>,
    /// The type of the numbers in the arrays that a derivative takes and gives.
    pub wide: Type,
}

impl Map {
    pub fn new(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Self, Diagnostic> {
        let mut f = callable.function.clone();
        let roots: Vec<Value> = wrt.iter().map(|&index| f.param_values()[index]).collect();
        fix_places(&mut f, |touch| roots.contains(&touch.root));
        let subject = Subject::of(f)?;
        let inputs = wrt.iter().map(|&index| inputs_in(&subject, index));
        let inputs = inputs.collect::<Result<Vec<_>, _>>()?.concat();

        let mut f = subject.returning_outputs();
        let (body, own) = (f.body, callable.own().end);
        let outputs = of.iter().flat_map(|&index| subject.stored_in(index));
        let outputs = outputs.filter_map(|slot| subject.output_of(slot));
        f[body].yields = outputs.map(|output| f[body].yields[output]).collect();
        f.params.truncate(own);
        f[body].params.truncate(own);
        add_handles(&mut f, &inputs);

        let inputs: Vec<Type> = inputs.iter().map(|slot| slot.ty).collect();
        let mut types = inputs.iter().copied().chain(f[body].yields.iter().map(|&it| f.ty(it)));
        let wide = if types.any(|ty| ty == Type::F64) { Type::F64 } else { Type::F32 };
        Ok(Self { function: f, own, inputs, wide })
    }

    pub fn outputs(&self) -> Vec<Type> {
        let f = &self.function;
        f[f.body].yields.iter().map(|&output| f.ty(output)).collect()
    }

    /// Takes tangents of the inputs too, and returns those of the outputs.
    pub fn tangents(&self) -> Result<Function, Diagnostic> {
        self.forward(&self.function)
    }

    /// Takes cotangents of the outputs too, and returns those of the inputs.
    pub fn gradient(&self) -> Result<Function, Diagnostic> {
        let weighted = extended(&self.function, &self.outputs(), |b, args, weights| {
            let outputs = kerngrad_opt::inline(b, &self.function, args);
            vec![weights.iter().zip(outputs).fold(b.zero(self.wide), |sum, (&weight, output)| {
                let term = b.scale(weight, output);
                let term = converted(b, term, self.wide);
                b.add(sum, term)
            })]
        });
        let gradient = extended(&weighted, &[], |b, args, _| {
            let passing = self.passing(&weighted, Passing::Out);
            call_derivative(b, &weighted, Direction::Reverse, passing, args)
        });
        expanded(gradient, &weighted)
    }

    /// Takes cotangents of the outputs and a direction too, and returns the Hessian's product with it.
    pub fn curvature(&self) -> Result<Function, Diagnostic> {
        self.forward(&self.gradient()?)
    }

    fn forward(&self, callee: &Function) -> Result<Function, Diagnostic> {
        let derivative = extended(callee, &self.inputs, |b, args, tangents| {
            let mut operands = Vec::new();
            for (index, &arg) in args.iter().enumerate() {
                operands.push(arg);
                operands.extend(index.checked_sub(self.own).and_then(|input| tangents.get(input)));
            }
            let passing = self.passing(callee, Passing::Duplicated);
            call_derivative(b, callee, Direction::Forward, passing, &operands)
        });
        expanded(derivative, callee)
    }

    /// Only the handles are not constant.
    fn passing(&self, callee: &Function, of_handles: Passing) -> Vec<Passing> {
        let mut passing = vec![Passing::Const; callee.params.len()];
        passing[self.own..][..self.inputs.len()].fill(of_handles);
        passing
    }

    /// Inlines one of the derivatives, with these arguments after the handles.
    pub fn call(&self, b: &mut Builder, derivative: &Function, rest: &[Value]) -> Vec<Value> {
        let mut args = b.f.param_values()[..self.own].to_vec();
        args.extend(self.inputs.iter().map(|&ty| b.zero(ty)));
        kerngrad_opt::inline(b, derivative, &[&args, rest].concat())
    }

    /// Calls a derivative with `fixed` and then each unit vector. `strides` are those of the matrix:
    /// from one call to the next, and from one result to the next.
    pub fn fill(
        &self,
        b: &mut Builder,
        derivative: &Function,
        fixed: &[Value],
        matrix: Value,
        strides: [usize; 2],
    ) -> Result<(), Diagnostic> {
        let varying = &derivative.param_values()[self.own + self.inputs.len() + fixed.len()..];
        if varying.len() > MAX_COPIES {
            let message = format!("this matrix takes over {MAX_COPIES} derivatives");
            return Err(Diagnostic::new(derivative.location, message)
                .with_help("name fewer inputs in `wrt`, or ask for products with vectors"));
        }
        for unit in 0..varying.len() {
            let types = varying.iter().map(|&param| derivative.ty(param)).enumerate();
            let seeds: Vec<Value> =
                types.map(|(at, ty)| b.float(ty, f64::from(at == unit))).collect();
            let results = self.call(b, derivative, &[fixed, &seeds].concat());
            self.write(b, &results, matrix, unit * strides[0], strides[1]);
        }
        Ok(())
    }

    /// The weights of the outputs in a second derivative. A single output needs none.
    pub fn seeds(&self, b: &mut Builder) -> Vec<Value> {
        match self.outputs().as_slice() {
            &[only] => vec![b.float(only, 1.0)],
            outputs => self.read_array(b, "seed", outputs),
        }
    }

    /// Adds an array parameter, and reads it.
    pub fn read_array(&self, b: &mut Builder, name: &str, types: &[Type]) -> Vec<Value> {
        let array = add_pointer(b.f, name, Space::Private, Layout::of(self.wide), true);
        let read = |(index, &ty): (usize, &Type)| {
            let place = b.offset_bytes(array, index as i64 * self.wide.bytes() as i64);
            let value = b.load(place, self.wide);
            converted(b, value, ty)
        };
        types.iter().enumerate().map(read).collect()
    }

    pub fn write(
        &self,
        b: &mut Builder,
        values: &[Value],
        array: Value,
        start: usize,
        stride: usize,
    ) {
        for (index, &value) in values.iter().enumerate() {
            let place =
                b.offset_bytes(array, (start + index * stride) as i64 * self.wide.bytes() as i64);
            let value = converted(b, value, self.wide);
            b.store(place, value);
        }
    }
}

/// A function with the parameters of `f` and then floats of these types. `body` gets both lists.
fn extended(
    f: &Function,
    types: &[Type],
    body: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
) -> Function {
    let mut g = blank_like(f);
    let (own, region) = (g.param_values().to_vec(), g.body);
    let added: Vec<Value> = types.iter().map(|&ty| add_value(&mut g, "seed", ty)).collect();
    g[region].yields = body(&mut Builder::new(&mut g, region), &own, &added);
    g
}
