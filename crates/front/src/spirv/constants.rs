//! Constants, and variables outside functions.

use std::fmt::{self, Display};

use kerngrad_ir::Constant;
use rspirv::spirv::{Decoration, LinkageType, Op};

use super::binary::{Instruction, number};
use super::module::Module;
use super::transcript::{list, quoted};
use super::types::Type;
use super::{Read, unsupported};

/// A few instructions can describe a vast constant, whose text would exhaust memory.
const MAX_BYTES: u64 = 1 << 22;

/// A value as LLVM writes it. It displays with its type.
#[derive(Clone)]
pub struct Operand {
    pub ty: Type,
    pub value: String,
}

impl Operand {
    pub fn int(value: impl Display) -> Self {
        Self { ty: Type::I32, value: value.to_string() }
    }

    pub fn undefined(ty: Type) -> Self {
        Self { ty, value: "undef".into() }
    }

    pub fn zero(ty: Type) -> Self {
        Self { ty, value: "zeroinitializer".into() }
    }
}

impl Display for Operand {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.ty, self.value)
    }
}

/// A specialisation constant has its default value.
pub fn constant(module: &Module, inst: &Instruction) -> Read<Operand> {
    let ty = module.ty(inst.ty)?;
    let value = match inst.op {
        Op::Undef => "undef".into(),
        Op::ConstantNull => "zeroinitializer".into(),
        Op::ConstantTrue | Op::SpecConstantTrue => "true".into(),
        Op::ConstantFalse | Op::SpecConstantFalse => "false".into(),
        Op::Constant | Op::SpecConstant => match (ty.number()?, number(inst.operands)) {
            (ty, _) if ty.is_vector() => return Err(inst.malformed()),
            (ty, bits) if ty.is_float() => format!("f0x{bits:X}"),
            (ty, bits) => Constant::int(ty, bits.cast_signed()).signed().to_string(),
        },
        Op::ConstantComposite | Op::SpecConstantComposite => composite(module, inst, &ty)?,
        Op::Variable | Op::SpecConstantOp => {
            return unsupported("an address in the initial value of a variable");
        }
        _ => return inst.unsupported(),
    };
    Ok(Operand { ty, value })
}

/// Members must have the types that `ty` gives them, so the recursion is as deep as `ty` is.
fn composite(module: &Module, inst: &Instruction, ty: &Type) -> Read<String> {
    let count = match ty {
        Type::Number(ty) => ty.lanes().into(),
        Type::Array(_, count) => *count,
        Type::Struct(structure) => structure.members.len() as u64,
        _ => return Err(inst.malformed()),
    };
    match ty.layout().size() {
        _ if inst.operands.len() as u64 != count => return Err(inst.malformed()),
        0 => return Ok("zeroinitializer".into()),
        1..=MAX_BYTES => {}
        size => return unsupported(format!("a constant of {size} bytes")),
    }
    let mut members = Vec::new();
    for (index, &id) in (0..).zip(inst.operands) {
        if module.type_of(id)?.to_string() != ty.member(index)?.to_string() {
            return Err(inst.malformed());
        }
        members.push(constant(module, module.definition(id)?)?);
    }
    Ok(match ty {
        Type::Struct(structure) => structure.enclose(&members),
        Type::Array(..) => format!("[{}]", list(&members)),
        _ => format!("<{}>", list(&members)),
    })
}

/// The definition of a variable outside functions.
pub fn global(module: &Module, inst: &Instruction) -> Read<String> {
    let Type::Pointer(space, _) = module.ty(inst.ty)? else { return Err(inst.malformed()) };
    let linkage = module.decoration(inst.id, Decoration::LinkageAttributes).and_then(<[_]>::last);
    let ty = module.pointee(inst.id)?;
    let contents = match inst.rest(1) {
        _ if linkage == Some(&(LinkageType::Import as u32)) => format!("external global {ty}"),
        [] => format!("global {}", Operand::zero(ty)),
        &[initial, ..] => {
            format!("global {ty} {}", constant(module, module.definition(initial)?)?.value)
        }
    };
    let symbol = quoted(module.symbol(inst.id).unwrap_or_default());
    let align = module.alignment(inst.id).unwrap_or(1);
    Ok(format!("@{symbol} = addrspace({space}) {contents}, align {align}"))
}
