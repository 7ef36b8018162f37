//! The Hessian and its diagonal, from its products with unit vectors.

use kerngrad_ir::*;
use kerngrad_plan::{Role, Step};

use super::{Assembly, Form, Pass, USUAL_WIDTH};
use crate::interface::{Interface, add_buffer};
use crate::schedule::for_each_index;
use crate::steps::add_helper;
use crate::{Derivative, Mode, Note, Request, Topic, differentiate};

pub(crate) fn hessian(
    kernel: &Function,
    request: &Request,
    form: Form,
) -> Result<Derivative, Diagnostic> {
    let name = if form == Form::Diagonal { "hessian_diagonal" } else { "hessian" };
    let mut assembly = Assembly::new(kernel, request, name, form)?;
    assembly.refuse_shared_inputs()?;
    let products = |width| {
        let request = Request { width: Some(width), ..assembly.inner_request(Mode::Hvp) };
        differentiate(kernel, &request).map(|derivative| (derivative, width))
    };
    // Tangents on a tape rule out several lanes.
    let (derivative, width) =
        products(request.width.unwrap_or(USUAL_WIDTH)).or_else(|_| products(1))?;
    let [seeds, results] = [Role::Tangent, Role::Result].map(|role| {
        let bindings = derivative.plan.bindings.iter().filter(|binding| binding.role == role);
        bindings.map(|binding| binding.name.clone()).collect()
    });

    let text = format!("each launch multiplies the Hessian by {width} of the unit vectors");
    assembly.notes.push(Note { location: Default::default(), topic: Topic::Lowered, text });
    let pass = Pass { derivative, direction: Direction::Forward, seeds, results };
    let mut steps = assembly.sweep(pass, width);
    steps.extend((form == Form::Square).then(|| assembly.mirror_nans()));
    assembly.finish(steps)
}

impl Assembly<'_> {
    fn refuse_shared_inputs(&self) -> Result<(), Diagnostic> {
        let shared = self.columns.parts.iter().find(|part| part.run.is_none());
        shared.filter(|_| self.item_count().is_some()).map_or(Ok(()), |part| {
            let message =
                format!("all items share `{}`, so the Hessian is not made of blocks", part.name);
            Err(Diagnostic::new(self.original.location, message).with_help(
                "leave it out of `wrt`, and ask for its own Hessian in a second request",
            ))
        })
    }

    /// Makes an entry NaN where its mirror image is. A product sees a
    /// [singular point](crate::higher::singular) only if its direction moves it, so of the two only
    /// the one in that column is sure to be true or NaN.
    fn mirror_nans(&mut self) -> Step {
        let mut f = Function::new(format!("{}_mirror", self.original.name), true);
        f.location = self.original.location;
        let (mut interface, ty) = (Interface::default(), Type::from(self.entry));
        let matrix = add_buffer(&mut f, &self.matrix, Space::Global, Layout::of(ty), false);
        let length = self.columns.length.clone();
        let side = interface.add_long(&mut f, "side", length.clone());
        let count = self.item_count().unwrap_or(1.into()) * length.clone() * length;
        let grid = for_each_index(&mut f, &mut interface, count, |b, index| {
            let [rows, column] = [IntOp::UDiv, IntOp::URem].map(|op| b.int_op(op, &[index, side]));
            let row = b.int_op(IntOp::URem, &[rows, side]);
            let is_above = b.compare(Predicate::Lt, row, column);
            b.when(is_above, |b| {
                let distance = b.sub(column, row);
                let down = b.mul(distance, side);
                let step = b.sub(down, distance);
                let opposite = b.add(index, step);
                let places = [index, opposite].map(|at| b.offset(matrix, at, ty.bytes()));
                let entries = places.map(|place| b.load(place, ty));
                let [first, second] = entries.map(|entry| b.math(MathFn::Isnan, &[entry]));
                let (either, nan) = (b.or(first, second), b.float(ty, f64::NAN));
                b.when(either, |b| _ = places.map(|place| b.store(place, nan)));
            });
        });
        add_helper(&mut self.kernels, f, &interface, grid)
    }
}
