//! From a graph to IR.
//!
//! A loop first becomes a [`SiteFunction`], which knows nothing of memory. That is what gets
//! differentiated, and its adjoint is another. Only [`kernel`] adds the loads and stores.

pub(crate) mod kernel;
mod nodes;
mod products;

use kerngrad_ir::{Builder, Function, Param, ParamKind, Type, Value};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::element::Shape;
use crate::site::Offset;

/// A pure function from the numbers that a site reads to those that it writes.
#[derive(Clone)]
pub(crate) struct SiteFunction {
    pub body: Function,
    /// What each parameter is. All are used.
    pub inputs: Vec<Input>,
    /// Where each result goes. A field that is written has all its components here.
    pub outputs: Vec<Output>,
    pub fields: Vec<(String, Shape)>,
    pub arguments: Vec<(String, Shape)>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Input {
    Field { field: usize, offset: Offset, component: usize },
    Argument { argument: usize, component: usize },
    Coordinate { offset: Offset, axis: usize },
    Inside(Offset),
}

impl Input {
    /// The same input of the site that has this one at `steps`.
    pub fn behind(mut self, steps: Offset) -> Self {
        if let Self::Field { offset, .. } | Self::Coordinate { offset, .. } | Self::Inside(offset) =
            &mut self
        {
            *offset = std::array::from_fn(|axis| offset[axis] - steps[axis]);
        }
        self
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Output {
    pub field: usize,
    pub component: usize,
}

impl Output {
    /// What was there before the loop.
    pub fn earlier(self) -> Input {
        Input::Field { field: self.field, offset: [0; 4], component: self.component }
    }
}

/// The parameters of a site function that is being built, each added when it is first needed.
#[derive(Default)]
pub(crate) struct Inputs {
    list: Vec<Input>,
    values: FxHashMap<Input, Value>,
}

impl Inputs {
    pub fn get(&mut self, b: &mut Builder, input: Input, ty: Type) -> Value {
        *self.values.entry(input).or_insert_with(|| {
            self.list.push(input);
            let name = format!("input{}", self.list.len());
            let value =
                b.f.add_param(Param { name, kind: ParamKind::Value { unsigned: false } }, ty);
            b.f[value].name = None;
            value
        })
    }
}

impl SiteFunction {
    pub fn build<E>(
        fields: Vec<(String, Shape)>,
        arguments: Vec<(String, Shape)>,
        code: impl FnOnce(&mut Builder, &mut Inputs) -> Result<Vec<(Output, Value)>, E>,
    ) -> Result<Self, E> {
        let (mut body, mut inputs) = (Function::new("site", false), Inputs::default());
        let region = body.body;
        let outputs;
        (outputs, body[region].yields) =
            code(&mut Builder::new(&mut body, region), &mut inputs)?.into_iter().unzip();
        kerngrad_opt::simplify(&mut body);
        let mut function = Self { body, inputs: inputs.list, outputs, fields, arguments };
        function.drop_unused_inputs();
        Ok(function)
    }

    /// A check that cannot fail, such as that of a constant divisor, leaves such a field.
    fn drop_unchanged_fields(&mut self) {
        let earlier = FxHashMap::from_iter(self.inputs.iter().zip(self.body.param_values()));
        let results = self.outputs.iter().zip(&self.body[self.body.body].yields);
        let changes = results.filter(|(it, value)| earlier.get(&it.earlier()) != Some(value));
        let changed = FxHashSet::from_iter(changes.map(|(output, _)| output.field));
        self.keep_fields(|field| changed.contains(&field));
    }

    /// Drops its other results, with all that only they need.
    pub fn keep_fields(&mut self, is_kept: impl Fn(usize) -> bool) {
        let (region, f) = (self.body.body, &mut self.body);
        let results = self.outputs.iter().copied().zip(f[region].yields.clone());
        (self.outputs, f[region].yields) = results.filter(|(it, _)| is_kept(it.field)).unzip();
        kerngrad_opt::remove_dead_code(f);
        self.drop_unused_inputs();
    }

    fn drop_unused_inputs(&mut self) {
        let (region, f) = (self.body.body, &mut self.body);
        let uses = f.walk(region).into_iter().flat_map(|inst| f.uses(inst));
        let used = FxHashSet::from_iter(uses.chain(f[region].yields.iter().copied()));
        let all = f.param_values().iter().copied().zip(f.params.clone()).zip(self.inputs.clone());
        let kept = Vec::from_iter(all.filter(|((value, _), _)| used.contains(value)));
        ((f[region].params, f.params), self.inputs) = kept.into_iter().unzip();
    }

    /// Whether it needs anything that the field held before the loop.
    pub fn reads(&self, field: usize) -> bool {
        self.inputs
            .iter()
            .any(|it| matches!(*it, Input::Field { field: read, .. } if read == field))
    }

    pub fn writes(&self, field: usize) -> bool {
        self.outputs.iter().any(|output| output.field == field)
    }

    /// Each input with its type.
    pub fn parameters(&self) -> impl Iterator<Item = (Input, Type)> {
        let types = self.body.param_values().iter().map(|&value| self.body.ty(value));
        self.inputs.iter().copied().zip(types)
    }
}
