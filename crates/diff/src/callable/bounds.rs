//! A first-order bound on the rounding error of each output of a plain function.
//!
//! Every rounding is gauged by one meter, whose cotangent is then the bound of the seeded output.

use kerngrad_ir::*;

use super::arrays::{begin, write_array};
use super::map::Map;
use super::{Callable, add_value};
use crate::rounding::{Model, gauges};

/// `rounded` holds the inputs that were rounded before the call.
pub fn bounds(
    callable: &Callable,
    rounded: &[usize],
    of: &[usize],
    model: Model,
) -> Result<Function, Diagnostic> {
    let of_function = |callable: &Callable| {
        let mut map = Map::new(callable, rounded, of)?;
        replace_handles_by_meter(&mut map, model);
        let (rows, mut f) = (map.outputs().len(), callable.start("error"));
        let b = &mut begin(&mut f, &format!("bounds: {rows}"));
        let bounds = map.call_with_units(b, &map.gradient()?, &[])?;
        write_array(b, "bounds", map.wide, &bounds.concat());
        gauges::remove(&mut f);
        Ok(f)
    };
    // As in a kernel, errors pass through the code that runs, and rules serve only where it has none.
    of_function(&callable.without_rules()).or_else(|_: Diagnostic| of_function(callable))
}

fn replace_handles_by_meter(Map { function: f, own, inputs, wide, .. }: &mut Map, model: Model) {
    let body = f.body;
    f.params.truncate(*own);
    let handles = f[body].params.split_off(*own);
    let meter = add_value(f, "meter", *wide);
    *inputs = vec![*wide];
    gauges::place_total(f, meter, model, |InstData { op, args, .. }| {
        matches!(op, Op::Slope(_)) && handles.contains(&args[1])
    });
}
