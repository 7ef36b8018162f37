//! The Jacobian and the Hessian of a plain function that has a fixed list of inputs and outputs.
//!
//! Each input gets a *handle*: a float parameter that changes no value, and has slope one on that
//! input. Whether an input is a lane, a field or an element, derivatives are then by plain floats.

use kerngrad_ir::*;

use super::{Callable, add_pointer, add_value, call_derivative, expanded};
use crate::custom::signature::{is_buffer, layout};
use crate::custom::subject::{Slot, Subject, declared_floats, fix_places, is_as_declared, slot};
use crate::edit::insert;
use crate::memory::touches;

/// Each row or column is a copy of the derivative's code.
const MAX_COPIES: usize = 64;
const MAX_INPUTS: usize = 1024;

pub fn jacobian(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Function, Diagnostic> {
    let map = Map::new(callable, wrt, of)?;
    let (rows, columns) = (map.outputs().len(), map.inputs.len());
    let mut f = callable.start("jacobian");
    let matrix = add_pointer(&mut f, "jacobian", Space::Private, Layout::of(map.wide), false);
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    b.comment(&format!("{rows} rows of {columns} columns"));
    if columns <= rows {
        map.fill(b, &map.tangents()?, &[], matrix, [1, columns])?;
    } else {
        map.fill(b, &map.gradient()?, &[], matrix, [columns, 1])?;
    }
    Ok(f)
}

pub fn hessian(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Function, Diagnostic> {
    let (map, mut f) = (Map::new(callable, wrt, of)?, callable.start("hessian"));
    let (body, size) = (f.body, map.inputs.len());
    let b = &mut Builder::new(&mut f, body);
    b.comment(&format!("{size} rows of {size} columns"));
    let seeds = map.seeds(b);
    let matrix = add_pointer(b.f, "hessian", Space::Private, Layout::of(map.wide), false);
    map.fill(b, &map.curvature()?, &seeds, matrix, [1, size])?;
    Ok(f)
}

pub fn hessian_product(
    callable: &Callable,
    wrt: &[usize],
    of: &[usize],
) -> Result<Function, Diagnostic> {
    let (map, mut f) = (Map::new(callable, wrt, of)?, callable.start("hvp"));
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    b.comment(&format!("{} inputs", map.inputs.len()));
    let seeds = map.seeds(b);
    let direction = map.read_array(b, "direction", &map.inputs);
    let product = add_pointer(b.f, "product", Space::Private, Layout::of(map.wide), false);
    let column = map.call(b, &map.curvature()?, &[seeds, direction].concat());
    map.write(b, &column, product, 0, 1);
    Ok(f)
}

/// The function as a map from floats to floats.
struct Map {
    /// Takes the source's parameters and then the handles, and returns the outputs.
    function: Function,
    own: usize,
    inputs: Vec<Type>,
    /// The type of the numbers in the arrays that a derivative takes and gives.
    wide: Type,
}

impl Map {
    fn new(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Self, Diagnostic> {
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

    fn outputs(&self) -> Vec<Type> {
        let f = &self.function;
        f[f.body].yields.iter().map(|&output| f.ty(output)).collect()
    }

    /// Takes tangents of the inputs too, and returns those of the outputs.
    fn tangents(&self) -> Result<Function, Diagnostic> {
        self.forward(&self.function)
    }

    /// Takes cotangents of the outputs too, and returns those of the inputs.
    fn gradient(&self) -> Result<Function, Diagnostic> {
        let weighted = extended(&self.function, &self.outputs(), |b, args, weights| {
            let outputs = kerngrad_opt::inline(b, &self.function, args);
            vec![weights.iter().zip(outputs).fold(b.zero(self.wide), |sum, (&weight, output)| {
                let term = b.scale(weight, output);
                let term = convert(b, term, self.wide);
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
    fn curvature(&self) -> Result<Function, Diagnostic> {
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
    fn call(&self, b: &mut Builder, derivative: &Function, rest: &[Value]) -> Vec<Value> {
        let mut args = b.f.param_values()[..self.own].to_vec();
        args.extend(self.inputs.iter().map(|&ty| b.zero(ty)));
        kerngrad_opt::inline(b, derivative, &[&args, rest].concat())
    }

    /// Calls a derivative with `fixed` and then each unit vector. `strides` are those of the matrix:
    /// from one call to the next, and from one result to the next.
    fn fill(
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
    fn seeds(&self, b: &mut Builder) -> Vec<Value> {
        match self.outputs().as_slice() {
            &[only] => vec![b.float(only, 1.0)],
            outputs => self.read_array(b, "seed", outputs),
        }
    }

    /// Adds an array parameter, and reads it.
    fn read_array(&self, b: &mut Builder, name: &str, types: &[Type]) -> Vec<Value> {
        let array = add_pointer(b.f, name, Space::Private, Layout::of(self.wide), true);
        let read = |(index, &ty): (usize, &Type)| {
            let place = b.offset_bytes(array, index as i64 * self.wide.bytes() as i64);
            let value = b.load(place, self.wide);
            convert(b, value, ty)
        };
        types.iter().enumerate().map(read).collect()
    }

    fn write(&self, b: &mut Builder, values: &[Value], array: Value, start: usize, stride: usize) {
        for (index, &value) in values.iter().enumerate() {
            let place =
                b.offset_bytes(array, (start + index * stride) as i64 * self.wide.bytes() as i64);
            let value = convert(b, value, self.wide);
            b.store(place, value);
        }
    }
}

fn convert(b: &mut Builder, value: Value, ty: Type) -> Value {
    ty.scalar().map_or(value, |scalar| b.convert(value, scalar))
}

/// A function with the parameters of `f` and then floats of these types. `body` gets both lists.
fn extended(
    f: &Function,
    types: &[Type],
    body: impl FnOnce(&mut Builder, &[Value], &[Value]) -> Vec<Value>,
) -> Function {
    let mut g = crate::custom::blank_like(f);
    let (own, region) = (g.param_values().to_vec(), g.body);
    let added: Vec<Value> = types.iter().map(|&ty| add_value(&mut g, "seed", ty)).collect();
    g[region].yields = body(&mut Builder::new(&mut g, region), &own, &added);
    g
}

/// The floats of a parameter; of a pointer, those of each element up to the last that is read.
fn inputs_in(subject: &Subject, param: usize) -> Result<Vec<Slot>, Diagnostic> {
    let f = &subject.f;
    let (root, size) = (f.param_values()[param], layout(f, param).size().max(1) as i64);
    let floats = declared_floats(f, param);
    let mut elements = 1;
    for touch in touches(f).iter().filter(|touch| touch.root == root && !touch.writes) {
        let is_declared =
            |lane: Slot| floats.contains(&Slot { offset: lane.offset % size, ..lane });
        let fits = |slot: &Slot| match slot.ty.is_float() {
            true => slot.lanes().all(is_declared),
            false => is_as_declared(f, *slot),
        };
        let end = slot(f, touch.inst).filter(fits).map(|it| it.offset + it.ty.bytes() as i64);
        let count = end.map(|end| (end + size - 1) / size);
        let Some(count) = count.filter(|&count| count as usize * floats.len() <= MAX_INPUTS) else {
            let message =
                format!("`{}` is not read as a short, fixed list of floats", f.params[param].name);
            return Err(Diagnostic::new(f[touch.inst].location, message)
                .with_help("leave it out of `wrt`, or ask for forward or reverse mode"));
        };
        elements = count.max(elements);
    }
    let nth =
        |nth: i64| floats.iter().map(move |it| Slot { offset: it.offset + nth * size, ..*it });
    Ok((0..elements).flat_map(nth).collect())
}

fn add_handles(f: &mut Function, inputs: &[Slot]) {
    let own = f.params.len();
    let handles: Vec<Value> = inputs.iter().map(|slot| add_value(f, "handle", slot.ty)).collect();
    let handled = |b: &mut Builder, value: Value, place: Slot| {
        let lanes = place.lanes().zip(b.lanes(value)).map(|(place, lane)| {
            let (input, one) = (inputs.iter().position(|&it| it == place)?, b.float(place.ty, 1.0));
            Some(b.value(Op::Slope(None), &[lane, handles[input], one], place.ty))
        });
        let lanes: Vec<Value> = lanes.collect::<Option<_>>()?;
        Some(b.construct(&lanes))
    };
    f.rewrite(|b, inst| {
        let place =
            slot(b.f, inst).filter(|it| inputs.contains(&Slot { ty: it.ty.element(), ..*it }))?;
        let load = b.copy(inst, &mut ValueMap::default());
        Some(vec![handled(b, b.f[load].results[0], place)?])
    });
    for param in (0..own).filter(|&param| inputs.iter().any(|slot| slot.param == param)) {
        let (value, body) = (f.param_values()[param], f.body);
        if is_buffer(f, param) {
            continue;
        }
        let (place, start) = (Slot { param, offset: 0, ty: f.ty(value) }, f.add_region());
        let new = handled(&mut Builder::new(f, start), value, place).unwrap_or(value);
        f.replace_uses(body, |used| if used == value { new } else { used });
        insert(f, body, 0, f.location, |b| {
            b.f[start].insts.clone().into_iter().for_each(|it| b.append(it))
        });
    }
}
