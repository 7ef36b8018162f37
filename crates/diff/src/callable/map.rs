//! A plain function as a map from a fixed list of floats to another, and that map's derivatives.

use kerngrad_ir::*;

use super::arrays::read_array;
use super::handles::{add_handles, inputs_in};
use super::{Callable, add_value, call_derivative, expanded};
use crate::custom::places::{Slot, fix_places};
use crate::custom::subject::Subject;
use crate::custom::{blank_like, converted};
use crate::edit::insert;
use crate::higher::check_growth;
use crate::lanes::{MAX_WIDTH, Varying, repeat};

pub struct Map {
    /// Takes the source's parameters and then the [handles](super::handles), and returns the outputs.
    pub function: Function,
    pub own: usize,
    pub inputs: Vec<Type>,
    /// Where the source has the inputs.
    pub places: Vec<Slot>,
    /// The type of the numbers in the arrays that a derivative takes and gives.
    pub wide: Type,
}

impl Map {
    pub fn new(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Self, Diagnostic> {
        let mut f = callable.function.clone();
        let roots: Vec<Value> = wrt.iter().map(|&index| f.param_values()[index]).collect();
        fix_places(&mut f, |touch| roots.contains(&touch.root));
        let mut subject = Subject::of(f)?;
        let places = wrt.iter().map(|&index| inputs_in(&subject, index));
        let places = places.collect::<Result<Vec<_>, _>>()?.concat();
        // An input that is stored to on some paths is its own output on the others, so it is read.
        let (body, location) = (subject.f.body, subject.f.location);
        insert(&mut subject.f, body, 0, location, |b| {
            subject.stored.iter().filter(|it| places.contains(it)).for_each(|it| _ = it.read(b));
        });

        let (mut f, own) = (subject.returning_outputs(), callable.own().end);
        if let Some(&idle) = of.iter().find(|&&index| subject.stored_in(index).next().is_none()) {
            let message = format!("`{}` stores no float through `{}`", f.name, f.params[idle].name);
            return Err(Diagnostic::new(location, message).with_help("leave it out of `of`"));
        }
        let outputs = of.iter().flat_map(|&index| subject.stored_in(index));
        let outputs = outputs.filter_map(|slot| subject.output_of(slot));
        f[body].yields = outputs.map(|output| f[body].yields[output]).collect();
        f.params.truncate(own);
        f[body].params.truncate(own);
        add_handles(&mut f, &places);

        let inputs: Vec<Type> = places.iter().map(|slot| slot.ty).collect();
        let mut types = inputs.iter().copied().chain(f[body].yields.iter().map(|&it| f.ty(it)));
        let wide = if types.any(|ty| ty == Type::F64) { Type::F64 } else { Type::F32 };
        Ok(Self { function: f, own, inputs, places, wide })
    }

    pub fn outputs(&self) -> Vec<Type> {
        let f = &self.function;
        f[f.body].yields.iter().map(|&output| f.ty(output)).collect()
    }

    /// Takes a direction too, and returns the outputs' derivatives of this order along it.
    pub fn tangents(&self, order: u32) -> Result<Function, Diagnostic> {
        let mut lower = self.forward(&self.function)?;
        for done in 1..order {
            check_growth(&lower, done, order)?;
            let higher = self.forward(&lower)?;
            lower = extended(&lower, &[], |b, args, _| {
                let direction = &args[self.own + self.inputs.len()..];
                kerngrad_opt::inline(b, &higher, &[args, direction].concat())
            });
            kerngrad_opt::simplify(&mut lower);
        }
        Ok(lower)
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

    /// Inlines one of the derivatives in [vector mode](crate::lanes). After the handles it gets
    /// `fixed`, and then each lane's own arguments. Returns each lane's results.
    pub fn call(
        &self,
        b: &mut Builder,
        derivative: &Function,
        fixed: &[Value],
        lanes: &[Vec<Value>],
    ) -> Result<Vec<Vec<Value>>, Diagnostic> {
        let mut args = b.f.param_values()[..self.own].to_vec();
        args.extend(self.inputs.iter().map(|&ty| b.zero(ty)));
        args.extend(fixed);

        let (mut f, seeds) = (derivative.clone(), &derivative.param_values()[args.len()..]);
        let mut later = vec![ValueMap::default(); lanes.len() - 1];
        for lane in &mut later {
            seeds
                .iter()
                .for_each(|&it| lane.insert(it, add_value(&mut f, "seed", derivative.ty(it))));
        }
        let varying = Varying::of(&f, seeds.iter().copied(), |_| false)?;
        repeat(&mut f, &varying, &mut later);
        let (body, first) = (f.body, &derivative[derivative.body].yields);
        f[body].yields.extend(later.iter().flat_map(|lane| lane.get_all(first)));

        let results = kerngrad_opt::inline(b, &f, &[args, lanes.concat()].concat());
        Ok(results.chunks(first.len()).map(Vec::from).collect())
    }

    /// As [`call`](Self::call), with a lane for each unit vector.
    pub fn call_with_units(
        &self,
        b: &mut Builder,
        derivative: &Function,
        fixed: &[Value],
    ) -> Result<Vec<Vec<Value>>, Diagnostic> {
        let seeds = &derivative.param_values()[self.own + self.inputs.len() + fixed.len()..];
        self.check_lanes(seeds.len())?;
        let unit = |one: &Value| {
            Vec::from_iter(seeds.iter().map(|it| b.float(derivative.ty(*it), f64::from(it == one))))
        };
        let units = Vec::from_iter(seeds.iter().map(unit));
        self.call(b, derivative, fixed, &units)
    }

    /// Each row or column of a matrix has code of its own.
    pub fn check_lanes(&self, count: usize) -> Result<(), Diagnostic> {
        if count <= MAX_WIDTH as usize {
            return Ok(());
        }
        let message = format!("this matrix takes over {MAX_WIDTH} derivatives");
        Err(Diagnostic::new(self.function.location, message)
            .with_help("name fewer inputs in `wrt`, or ask for products with vectors"))
    }

    /// The weights of the outputs in a second derivative. A single output needs none.
    pub fn weights(&self, b: &mut Builder) -> Vec<Value> {
        match self.outputs().as_slice() {
            &[only] => vec![b.float(only, 1.0)],
            outputs => read_array(b, "seed", self.wide, outputs),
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
    g.holds_derivative = f.holds_derivative;
    let (own, region) = (g.param_values().to_vec(), g.body);
    let added: Vec<Value> = types.iter().map(|&ty| add_value(&mut g, "seed", ty)).collect();
    g[region].yields = body(&mut Builder::new(&mut g, region), &own, &added);
    g
}
