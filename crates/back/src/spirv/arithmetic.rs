//! Operators, comparisons and conversions.

use kerngrad_ir::{Constant, Conversion, IntOp, Predicate, Rounding, Scalar, Type, Value};
use rspirv::spirv::{Decoration, FPRoundingMode, Op, OpenclStd100Op, StorageClass, Word};

use super::assembler::ids;
use super::kernel::Writer;
use super::math::opencl_function;
use crate::SubGroups;

fn rounding_mode(rounding: Rounding) -> Option<FPRoundingMode> {
    match rounding {
        Rounding::Default => None,
        Rounding::NearestEven => Some(FPRoundingMode::RTE),
        Rounding::TowardZero => Some(FPRoundingMode::RTZ),
        Rounding::Up => Some(FPRoundingMode::RTP),
        Rounding::Down => Some(FPRoundingMode::RTN),
    }
}

impl Writer<'_> {
    /// One of two instructions: that for floats, or that for integers which do not overflow.
    pub fn operator(&mut self, [float, int]: [Op; 2], args: &[Value]) -> Word {
        let ty = self.f.ty(args[0]);
        let id = self.apply(if ty.is_float() { float } else { int }, ty, args);
        if ty.is_int() {
            self.promise_no_overflow(id);
        }
        id
    }

    /// Vectorisers need this to see that indices are consecutive. It is an extension, and only a
    /// driver with Intel's sub-groups is known to have it.
    pub fn promise_no_overflow(&mut self, id: Word) {
        if self.sub_groups == SubGroups::Intel {
            self.asm.enable("SPV_KHR_no_integer_wrap_decoration");
            self.asm.decorate(id, Decoration::NoSignedWrap, []);
        }
    }

    pub fn int_op(&mut self, op: IntOp, args: &[Value]) -> Option<Word> {
        let ty = self.f.ty(args[0]);
        let by_type = |logical, bitwise| if ty.is_bool() { logical } else { bitwise };
        let op = match op {
            IntOp::WrappingAdd => Op::IAdd,
            IntOp::WrappingSub => Op::ISub,
            IntOp::WrappingMul => Op::IMul,
            IntOp::SDiv => Op::SDiv,
            IntOp::UDiv => Op::UDiv,
            IntOp::SRem => Op::SRem,
            IntOp::URem => Op::UMod,
            IntOp::Shl => Op::ShiftLeftLogical,
            IntOp::SShr => Op::ShiftRightArithmetic,
            IntOp::UShr => Op::ShiftRightLogical,
            IntOp::And => by_type(Op::LogicalAnd, Op::BitwiseAnd),
            IntOp::Or => by_type(Op::LogicalOr, Op::BitwiseOr),
            IntOp::Xor => by_type(Op::LogicalNotEqual, Op::BitwiseXor),
            IntOp::Not => by_type(Op::LogicalNot, Op::Not),
            IntOp::Abs => return Some(self.call(OpenclStd100Op::s_abs, ty, args)),
            _ => return Some(self.call(opencl_function(op.name())?, ty, args)),
        };
        Some(self.apply(op, ty, args))
    }

    pub fn compare(&mut self, predicate: Predicate, args: &[Value], result: Type) -> Word {
        let (ty, mut sides) = (self.f.ty(args[0]), self.values(args));
        if ty.is_pointer() {
            for side in &mut sides {
                *side = self.compute(Op::ConvertPtrToU, Type::I64, &[*side]);
            }
        }
        let op = match predicate {
            Predicate::Eq if ty.is_float() => Op::FOrdEqual,
            Predicate::Ne if ty.is_float() => Op::FUnordNotEqual,
            Predicate::Lt if ty.is_float() => Op::FOrdLessThan,
            Predicate::Le if ty.is_float() => Op::FOrdLessThanEqual,
            Predicate::Eq if ty.is_bool() => Op::LogicalEqual,
            Predicate::Ne if ty.is_bool() => Op::LogicalNotEqual,
            Predicate::Eq => Op::IEqual,
            Predicate::Ne => Op::INotEqual,
            Predicate::Lt => Op::SLessThan,
            Predicate::Le => Op::SLessThanEqual,
            Predicate::ULt => Op::ULessThan,
            Predicate::ULe => Op::ULessThanEqual,
        };
        self.compute(op, result, &sides)
    }

    /// Before SPIR-V 1.4, each lane needs a condition of its own.
    pub fn select(&mut self, args: &[Value], ty: Type) -> Word {
        let mut operands = self.values(args);
        if ty.lanes() > self.f.ty(args[0]).lanes() {
            let lanes = vec![operands[0]; ty.lanes().into()];
            operands[0] =
                self.compute(Op::CompositeConstruct, ty.with_scalar(Scalar::Bool), &lanes);
        }
        self.compute(Op::Select, ty, &operands)
    }

    pub fn convert(&mut self, conversion: Conversion, x: Value, to: Type) -> Option<Word> {
        let Conversion { from_signed, to_signed, saturate, rounding } = conversion;
        let (from, x) = (self.f.ty(x), self.value(x));
        let by_sign = |is_signed, signed, unsigned| if is_signed { signed } else { unsigned };
        let op = match (from.is_float(), to.is_float()) {
            _ if from.is_bool() || to.is_bool() => return None,
            (false, false) if saturate && from_signed != to_signed => {
                let op = by_sign(from_signed, Op::SatConvertSToU, Op::SatConvertUToS);
                return Some(self.compute(op, to, &[x]));
            }
            _ if from == to => return Some(x),
            _ if from == Type::F16 => return Some(self.widen_half(x)),
            _ if to == Type::F16 => return Some(self.round_to_half(x, rounding)),
            (false, false) => by_sign(from_signed, Op::SConvert, Op::UConvert),
            (false, true) => by_sign(from_signed, Op::ConvertSToF, Op::ConvertUToF),
            (true, false) => by_sign(to_signed, Op::ConvertFToS, Op::ConvertFToU),
            (true, true) => Op::FConvert,
        };
        let id = self.compute(op, to, &[x]);
        if saturate && to.is_int() {
            self.asm.decorate(id, Decoration::SaturatedConversion, []);
        }
        if let Some(mode) = rounding_mode(rounding).filter(|_| from.is_float() || to.is_float()) {
            self.asm.decorate(id, Decoration::FPRoundingMode, [mode.into()]);
        }
        Some(id)
    }

    /// A variable for the bits of a `half`, and the operands with which built-ins reach it.
    fn half_cell(&mut self) -> (Word, [Word; 2]) {
        let (cell, half) = (self.temporary(Type::I16), self.asm.stored_half());
        let pointer = self.asm.pointer_type(StorageClass::Function, half);
        let index = self.asm.constant(Constant::int(Type::I64, 0));
        (cell, [index, self.emit(Op::Bitcast, pointer, ids(&[cell]))])
    }

    fn widen_half(&mut self, bits: Word) -> Word {
        let (cell, place) = self.half_cell();
        self.effect(Op::Store, ids(&[cell, bits]));
        self.extended(OpenclStd100Op::vload_half, Some(Type::F32), ids(&place))
    }

    fn round_to_half(&mut self, x: Word, rounding: Rounding) -> Word {
        let (cell, [index, pointer]) = self.half_cell();
        let mut operands = ids(&[x, index, pointer]);
        operands.push(rounding_mode(rounding).unwrap_or(FPRoundingMode::RTE).into());
        self.extended(OpenclStd100Op::vstore_half_r, None, operands);
        self.compute(Op::Load, Type::I16, &[cell])
    }
}
