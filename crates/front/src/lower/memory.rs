//! Private variables, addresses, loads and stores.

use kerngrad_ir::{
    Access, AtomicOp, Conversion, Def, Layout, Op, Ordering, Predicate, Scalar, Space, Type, Value,
    Variable,
};

use super::body::Body;
use super::types::{is_aggregate, member};
use super::{Lowered, Refusal, markers};
use crate::lanes;
use crate::llvm::{self, MemoryAccess, MetadataId, Operand};

impl<'a> Body<'a, '_> {
    /// A new private variable. A temporary has no name.
    pub fn private(&mut self, name: Option<String>, layout: Layout, align: u64) -> Value {
        let variable = Variable { align: align.max(layout.align()), ..Variable::new(layout) };
        let address = self.b.f.add_variable("", Space::Private, variable);
        self.b.f[address].name = name.map(Into::into);
        address
    }

    pub fn alloca(
        &mut self,
        name: &str,
        ty: &llvm::Type<'a>,
        align: Option<u64>,
    ) -> Lowered<Value> {
        let declaration = self.declarations.get(name).copied();
        let (name, layout) = self.describe_variable(declaration, ty)?;
        Ok(self.private(name, layout, align.unwrap_or(1)))
    }

    /// The name and layout that the source gives a variable, as far as they are known.
    pub fn describe_variable(
        &mut self,
        declaration: Option<MetadataId>,
        ty: &llvm::Type<'a>,
    ) -> Lowered<(Option<String>, Layout)> {
        let layout = self.unit.types.layout(ty)?;
        let Some(node) = declaration.and_then(|id| self.unit.module.metadata.node(id)) else {
            return Ok((None, layout));
        };
        let declared =
            self.unit.debug_types.layout(node.reference("type").filter(|_| is_aggregate(ty)));
        let declared = declared.filter(|declared| declared.size() == layout.size());
        Ok((node.text("name").map(llvm::unescape), declared.unwrap_or(layout)))
    }

    /// Reaching its declaration starts a variable afresh, unless it is a parameter.
    pub fn begin_lifetime(&mut self, address: &str, variable: MetadataId) {
        let node = self.unit.module.metadata.node(variable);
        if node.is_some_and(|node| node.text("arg").is_none())
            && let Ok(&[address]) = self.local(address)
            && self.b.f.as_variable(address).is_some()
        {
            self.b.effect(Op::Forget, &[address]);
        }
    }

    pub fn element_pointer(
        &mut self,
        pointee: &llvm::Type<'a>,
        base: &Operand<'a>,
        indices: &[Operand<'a>],
    ) -> Lowered<Value> {
        let mut pointer = self.in_own_space(base)?;
        let mut layout = Layout::array(self.unit.types.layout(pointee)?, 0);
        for index in self.values(indices)? {
            if let Layout::Struct(_) = layout {
                let field = self.b.f.as_int(index).map_or(u64::MAX, i64::cast_unsigned);
                let offset;
                (offset, layout) = member(&layout, field)?;
                pointer = self.advance(pointer, offset);
            } else {
                (_, layout) = member(&layout, 0)?;
                pointer = self.index(pointer, index, layout.size());
            }
        }
        Ok(pointer)
    }

    pub fn advance(&mut self, pointer: Value, bytes: u64) -> Value {
        if bytes == 0 { pointer } else { self.b.offset_bytes(pointer, bytes.cast_signed()) }
    }

    fn index(&mut self, pointer: Value, index: Value, stride: u64) -> Value {
        if self.b.f.as_int(index) == Some(0) || stride == 0 {
            return pointer;
        }
        let is_narrow = self.b.ty(index).bytes() < 4;
        let index = if is_narrow { self.b.convert(index, Scalar::I32) } else { index };
        self.b.offset(pointer, index, stride)
    }

    pub fn load(
        &mut self,
        name: &'a str,
        ty: &llvm::Type<'a>,
        access: &MemoryAccess<'a>,
    ) -> Lowered<Vec<Value>> {
        let parts = self.parts_of(ty)?;
        if let Some(marker) = markers::marker_at(&access.pointer.value) {
            self.markers.insert(name, marker);
            if self.is_only_declared(&access.pointer.value) {
                return Ok(parts.iter().map(|part| self.b.zero(part.ty)).collect());
            }
        }
        let pointer = self.in_own_space(&access.pointer)?;
        Ok(match &parts[..] {
            [part] if access.flags.atomic => {
                vec![self.b.value(
                    Op::Atomic(AtomicOp::Load, ordering(access)),
                    &[pointer],
                    part.ty,
                )]
            }
            // Clang reads three lanes as four, under this name, and drops the last.
            [part] if name.starts_with("loadVec") && part.ty.lanes() == 4 => {
                let three = self.read(pointer, part.ty.with_lanes(3), Some(at(access, 0)));
                let mut lanes = self.b.lanes(three);
                lanes.push(self.b.f.undefined(part.ty.element()));
                vec![self.b.construct(&lanes)]
            }
            _ => (parts.iter())
                .map(|part| {
                    let address = self.advance(pointer, part.offset);
                    self.read(address, part.ty, Some(at(access, part.offset)))
                })
                .collect(),
        })
    }

    pub fn store(&mut self, operand: &Operand<'a>, access: &MemoryAccess<'a>) -> Lowered<()> {
        let pointer = self.in_own_space(&access.pointer)?;
        for (part, value) in self.parts_of(&operand.ty)?.into_iter().zip(self.parts(operand)?) {
            let address = self.advance(pointer, part.offset);
            if access.flags.atomic {
                self.b.effect(Op::Atomic(AtomicOp::Store, ordering(access)), &[address, value]);
            } else {
                let value = self.without_padding(value);
                self.write(address, value, Some(at(access, part.offset)));
            }
        }
        Ok(())
    }

    /// Clang writes three lanes as four, the last undefined.
    fn without_padding(&mut self, value: Value) -> Value {
        match self.b.f.definition(value) {
            Some((Op::Construct, &[x, y, z, last])) if self.b.f[last].def == Def::Undefined => {
                lanes::join(&mut self.b, &[x, y, z])
            }
            _ => value,
        }
    }

    /// A load of any type, `bool` included. By default it has the type's own alignment.
    pub fn read(&mut self, pointer: Value, ty: Type, access: Option<Access>) -> Value {
        let ty = self.handles.get(&pointer).copied().unwrap_or(ty);
        let stored = if ty.is_bool() { ty.with_scalar(Scalar::I8) } else { ty };
        let access = access.unwrap_or(Access::aligned(stored.align()));
        let value = self.b.value(Op::Load(access), &[pointer], stored);
        if ty.is_bool() { self.b.convert(value, Scalar::Bool) } else { value }
    }

    /// The store that [`Body::read`] reads back.
    pub fn write(&mut self, pointer: Value, mut value: Value, access: Option<Access>) {
        let ty = self.b.ty(value);
        if ty.is_bool() {
            value = self.b.convert_with(Conversion::UNSIGNED, value, Scalar::I8);
        } else if matches!(ty, Type::Image(..) | Type::Sampler) {
            self.handles.insert(pointer, ty);
        }
        let access = access.unwrap_or(Access::aligned(self.b.ty(value).align()));
        self.b.effect(Op::Store(access), &[pointer, value]);
    }

    pub fn atomic(
        &mut self,
        operator: &str,
        operands: &[Operand<'a>],
        access: &MemoryAccess<'a>,
    ) -> Lowered<Vec<Value>> {
        let args = [vec![self.value(&access.pointer)?], self.values(operands)?].concat();
        let (Some(op), Some(&first)) = (atomic_op(operator), args.get(1)) else {
            return Err(Refusal::unsupported(format!("the atomic operation `{operator}`")));
        };
        let old = self.b.value(Op::Atomic(op, ordering(access)), &args, self.b.ty(first));
        Ok(match op {
            AtomicOp::CompareExchange => vec![old, self.b.compare(Predicate::Eq, old, first)],
            _ => vec![old],
        })
    }
}

/// The part of `access` that starts `offset` bytes in.
fn at(access: &MemoryAccess, offset: u64) -> Access {
    let align = 1 << (access.align.unwrap_or(1) | offset).trailing_zeros();
    Access { align, volatile: access.flags.volatile }
}

fn ordering(access: &MemoryAccess) -> Ordering {
    match access.ordering {
        Some("unordered" | "monotonic") => Ordering::Relaxed,
        word => word.and_then(Ordering::from_name).unwrap_or(Ordering::Sequential),
    }
}

fn atomic_op(operator: &str) -> Option<AtomicOp> {
    match operator {
        "xchg" => Some(AtomicOp::Exchange),
        "cmpxchg" => Some(AtomicOp::CompareExchange),
        "umin" => Some(AtomicOp::UMin),
        "umax" => Some(AtomicOp::UMax),
        _ => AtomicOp::from_name(operator.strip_prefix('f').unwrap_or(operator)),
    }
}
