//! A first-order bound on the rounding error of each output of a plain function.
//!
//! Every rounding is gauged by one meter, whose cotangent is then the bound of the seeded output.

use kerngrad_ir::*;

use super::map::Map;
use super::{Callable, add_pointer, add_value};
use crate::custom::{converted, values_alone};
use crate::rounding::{magnitude, ulps, unit_roundoff};
use crate::rules::derivative_type;

/// `rounded` holds the inputs that were rounded before the call.
pub fn bounds(
    callable: &Callable,
    rounded: &[usize],
    of: &[usize],
) -> Result<Function, Diagnostic> {
    // As in a kernel, errors pass through the code that runs, and rules serve only where it has none.
    let bare = Callable { function: values_alone(&callable.function), ..callable.clone() };
    as_it_is(&bare, rounded, of).or_else(|_| as_it_is(callable, rounded, of))
}

fn as_it_is(callable: &Callable, rounded: &[usize], of: &[usize]) -> Result<Function, Diagnostic> {
    let mut map = Map::new(callable, rounded, of)?;
    replace_handles_by_meter(&mut map);
    let mut f = callable.start("error");
    let bounds = add_pointer(&mut f, "bounds", Space::Private, Layout::of(map.wide), false);
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    b.comment(&format!("bounds: {}", map.outputs().len()));
    map.fill(b, &map.gradient()?, &[], bounds, [1, 1])?;
    f.rewrite(|b, inst| (b.f[inst].op == Op::Gauge).then(|| vec![b.f[inst].args[0]]));
    Ok(f)
}

fn replace_handles_by_meter(Map { function: f, own, inputs, wide }: &mut Map) {
    let body = f.body;
    f.params.truncate(*own);
    let handles = f[body].params.split_off(*own);
    let meter = add_value(f, "meter", *wide);
    *inputs = vec![*wide];
    f.rewrite(|b, inst| {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        if matches!(op, Op::Slope(_)) && handles.contains(&args[1]) {
            return Some(vec![gauged(b, args[0], meter, args[0], 0.5)]);
        }
        let (_, ulps) = ulps(b.f, inst)?;
        b.append(inst);
        let magnitude = magnitude(b, inst);
        Some(vec![gauged(b, results[0], meter, magnitude, ulps)])
    });
}

fn gauged(b: &mut Builder, value: Value, meter: Value, magnitude: Value, ulps: f64) -> Value {
    let (own, ty) = (b.ty(value), derivative_type(b.ty(value)));
    let share = b.float(b.ty(meter), 2.0 * ulps * own.scalar().map_or(0.0, unit_roundoff));
    let meter = b.mul(meter, share);
    let [wide, meter, magnitude] = [value, meter, magnitude].map(|it| converted(b, it, ty));
    let meter = b.splat(meter, ty.lanes());
    let gauged = b.value(Op::Gauge, &[wide, meter, magnitude], ty);
    converted(b, gauged, own)
}
