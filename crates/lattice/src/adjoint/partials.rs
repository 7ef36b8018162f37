//! The reverse derivative of a site function, from `kerngrad-diff`.

use std::sync::Arc;

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::lower::SiteFunction;
use crate::{Error, Result};

/// A function of the site function's inputs, and then of a seed for each of the outputs `seeded`.
/// It returns the cotangents of the inputs `wanted`. Both lists hold positions, in rising order.
pub(super) fn pullback(
    site: &SiteFunction,
    seeded: &[usize],
    wanted: &[usize],
) -> Result<Function> {
    let objective = objective(site, seeded);
    let mut f = Function::new("pullback", false);
    let params = objective.params.iter().zip(objective.param_values());
    let args =
        Vec::from_iter(params.map(|(param, &it)| f.add_param(param.clone(), objective.ty(it))));
    let mut passing = vec![Passing::Const; args.len()];
    wanted.iter().for_each(|&input| passing[input] = Passing::Out);
    let types = Vec::from_iter(wanted.iter().map(|&input| f.ty(args[input])));
    let (callee, body) = (objective.name.as_str().into(), f.body);
    let call = Op::CallDerivative(Arc::new(DerivativeCall {
        callee,
        direction: Direction::Reverse,
        passing,
    }));
    let call = Builder::new(&mut f, body).inst(call, &args, &types, &[]);
    f[body].yields = f[call].results.clone();

    let module = Module { functions: vec![objective], ..Module::default() };
    kerngrad_diff::enzyme::expand_calls(&module, &mut f).map_err(|refusal| {
        Error::refused(format!("the loop has no derivative: {}", refusal.message))
            .with_help("split it into smaller loops, inside `record`")
    })?;
    multiply_by_finite_factors(&mut f);
    Ok(f)
}

/// The inner product of the seeds with the outputs.
fn objective(site: &SiteFunction, seeded: &[usize]) -> Function {
    let (mut f, body) = (site.body.clone(), site.body.body);
    let outputs = Vec::from_iter(seeded.iter().map(|&output| f[body].yields[output]));
    let is_double = outputs.iter().any(|&output| f.ty(output) == Type::F64);
    let widest = if is_double { Scalar::F64 } else { Scalar::F32 };
    let b = &mut Builder::new(&mut f, body);
    let total = outputs.iter().enumerate().fold(b.zero(widest.into()), |total, (at, &output)| {
        let param = Param { name: format!("seed{at}"), kind: ParamKind::Value { unsigned: false } };
        let seed = b.f.add_param(param, b.ty(output));
        let term = b.mul(seed, output);
        let term = b.convert(term, widest);
        b.add(total, term)
    });
    f[body].yields = vec![total];
    f
}

/// [`Op::Scale`] keeps a zero seed from meeting an infinite factor, at three times the cost of a
/// product. Fields are taken to be finite, and so is any polynomial in them, or choice of such.
fn multiply_by_finite_factors(f: &mut Function) {
    let mut finite = FxHashSet::from_iter(f.param_values().iter().copied());
    for inst in f.walk(f.body) {
        let is_finite = |value: &Value| {
            finite.contains(value)
                || f.as_constant(*value).and_then(Constant::real).is_some_and(f64::is_finite)
        };
        let InstData { op, args, results, .. } = &f[inst];
        let multiplies = *op == Op::Scale && is_finite(&args[1]);
        let stays_finite = match op {
            Op::Neg | Op::Add | Op::Sub | Op::Mul | Op::Scale => args.iter().all(is_finite),
            Op::Select => args[1..].iter().all(is_finite),
            _ => false,
        };
        if stays_finite {
            finite.insert(results[0]);
        }
        if multiplies {
            f[inst].op = Op::Mul;
        }
    }
}
