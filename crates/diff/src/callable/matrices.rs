//! The Jacobian and the Hessian of a plain function.

use kerngrad_ir::*;

use super::map::Map;
use super::{Callable, add_pointer};

pub fn jacobian(callable: &Callable, wrt: &[usize], of: &[usize]) -> Result<Function, Diagnostic> {
    let map = Map::new(callable, wrt, of)?;
    let (rows, columns) = (map.outputs().len(), map.inputs.len());
    let mut f = callable.start("jacobian");
    let matrix = add_pointer(&mut f, "jacobian", Space::Private, Layout::of(map.wide), false);
    let body = f.body;
    let b = &mut Builder::new(&mut f, body);
    b.comment(&format!("rows: {rows}, columns: {columns}"));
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
    b.comment(&format!("rows and columns: {size}"));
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
    b.comment(&format!("inputs: {}", map.inputs.len()));
    let seeds = map.seeds(b);
    let direction = map.read_array(b, "direction", &map.inputs);
    let product = add_pointer(b.f, "product", Space::Private, Layout::of(map.wide), false);
    let column = map.call(b, &map.curvature()?, &[seeds, direction].concat());
    map.write(b, &column, product, 0, 1);
    Ok(f)
}
