//! The rows or the columns of a matrix: the floats of some arguments, flattened and joined.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator};

use super::PerItem;
use crate::memory::only_scalar;
use crate::rules::derivative_type;

/// The rows or columns that one element of a buffer has, or one argument that is passed by value.
///
/// A buffer of one type of float counts as an array of those, padding included, as it does to a
/// host. Anything else gives the floats that it declares.
pub fn floats_in(layout: &Layout, is_buffer: bool) -> u64 {
    match only_scalar(layout).filter(|_| is_buffer) {
        Some(scalar) => layout.size() / scalar.bytes(),
        None => float_leaves(layout).count() as u64,
    }
}

/// The type of the entries of a matrix over arguments of these layouts.
pub fn precision<'a>(mut layouts: impl Iterator<Item = &'a Layout>) -> Scalar {
    let has_double = layouts.any(|layout| layout.any_scalar(&|scalar| scalar == Scalar::F64));
    if has_double { Scalar::F64 } else { Scalar::F32 }
}

fn float_leaves(layout: &Layout) -> impl Iterator<Item = Leaf> {
    layout.leaves().into_iter().filter(|leaf| leaf.ty.is_float())
}

pub(super) struct Axis {
    pub parts: Vec<Part>,
    /// The length, which for a matrix per item is that of a block.
    pub length: Expr,
}

/// One argument's share of an axis.
#[derive(Clone)]
pub(super) struct Part {
    pub parameter: usize,
    pub name: String,
    /// What its seeds and results are arrays of, and how many of those each lane has.
    pub unit: Layout,
    pub units: Expr,
    /// Where its floats start along the axis.
    pub start: Expr,
    /// Unless all items share it: how many consecutive floats belong to one item.
    pub run: Option<Expr>,
    /// What must hold for it to be dealt out evenly.
    pub divides: Expr,
}

/// The items of a matrix that has any.
#[derive(Clone, Copy)]
pub(super) struct Items<'a> {
    pub count: &'a Expr,
    pub layout: &'a PerItem,
    /// The buffers along this axis that are not dealt out.
    pub shared: &'a [usize],
}

impl Axis {
    pub fn new(f: &Function, params: &[Value], items: Option<Items>) -> Result<Self, Diagnostic> {
        let mut axis = Self { parts: Vec::new(), length: 0.into() };
        params.iter().try_for_each(|&param| axis.add(f, param, items)).map(|()| axis)
    }

    fn add(&mut self, f: &Function, param: Value, items: Option<Items>) -> Result<(), Diagnostic> {
        let parameter = f.param_index(param).expect("an axis is made of parameters");
        let Param { name, kind } = f.params[parameter].clone();
        let is_buffer = matches!(kind, ParamKind::Buffer { .. });
        let declared = f.root_layout(param).cloned().unwrap_or_else(|| Layout::of(f.ty(param)));
        let unit = unit_of(f, param, &declared, is_buffer).ok_or_else(|| {
            Diagnostic::new(f.location, format!("`{name}` cannot be laid out in a matrix"))
                .with_help("pass its floats in a buffer that holds nothing else")
        })?;
        let elements =
            if is_buffer { Expr::bytes(&name) / declared.size() as i64 } else { 1.into() };
        let per_element = floats_in(&declared, is_buffer) as i64;
        let units = elements.clone() * (per_element / float_leaves(&unit).count() as i64);

        let (mut floats, mut run, mut divides) = (elements.clone() * per_element, None, 1.into());
        if let Some(items) = items.filter(|it| is_buffer && !it.shared.contains(&parameter)) {
            floats = floats / items.count.clone();
            run = Some(if items.layout.is_planar { per_element.into() } else { floats.clone() });
            divides = (elements % items.count.clone()).apply(Operator::Eq, 0);
        }
        let start = self.length.clone();
        self.length = start.clone() + floats;
        self.parts.push(Part { parameter, name, unit, units, start, run, divides });
        Ok(())
    }

    /// The parts that items do not share.
    pub fn dealt_out(&self) -> Self {
        let parts = self.parts.iter().filter(|part| part.run.is_some()).cloned().collect();
        Self { parts, length: self.length.clone() }
    }

    /// The most units that one of its parts has.
    pub fn most_units(&self) -> Expr {
        self.parts.iter().fold(0.into(), |most, part| most.apply(Operator::Max, part.units.clone()))
    }
}

/// There is none for an image, or for a struct of `half` and other numbers.
fn unit_of(f: &Function, param: Value, declared: &Layout, is_buffer: bool) -> Option<Layout> {
    match only_scalar(declared).filter(|_| is_buffer) {
        _ if !declared.has_float() => None,
        Some(scalar) => Some(Layout::of(derivative_type(scalar.into()))),
        None if f.ty(param).is_float() => Some(Layout::of(derivative_type(f.ty(param)))),
        None => Some(declared.clone()).filter(|it| !it.any_scalar(&|it| it == Scalar::F16)),
    }
}
