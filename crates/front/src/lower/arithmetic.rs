//! Instructions that only compute.

use kerngrad_ir::{Builder, Conversion, IntOp, MathFn, Op, Predicate, Scalar, Type, Value};

use super::body::Body;
use super::types::value_type;
use super::{Lowered, Refusal};
use crate::llvm::{self, Flags, Operand};
use crate::{builtins, lanes};

fn binary(opcode: &str, flags: Flags) -> Option<Op> {
    let by_overflow =
        |undefined, wrapping| if flags.no_signed_wrap { undefined } else { Op::Int(wrapping) };
    Some(match opcode {
        "fadd" => Op::Add,
        "fsub" => Op::Sub,
        "fmul" => Op::Mul,
        "fdiv" => Op::Div,
        "add" => by_overflow(Op::Add, IntOp::WrappingAdd),
        "sub" => by_overflow(Op::Sub, IntOp::WrappingSub),
        "mul" => by_overflow(Op::Mul, IntOp::WrappingMul),
        "sdiv" => Op::Int(IntOp::SDiv),
        "udiv" => Op::Int(IntOp::UDiv),
        "srem" => Op::Int(IntOp::SRem),
        "urem" => Op::Int(IntOp::URem),
        "ashr" => Op::Int(IntOp::SShr),
        "lshr" => Op::Int(IntOp::UShr),
        "shl" | "and" | "or" | "xor" => Op::Int(IntOp::from_name(opcode)?),
        _ => return None,
    })
}

impl<'a> Body<'a, '_> {
    pub fn plain(
        &mut self,
        opcode: &str,
        flags: Flags,
        operands: &[Operand<'a>],
    ) -> Lowered<Value> {
        let args = self.values(operands)?;
        let b = &mut self.b;
        match (opcode, &args[..]) {
            ("fneg", &[x]) => Some(b.neg(x)),
            ("freeze", &[x]) => Some(x),
            ("frem", [_, _]) => Some(b.math(MathFn::Fmod, &args)),
            ("xor", &[x, y]) if is_all_ones(b, y) => Some(b.not(x)),
            ("select", &[condition, x, y]) => Some(b.select(condition, x, y)),
            ("extractelement", &[vector, index]) => Some(extract(b, vector, index)),
            ("insertelement", &[vector, x, index]) => Some(lanes::replace(b, vector, x, index)),
            ("shufflevector", &[x, y, mask]) => Some(shuffle(b, [x, y], mask)),
            ("or", &[x, y]) if let Some(chosen) = masked_choice(b, x, y) => Some(chosen),
            (_, &[x, _]) => binary(opcode, flags).map(|op| b.value(op, &args, b.ty(x))),
            _ => None,
        }
        .ok_or_else(|| Refusal::unsupported(format!("this form of `{opcode}`")))
    }

    pub fn compare(&mut self, predicate: &str, operands: &[Operand<'a>; 2]) -> Lowered<Value> {
        let (x, y) = (self.value(&operands[0])?, self.value(&operands[1])?);
        let compare = if self.b.ty(x).is_float() { compare_floats } else { compare_integers };
        compare(&mut self.b, predicate, x, y)
            .ok_or_else(|| Refusal::unsupported(format!("the comparison `{predicate}`")))
    }

    pub fn cast(&mut self, opcode: &str, operand: &Operand<'a>, to: &llvm::Type) -> Lowered<Value> {
        let (x, to) = (self.value(operand)?, value_type(to)?);
        let b = &mut self.b;
        Ok(match (opcode, to) {
            ("bitcast", _) => bitcast(b, x, to),
            ("addrspacecast", _) => match b.f.as_constant(x) {
                Some(constant) if constant.bits == 0 => b.zero(to),
                _ if b.ty(x) == to => x,
                _ => b.value(Op::CastSpace, &[x], to),
            },
            ("inttoptr", _) => {
                let address = b.convert_with(Conversion::UNSIGNED, x, Scalar::I64);
                b.value(Op::IntToPointer, &[address], to)
            }
            ("ptrtoint" | "ptrtoaddr", Type::Number(scalar, _)) => {
                let address = b.value(Op::PointerToInt, &[x], Type::I64);
                b.convert(address, scalar)
            }
            ("zext" | "uitofp" | "fptoui", Type::Number(scalar, _)) => {
                b.convert_with(Conversion::UNSIGNED, x, scalar)
            }
            (_, Type::Number(scalar, _)) => b.convert(x, scalar),
            _ => return Err(Refusal::unsupported(format!("this form of `{opcode}`"))),
        })
    }

    /// CUDA's cast of a float to an integer. One narrower than `int` takes the low bits of that.
    pub fn saturate(&mut self, x: Value, to: Scalar, to_signed: bool) -> Value {
        let conversion = Conversion { saturate: true, to_signed, ..Conversion::SIGNED };
        let wide =
            self.b.convert_with(conversion, x, if to == Scalar::I64 { to } else { Scalar::I32 });
        self.b.convert(wide, to)
    }
}

fn is_all_ones(b: &Builder, x: Value) -> bool {
    b.f.as_constant(x).is_some_and(|constant| constant.signed() == -1)
}

fn extract(b: &mut Builder, vector: Value, index: Value) -> Value {
    match b.f.as_int(index).and_then(|index| u8::try_from(index).ok()) {
        Some(lane) if lane < b.ty(vector).lanes() => b.extract(vector, lane),
        _ => {
            let choices = b.lanes(vector);
            lanes::pick(b, &choices, index)
        }
    }
}

fn shuffle(b: &mut Builder, sources: [Value; 2], mask: Value) -> Value {
    let ty = b.ty(sources[0]);
    let width = i64::from(ty.lanes());
    let mut taken: Vec<(Value, Value)> = Vec::new();
    for index in b.lanes(mask) {
        let earlier = taken.iter().find(|&&(other, _)| other == index).map(|&(_, lane)| lane);
        let lane = earlier.unwrap_or_else(|| match b.f.as_int(index) {
            Some(at) if (0..2 * width).contains(&at) => {
                let (source, lane) = (sources[(at / width) as usize], (at % width) as u8);
                b.extract(source, lane.min(b.ty(source).lanes() - 1))
            }
            _ => b.f.undefined(ty.element()),
        });
        taken.push((index, lane));
    }
    lanes::join(b, &taken.into_iter().map(|(_, lane)| lane).collect::<Vec<_>>())
}

/// Clang writes a vector `c ? y : x` as `x & ~m | y & m`, where `m` is `c` in every bit.
fn masked_choice(b: &mut Builder, left: Value, right: Value) -> Option<Value> {
    let Some((Op::Int(IntOp::And), &[x, inverse])) = b.f.definition(left) else { return None };
    let Some((Op::Int(IntOp::And), &[y, mask])) = b.f.definition(right) else { return None };
    let Some((Op::Convert(Conversion::SIGNED), &[condition])) = b.f.definition(mask) else {
        return None;
    };
    let is_inverse = b.f.definition(inverse) == Some((&Op::Int(IntOp::Not), &[mask]));
    (is_inverse && b.ty(condition).is_bool()).then(|| b.select(condition, y, x))
}

/// The floats of a vector `?:` are chosen as floats, not as the bits that clang makes of them.
fn bitcast(b: &mut Builder, x: Value, to: Type) -> Value {
    let from = b.ty(x);
    let is_lanewise = to.is_float() && from.is_vector() && from.lanes() == to.lanes();
    match b.f.definition(x) {
        Some((Op::Select, &[condition, then, otherwise])) if is_lanewise => {
            let [then, otherwise] = [then, otherwise].map(|bits| match b.f.definition(bits) {
                Some((Op::Bitcast, &[floats])) if b.ty(floats) == to => floats,
                _ => b.bitcast(bits, to),
            });
            b.select(condition, then, otherwise)
        }
        _ => b.bitcast(x, to),
    }
}

fn compare_integers(b: &mut Builder, predicate: &str, x: Value, y: Value) -> Option<Value> {
    let (predicate, x, y) = match predicate {
        "eq" => (Predicate::Eq, x, y),
        "ne" => (Predicate::Ne, x, y),
        "slt" => (Predicate::Lt, x, y),
        "sle" => (Predicate::Le, x, y),
        "sgt" => (Predicate::Lt, y, x),
        "sge" => (Predicate::Le, y, x),
        "ult" => (Predicate::ULt, x, y),
        "ule" => (Predicate::ULe, x, y),
        "ugt" => (Predicate::ULt, y, x),
        "uge" => (Predicate::ULe, y, x),
        _ => return None,
    };
    Some(b.compare(predicate, x, y))
}

fn compare_floats(b: &mut Builder, predicate: &str, x: Value, y: Value) -> Option<Value> {
    let opposite = match predicate {
        "oeq" => return Some(b.compare(Predicate::Eq, x, y)),
        "une" => return Some(b.compare(Predicate::Ne, x, y)),
        "olt" => return Some(b.compare(Predicate::Lt, x, y)),
        "ole" => return Some(b.compare(Predicate::Le, x, y)),
        "ogt" => return Some(b.compare(Predicate::Lt, y, x)),
        "oge" => return Some(b.compare(Predicate::Le, y, x)),
        "one" => return Some(builtins::less_or_greater(b, x, y)),
        "ord" => return Some(builtins::is_ordered(b, x, y)),
        "ueq" => "one",
        "ult" => "oge",
        "ule" => "ogt",
        "ugt" => "ole",
        "uge" => "olt",
        "uno" => "ord",
        _ => return None,
    };
    compare_floats(b, opposite, x, y).map(|holds| b.not(holds))
}
