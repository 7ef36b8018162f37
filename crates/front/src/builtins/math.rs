//! Math, common and geometric functions.

use kerngrad_ir::{Accuracy, Builder, MathFn, Value};

use super::{Builtin, widen_all};

const PREFIXES: &[(&str, Accuracy)] =
    &[("native_", Accuracy::Native), ("half_", Accuracy::Half), ("fast_", Accuracy::Half)];

/// Functions with a pointer as their last parameter: what each returns, and what it stores.
const TWO_RESULTS: &[(&str, MathFn, MathFn)] = &[
    ("fract", MathFn::Fract, MathFn::Floor),
    ("frexp", MathFn::Frexp, MathFn::FrexpExponent),
    ("lgamma_r", MathFn::Lgamma, MathFn::LgammaSign),
    ("modf", MathFn::Modf, MathFn::Trunc),
    ("remquo", MathFn::Remainder, MathFn::RemquoQuotient),
    ("sincos", MathFn::Sin, MathFn::Cos),
];

pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let result = call.result?;
    if call.name == "nan" && result.is_float() {
        return Some(vec![b.float(result, f64::NAN)]);
    }
    if !b.ty(*call.args.first()?).is_float() {
        return None;
    }
    if let Some(&(_, returned, stored)) = TWO_RESULTS.iter().find(|row| row.0 == call.name) {
        let (&pointer, args) = call.args.split_last()?;
        let stored = apply(b, stored, Accuracy::Full, args)?;
        b.store(pointer, stored);
        return Some(vec![apply(b, returned, Accuracy::Full, args)?]);
    }
    let (name, accuracy) = PREFIXES
        .iter()
        .find_map(|&(prefix, accuracy)| Some((call.name.strip_prefix(prefix)?, accuracy)))
        .unwrap_or((call.name, Accuracy::Full));
    let function = match name {
        "max" => MathFn::Fmax,
        "min" => MathFn::Fmin,
        _ => MathFn::from_name(name).filter(|function| !function.result_type(result).is_bool())?,
    };
    Some(vec![apply(b, function, accuracy, &call.args)?])
}

fn apply(b: &mut Builder, function: MathFn, accuracy: Accuracy, args: &[Value]) -> Option<Value> {
    (args.len() == function.arity()).then(|| {
        let args = widen_all(b, args);
        b.math_with(function, accuracy, &args)
    })
}
