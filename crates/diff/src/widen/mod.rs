//! The same kernel with every `float` and `half` made a `double`.
//!
//! Constants keep the values that they were rounded to, so the widened kernel is the original
//! without its rounding. Where the original depends on the bits or the size of a float, there is no
//! such kernel, and widening is refused.

mod memory;

use kerngrad_ir::*;
pub use memory::widen_bytes;

use crate::edit::uses_in;
use crate::memory::drop_printing;

fn is_narrow(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F16 | Scalar::F32)
}

fn has_narrow_lanes(ty: Type) -> bool {
    ty.scalar().is_some_and(is_narrow)
}

fn wide_type(ty: Type) -> Type {
    if has_narrow_lanes(ty) { ty.with_scalar(Scalar::F64) } else { ty }
}

/// Widens a kernel that calls no other function. The result prints nothing.
pub fn widen(kernel: &Function) -> Result<Function, Diagnostic> {
    let mut f = kernel.clone();
    drop_printing(&mut f);
    // A block's record is sent field by field, whatever their types.
    for inst in f.walk(f.body).into_iter().filter(|&inst| !matches!(f[inst].op, Op::Queue(_))) {
        if let Some(cause) = obstacle(&f, inst).or_else(|| memory::obstacle(&f, inst)) {
            let message = format!("the kernel cannot be widened to `double`: {cause}");
            return Err(Diagnostic::new(f[inst].location, message));
        }
    }
    memory::stretch(&mut f);
    retype_values(&mut f);
    f.rewrite(|b, inst| match b.f[inst].op {
        Op::Math(function, _) => {
            b.f[inst].op = Op::Math(function, Accuracy::Full);
            None
        }
        Op::Convert(_) => {
            let (from, to) = (b.f[inst].args[0], b.f[inst].results[0]);
            (b.ty(from).is_float() && b.ty(to).is_float()).then(|| vec![from])
        }
        _ => None,
    });
    verify(&f).map(|()| f)
}

/// Whether the kernel computes or stores anything that widening would change.
pub fn has_narrow_floats(kernel: &Function) -> bool {
    let is_narrow_value = |value| {
        has_narrow_lanes(kernel.ty(value))
            || kernel.root_layout(value).is_some_and(|layout| layout.any_scalar(&is_narrow))
    };
    uses_in(kernel, kernel.body).into_iter().any(is_narrow_value)
}

fn obstacle(f: &Function, inst: Inst) -> Option<String> {
    let InstData { op, args, results, .. } = &f[inst];
    let is_narrow = args.iter().chain(results).any(|&value| has_narrow_lanes(f.ty(value)));
    let cause = match op {
        Op::Bitcast if is_narrow => "this depends on the bits of a float",
        Op::Math(MathFn::Nextafter, _) if is_narrow => "this depends on the spacing of floats",
        Op::Image(_) if is_narrow => "an image has no `double` channels",
        Op::Call(_) | Op::CallDerivative(_) => "this call has not been inlined",
        _ => return None,
    };
    Some(cause.into())
}

fn retype_values(f: &mut Function) {
    let mut values = uses_in(f, f.body);
    values.extend(f.param_values());
    for inst in f.walk(f.body) {
        values.extend(&f[inst].results);
        values.extend(f[inst].regions.iter().flat_map(|&region| &f[region].params));
    }
    let mut replaced = ValueMap::default();
    for value in values {
        let ty = wide_type(f.ty(value));
        match f[value].def {
            _ if ty == f.ty(value) => {}
            Def::Constant(constant) => {
                let real = constant.real().expect("only floats are widened");
                replaced.insert(value, f.constant(Constant::float(ty, real)));
            }
            Def::Undefined => replaced.insert(value, f.undefined(ty)),
            _ => f[value].ty = ty,
        }
    }
    f.replace_uses(f.body, |value| replaced.get(value));
}
