//! The top level of the LLVM text: types, globals and the heads of functions.

use std::fmt::Display;

use rspirv::spirv::{Decoration, ExecutionMode, FunctionParameterAttribute};

use super::binary::Instruction;
use super::body::Body;
use super::constants::global;
use super::debug::Metadata;
use super::module::{Function, Module};
use super::types::Type;
use super::{Fault, Read, unsupported};

pub fn write(module: &Module) -> Read<String> {
    let mut lines = Vec::new();
    for ty in module.types.values() {
        if let Ok(ty @ Type::Struct(structure)) = ty {
            lines.push(format!("{ty} = type {}", structure.enclose(&structure.members)));
        }
    }
    // Whoever uses a global that cannot be written learns why.
    lines.extend(module.globals.iter().filter_map(|inst| global(module, inst).ok()));
    let mut metadata = Metadata::new(module);
    for f in &module.functions {
        let kind = if f.is_kernel { "spir_kernel" } else { "spir_func" };
        let name = quoted(&f.symbol);
        lines.push(match head(module, f, &mut metadata) {
            Ok(Head { returns, params, attachments }) => {
                let body = Body::transcribe(module, f, &mut metadata)?;
                format!("define {kind} {returns} @{name}({params}) {attachments} {{\n{body}}}")
            }
            Err(Fault::Unsupported(feature)) => {
                format!("define {kind} void @{name}() {{\n{}\n}}", refusal(&feature))
            }
            Err(fault) => return Err(fault),
        });
    }
    lines.extend(metadata.finish());
    Ok(lines.join("\n"))
}

struct Head {
    returns: Type,
    params: String,
    attachments: String,
}

fn head(module: &Module, f: &Function, metadata: &mut Metadata) -> Read<Head> {
    let mode = |mode| module.mode(f.header.id, mode);
    if mode(ExecutionMode::RoundingModeRTZ).is_some() {
        return unsupported("a kernel that rounds toward zero");
    }
    let params = f.params.iter().map(|param| parameter(module, param)).collect::<Read<Vec<_>>>()?;
    let mut attachments = format!("!dbg {}", metadata.function(f)?);
    for (mode, attachment) in [
        (mode(ExecutionMode::LocalSize), "reqd_work_group_size"),
        (mode(ExecutionMode::SubgroupSize), "intel_reqd_sub_group_size"),
    ] {
        if let Some(sizes) = mode {
            let sizes = Vec::from_iter(sizes.iter().map(|size| format!("i32 {size}")));
            attachments += &format!(" !{attachment} {}", metadata.tuple(&sizes));
        }
    }
    Ok(Head { returns: module.ty(f.header.ty)?, params: list(&params), attachments })
}

fn parameter(module: &Module, param: &Instruction) -> Read<String> {
    let attribute = if module.has_attribute(param.id, FunctionParameterAttribute::ByVal) {
        format!("byval({})", module.pointee(param.id)?)
    } else if module.has_attribute(param.id, FunctionParameterAttribute::NoAlias)
        || module.decoration(param.id, Decoration::Restrict).is_some()
    {
        "noalias".into()
    } else {
        String::new()
    };
    Ok(format!("{} {attribute} %v{}", module.ty(param.ty)?, param.id))
}

/// The instruction that makes the lowering refuse a function, at its line.
pub fn refusal(feature: &str) -> String {
    format!("unsupported {}", quoted(feature))
}

pub fn list(items: &[impl Display]) -> String {
    Vec::from_iter(items.iter().map(ToString::to_string)).join(", ")
}

/// A name or string, with LLVM's escapes.
pub fn quoted(text: &str) -> String {
    let escaped = |byte: u8| match byte {
        b' '..=b'~' if !matches!(byte, b'"' | b'\\') => char::from(byte).to_string(),
        _ => format!("\\{byte:02X}"),
    };
    format!("\"{}\"", String::from_iter(text.bytes().map(escaped)))
}
