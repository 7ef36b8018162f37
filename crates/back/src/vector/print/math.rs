//! Math and integer built-ins.
//!
//! A uniform one is the template of its name, or else the C library's. One that varies is the
//! template `v_NAME`, or is in a table here, or else runs lane by lane.

use kerngrad_ir::{Inst, IntOp, MathFn, Type, Value};

use super::Printer;
use crate::prelude::{CType, has_helper};
use crate::print::int_builtin;

/// The template for the functions that have a vector instruction, or a form in glibc's `libmvec`.
fn family(function: MathFn, ty: Type) -> Option<&'static str> {
    use MathFn::*;
    Some(match function {
        Exp if ty == Type::F32 => "exp_single",
        Ceil | Floor | Rint | Sqrt | Trunc => "v_instruction",
        Acos | Acosh | Asin | Asinh | Atan | Atanh | Cbrt | Cos | Cosh | Erf | Erfc | Exp
        | Exp2 | Expm1 | Log | Log10 | Log1p | Log2 | Sin | Sinh | Tan | Tanh => "v_unary",
        Atan2 | Hypot | Pow => "v_binary",
        _ => return None,
    })
}

/// The variant of the templates that `v_NAME` is written with.
fn basis(function: MathFn) -> &'static str {
    match function {
        MathFn::Fract => "floor",
        MathFn::Pown | MathFn::Powr => "pow",
        MathFn::Round | MathFn::Modf => "trunc",
        MathFn::Rsqrt => "sqrt",
        _ => function.name(),
    }
}

impl Printer<'_> {
    pub(super) fn math(&mut self, inst: Inst, function: MathFn) {
        let (args, result) = (&self.f[inst].args, self.f[inst].results[0]);
        let (ty, own) = (self.held(args[0]), format!("v_{function}"));
        let template = family(function, ty.ty);
        let template = template.or(self.has_template(&own).then_some(own.as_str()));
        if let Some(template) = template.filter(|_| self.varies(result)) {
            let name = self.variant(template, basis(function), ty);
            let mut operands = Vec::from_iter(args.iter().map(|&it| self.reading(it, true, true)));
            if matches!(template, "v_unary" | "v_binary" | "v_pown" | "v_powr") {
                operands.push(self.mask.clone());
            }
            return self.define(result, &format!("{name}({})", operands.join(", ")));
        }
        let name = if self.has_template(function.name()) {
            self.helper(function.name(), ty)
        } else if ty.ty == Type::F32 && !self.f.ty(result).is_bool() {
            format!("__builtin_{function}f")
        } else {
            format!("__builtin_{function}")
        };
        self.call_by_lanes(&name, args, true, result);
    }

    pub(super) fn integer_builtin(&mut self, op: IntOp, args: &[Value], result: Value) {
        let (name, unsigned) = int_builtin(op);
        let (ty, own) = (CType::new(self.f.ty(result), unsigned), format!("v_{name}"));
        if self.varies(result) && self.has_template(&own) {
            let operands = Vec::from_iter(args.iter().map(|&it| self.reading(it, true, !unsigned)));
            let (held, name) = (self.type_of(result), self.helper(&own, ty));
            return self.define(result, &format!("({held}){name}({})", operands.join(", ")));
        }
        let name = self.helper(name, ty);
        self.call_by_lanes(&name, args, !unsigned, result);
    }

    fn has_template(&self, name: &str) -> bool {
        has_helper(&self.prelude.target, name)
    }

    /// Calls a function of scalars: once if `result` is uniform, else for each active lane.
    pub(super) fn call_by_lanes(
        &mut self,
        name: &str,
        args: &[Value],
        signed: bool,
        result: Value,
    ) {
        let operands = Vec::from_iter(args.iter().map(|&arg| {
            let (x, ty) = (self.lane(arg, "kg_lane"), CType::new(self.f.ty(arg), !signed));
            if ty.ty.is_int() { format!("({}){x}", self.type_name(ty, false)) } else { x }
        }));
        let call = format!("{name}({})", operands.join(", "));
        if self.varies(result) {
            self.for_each_lane(Some(result), &call);
        } else {
            self.define(result, &call);
        }
    }
}
