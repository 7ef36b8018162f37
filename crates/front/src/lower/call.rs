//! Calls: of the user's functions, of built-ins and of LLVM's intrinsics.

use kerngrad_ir::{Access, Constant, Op, Scalar, Type, Value};

use super::body::Body;
use super::{Lowered, Refusal, enqueue, enzyme, pipes};
use crate::builtins::{self, Builtin, Name};
use crate::llvm::{Call, INDIRECT, unescape};

/// Intrinsics whose built-in has another name: that name, how many operands it takes from the
/// intrinsic's, and whether they are unsigned.
const RENAMED_INTRINSICS: &[(&str, &str, usize, bool)] = &[
    ("abs", "abs", 1, false),
    ("ctlz", "clz", 1, true),
    ("ctpop", "popcount", 1, true),
    ("cttz", "ctz", 1, true),
    ("maxnum", "fmax", 2, false),
    ("minnum", "fmin", 2, false),
    ("nearbyint", "rint", 1, false),
    ("powi", "pown", 2, false),
    ("roundeven", "rint", 1, false),
    ("smax", "max", 2, false),
    ("smin", "min", 2, false),
    ("umax", "max", 2, true),
    ("umin", "min", 2, true),
];

impl<'a> Body<'a, '_> {
    pub fn call(&mut self, call: &Call<'a>) -> Lowered<Vec<Value>> {
        if let Some(lowered) = self.annotation(call) {
            return lowered;
        }
        if call.callee == INDIRECT {
            return self.call_through_pointer(call);
        }
        let mangled = Name::demangle(call.callee);
        let name = mangled.as_ref().map_or(call.callee, |name| name.plain);
        if let Some(direction) = enzyme::direction(name) {
            return self.call_derivative(direction, call);
        }
        let results = self.part_types(&call.returns)?;
        if let Some(callee) = self.unit.function(call.callee) {
            let mut args = self.arguments(call)?;
            if args.len() != callee.params.len() {
                return Err(Refusal::unsupported(format!(
                    "a call of the variadic function `{name}`"
                )));
            }
            let supplied = self.unit.supplied.reached_from(callee.name);
            args.extend(supplied.iter().map(|symbol| self.globals[symbol]));
            let inst = self.b.inst(Op::Call(unescape(callee.name).into()), &args, &results, &[]);
            return Ok(self.b.f[inst].results.clone());
        }
        if self.unit.is_cxx() && !name.starts_with("llvm.") {
            return self.call_from_cxx(call, results.first().copied());
        }
        let (args, result) = (self.arguments(call)?, results.first().copied());
        if pipes::is_builtin(name) {
            self.pipe_builtin(name, &args, result)
        } else if enqueue::is_builtin(name) {
            self.queue_builtin(name, call, &args, result)
        } else if let Some(Name { plain: name, element }) = mangled {
            let (element, unsigned) = (element.map(|e| e.0), element.is_some_and(|e| e.1));
            builtins::lower(&mut self.b, Builtin { name, args, element, unsigned, result })
                .ok_or_else(|| Refusal::unsupported(format!("the built-in `{name}`")))
        } else if let Some(intrinsic) = name.strip_prefix("llvm.") {
            let intrinsic = intrinsic.split('.').next().unwrap_or(intrinsic);
            self.intrinsic(intrinsic, call, args, result)
                .ok_or_else(|| Refusal::unsupported(format!("the intrinsic `{name}`")))
        } else {
            self.runtime_function(name, &args, result)
        }
    }

    /// Our headers declare each built-in with a symbol made of its OpenCL name and its sign.
    fn call_from_cxx(&mut self, call: &Call<'a>, result: Option<Type>) -> Lowered<Vec<Value>> {
        let args = self.arguments(call)?;
        let Some(name) = call.callee.strip_prefix("kerngrad.") else {
            let name = Name::demangle(call.callee).map_or(call.callee, |name| name.plain);
            return self.runtime_function(name, &args, result);
        };
        let (name, unsigned) = name.strip_suffix("_u").map_or((name, false), |name| (name, true));
        builtins::lower(&mut self.b, Builtin { name, args, element: None, unsigned, result })
            .ok_or_else(|| Refusal::unsupported(format!("`{name}` on this type")))
    }

    fn arguments(&mut self, call: &Call<'a>) -> Lowered<Vec<Value>> {
        call.arguments.iter().map(|argument| self.value(&argument.operand)).collect()
    }

    /// What clang calls without mangling its name.
    fn runtime_function(
        &mut self,
        name: &str,
        args: &[Value],
        result: Option<Type>,
    ) -> Lowered<Vec<Value>> {
        let value = match (name, args, result) {
            ("printf", &[format, ref args @ ..], _) => self.printf(format, args)?,
            ("__translate_sampler_initializer", &[flags], _) => {
                let flags = self.b.f.as_constant(flags);
                let flags =
                    flags.ok_or_else(|| Refusal::unsupported("a sampler made at run time"))?;
                self.b.f.constant(Constant { ty: Type::Sampler, ..flags })
            }
            ("__to_global" | "__to_local" | "__to_private", &[pointer], Some(ty)) => {
                builtins::to_space(&mut self.b, pointer, ty)
            }
            _ if name.starts_with("__enzyme_") => {
                return Err(Refusal::unsupported(format!("`{name}`")));
            }
            _ => {
                return Err(Refusal::new(format!(
                    "`{}` is declared but not defined",
                    unescape(name)
                ))
                .with_help("define it in this file or in one that it includes"));
            }
        };
        Ok(vec![value])
    }

    fn intrinsic(
        &mut self,
        name: &str,
        call: &Call,
        mut args: Vec<Value>,
        result: Option<Type>,
    ) -> Option<Vec<Value>> {
        match (name, &args[..]) {
            ("assume" | "lifetime" | "experimental", _) if result.is_none() => Some(Vec::new()),
            // What follows is unreachable.
            ("trap", []) => Some(Vec::new()),
            ("expect", &[value, ..]) => Some(vec![value]),
            ("fptosi" | "fptoui", &[x]) => {
                Some(vec![self.saturate(x, result?.scalar()?, name == "fptosi")])
            }
            ("fmuladd", &[x, y, z]) => {
                let product = self.b.mul(x, y);
                Some(vec![self.b.add(product, z)])
            }
            ("memcpy" | "memset", &[to, from, bytes, volatile]) => {
                let pointers =
                    if name == "memcpy" { &call.arguments[..2] } else { &call.arguments[..1] };
                let align =
                    pointers.iter().map(|pointer| pointer.attributes.align.unwrap_or(1)).min()?;
                let access = Access { align, volatile: self.b.f.as_bool(volatile)? };
                let op =
                    if name == "memcpy" { Op::CopyBytes(access) } else { Op::FillBytes(access) };
                let bytes = self.b.convert(bytes, Scalar::I64);
                self.b.effect(op, &[to, from, bytes]);
                Some(Vec::new())
            }
            _ => {
                let renamed = RENAMED_INTRINSICS.iter().find(|row| row.0 == name).copied();
                let (_, name, arity, unsigned) = renamed.unwrap_or((name, name, args.len(), false));
                args.truncate(arity);
                builtins::lower(
                    &mut self.b,
                    Builtin { name, args, element: None, unsigned, result },
                )
            }
        }
    }

    /// The `float` that a variadic call promoted to `value`, or else `value`.
    pub fn before_promotion(&self, value: Value) -> Value {
        match self.b.f.definition(value) {
            Some((Op::Convert(_), &[narrow]))
                if self.b.ty(value) == Type::F64 && self.b.ty(narrow).is_float() =>
            {
                narrow
            }
            _ => value,
        }
    }
}
