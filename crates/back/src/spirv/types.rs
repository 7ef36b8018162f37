//! Types and constants. A `half` is held as its bits, as in the C dialects.

use kerngrad_ir::{Constant, Layout, Scalar, Space, StructLayout, Type};
use rspirv::dr::Operand;
use rspirv::spirv::{Capability, Decoration, Op, StorageClass, Word};

use super::assembler::{Assembler, ids};
use crate::memory::{BYTE, members, scalars};

/// An instruction has fewer than 2¹⁶ words, so a longer constant is cut into rows of this length.
const ROW: usize = 1 << 14;

pub fn storage_class(space: Space) -> StorageClass {
    match space {
        Space::Private => StorageClass::Function,
        Space::Global => StorageClass::CrossWorkgroup,
        Space::Constant => StorageClass::UniformConstant,
        Space::Local => StorageClass::Workgroup,
        Space::Generic => StorageClass::Generic,
    }
}

impl Assembler {
    pub fn void(&mut self) -> Word {
        self.declare(Op::TypeVoid, None, Vec::new())
    }

    /// The type of a value. That of a pointer points to bytes.
    pub fn ty(&mut self, ty: Type) -> Word {
        match ty {
            Type::Number(scalar, 1) => self.scalar_type(scalar),
            Type::Number(scalar, lanes) => {
                if lanes > 4 {
                    self.require(Capability::Vector16);
                }
                let operands =
                    vec![Operand::IdRef(self.scalar_type(scalar)), u32::from(lanes).into()];
                self.declare(Op::TypeVector, None, operands)
            }
            Type::Pointer(space) => {
                let byte = self.ty(Type::I8);
                self.pointer_type(storage_class(space), byte)
            }
            Type::Image(shape, access) => self.image_type(shape, access),
            Type::Sampler => {
                self.require(Capability::ImageBasic);
                self.declare(Op::TypeSampler, None, Vec::new())
            }
        }
    }

    fn scalar_type(&mut self, scalar: Scalar) -> Word {
        match scalar {
            Scalar::I8 => self.require(Capability::Int8),
            Scalar::I16 | Scalar::F16 => self.require(Capability::Int16),
            Scalar::I64 => self.require(Capability::Int64),
            Scalar::F64 => self.require(Capability::Float64),
            Scalar::Bool | Scalar::I32 | Scalar::F32 => {}
        }
        match scalar {
            Scalar::Bool => self.declare(Op::TypeBool, None, Vec::new()),
            Scalar::F32 | Scalar::F64 => {
                self.declare(Op::TypeFloat, None, vec![scalar.bits().into()])
            }
            _ => self.declare(Op::TypeInt, None, vec![scalar.bits().into(), 0u32.into()]),
        }
    }

    /// The true `half`, which may only be pointed to.
    pub fn stored_half(&mut self) -> Word {
        self.require(Capability::Float16Buffer);
        self.declare(Op::TypeFloat, None, vec![16u32.into()])
    }

    pub fn pointer_type(&mut self, class: StorageClass, pointee: Word) -> Word {
        self.declare(Op::TypePointer, None, vec![class.into(), Operand::IdRef(pointee)])
    }

    /// A type of the layout's size, or of some size if that is zero. It may be less aligned.
    pub fn layout(&mut self, layout: &Layout) -> Word {
        match layout {
            &Layout::Number { scalar, lanes, .. } => self.ty(Type::Number(scalar, lanes)),
            Layout::Pointer(_) => self.ty(Type::I64),
            Layout::Array(element, count) => {
                let element = self.layout(element);
                self.array_type(element, *count)
            }
            Layout::Struct(layout) => self.struct_type(layout),
        }
    }

    fn array_type(&mut self, element: Word, count: u64) -> Word {
        let count = self.constant(Constant { ty: Type::I64, bits: count.max(1) });
        self.declare(Op::TypeArray, None, ids(&[element, count]))
    }

    fn struct_type(&mut self, layout: &StructLayout) -> Word {
        let padding = |bytes| (bytes > 0).then(|| Layout::array(BYTE, bytes));
        let (mut fields, mut end) = (Vec::new(), 0);
        for (_, field) in members(layout) {
            fields.extend(padding(field.offset - end));
            fields.push(field.layout.clone());
            end = field.offset + field.layout.size();
        }
        fields.extend(padding(layout.size.max(1) - end));
        let fields = Vec::from_iter(fields.iter().map(|field| self.layout(field)));
        self.declare(Op::TypeStruct, None, ids(&fields))
    }

    pub fn constant(&mut self, constant: Constant) -> Word {
        let Constant { ty, bits } = constant;
        let (op, operands) = match ty {
            Type::Sampler => return self.sampler(bits),
            Type::Number(..) if ty.is_vector() => {
                let lane = self.constant(Constant { ty: ty.element(), bits });
                (Op::ConstantComposite, ids(&vec![lane; ty.lanes().into()]))
            }
            Type::BOOL => {
                (if bits == 0 { Op::ConstantFalse } else { Op::ConstantTrue }, Vec::new())
            }
            Type::I64 | Type::F64 => (Op::Constant, vec![bits.into()]),
            Type::Number(..) => (Op::Constant, vec![(bits as u32).into()]),
            Type::Pointer(_) | Type::Image(..) => (Op::ConstantNull, Vec::new()),
        };
        let ty = self.ty(ty);
        self.declare(op, Some(ty), operands)
    }

    pub fn int(&mut self, value: u32) -> Word {
        self.constant(Constant::int(Type::I32, value.into()))
    }

    /// A variable in constant memory that holds `bytes`, and the type that it points to.
    pub fn constant_data(&mut self, scalar: Scalar, bytes: &[u8]) -> (Word, Word) {
        let mut ty = self.ty(scalar.into());
        let mut items = Vec::from_iter(scalars(scalar, bytes).map(|it| self.constant(it)));
        let initial = loop {
            let length = items.len().clamp(1, ROW);
            let filler = self.declare(Op::ConstantNull, Some(ty), Vec::new());
            items.resize(items.len().max(1).next_multiple_of(length), filler);
            ty = self.array_type(ty, length as u64);
            let row = |row| self.declare(Op::ConstantComposite, Some(ty), ids(row));
            items = items.chunks(length).map(row).collect();
            if let [whole] = items[..] {
                break whole;
            }
        };
        let class = StorageClass::UniformConstant;
        let pointer = self.pointer_type(class, ty);
        let id = self.add_global(
            Op::Variable,
            Some(pointer),
            vec![class.into(), Operand::IdRef(initial)],
        );
        self.decorate(id, Decoration::Constant, []);
        (id, ty)
    }
}
