//! Comparisons, selections and shuffles.

use kerngrad_ir::{Builder, Conversion, IntOp, MathFn, Predicate, Scalar, Type, Value};

use super::{Builtin, is_nonzero};
use crate::lanes;

pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let result = call.result?;
    let value = match (call.name, &call.args[..]) {
        ("select", &[otherwise, then, mask]) => {
            let chosen =
                if result.is_vector() { is_negative(b, mask) } else { is_nonzero(b, mask) };
            b.select(chosen, then, otherwise)
        }
        ("bitselect", &[otherwise, then, mask]) => bit_select(b, [otherwise, then, mask])?,
        ("shuffle", &[x, mask]) => shuffle(b, &[x], mask),
        ("shuffle2", &[x, y, mask]) => shuffle(b, &[x, y], mask),
        _ => {
            let holds = test(b, call.name, &call.args)?;
            // Truth is 1 in a scalar and -1 in a vector.
            let truth = if result.is_vector() { Conversion::SIGNED } else { Conversion::UNSIGNED };
            b.convert_with(truth, holds, result.scalar()?)
        }
    };
    Some(vec![value])
}

fn test(b: &mut Builder, name: &str, args: &[Value]) -> Option<Value> {
    Some(match (name, args) {
        ("isequal", &[x, y]) => b.compare(Predicate::Eq, x, y),
        ("isnotequal", &[x, y]) => b.compare(Predicate::Ne, x, y),
        ("isless", &[x, y]) | ("isgreater", &[y, x]) => b.compare(Predicate::Lt, x, y),
        ("islessequal", &[x, y]) | ("isgreaterequal", &[y, x]) => b.compare(Predicate::Le, x, y),
        ("islessgreater", &[x, y]) => less_or_greater(b, x, y),
        ("isordered", &[x, y]) => is_ordered(b, x, y),
        ("isunordered", &[x, y]) => {
            let ordered = is_ordered(b, x, y);
            b.not(ordered)
        }
        ("any", &[x]) => combine_signs(b, IntOp::Or, x)?,
        ("all", &[x]) => combine_signs(b, IntOp::And, x)?,
        (_, &[x]) => {
            let gives_bool = |function: &MathFn| function.result_type(Type::F32).is_bool();
            b.math(MathFn::from_name(name).filter(gives_bool)?, &[x])
        }
        _ => return None,
    })
}

pub fn less_or_greater(b: &mut Builder, x: Value, y: Value) -> Value {
    let (less, greater) = (b.compare(Predicate::Lt, x, y), b.compare(Predicate::Lt, y, x));
    b.or(less, greater)
}

pub fn is_ordered(b: &mut Builder, x: Value, y: Value) -> Value {
    let [x, y] = [x, y].map(|value| b.compare(Predicate::Eq, value, value));
    b.and(x, y)
}

fn is_negative(b: &mut Builder, x: Value) -> Value {
    let zero = b.zero(b.ty(x));
    b.compare(Predicate::Lt, x, zero)
}

fn combine_signs(b: &mut Builder, op: IntOp, x: Value) -> Option<Value> {
    let combined = b.lanes(x).into_iter().reduce(|x, y| b.int_op(op, &[x, y]))?;
    Some(is_negative(b, combined))
}

fn bit_select(b: &mut Builder, args: [Value; 3]) -> Option<Value> {
    let ty = b.ty(args[0]);
    let bits = ty.with_scalar(Scalar::int_of(ty.scalar()?.bits())?);
    let [otherwise, then, mask] = args.map(|arg| b.bitcast(arg, bits));
    let inverse = b.not(mask);
    let (kept, taken) = (b.and(otherwise, inverse), b.and(then, mask));
    let merged = b.or(kept, taken);
    Some(b.bitcast(merged, ty))
}

fn shuffle(b: &mut Builder, sources: &[Value], mask: Value) -> Value {
    let width = b.ty(mask).lanes();
    let scalars: Vec<Value> = sources.iter().flat_map(|&source| b.lanes(source)).collect();
    let choices: Vec<Value> = scalars.iter().map(|&lane| lanes::widen(b, lane, width)).collect();
    let low_bits = b.int(b.ty(mask), choices.len() as i64 - 1);
    let index = b.and(mask, low_bits);
    lanes::pick(b, &choices, index)
}
