//! What becomes a call of one of OpenCL C's built-ins.

use kerngrad_ir::{self as ir, Scalar};
use rspirv::grammar::{OPENCL_STD_100_INSTRUCTION_TABLE, OperandKind};
use rspirv::spirv::{BuiltIn, Decoration, FPRoundingMode, Op};

use super::arithmetic::rounding_suffix;
use super::binary::Instruction;
use super::body::Body;
use super::constants::Operand;
use super::transcript::list;
use super::types::Type;
use super::{Read, unsupported};

/// The functions of `OpenCL.std` that OpenCL C names otherwise, signs and vector accesses apart.
const RENAMED: &[(&str, &str)] =
    &[("fclamp", "clamp"), ("fmax_common", "max"), ("fmin_common", "min")];

/// A call of the built-in `name`, whose first parameter may be `unsigned`.
pub fn call(result: &Type, name: &str, unsigned: bool, args: &[Operand]) -> String {
    let first = args.first().and_then(|first| first.ty.number().ok());
    format!("call {result} @{}({})", mangled(name, first, unsigned), list(args))
}

/// The lowering reads only the first parameter, or what it points to, from a symbol.
pub fn mangled(name: &str, first: Option<ir::Type>, unsigned: bool) -> String {
    let by_sign = |signed, other| if unsigned { other } else { signed };
    let code = match first.and_then(ir::Type::scalar) {
        Some(Scalar::I8) => by_sign("c", "h"),
        Some(Scalar::I16) => by_sign("s", "t"),
        Some(Scalar::I32) => by_sign("i", "j"),
        Some(Scalar::I64) => by_sign("l", "m"),
        Some(Scalar::F16) => "Dh",
        Some(Scalar::F32) => "f",
        Some(Scalar::F64) => "d",
        Some(Scalar::Bool) | None => "v",
    };
    let vector = first.filter(|ty| ty.is_vector()).map(|ty| format!("Dv{}_", ty.lanes()));
    format!("_Z{}{name}{}{code}", name.len(), vector.unwrap_or_default())
}

/// OpenCL C's `get_` function for a built-in variable.
fn query(variable: BuiltIn) -> Option<&'static str> {
    Some(match variable {
        BuiltIn::GlobalInvocationId => "global_id",
        BuiltIn::LocalInvocationId => "local_id",
        BuiltIn::WorkgroupId => "group_id",
        BuiltIn::GlobalSize => "global_size",
        BuiltIn::WorkgroupSize => "local_size",
        BuiltIn::EnqueuedWorkgroupSize => "enqueued_local_size",
        BuiltIn::NumWorkgroups => "num_groups",
        BuiltIn::GlobalOffset => "global_offset",
        BuiltIn::GlobalLinearId => "global_linear_id",
        BuiltIn::LocalInvocationIndex => "local_linear_id",
        BuiltIn::WorkDim => "work_dim",
        BuiltIn::SubgroupId => "sub_group_id",
        BuiltIn::SubgroupLocalInvocationId => "sub_group_local_id",
        BuiltIn::SubgroupSize => "sub_group_size",
        BuiltIn::SubgroupMaxSize => "max_sub_group_size",
        BuiltIn::NumSubgroups => "num_sub_groups",
        BuiltIn::NumEnqueuedSubgroups => "enqueued_num_sub_groups",
        _ => return None,
    })
}

impl Body<'_, '_> {
    /// Makes a built-in variable a private one that holds the answers of its function.
    pub fn launch_variable(&mut self, inst: &Instruction) -> Read<()> {
        let variable = self.module.decoration(inst.id, Decoration::BuiltIn);
        let variable = variable.and_then(|words| BuiltIn::from_u32(*words.first()?));
        let variable = variable.ok_or_else(|| inst.malformed())?;
        let Some(query) = query(variable) else {
            return unsupported(format!("the built-in variable `{variable:?}`"));
        };
        let (name, ty) = (format!("get_{query}"), self.module.pointee(inst.id)?.number()?);
        let (id, lane) = (inst.id, Type::Number(ty.element()));
        self.line(&format!("%v{id} = alloca {}", Type::Number(ty)));
        for dimension in 0..ty.lanes() {
            let args = Vec::from_iter(ty.is_vector().then(|| Operand::int(dimension)));
            let answer = self.temporary(lane.clone(), &call(&lane, &name, true, &args));
            let place = format!("getelementptr {lane}, ptr %v{id}, i32 {dimension}");
            let place = self.temporary(Type::Pointer(0, 0), &place);
            self.line(&format!("store {answer}, {place}, align {}", ty.element().align()));
        }
        Ok(())
    }

    /// Whether an `OpExtInst` is of a set that never changes what a kernel does.
    pub fn is_only_a_remark(&self, inst: &Instruction) -> bool {
        let set = inst.word(0).ok().and_then(|set| self.module.string(set)).unwrap_or_default();
        set.starts_with("NonSemantic.") || set.contains("DebugInfo") || set == "SPIRV.debug"
    }

    pub fn built_in(&mut self, inst: &Instruction) -> Read<Option<String>> {
        Ok(Some(match inst.op {
            Op::ExtInst => self.extended(inst)?,
            Op::Dot => call(&self.result_type(inst)?, "dot", false, &self.operands(inst.operands)?),
            Op::BitCount => {
                let x = self.operand(inst, 0)?;
                let count =
                    self.temporary(x.ty.clone(), &call(&x.ty.clone(), "popcount", true, &[x]));
                format!("zext {count} to {}", self.result_type(inst)?)
            }
            Op::IsNan => self.test("isnan", inst)?,
            Op::IsInf => self.test("isinf", inst)?,
            Op::IsFinite => self.test("isfinite", inst)?,
            Op::IsNormal => self.test("isnormal", inst)?,
            Op::SignBitSet => self.test("signbit", inst)?,
            Op::Any => self.test("any", inst)?,
            Op::All => self.test("all", inst)?,
            _ => return Ok(None),
        }))
    }

    /// OpenCL C's tests take and give integers, where SPIR-V has booleans. Clang 22 leaves the
    /// integers of `any` and `all` as they are.
    fn test(&mut self, name: &str, inst: &Instruction) -> Read<String> {
        let as_integers = |ty: ir::Type| Type::Number(ty.with_scalar(Scalar::I32));
        let mut x = self.operand(inst, 0)?;
        if let Type::Number(ty) = x.ty
            && ty.is_bool()
        {
            x = self.temporary(as_integers(ty), &format!("sext {x} to {}", as_integers(ty)));
        }
        let ty = as_integers(self.result_type(inst)?.number()?);
        let answer = self.temporary(ty.clone(), &call(&ty, name, false, &[x]));
        Ok(format!("icmp ne {answer}, zeroinitializer"))
    }

    fn extended(&mut self, inst: &Instruction) -> Read<String> {
        let set = self.module.string(inst.word(0)?).ok_or_else(|| inst.malformed())?;
        if set != "OpenCL.std" {
            return unsupported(format!("the instruction set `{set}`"));
        }
        let rule = OPENCL_STD_100_INSTRUCTION_TABLE.lookup_opcode(inst.word(1)?);
        let rule = rule.ok_or_else(|| inst.malformed())?;
        // A count of lanes or a rounding mode may follow the values.
        let literal = rule.operands.iter().position(|operand| operand.kind != OperandKind::IdRef);
        let values = inst.rest(2).get(..literal.unwrap_or(inst.rest(2).len()));
        let args = self.operands(values.ok_or_else(|| inst.malformed())?)?;
        let result = self.result_type(inst)?;
        let name = match rule.opname {
            "printf" => return Ok(format!("call {result} @printf({})", list(&args))),
            name if name.starts_with("vload") || name.starts_with("vstore") => {
                let (stem, rounding) = match name.strip_suffix("_r") {
                    Some(stem) => (stem, Some(inst.choice(5, FPRoundingMode::from_u32)?)),
                    None => (name, None),
                };
                // The value's type says how many lanes there are.
                stem.trim_end_matches('n').to_owned()
                    + &rounding.map(rounding_suffix).unwrap_or_default()
            }
            name => match RENAMED.iter().find(|row| row.0 == name) {
                Some(row) => row.1.into(),
                None => name.strip_prefix("s_").or(name.strip_prefix("u_")).unwrap_or(name).into(),
            },
        };
        Ok(call(&result, &name, rule.opname.starts_with("u_"), &args))
    }
}
