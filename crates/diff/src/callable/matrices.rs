//! The Jacobian and the Hessian of a plain function.

use kerngrad_ir::*;

use super::Callable;
use super::arrays::{begin, by_rows, write_array};
use super::map::Map;

pub fn jacobian(callable: &Callable, map: &Map) -> Result<Function, Diagnostic> {
    let (rows, columns) = (map.outputs().len(), map.inputs.len());
    let mut f = callable.start("jacobian");
    let b = &mut begin(&mut f, &format!("rows: {rows}, columns: {columns}"));
    let entries = if columns <= rows {
        by_rows(&map.call_with_units(b, &map.tangents(1)?, &[])?)
    } else {
        map.call_with_units(b, &map.gradient()?, &[])?.concat()
    };
    write_array(b, "jacobian", map.wide, &entries);
    Ok(f)
}

pub fn hessian(callable: &Callable, map: &Map) -> Result<Function, Diagnostic> {
    let mut f = callable.start("hessian");
    let b = &mut begin(&mut f, &format!("rows and columns: {}", map.inputs.len()));
    let columns = hessian_columns(b, map)?;
    // As for a kernel, only one of two mirror images is sure to see a singular point.
    let entry = |(own, image): (Value, Value)| {
        let (is_lost, nan) = (b.math(MathFn::Isnan, &[image]), b.float(b.ty(own), f64::NAN));
        b.select(is_lost, nan, own)
    };
    let entries = Vec::from_iter(by_rows(&columns).into_iter().zip(columns.concat()).map(entry));
    write_array(b, "hessian", map.wide, &entries);
    Ok(f)
}

pub fn hessian_diagonal(callable: &Callable, map: &Map) -> Result<Function, Diagnostic> {
    let mut f = callable.start("hessian_diagonal");
    let b = &mut begin(&mut f, &format!("inputs: {}", map.inputs.len()));
    let columns = hessian_columns(b, map)?;
    let entries = Vec::from_iter(columns.iter().enumerate().map(|(at, column)| column[at]));
    write_array(b, "diagonal", map.wide, &entries);
    Ok(f)
}

fn hessian_columns(b: &mut Builder, map: &Map) -> Result<Vec<Vec<Value>>, Diagnostic> {
    let weights = map.weights(b);
    map.call_with_units(b, &map.curvature()?, &weights)
}
