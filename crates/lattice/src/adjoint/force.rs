//! The projection of a gradient onto the Lie algebra, at the end of its kernel.

use kerngrad_ir::{Builder, Value};

use crate::Result;
use crate::element::Shape;
use crate::lower::{Input, Inputs, Output, SiteFunction};
use crate::trace::{Term, Trace};

/// The force on the field `links`, given its gradient.
pub(super) fn force(
    b: &mut Builder,
    inputs: &mut Inputs,
    gradient: &[Value],
    links: usize,
    shape: Shape,
) -> Result<Vec<Value>> {
    let trace = Trace::of(|| {
        let [gradient, link] = ["gradient", "link"].map(|name| Term::read_own(name, shape));
        link.times(gradient.adjoint()).in_lie_algebra(!shape.is_number()).write_own("force");
    })?;
    let projection = SiteFunction::of(&trace.graph, 0);
    let args = Vec::from_iter(projection.parameters().map(|(input, ty)| match input {
        Input::Field { field: 0, component, .. } => gradient[component],
        Input::Field { component, .. } => {
            inputs.get(b, Output { field: links, component }.earlier(), ty)
        }
        _ => unreachable!("the projection reads only its two fields"),
    }));
    Ok(kerngrad_opt::inline(b, &projection.body, &args))
}
