//! LLVM's types as IR types and layouts.

use std::sync::Arc;

use kerngrad_ir::{Field, Layout, Scalar, Space, StructLayout, Type};
use rustc_hash::FxHashMap;

use super::{Lowered, Refusal};
use crate::llvm;

/// Structs and arrays nested deeper are refused, to bound the stack.
pub const MAX_LAYOUT_DEPTH: u32 = 64;
/// No device has this many bytes, and offsets below it cannot overflow.
const MAX_SIZE: u64 = 1 << 48;

pub fn space(number: u32) -> Lowered<Space> {
    let spaces = [Space::Private, Space::Global, Space::Constant, Space::Local, Space::Generic];
    let known = spaces.get(number as usize).copied();
    known.ok_or_else(|| Refusal::unsupported(format!("address space {number}")))
}

/// The type of a value that is not an aggregate. LLVM's types do not tell images and samplers
/// from other handles, so those are typed where they are made.
pub fn value_type(ty: &llvm::Type) -> Lowered<Type> {
    match ty {
        llvm::Type::Int(1) => Ok(Type::BOOL),
        &llvm::Type::Int(bits) => Scalar::int_of(bits)
            .map(Type::from)
            .ok_or_else(|| Refusal::unsupported(format!("an integer of {bits} bits"))),
        &llvm::Type::Float(scalar) => Ok(scalar.into()),
        &llvm::Type::Pointer(number) => space(number).map(Type::Pointer),
        llvm::Type::Vector(lanes, element) => match (lanes, value_type(element)?) {
            (2 | 3 | 4 | 8 | 16, Type::Number(scalar, 1)) => Ok(Type::Number(scalar, *lanes as u8)),
            (_, element) => Err(Refusal::unsupported(format!("a vector of {lanes} `{element}`"))),
        },
        llvm::Type::Handle => Ok(Type::I64),
        _ => Err(Refusal::unsupported("a struct or array used as a number")),
    }
}

pub fn is_aggregate(ty: &llvm::Type) -> bool {
    matches!(ty, llvm::Type::Array(..) | llvm::Type::Struct { .. } | llvm::Type::Named(_))
}

pub struct Types<'a> {
    module: &'a llvm::Module<'a>,
    named: FxHashMap<&'a str, Layout>,
}

impl<'a> Types<'a> {
    pub fn new(module: &'a llvm::Module<'a>) -> Self {
        Self { module, named: FxHashMap::default() }
    }

    /// The definition of a named type, or any other type itself.
    pub fn resolve<'t>(&self, ty: &'t llvm::Type<'a>) -> Lowered<&'t llvm::Type<'a>> {
        let llvm::Type::Named(name) = ty else { return Ok(ty) };
        self.module
            .types
            .get(name)
            .ok_or_else(|| Refusal::unsupported(format!("the type `{name}`")))
    }

    /// A struct's layout has a field for each of LLVM's, padding included.
    pub fn layout(&mut self, ty: &llvm::Type<'a>) -> Lowered<Layout> {
        self.layout_at(ty, "anonymous", 0)
    }

    fn layout_at(&mut self, ty: &llvm::Type<'a>, name: &str, depth: u32) -> Lowered<Layout> {
        if depth > MAX_LAYOUT_DEPTH {
            return Err(Refusal::unsupported(format!(
                "a type nested over {MAX_LAYOUT_DEPTH} deep"
            )));
        }
        let layout = match ty {
            llvm::Type::Named(name) => match self.named.get(name) {
                Some(layout) => layout.clone(),
                None => {
                    let layout = self.layout_at(self.resolve(ty)?, name, depth + 1)?;
                    self.named.entry(name).or_insert(layout).clone()
                }
            },
            llvm::Type::Array(count, element) => {
                Layout::array(self.layout_at(element, "anonymous", depth + 1)?, *count)
            }
            llvm::Type::Struct { fields, packed } => {
                let fields = fields.iter().map(|ty| self.layout_at(ty, "anonymous", depth + 1));
                struct_of(name, fields.collect::<Lowered<_>>()?, *packed)
            }
            _ => Layout::of(value_type(ty)?),
        };
        if layout.size() > MAX_SIZE {
            return Err(Refusal::unsupported("a type larger than any device's memory"));
        }
        Ok(layout)
    }
}

/// `name` is LLVM's, such as `struct.Particle` or `union.anon.3`.
pub fn struct_of(name: &str, members: Vec<Layout>, packed: bool) -> Layout {
    let (mut end, mut align, mut fields) = (0u64, 1, Vec::new());
    for layout in members {
        let needed = if packed { 1 } else { layout.align() };
        let offset = end.next_multiple_of(needed);
        (end, align) = ((offset + layout.size()).min(MAX_SIZE + 1), align.max(needed));
        fields.push(Field { offset, layout });
    }
    Layout::Struct(Arc::new(StructLayout {
        name: llvm::unescape(name.split('.').nth(1).unwrap_or(name)),
        size: end.next_multiple_of(align),
        align,
        fields,
        is_union: name.starts_with("union."),
    }))
}

/// The offset and layout of element or field `index`.
pub fn member(layout: &Layout, index: u64) -> Lowered<(u64, Layout)> {
    let within = |element: Layout| (element.size().wrapping_mul(index), element);
    match layout {
        Layout::Struct(layout) => {
            let field = usize::try_from(index).ok().and_then(|index| layout.fields.get(index));
            field.map(|field| (field.offset, field.layout.clone()))
        }
        Layout::Array(element, _) => Some(within((**element).clone())),
        Layout::Number { scalar, .. } => Some(within(Layout::of((*scalar).into()))),
        Layout::Pointer(_) => None,
    }
    .ok_or_else(|| Refusal::unsupported("access to a member that does not exist"))
}
