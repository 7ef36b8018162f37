//! Math and integer built-ins, and `printf`.
//!
//! A built-in is called by OpenCL's name (in CUDA, with C's suffix for `float`), unless the target
//! has a helper template of that name.

use kerngrad_ir::{Accuracy, IntOp, MathFn, Op, Scalar, Type, Value};

use super::Printer;
use super::expr::Expr;
use crate::prelude::{CType, Specialization, has_helper};
use crate::{Dialect, Target};

/// The functions that have less exact forms on `float`, with CUDA's intrinsic for each.
const INEXACT: &[(MathFn, Option<&str>)] = &[
    (MathFn::Cos, Some("__cosf")),
    (MathFn::Divide, Some("__fdividef")),
    (MathFn::Exp, Some("__expf")),
    (MathFn::Exp10, Some("__exp10f")),
    (MathFn::Exp2, None),
    (MathFn::Log, Some("__logf")),
    (MathFn::Log10, Some("__log10f")),
    (MathFn::Log2, Some("__log2f")),
    (MathFn::Powr, Some("__powf")),
    (MathFn::Recip, None),
    (MathFn::Rsqrt, None),
    (MathFn::Sin, Some("__sinf")),
    (MathFn::Sqrt, None),
    (MathFn::Tan, Some("__tanf")),
];

fn inexact_name(target: &Target, function: MathFn, accuracy: Accuracy, ty: Type) -> Option<String> {
    if accuracy == Accuracy::Full || ty.scalar() != Some(Scalar::F32) {
        return None;
    }
    let row = INEXACT.iter().find(|row| row.0 == function);
    match (target.dialect, function) {
        (Dialect::Cuda, _) => row?.1.filter(|_| accuracy == Accuracy::Native).map(String::from),
        (Dialect::Sycl, _) => {
            let namespace = if accuracy == Accuracy::Native { "native" } else { "half_precision" };
            row.map(|_| format!("sycl::{namespace}::{function}"))
        }
        (_, MathFn::Distance | MathFn::Length | MathFn::Normalize) => {
            Some(format!("fast_{function}"))
        }
        _ => row.map(|_| format!("{accuracy}_{function}")),
    }
}

/// OpenCL's name for an integer operation that is no operator, and whether it reads unsigned operands.
pub fn int_builtin(op: IntOp) -> (&'static str, bool) {
    match op.name().split_at_checked(2) {
        Some(("s_", name)) => (name, false),
        Some(("u_", name)) => (name, true),
        _ => (op.name(), op != IntOp::Abs),
    }
}

/// Whether OpenCL spells this lane-by-lane operation on vectors of `operand`. Helpers take scalars.
pub fn has_vector_form(target: &Target, op: &Op, operand: Type) -> bool {
    match *op {
        Op::Math(function, accuracy) => {
            inexact_name(target, function, accuracy, operand).is_some()
                || !has_helper(target, function.name())
        }
        Op::Int(op) => !has_helper(target, int_builtin(op).0),
        _ => true,
    }
}

impl Printer<'_> {
    pub(super) fn math(
        &mut self,
        function: MathFn,
        accuracy: Accuracy,
        args: &[Value],
        ty: Type,
    ) -> Expr {
        let float = self.f.ty(args[usize::from(function.int_operand() == Some(0))]);
        let target = self.prelude.target;
        let name = if let Some(name) = inexact_name(&target, function, accuracy, float) {
            name
        } else if float == Type::F16 {
            self.prelude.helper(&format!("{function}_half"), Specialization::NONE)
        } else if has_helper(&target, function.name()) {
            self.prelude.helper(function.name(), Specialization::of(CType::signed(float)))
        } else if self.prelude.is_cuda() && float == Type::F32 && !ty.is_bool() {
            format!("{function}f")
        } else if self.prelude.is_sycl() {
            format!("sycl::{function}")
        } else {
            function.to_string()
        };
        let call = Expr::call(&name, &self.operands_as(args, false), CType::signed(ty));
        match (ty.is_bool(), ty.is_vector()) {
            (true, true) => self.mask_from(call, float),
            // C promises only some number other than zero.
            (true, false) if self.prelude.is_cuda() => call.cast("bool", call.ty),
            _ => call,
        }
    }

    pub(super) fn int_builtin(&mut self, op: IntOp, args: &[Value]) -> Expr {
        let (name, unsigned) = int_builtin(op);
        let ty = CType::new(self.f.ty(args[0]), unsigned);
        let call = if has_helper(&self.prelude.target, name) {
            self.call_helper(name, ty, args)
        } else {
            Expr::call(name, &self.operands_as(args, unsigned), ty)
        };
        if matches!(op, IntOp::Abs | IntOp::SAbsDiff) { call.typed(ty.bits()) } else { call }
    }

    pub(super) fn printf(&mut self, format: &str, args: &[Value]) -> Expr {
        let ty = CType::signed(Type::I32);
        let mut operands = vec![Expr::name(string_literal(format.as_bytes()), ty)];
        operands.extend(args.iter().map(|&arg| self.operand_for(arg, arg, false)));
        Expr::call("printf", &operands, ty)
    }
}

pub fn string_literal(bytes: &[u8]) -> String {
    let escaped = |&byte: &u8| match byte {
        b'\n' => "\\n".to_owned(),
        b'"' | b'\\' | b'?' => format!("\\{}", char::from(byte)),
        b' '..=b'~' => char::from(byte).to_string(),
        _ => format!("\\{byte:03o}"),
    };
    format!("\"{}\"", bytes.iter().map(escaped).collect::<String>())
}
