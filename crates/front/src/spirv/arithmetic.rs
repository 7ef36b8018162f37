//! Operators, comparisons and conversions.

use kerngrad_ir::{self as ir, Scalar};
use rspirv::spirv::{Decoration, FPRoundingMode, Op};

use super::Read;
use super::binary::Instruction;
use super::body::Body;
use super::builtins::call;
use super::constants::Operand;
use super::transcript::list;
use super::types::Type;

/// Whether products may be fused is a property of the kernel, which is set afterwards.
fn binary(op: Op) -> Option<&'static str> {
    Some(match op {
        Op::IAdd => "add",
        Op::ISub => "sub",
        Op::IMul => "mul",
        Op::SDiv => "sdiv",
        Op::UDiv => "udiv",
        Op::SRem => "srem",
        Op::UMod => "urem",
        Op::FAdd => "fadd",
        Op::FSub => "fsub",
        Op::FMul => "fmul",
        Op::FDiv => "fdiv",
        Op::FRem => "frem",
        Op::BitwiseAnd | Op::LogicalAnd => "and",
        Op::BitwiseOr | Op::LogicalOr => "or",
        Op::BitwiseXor | Op::LogicalNotEqual => "xor",
        Op::IEqual | Op::LogicalEqual | Op::PtrEqual => "icmp eq",
        Op::INotEqual | Op::PtrNotEqual => "icmp ne",
        Op::SLessThan => "icmp slt",
        Op::SLessThanEqual => "icmp sle",
        Op::SGreaterThan => "icmp sgt",
        Op::SGreaterThanEqual => "icmp sge",
        Op::ULessThan => "icmp ult",
        Op::ULessThanEqual => "icmp ule",
        Op::UGreaterThan => "icmp ugt",
        Op::UGreaterThanEqual => "icmp uge",
        Op::FOrdEqual => "fcmp oeq",
        Op::FOrdNotEqual | Op::LessOrGreater => "fcmp one",
        Op::FOrdLessThan => "fcmp olt",
        Op::FOrdLessThanEqual => "fcmp ole",
        Op::FOrdGreaterThan => "fcmp ogt",
        Op::FOrdGreaterThanEqual => "fcmp oge",
        Op::FUnordEqual => "fcmp ueq",
        Op::FUnordNotEqual => "fcmp une",
        Op::FUnordLessThan => "fcmp ult",
        Op::FUnordLessThanEqual => "fcmp ule",
        Op::FUnordGreaterThan => "fcmp ugt",
        Op::FUnordGreaterThanEqual => "fcmp uge",
        Op::Ordered => "fcmp ord",
        Op::Unordered => "fcmp uno",
        _ => return None,
    })
}

/// LLVM's cast where it widens, and whether the operand and the result are unsigned.
fn conversion(op: Op) -> Option<(&'static str, bool, bool)> {
    Some(match op {
        Op::SConvert => ("sext", false, false),
        Op::UConvert => ("zext", true, true),
        Op::FConvert => ("fpext", false, false),
        Op::ConvertSToF => ("sitofp", false, false),
        Op::ConvertUToF => ("uitofp", true, false),
        Op::ConvertFToS => ("fptosi", false, false),
        Op::ConvertFToU => ("fptoui", false, true),
        Op::SatConvertSToU => ("sext", false, true),
        Op::SatConvertUToS => ("zext", true, false),
        _ => return None,
    })
}

/// The suffix of the OpenCL built-ins that round in this way.
pub fn rounding_suffix(mode: FPRoundingMode) -> String {
    format!("_{mode:?}").to_lowercase()
}

impl Body<'_, '_> {
    pub fn arithmetic(&mut self, inst: &Instruction) -> Read<Option<String>> {
        let may_wrap = self.module.decoration(inst.id, Decoration::NoSignedWrap).is_none();
        let flag = if may_wrap { "" } else { "nsw" };
        Ok(Some(match inst.op {
            op if let Some(opcode) = binary(op) => {
                let (x, y) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
                format!("{opcode} {flag} {x}, {}", y.value)
            }
            op if let Some(conversion) = conversion(op) => self.convert(inst, conversion)?,
            Op::ShiftLeftLogical => self.shift("shl", inst)?,
            Op::ShiftRightLogical => self.shift("lshr", inst)?,
            Op::ShiftRightArithmetic => self.shift("ashr", inst)?,
            Op::FNegate => format!("fneg {}", self.operand(inst, 0)?),
            Op::SNegate => {
                let x = self.operand(inst, 0)?;
                format!("sub {flag} {}, {}", Operand::zero(x.ty), x.value)
            }
            Op::Not | Op::LogicalNot => format!("xor {}, -1", self.operand(inst, 0)?),
            Op::Select => format!("select {}", list(&self.operands(inst.operands)?)),
            Op::CopyObject | Op::ExpectKHR | Op::ArithmeticFenceEXT => {
                format!("freeze {}", self.operand(inst, 0)?)
            }
            Op::Bitcast | Op::ConvertPtrToU | Op::ConvertUToPtr => self.reinterpret(inst)?,
            Op::PtrCastToGeneric | Op::GenericCastToPtr => self.reinterpret(inst)?,
            // The result's type says which space is meant.
            Op::GenericCastToPtrExplicit => {
                format!("call {} @__to_global({})", self.result_type(inst)?, self.operand(inst, 0)?)
            }
            _ => return Ok(None),
        }))
    }

    /// The amount may have another width.
    fn shift(&mut self, opcode: &str, inst: &Instruction) -> Read<String> {
        let (x, mut amount) = (self.operand(inst, 0)?, self.operand(inst, 1)?);
        if amount.ty.number()? != x.ty.number()? {
            amount = self.temporary(x.ty.clone(), &format!("zext {amount} to {}", x.ty));
        }
        Ok(format!("{opcode} {x}, {}", amount.value))
    }

    fn convert(&mut self, inst: &Instruction, conversion: (&str, bool, bool)) -> Read<String> {
        let (widening, from_unsigned, to_unsigned) = conversion;
        let (x, to) = (self.operand(inst, 0)?, self.result_type(inst)?);
        let (from, number) = (x.ty.number()?, to.number()?);
        let decoration = |decoration| self.module.decoration(inst.id, decoration);
        let saturates = matches!(inst.op, Op::SatConvertSToU | Op::SatConvertUToS)
            || decoration(Decoration::SaturatedConversion).is_some();
        let rounding = decoration(Decoration::FPRoundingMode)
            .and_then(|mode| FPRoundingMode::from_u32(*mode.first()?));
        if !saturates && rounding.is_none() {
            let narrows = from.is_int() && number.is_int() && number.bytes() < from.bytes();
            return Ok(format!("{} {x} to {to}", if narrows { "trunc" } else { widening }));
        }
        let name = format!(
            "convert_{}{}{}{}",
            if to_unsigned { "u" } else { "" },
            opencl_name(number),
            if saturates { "_sat" } else { "" },
            rounding.map(rounding_suffix).unwrap_or_default()
        );
        Ok(call(&to, &name, from_unsigned, &[x]))
    }

    fn reinterpret(&mut self, inst: &Instruction) -> Read<String> {
        let (x, to) = (self.operand(inst, 0)?, self.result_type(inst)?);
        let opcode = match (&x.ty, &to) {
            (Type::Pointer(from, _), Type::Pointer(to, _)) if from != to => "addrspacecast",
            (Type::Pointer(..), Type::Number(_)) => "ptrtoint",
            (Type::Number(_), Type::Pointer(..)) => "inttoptr",
            _ => "bitcast",
        };
        Ok(format!("{opcode} {x} to {to}"))
    }
}

fn opencl_name(ty: ir::Type) -> &'static str {
    match ty.scalar() {
        Some(Scalar::I16) => "short",
        Some(Scalar::I32) => "int",
        Some(Scalar::I64) => "long",
        Some(Scalar::F16) => "half",
        Some(Scalar::F32) => "float",
        Some(Scalar::F64) => "double",
        _ => "char",
    }
}
