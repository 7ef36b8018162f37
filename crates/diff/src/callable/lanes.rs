//! A plain function's products with several vectors at once, and its tangents of any order.

use kerngrad_ir::*;

use super::Callable;
use super::arrays::{begin, read_array, write_array};
use super::map::Map;

pub fn tangents(
    callable: &Callable,
    map: &Map,
    order: u32,
    width: u32,
) -> Result<Function, Diagnostic> {
    let mut f =
        callable.start(&if order > 1 { format!("tangents{order}") } else { "tangents".into() });
    let b = &mut begin(&mut f, &sizes(map, width));
    let lanes = read_lanes(b, map, "direction", &map.inputs, width);
    let results = map.call(b, &map.tangents(order)?, &[], &lanes)?;
    write_array(b, "tangents", map.wide, &results.concat());
    Ok(f)
}

pub fn cotangents(callable: &Callable, map: &Map, width: u32) -> Result<Function, Diagnostic> {
    let mut f = callable.start("cotangents");
    let b = &mut begin(&mut f, &sizes(map, width));
    let lanes = read_lanes(b, map, "seed", &map.outputs(), width);
    let results = map.call(b, &map.gradient()?, &[], &lanes)?;
    write_array(b, "cotangents", map.wide, &results.concat());
    Ok(f)
}

pub fn hessian_products(
    callable: &Callable,
    map: &Map,
    width: u32,
) -> Result<Function, Diagnostic> {
    let mut f = callable.start("hvp");
    let b = &mut begin(&mut f, &sizes(map, width));
    let weights = map.weights(b);
    let lanes = read_lanes(b, map, "direction", &map.inputs, width);
    let results = map.call(b, &map.curvature()?, &weights, &lanes)?;
    write_array(b, "product", map.wide, &results.concat());
    Ok(f)
}

fn sizes(map: &Map, width: u32) -> String {
    format!("inputs: {}, outputs: {}, lanes: {width}", map.inputs.len(), map.outputs().len())
}

fn read_lanes(
    b: &mut Builder,
    map: &Map,
    name: &str,
    types: &[Type],
    width: u32,
) -> Vec<Vec<Value>> {
    let all = read_array(b, name, map.wide, &types.repeat(width as usize));
    all.chunks(types.len()).map(Vec::from).collect()
}
