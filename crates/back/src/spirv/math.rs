//! Calls into the instruction set `OpenCL.std`.

use kerngrad_ir::{Accuracy, MathFn, Scalar, Type, Value};
use rspirv::dr::Operand;
use rspirv::grammar::OPENCL_STD_100_INSTRUCTION_TABLE;
use rspirv::spirv::{Op, OpenclStd100Op, StorageClass, Word};

use super::assembler::ids;
use super::kernel::Writer;

/// The IR names its built-ins as the instruction set does, with few exceptions.
pub fn opencl_function(name: &str) -> Option<OpenclStd100Op> {
    let rule = OPENCL_STD_100_INSTRUCTION_TABLE.iter().find(|rule| rule.opname == name)?;
    OpenclStd100Op::from_u32(rule.opcode.into())
}

fn inexact(function: MathFn, accuracy: Accuracy, ty: Type) -> Option<OpenclStd100Op> {
    let prefix = if function.is_geometric() { "fast" } else { accuracy.name() };
    let is_allowed = accuracy != Accuracy::Full && ty.scalar() == Some(Scalar::F32);
    is_allowed.then(|| opencl_function(&format!("{prefix}_{function}")))?
}

impl Writer<'_> {
    /// A function without a `result` gives `void`.
    pub fn extended(
        &mut self,
        function: OpenclStd100Op,
        result: Option<Type>,
        operands: Vec<Operand>,
    ) -> Word {
        let ty = match result {
            Some(ty) => self.asm.ty(ty),
            None => self.asm.void(),
        };
        let head =
            [Operand::IdRef(self.asm.opencl), Operand::LiteralExtInstInteger(function as u32)];
        self.emit(Op::ExtInst, ty, head.into_iter().chain(operands).collect())
    }

    pub fn call(&mut self, function: OpenclStd100Op, ty: Type, args: &[Value]) -> Word {
        let operands = ids(&self.values(args));
        self.extended(function, Some(ty), operands)
    }

    pub fn math(
        &mut self,
        function: MathFn,
        accuracy: Accuracy,
        args: &[Value],
        ty: Type,
    ) -> Option<Word> {
        use OpenclStd100Op::{fclamp, fract, frexp, modf, remquo};
        let float = self.f.ty(args[0]);
        let int = float.with_scalar(Scalar::I32);
        Some(match function {
            _ if let Some(inexact) = inexact(function, accuracy, float) => {
                self.call(inexact, ty, args)
            }
            MathFn::Divide => self.apply(Op::FDiv, ty, args),
            MathFn::Dot => self.apply(if float.is_vector() { Op::Dot } else { Op::FMul }, ty, args),
            MathFn::Isfinite => self.apply(Op::IsFinite, ty, args),
            MathFn::Isinf => self.apply(Op::IsInf, ty, args),
            MathFn::Isnan => self.apply(Op::IsNan, ty, args),
            MathFn::Isnormal => self.apply(Op::IsNormal, ty, args),
            MathFn::Signbit => self.apply(Op::SignBitSet, ty, args),
            MathFn::Clamp => self.call(fclamp, ty, args),
            MathFn::Fract => self.two_results(fract, args, float)[0],
            MathFn::Modf => self.two_results(modf, args, float)[0],
            MathFn::Frexp => self.two_results(frexp, args, int)[0],
            MathFn::FrexpExponent => self.two_results(frexp, args, int)[1],
            MathFn::RemquoQuotient => self.two_results(remquo, args, int)[1],
            _ => self.call(opencl_function(function.name())?, ty, args),
        })
    }

    /// What `function` returns, and what it stores through its last parameter.
    fn two_results(&mut self, function: OpenclStd100Op, args: &[Value], stored: Type) -> [Word; 2] {
        let cell = self.temporary(stored);
        let operands = ids(&[self.values(args), vec![cell]].concat());
        let returned = self.extended(function, Some(self.f.ty(args[0])), operands);
        [returned, self.compute(Op::Load, stored, &[cell])]
    }

    pub fn printf(&mut self, format: &str, args: &[Value]) -> Word {
        let (text, _) = self.asm.constant_data(Scalar::I8, &[format.as_bytes(), &[0]].concat());
        let byte = self.asm.ty(Type::I8);
        let ty = self.asm.pointer_type(StorageClass::UniformConstant, byte);
        let text = self.emit(Op::Bitcast, ty, ids(&[text]));
        let operands = ids(&[vec![text], self.values(args)].concat());
        self.extended(OpenclStd100Op::printf, Some(Type::I32), operands)
    }
}
