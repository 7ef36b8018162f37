//! Types. Each displays as LLVM spells it.

use std::fmt::{self, Display};
use std::rc::Rc;

use kerngrad_ir::{self as ir, ImageShape, Layout, Scalar};
use rspirv::spirv::{AccessQualifier, Decoration, Dim, Op, StorageClass};

use super::binary::Instruction;
use super::module::Module;
use super::transcript::{list, quoted};
use super::{Id, Read, invalid, unsupported};
use crate::lower::struct_of;

/// These bound the stack, and the time that walking a type takes.
const MAX_DEPTH: u32 = 48;
const MAX_PARTS: u32 = 1 << 16;

#[derive(Clone, Debug)]
pub enum Type {
    Void,
    Number(ir::Type),
    /// LLVM's address space, and the pointee, which may be defined later.
    Pointer(u32, Id),
    Array(Rc<Type>, u64),
    Struct(Rc<Struct>),
    /// With the way that clang names its access: `ro`, `wo` or `rw`.
    Image(ImageShape, &'static str),
    /// Another of OpenCL's opaque types, by its name.
    Handle(&'static str),
}

#[derive(Debug)]
pub struct Struct {
    pub symbol: String,
    pub members: Vec<Type>,
    pub packed: bool,
    layout: Layout,
    extent: Extent,
}

#[derive(Clone, Copy, Debug)]
struct Extent {
    depth: u32,
    parts: u32,
}

impl Type {
    pub const BOOL: Self = Self::Number(ir::Type::BOOL);
    pub const I32: Self = Self::Number(ir::Type::I32);

    /// The type that `inst` declares.
    pub fn of(module: &Module, inst: &Instruction) -> Read<Self> {
        let scalar = |scalar: Option<Scalar>, kind| match scalar {
            Some(scalar) if inst.op == Op::TypeInt || inst.operands.len() == 1 => {
                Ok(Self::Number(scalar.into()))
            }
            _ => unsupported(format!("this {kind} type of {} bits", inst.word(0)?)),
        };
        let ty = match inst.op {
            Op::TypeVoid => Self::Void,
            Op::TypeBool => Self::BOOL,
            Op::TypeInt => scalar(Scalar::int_of(inst.word(0)?), "integer")?,
            Op::TypeFloat => scalar(Scalar::float_of(inst.word(0)?), "floating-point")?,
            Op::TypeVector => match (module.ty(inst.word(0)?)?, inst.word(1)?) {
                (Self::Number(ir::Type::Number(scalar, 1)), lanes @ (2 | 3 | 4 | 8 | 16)) => {
                    Self::Number(ir::Type::Number(scalar, lanes as u8))
                }
                (element, lanes) => return unsupported(format!("a vector of {lanes} `{element}`")),
            },
            Op::TypePointer => Self::Pointer(address_space(inst, 0)?, inst.word(1)?),
            Op::TypeForwardPointer => Self::Pointer(address_space(inst, 1)?, 0),
            Op::TypeArray => match module.integer(inst.word(1)?) {
                Some(count) => Self::Array(module.ty(inst.word(0)?)?.into(), count),
                None => return unsupported("an array whose length is not a constant"),
            },
            Op::TypeStruct => Self::Struct(structure(module, inst)?.into()),
            Op::TypeImage => image(inst)?,
            Op::TypeSampler | Op::TypeSampledImage => Self::Handle("sampler"),
            Op::TypeEvent => Self::Handle("event"),
            Op::TypePipe | Op::TypeReserveId => return unsupported("a pipe"),
            Op::TypeQueue | Op::TypeDeviceEvent => return unsupported("device-side enqueue"),
            op => return unsupported(format!("the type `Op{op:?}`")),
        };
        let Extent { depth, parts } = ty.extent();
        if depth > MAX_DEPTH || parts > MAX_PARTS || ty.layout().size() >> 48 != 0 {
            return unsupported("a type so large or so deeply nested");
        }
        Ok(ty)
    }

    fn extent(&self) -> Extent {
        match self {
            Self::Array(element, _) => Extent::around(std::slice::from_ref(element)),
            Self::Struct(structure) => structure.extent,
            _ => Extent::around(&[]),
        }
    }

    pub fn layout(&self) -> Layout {
        match self {
            Self::Void => Layout::of(ir::Type::I8),
            &Self::Number(ty) => Layout::of(ty),
            Self::Array(element, count) => Layout::array(element.layout(), *count),
            Self::Struct(structure) => structure.layout.clone(),
            Self::Pointer(..) | Self::Image(..) | Self::Handle(_) => Layout::of(ir::Type::I64),
        }
    }

    pub fn number(&self) -> Read<ir::Type> {
        match self {
            &Self::Number(ty) => Ok(ty),
            _ => invalid(format!("`{self}` is used as a number")),
        }
    }

    /// The type of a lane, element or field.
    pub fn member(&self, index: u64) -> Read<Self> {
        match self {
            Self::Number(ty) if ty.is_vector() => Some(Self::Number(ty.element())),
            Self::Array(element, _) => Some((**element).clone()),
            Self::Struct(structure) => structure.members.get(index as usize).cloned(),
            _ => None,
        }
        .map_or_else(|| invalid(format!("`{self}` has no member {index}")), Ok)
    }
}

impl Extent {
    fn around(members: &[Type]) -> Self {
        members.iter().map(Type::extent).fold(Self { depth: 1, parts: 1 }, |all, one| Self {
            depth: all.depth.max(one.depth + 1),
            parts: all.parts.saturating_add(one.parts),
        })
    }
}

/// Built-in variables are copied into private memory.
fn address_space(inst: &Instruction, index: usize) -> Read<u32> {
    Ok(match inst.choice(index, StorageClass::from_u32)? {
        StorageClass::Function | StorageClass::Input => 0,
        StorageClass::CrossWorkgroup => 1,
        StorageClass::UniformConstant => 2,
        StorageClass::Workgroup => 3,
        StorageClass::Generic => 4,
        class => return unsupported(format!("the storage class `{class:?}`")),
    })
}

fn structure(module: &Module, inst: &Instruction) -> Read<Struct> {
    let members = inst.operands.iter().map(|&id| module.ty(id)).collect::<Read<Vec<_>>>()?;
    let symbol = format!("{}.{}", module.name(inst.id).unwrap_or("struct.anonymous"), inst.id);
    let packed = module.decoration(inst.id, Decoration::CPacked).is_some();
    let layout = struct_of(&symbol, members.iter().map(Type::layout).collect(), packed);
    Ok(Struct { extent: Extent::around(&members), symbol, members, packed, layout })
}

fn image(inst: &Instruction) -> Read<Type> {
    use ImageShape::*;
    let [is_depth, is_array, is_multisampled] = [inst.word(2)?, inst.word(3)?, inst.word(4)?];
    let shape = match (inst.choice(1, Dim::from_u32)?, is_array, is_depth, is_multisampled) {
        (Dim::Dim1D, 0, 0, 0) => Line,
        (Dim::Dim1D, 1, 0, 0) => LineArray,
        (Dim::DimBuffer, 0, 0, 0) => LineBuffer,
        (Dim::Dim2D, 0, 0, 0) => Plane,
        (Dim::Dim2D, 1, 0, 0) => PlaneArray,
        (Dim::Dim2D, 0, 1, 0) => PlaneDepth,
        (Dim::Dim2D, 1, 1, 0) => PlaneArrayDepth,
        (Dim::Dim3D, 0, 0, 0) => Volume,
        _ => return unsupported("this kind of image"),
    };
    let access = match inst.choice(7, AccessQualifier::from_u32)? {
        AccessQualifier::ReadOnly => "ro",
        AccessQualifier::WriteOnly => "wo",
        AccessQualifier::ReadWrite => "rw",
    };
    Ok(Type::Image(shape, access))
}

impl Struct {
    /// `members` in the brackets of this struct.
    pub fn enclose(&self, members: &[impl Display]) -> String {
        let members = list(members);
        if self.packed { format!("<{{ {members} }}>") } else { format!("{{ {members} }}") }
    }
}

impl Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Void => write!(f, "void"),
            Self::Number(ty) if ty.is_vector() => {
                write!(f, "<{} x {}>", ty.lanes(), Self::Number(ty.element()))
            }
            Self::Number(ir::Type::F16) => write!(f, "half"),
            Self::Number(ir::Type::F32) => write!(f, "float"),
            Self::Number(ir::Type::F64) => write!(f, "double"),
            Self::Number(ty) => write!(f, "i{}", ty.scalar().map_or(64, Scalar::bits)),
            Self::Pointer(space, _) => write!(f, "ptr addrspace({space})"),
            Self::Array(element, count) => write!(f, "[{count} x {element}]"),
            Self::Struct(structure) => write!(f, "%{}", quoted(&structure.symbol)),
            Self::Image(..) | Self::Handle(_) => write!(f, "target(\"opaque\")"),
        }
    }
}
