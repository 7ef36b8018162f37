//! Integer functions.

use kerngrad_ir::IntOp::{self, *};
use kerngrad_ir::{Builder, Conversion, Value};

use super::{Builtin, widen_all};

/// Each function with its signed and its unsigned operation.
const DIRECT: &[(&str, IntOp, IntOp)] = &[
    ("abs_diff", SAbsDiff, UAbsDiff),
    ("add_sat", SAddSat, UAddSat),
    ("clz", Clz, Clz),
    ("ctz", Ctz, Ctz),
    ("hadd", SHadd, UHadd),
    ("mad_sat", SMadSat, UMadSat),
    ("max", SMax, UMax),
    ("min", SMin, UMin),
    ("mul24", WrappingMul, WrappingMul),
    ("mul_hi", SMulHi, UMulHi),
    ("popcount", Popcount, Popcount),
    ("rhadd", SRhadd, URhadd),
    ("rotate", Rotate, Rotate),
    ("sub_sat", SSubSat, USubSat),
];

/// Each function that is `outer(inner(a, b), c)`, as `(name, inner, outer)`.
const COMPOSED: &[(&str, &str, [IntOp; 2])] = &[
    ("clamp", "max", [SMin, UMin]),
    ("mad24", "mul24", [WrappingAdd; 2]),
    ("mad_hi", "mul_hi", [WrappingAdd; 2]),
];

pub fn lower(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    if call.args.is_empty() || !call.args.iter().all(|&arg| b.ty(arg).is_int()) {
        return None;
    }
    let value = match (call.name, &call.args[..]) {
        ("abs", &[x]) if call.unsigned => x,
        ("abs", &[x]) => b.int_op(Abs, &[x]),
        ("upsample", &[high, low]) => {
            let scalar = call.result?.scalar()?;
            let [high, low] = [high, low].map(|x| b.convert_with(Conversion::UNSIGNED, x, scalar));
            let half = b.int(b.ty(high), (scalar.bits() / 2).into());
            let high = b.int_op(Shl, &[high, half]);
            b.or(high, low)
        }
        (name, args) => match COMPOSED.iter().find(|row| row.0 == name) {
            Some(&(_, inner, [signed, unsigned])) => {
                let (&last, others) = args.split_last()?;
                let inner = direct(b, call, inner, others)?;
                apply(b, call.by_sign(signed, unsigned), &[inner, last])?
            }
            None => direct(b, call, name, args)?,
        },
    };
    Some(vec![value])
}

fn direct(b: &mut Builder, call: &Builtin, name: &str, args: &[Value]) -> Option<Value> {
    let &(_, signed, unsigned) = DIRECT.iter().find(|row| row.0 == name)?;
    apply(b, call.by_sign(signed, unsigned), args)
}

fn apply(b: &mut Builder, op: IntOp, args: &[Value]) -> Option<Value> {
    (args.len() == op.arity()).then(|| {
        let args = widen_all(b, args);
        b.int_op(op, &args)
    })
}
