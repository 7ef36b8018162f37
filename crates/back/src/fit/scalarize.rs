//! Splits into lanes the vector operations that the target has only on scalars.

use kerngrad_ir::{Builder, Inst, Op, Scalar, Type, Value};

use crate::Target;
use crate::prelude::lane_name;
use crate::print::has_vector_form;

pub fn scalarize(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let (op, args) = (b.f[inst].op.clone(), b.f[inst].args.clone());
    let &[result] = &b.f[inst].results[..] else { return None };
    let (ty, operand) = (b.ty(result), b.ty(*args.first()?));
    if !ty.is_vector() || !must_split(&op, operand, ty, target) {
        return None;
    }
    let name = b.f[result].name.clone();
    let compute = |index| {
        let operands: Vec<Value> = args.iter().map(|&arg| b.extract(arg, index)).collect();
        let value = b.value(op.clone(), &operands, ty.element());
        b.f[value].name =
            name.as_ref().map(|name| format!("{name}_{}", lane_name(index, ty.lanes())).into());
        value
    };
    let lanes: Vec<Value> = (0..ty.lanes()).map(compute).collect();
    Some(vec![b.construct(&lanes)])
}

fn must_split(op: &Op, operand: Type, result: Type, target: &Target) -> bool {
    use Op::*;
    let has_half = [operand, result].iter().any(|ty| ty.scalar() == Some(Scalar::F16));
    match op {
        Collective(..) => true,
        Math(function, _) if function.is_geometric() => false,
        Math(..) | Convert(_) if has_half => true,
        Neg | Add | Sub | Mul | Div | Scale | Int(_) | Math(..) | Compare(_) | Select
        | Convert(_) => target.dialect.is_cpp() || !has_vector_form(target, op, operand),
        _ => false,
    }
}
