//! The Jacobian of a plain function by finite differences, which needs no derivative of its code.

use kerngrad_ir::*;

use super::Callable;
use super::arrays::{begin, by_rows, write_array};
use super::map::Map;
use crate::custom::numerical::slopes;

pub fn differences(
    callable: &Callable,
    wrt: &[usize],
    of: &[usize],
) -> Result<Function, Diagnostic> {
    let map = Map::new(&callable.without_rules(), wrt, of)?;
    map.check_lanes(map.inputs.len())?;
    // Each handle takes the place of its input.
    let mut values = map.function.clone();
    values.rewrite(|b, inst| matches!(b.f[inst].op, Op::Slope(_)).then(|| vec![b.f[inst].args[1]]));

    let (rows, columns) = (map.outputs().len(), map.inputs.len());
    let mut f = callable.start("numerical");
    let b = &mut begin(&mut f, &format!("rows: {rows}, columns: {columns}"));
    let mut point = b.f.param_values().to_vec();
    point.extend(map.places.iter().map(|place| place.read(b)));
    let column = |input: usize| {
        slopes(b, point[input], |b, moved| {
            let mut args = point.clone();
            args[input] = moved;
            kerngrad_opt::inline(b, &values, &args)
        })
    };
    let entries = by_rows(&Vec::from_iter((map.own..point.len()).map(column)));
    for (part, name) in ["jacobian", "errors"].into_iter().enumerate() {
        write_array(b, name, map.wide, &Vec::from_iter(entries.iter().map(|entry| entry[part])));
    }
    Ok(f)
}
