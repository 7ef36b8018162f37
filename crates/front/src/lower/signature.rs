//! A function's parameters and attributes.

use kerngrad_ir::{Function, Layout, Param, ParamKind, Space, Type};

use super::debug_types::handle_type;
use super::types::value_type;
use super::{Lowered, Refusal, Unit};
use crate::llvm::{self, MetadataId, Node, unescape};

/// The IR function for `source`, with an empty body.
pub fn declare<'a>(unit: &mut Unit<'a>, source: &llvm::Function<'a>) -> Lowered<Function> {
    if source.attachment("intel_reqd_sub_group_size").is_some() {
        return Err(Refusal::unsupported("`intel_reqd_sub_group_size`")
            .with_help("remove the attribute, and ask `get_sub_group_size()`"));
    }
    let mut f = Function::new(unescape(source.name), source.is_kernel);
    let size =
        source.attachment("reqd_work_group_size").and_then(|id| unit.module.metadata.node(id));
    f.required_group_size = size.and_then(|size| size.numbers().try_into().ok());
    f.may_contract = may_contract(source);
    let mut declarations = declared_params(unit, source).into_iter();
    for argument in &source.params {
        let declaration =
            argument.attributes.returned.is_none().then(|| declarations.next()).flatten();
        let name = declaration.as_ref().and_then(|node| node.text("name"));
        let name = unescape(name.unwrap_or_else(|| llvm_name(argument)));
        let declared_type = declaration.and_then(|node| node.reference("type"));
        let (kind, ty) = param(unit, argument, declared_type)?;
        if source.is_kernel && ty.is_pointer() && matches!(kind, ParamKind::Value { .. }) {
            return Err(Refusal::new(format!("the parameter `{name}` needs clang 17 or newer")));
        }
        f.add_param(Param { name, kind }, ty);
    }
    for &symbol in unit.supplied.reached_from(source.name) {
        let kind =
            ParamKind::Buffer { element: Layout::of(Type::I8), is_const: false, restrict: false };
        let name = unit.supplied.param(symbol).0.name.clone();
        f.add_param(Param { name, kind }, Type::Pointer(Space::Generic));
    }
    Ok(f)
}

fn llvm_name<'a>(argument: &llvm::Argument<'a>) -> &'a str {
    match argument.operand.value {
        _ if argument.attributes.returned.is_some() => "result",
        llvm::Value::Local(name) if !name.starts_with(|first: char| first.is_ascii_digit()) => name,
        _ => "unnamed",
    }
}

/// The `DILocalVariable` of each parameter that LLVM passes: it leaves out empty structs.
pub fn declared_params<'a>(unit: &mut Unit<'a>, source: &llvm::Function) -> Vec<Node<'a>> {
    let metadata = &unit.module.metadata;
    let Some(subprogram) = source.attachment("dbg").and_then(|id| metadata.node(id)) else {
        return Vec::new();
    };
    let mut params = metadata.children(&subprogram, "retainedNodes");
    params.retain(|variable| variable.text("arg").is_some());
    params.sort_by_key(|variable| variable.number::<u32>("arg"));
    let passed = source.params.iter().filter(|param| param.attributes.returned.is_none()).count();
    if params.len() != passed {
        params.retain(|param| {
            let ty = param.reference("type");
            unit.debug_types.layout(ty).is_some_and(|layout| layout.size() > 0)
        });
    }
    params
}

fn param<'a>(
    unit: &mut Unit<'a>,
    argument: &llvm::Argument<'a>,
    declared: Option<MetadataId>,
) -> Lowered<(ParamKind, Type)> {
    let (ty, attributes) = (value_type(&argument.operand.ty)?, &argument.attributes);
    let plain = ParamKind::Value { unsigned: false };
    if let Some(name) = unit.debug_types.handle_name(declared) {
        return match handle_type(name) {
            Some(handle) => Ok((plain, handle)),
            None if ["event", "clk_event", "reserve_id", "queue"].contains(&name) => {
                Ok((plain, ty))
            }
            None => Err(Refusal::unsupported(format!("a parameter of type `{name}_t`"))),
        };
    }
    let kind = if let Some(copied) = &attributes.by_value {
        let layout = unit.debug_types.layout(declared);
        let layout = layout.map_or_else(|| unit.types.layout(copied), Ok)?;
        if unit.is_cxx() {
            ParamKind::Buffer { element: layout, is_const: true, restrict: false }
        } else {
            ParamKind::Struct(layout)
        }
    } else if let Some(returned) = &attributes.returned {
        ParamKind::Buffer {
            element: unit.types.layout(returned)?,
            is_const: false,
            restrict: false,
        }
    } else if argument.operand.ty == llvm::Type::Handle {
        return Err(Refusal::unsupported("a parameter that is an opaque object"));
    } else if ty.is_pointer() && !unit.is_cxx() && unit.debug_types.bare(declared).is_object() {
        // Clang describes a pipe as its packet.
        let packet = unit.debug_types.layout(declared);
        let packet = packet.ok_or_else(|| Refusal::unsupported("a pipe of this type"))?;
        ParamKind::Buffer { element: Layout::pipe_slot(packet), is_const: false, restrict: false }
    } else if let Type::Pointer(space) = ty {
        let pointee = unit.debug_types.pointee(declared);
        ParamKind::Buffer {
            element: unit.debug_types.layout(pointee).unwrap_or(Layout::of(Type::I8)),
            is_const: unit.debug_types.bare(pointee).is_const || space == Space::Constant,
            restrict: attributes.no_alias,
        }
    } else {
        let layout = unit.debug_types.layout(declared);
        ParamKind::Value { unsigned: matches!(layout, Some(Layout::Number { unsigned: true, .. })) }
    };
    Ok((kind, ty))
}

/// A product lacks its flag under `#pragma OPENCL FP_CONTRACT OFF`, and also under `ON`, where
/// clang writes `llvm.fmuladd` instead.
fn may_contract(source: &llvm::Function) -> bool {
    let instructions = source.blocks.iter().flat_map(|block| &block.instructions);
    let mut operations = instructions.flat_map(|instruction| &instruction.operation);
    let is_strict = operations.clone().any(
        |op| matches!(op, llvm::Operation::Plain { opcode: "fmul", flags, .. } if !flags.contract),
    );
    !is_strict
        || operations.any(
            |op| matches!(op, llvm::Operation::Call(call) if call.callee.starts_with("llvm.fmuladd.")),
        )
}
