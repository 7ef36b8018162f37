//! Instructions that only compute. Subnormal numbers are kept, even with `.ftz`.

use kerngrad_ir::IntOp::{self, *};
use kerngrad_ir::{Accuracy, Builder, Conversion, MathFn, Op, Predicate, Rounding, Type, Value};

use super::registers::Registers;
use super::statement::{Instruction, parts};

const FUNCTIONS: &[(&str, MathFn)] = &[
    ("abs", MathFn::Fabs),
    ("cos", MathFn::Cos),
    ("ex2", MathFn::Exp2),
    ("fma", MathFn::Fma),
    ("lg2", MathFn::Log2),
    ("mad", MathFn::Fma),
    ("max", MathFn::Fmax),
    ("min", MathFn::Fmin),
    ("rsqrt", MathFn::Rsqrt),
    ("sin", MathFn::Sin),
    ("sqrt", MathFn::Sqrt),
    ("tanh", MathFn::Tanh),
];

/// Each opcode, with the half of the product that it names, and its signed and unsigned operation.
const INTEGER_OPS: &[(&str, &str, IntOp, IntOp)] = &[
    ("abs", "", Abs, Abs),
    ("add", "", WrappingAdd, WrappingAdd),
    ("and", "", And, And),
    ("clz", "", Clz, Clz),
    ("div", "", SDiv, UDiv),
    ("max", "", SMax, UMax),
    ("min", "", SMin, UMin),
    ("mul", "hi", SMulHi, UMulHi),
    ("mul", "lo", WrappingMul, WrappingMul),
    ("not", "", Not, Not),
    ("or", "", Or, Or),
    ("popc", "", Popcount, Popcount),
    ("rem", "", SRem, URem),
    ("sub", "", WrappingSub, WrappingSub),
    ("xor", "", Xor, Xor),
];

/// Moves, choices, comparisons and conversions.
pub fn data(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    let typed = it.ty()?;
    match (it.opcode, &it.operands.clone()[..]) {
        ("mov", &[to, from]) if to.starts_with('{') || from.starts_with('{') => {
            repack(r, typed.ty, to, from)
        }
        ("mov", &[_, from]) => Some(vec![r.read(from, r.moved_type(from, typed))?]),
        ("selp", &[_, x, y, condition]) => {
            let (choices, condition) =
                (r.read_all(&[x, y], r.moved_type(x, typed))?, r.read(condition, Type::BOOL)?);
            Some(vec![r.b.select(condition, choices[0], choices[1])])
        }
        ("setp", &[_, x, y]) => {
            it.flag(&["ftz"]);
            let (x, y) = (r.read(x, typed.ty)?, r.read(y, typed.ty)?);
            let relation = it.take(Some)?;
            let holds = compare(&mut r.b, relation, typed.kind == 'u', x, y)?;
            Some(vec![holds, r.b.not(holds)])
        }
        ("cvt", &[_, from]) => {
            let source = it.ty()?;
            let x = r.read(from, source.ty)?;
            it.flag(&["ftz"]);
            let conversion = Conversion {
                from_signed: source.is_signed(),
                to_signed: typed.is_signed(),
                saturate: source.ty.is_float() && typed.ty.is_int(),
                rounding: it.take(rounding).unwrap_or(Rounding::Default),
            };
            Some(vec![convert(&mut r.b, conversion, x, typed.ty)?])
        }
        _ => None,
    }
}

/// `mov` between a register and its halves or quarters.
fn repack(r: &mut Registers, whole: Type, to: &str, from: &str) -> Option<Vec<Value>> {
    let count = parts(to).len().max(parts(from).len());
    let part = kerngrad_ir::Scalar::int_of(8 * whole.bytes() as u32 / count as u32)
        .filter(|_| matches!(count, 2 | 4))?;
    if to.starts_with('{') {
        let bits = r.read(from, whole)?;
        let vector = r.b.bitcast(bits, Type::Number(part, count as u8));
        return Some(r.b.lanes(vector));
    }
    let lanes = r.read_all(&parts(from), part.into())?;
    let vector = r.b.construct(&lanes);
    Some(vec![r.b.bitcast(vector, whole)])
}

fn compare(b: &mut Builder, relation: &str, unsigned: bool, x: Value, y: Value) -> Option<Value> {
    let [lt, le] =
        if unsigned { [Predicate::ULt, Predicate::ULe] } else { [Predicate::Lt, Predicate::Le] };
    Some(match relation {
        "eq" => b.compare(Predicate::Eq, x, y),
        "ne" if b.ty(x).is_float() => crate::builtins::less_or_greater(b, x, y),
        "ne" | "neu" => b.compare(Predicate::Ne, x, y),
        "lt" | "lo" => b.compare(lt, x, y),
        "le" | "ls" => b.compare(le, x, y),
        "gt" | "hi" => b.compare(lt, y, x),
        "ge" | "hs" => b.compare(le, y, x),
        _ => return None,
    })
}

fn rounding(modifier: &str) -> Option<Rounding> {
    Some(match modifier.strip_suffix('i').unwrap_or(modifier) {
        "rn" => Rounding::NearestEven,
        "rz" => Rounding::TowardZero,
        "rp" => Rounding::Up,
        "rm" => Rounding::Down,
        _ => return None,
    })
}

/// Between floats of one type, a rounding is to a whole number.
fn convert(b: &mut Builder, conversion: Conversion, x: Value, to: Type) -> Option<Value> {
    let function = match conversion.rounding {
        _ if b.ty(x) != to => return Some(b.convert_with(conversion, x, to.scalar()?)),
        Rounding::Default => return Some(x),
        Rounding::NearestEven => MathFn::Rint,
        Rounding::TowardZero => MathFn::Trunc,
        Rounding::Up => MathFn::Ceil,
        Rounding::Down => MathFn::Floor,
    };
    to.is_float().then(|| b.math(function, &[x]))
}

pub fn float(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    let ty = it.ty().filter(|typed| typed.ty.is_float())?.ty;
    let args = r.read_all(it.operands.get(1..)?, ty)?;
    let accuracy = if it.flag(&["approx"]) { Accuracy::Native } else { Accuracy::Full };
    it.flag(&["rn", "ftz", "full"]);
    let b = &mut r.b;
    let value = match (it.opcode, &args[..]) {
        ("neg", &[x]) => b.neg(x),
        ("add", &[x, y]) => b.add(x, y),
        ("sub", &[x, y]) => b.sub(x, y),
        ("mul", &[x, y]) => b.mul(x, y),
        ("div", &[x, y]) => b.div(x, y),
        ("rcp", &[x]) => b.math_with(MathFn::Recip, accuracy, &[x]),
        ("copysign", &[sign, x]) => b.math(MathFn::Copysign, &[x, sign]),
        (opcode, _) => {
            let fits = |row: &&(&str, MathFn)| row.0 == opcode && row.1.arity() == args.len();
            b.math_with(FUNCTIONS.iter().find(fits)?.1, accuracy, &args)
        }
    };
    if !it.flag(&["sat"]) {
        return Some(vec![value]);
    }
    let (zero, one) = (b.zero(ty), b.float(ty, 1.0));
    let positive = b.math(MathFn::Fmax, &[value, zero]);
    Some(vec![b.math(MathFn::Fmin, &[positive, one])])
}

pub fn integer(r: &mut Registers, it: &mut Instruction) -> Option<Vec<Value>> {
    let typed = it.ty().filter(|typed| !typed.ty.is_float())?;
    let (ty, half) = (typed.ty, it.take(|word| matches!(word, "lo" | "hi").then_some(word)));
    let args = r.read_all(it.operands.get(1..)?, ty)?;
    let b = &mut r.b;
    let apply = |b: &mut Builder, opcode, args: &[Value]| {
        let row = INTEGER_OPS.iter().find(|row| (row.0, row.1) == (opcode, half.unwrap_or("")))?;
        let op = if typed.is_signed() { row.2 } else { row.3 };
        (op.arity() == args.len()).then(|| b.value(Op::Int(op), args, ty))
    };
    Some(vec![match (it.opcode, &args[..]) {
        ("neg", &[x]) => {
            let zero = b.zero(ty);
            b.int_op(WrappingSub, &[zero, x])
        }
        ("mad", &[x, y, z]) => {
            let product = apply(b, "mul", &[x, y])?;
            b.int_op(WrappingAdd, &[product, z])
        }
        ("shl", &[x, by]) => shift(b, Shl, x, by),
        ("shr", &[x, by]) => shift(b, if typed.is_signed() { SShr } else { UShr }, x, by),
        ("bfe", &[x, start, length]) if typed.kind == 'u' => {
            let (byte, all) = (b.int(ty, 0xff), b.int(ty, -1));
            let [start, length] = [start, length].map(|amount| b.and(amount, byte));
            let (shifted, above) = (shift(b, UShr, x, start), shift(b, Shl, all, length));
            let within = b.not(above);
            b.and(shifted, within)
        }
        (opcode, _) => apply(b, opcode, &args)?,
    }])
}

/// PTX clamps the amount to the width.
fn shift(b: &mut Builder, op: IntOp, x: Value, by: Value) -> Value {
    let ty = b.ty(x);
    let (most, zero) = (b.int(ty, 8 * ty.bytes().cast_signed() - 1), b.zero(ty));
    let clamped = b.int_op(UMin, &[by, most]);
    let (shifted, is_within) = (b.int_op(op, &[x, clamped]), b.compare(Predicate::ULe, by, most));
    if op == SShr { shifted } else { b.select(is_within, shifted, zero) }
}
