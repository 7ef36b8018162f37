//! Blocks. Clang makes of each a *literal*, which is a struct of what it captures, and a function
//! that takes the literal's address. It calls that function by name, so the literal's own pointer to
//! it is never used.

use kerngrad_ir::*;

use super::body::Body;
use super::debug_types::handle_type;
use super::signature::declared_params;
use super::types::value_type;
use super::{Lowered, Refusal, Unit};
use crate::llvm::{self, Operation, unescape};

/// Part of the name of a block's function.
const INVOKE: &str = "_block_invoke";
/// How the names start of the literals that capture nothing.
const LITERAL: &str = "__block_literal_global";

/// A literal starts with its size, its alignment and its function.
const HEADER_BYTES: u64 = 16;
const MAX_CAPTURED_BYTES: u64 = 4096;

/// The block's function, if this is the kernel that clang wraps around it to be enqueued. Unlike a
/// user's kernel, that has no place in the source.
pub fn launched_by<'a>(function: &llvm::Function<'a>) -> Option<&'a str> {
    let is_wrapper = function.name.contains(INVOKE) && function.attachment("dbg").is_none();
    function.name.strip_suffix("_kernel").filter(|_| is_wrapper)
}

/// The literal of the block that `launcher` runs, and the numbers and pointers that it captures.
pub fn captures(unit: &mut Unit, launcher: &str) -> Lowered<(Layout, Vec<Leaf>)> {
    let block = unit.function(launcher).and_then(launched_by).and_then(|name| unit.function(name));
    let mut instructions = block.iter().flat_map(|it| &it.blocks).flat_map(|it| &it.instructions);
    let literal = instructions.find_map(|instruction| match &instruction.operation {
        Ok(Operation::ElementPointer { pointee, base, .. }) if is_literal(base) => Some(pointee),
        _ => None,
    });
    let Some(literal) = literal else { return Ok((Layout::of(Type::I64), Vec::new())) };
    let layout = unit.types.layout(literal)?;
    if layout.size() > HEADER_BYTES + MAX_CAPTURED_BYTES {
        let what = format!("a block that captures over {MAX_CAPTURED_BYTES} bytes");
        return Err(Refusal::unsupported(what).with_help("pass the data in a buffer"));
    }
    let mut leaves = layout.leaves();
    leaves.retain(|leaf| leaf.offset >= HEADER_BYTES);
    for leaf in &mut leaves {
        leaf.ty = block.and_then(|it| handle_at(unit, it, leaf.offset)).unwrap_or(leaf.ty);
    }
    Ok((layout, leaves))
}

/// The type of the image or sampler at this offset of a block's literal, which LLVM does not tell.
fn handle_at(unit: &mut Unit, block: &llvm::Function, offset: u64) -> Option<Type> {
    let literal = declared_params(unit, block).first()?.reference("type");
    let members = unit.debug_types.members(unit.debug_types.pointee(literal));
    let member = members.iter().find(|member| member.offset == offset)?;
    handle_type(unit.debug_types.handle_name(member.ty)?)
}

fn is_literal(base: &llvm::Operand) -> bool {
    matches!(base.value, llvm::Value::Local(".block_descriptor"))
}

/// In place of clang's kernel, a function of each capture and then of the local arguments.
pub fn launcher(unit: &mut Unit, source: &llvm::Function, block: &str) -> Lowered<Function> {
    let (layout, leaves) = captures(unit, source.name)?;
    let mut f = Function::new(unescape(source.name), false);
    f.location = unit.locations.of(unit.function(block).and_then(|it| it.attachment("dbg")));
    let mut add = |ty: Type| {
        let element = Layout::of(Type::I8);
        let kind = match ty.is_pointer() {
            true => ParamKind::Buffer { element, is_const: false, restrict: false },
            false => ParamKind::Value { unsigned: false },
        };
        f.add_param(Param { name: format!("captured_{}", f.params.len()), kind }, ty)
    };
    let captured = Vec::from_iter(leaves.iter().map(|leaf| add(leaf.ty)));
    let locals = source.params.iter().skip(1).map(|it| value_type(&it.operand.ty).map(&mut add));
    let locals = locals.collect::<Lowered<Vec<Value>>>()?;

    // The struct is packed, and as aligned as any vector in it may need.
    let variable = Variable { align: 128, ..Variable::new(layout) };
    let (literal, body) = (f.add_variable("captures", Space::Private, variable), f.body);
    let b = &mut Builder::new(&mut f, body);
    for (leaf, value) in leaves.iter().zip(captured) {
        let place = b.offset_bytes(literal, leaf.offset.cast_signed());
        b.effect(Op::Store(leaf_access(leaf)), &[place, value]);
    }
    let literal = b.value(Op::CastSpace, &[literal], Type::Pointer(Space::Generic));
    b.effect(Op::Call(unescape(block).into()), &[vec![literal], locals].concat());
    Ok(f)
}

/// A captured struct may be packed.
pub fn leaf_access(leaf: &Leaf) -> Access {
    Access::aligned(1 << (leaf.offset | leaf.ty.align()).trailing_zeros())
}

impl<'a> Body<'a, '_> {
    /// Notes if `field`, which is an offset from `base`, holds an image or sampler that is captured.
    pub fn note_capture(&mut self, base: &llvm::Operand, field: Value) {
        let offset = self.b.f.address(field).constant.cast_unsigned();
        let ty = is_literal(base).then(|| handle_at(self.unit, self.source, offset)).flatten();
        self.handles.extend(ty.map(|ty| (field, ty)));
    }

    /// The address of a global. Nothing reads that of a block's function, of a literal that
    /// captures nothing, or of a variable that holds such a block.
    pub fn global_or_block(&mut self, symbol: &'a str, ty: Type) -> Lowered<Value> {
        let module = self.unit.module;
        let held = module.initial(symbol).and_then(llvm::Value::symbol);
        let holds_block = held.is_some_and(|it| it.starts_with(LITERAL));
        let is_function = !module.globals.contains_key(symbol) && symbol.contains(INVOKE);
        if holds_block || is_function || symbol.starts_with(LITERAL) {
            Ok(self.b.f.undefined(ty))
        } else {
            self.global(symbol)
        }
    }
}
