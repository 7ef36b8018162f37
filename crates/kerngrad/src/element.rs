//! The types that buffers and by-value arguments are made of.

use std::fmt;

use kerngrad_diff::recording::derivative_layout;
use kerngrad_ir as ir;

/// A number type of the kernel language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Scalar {
    /// `char`
    I8,
    /// `uchar`
    U8,
    /// `short`
    I16,
    /// `ushort`
    U16,
    /// `int`
    I32,
    /// `uint`
    U32,
    /// `long`
    I64,
    /// `ulong`
    U64,
    /// `half`
    F16,
    /// `float`
    F32,
    /// `double`
    F64,
}

impl Scalar {
    pub(crate) fn from_ir(scalar: ir::Scalar, unsigned: bool) -> Self {
        let pick = |signed, other| if unsigned { other } else { signed };
        match scalar {
            ir::Scalar::Bool | ir::Scalar::I8 => pick(Self::I8, Self::U8),
            ir::Scalar::I16 => pick(Self::I16, Self::U16),
            ir::Scalar::I32 => pick(Self::I32, Self::U32),
            ir::Scalar::I64 => pick(Self::I64, Self::U64),
            ir::Scalar::F16 => Self::F16,
            ir::Scalar::F32 => Self::F32,
            ir::Scalar::F64 => Self::F64,
        }
    }

    /// The size in bytes.
    pub fn size(self) -> usize {
        match self {
            Self::I8 | Self::U8 => 1,
            Self::I16 | Self::U16 | Self::F16 => 2,
            Self::I32 | Self::U32 | Self::F32 => 4,
            Self::I64 | Self::U64 | Self::F64 => 8,
        }
    }

    /// Whether it is a floating-point type.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// Whether data of this type may stand for `other`: they differ at most in signedness.
    pub fn fits(self, other: Self) -> bool {
        self == other || (!self.is_float() && !other.is_float() && self.size() == other.size())
    }
}

/// The spelling of OpenCL C.
impl fmt::Display for Scalar {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::I8 => "char",
            Self::U8 => "uchar",
            Self::I16 => "short",
            Self::U16 => "ushort",
            Self::I32 => "int",
            Self::U32 => "uint",
            Self::I64 => "long",
            Self::U64 => "ulong",
            Self::F16 => "half",
            Self::F32 => "float",
            Self::F64 => "double",
        })
    }
}

/// A Rust type that a kernel can take, by value or in a buffer.
///
/// Numbers and arrays of them are elements: `[f32; 4]` is a `float4`, and also a `float3`, which is
/// padded to four. A `#[repr(C)]` struct that is [`bytemuck::Pod`] needs only an empty `impl`, and
/// is then checked against the kernel's by its size.
pub trait Element: bytemuck::Pod {
    /// The one type of all the numbers in it, if there is one.
    const SCALAR: Option<Scalar> = None;
}

macro_rules! elements {
    ($($ty:ty: $scalar:ident),*) => {$(
        impl Element for $ty {
            const SCALAR: Option<Scalar> = Some(Scalar::$scalar);
        }
    )*};
}

elements!(i8: I8, u8: U8, i16: I16, u16: U16, i32: I32, u32: U32, i64: I64, u64: U64);
elements!(half::f16: F16, f32: F32, f64: F64);

impl<T: Element, const N: usize> Element for [T; N]
where
    [T; N]: bytemuck::Pod,
{
    const SCALAR: Option<Scalar> = T::SCALAR;
}

/// The type of a by-value parameter, or of one element of a buffer: a scalar, vector or struct.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout(pub(crate) ir::Layout);

impl Layout {
    /// The size in bytes, with padding.
    pub fn size(&self) -> usize {
        self.0.size() as usize
    }

    /// The type itself if it is a scalar, or that of its lanes if it is a vector.
    pub fn scalar(&self) -> Option<Scalar> {
        match self.0 {
            ir::Layout::Number { scalar, unsigned, .. } => Some(Scalar::from_ir(scalar, unsigned)),
            _ => None,
        }
    }

    /// The byte offset and type of every number in it. Integers in a struct are given as signed.
    pub fn numbers(&self) -> impl Iterator<Item = (usize, Scalar)> + use<> {
        let unsigned = matches!(self.0, ir::Layout::Number { unsigned: true, .. });
        self.0.leaves().into_iter().filter_map(move |leaf| {
            Some((leaf.offset as usize, Scalar::from_ir(leaf.ty.scalar()?, unsigned)))
        })
    }

    /// Whether it holds a floating-point number.
    pub fn has_float(&self) -> bool {
        self.0.has_float()
    }

    /// Whether an array of `scalar` may stand for an array of these: it [fits](Scalar::fits) one of
    /// their numbers, or is the bytes of a struct.
    pub fn admits(&self, scalar: Scalar) -> bool {
        let is_bytes = self.scalar().is_none() && scalar.size() == 1;
        // SPIR-V need not say what an unused buffer holds.
        let is_unknown = !self.0.any_scalar(&|_| true);
        is_bytes || is_unknown || self.0.any_scalar(&|own| Scalar::from_ir(own, false).fits(scalar))
    }

    /// An element of the derivative of a buffer of these: `float`s for `half`s, even in a struct.
    pub(crate) fn derivative(&self) -> Self {
        match self.0 {
            ir::Layout::Number { scalar: ir::Scalar::F16, lanes, .. } => {
                Self(ir::Layout::of(ir::Type::F32.with_lanes(lanes)))
            }
            _ => Self(derivative_layout(&self.0)),
        }
    }
}

impl From<Scalar> for Layout {
    fn from(scalar: Scalar) -> Self {
        let mut spellings = ir::Scalar::ALL.iter().rev().flat_map(|&it| [(it, false), (it, true)]);
        let found = spellings.find(|&(own, unsigned)| Scalar::from_ir(own, unsigned) == scalar);
        let (scalar, unsigned) = found.expect("the IR has every type of number");
        Self(ir::Layout::Number { scalar, lanes: 1, unsigned })
    }
}

/// The spelling of OpenCL C.
impl fmt::Display for Layout {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            &ir::Layout::Number { scalar, lanes, unsigned } => {
                Scalar::from_ir(scalar, unsigned).fmt(f)?;
                if lanes > 1 { write!(f, "{lanes}") } else { Ok(()) }
            }
            ir::Layout::Pointer(_) => f.write_str("void*"),
            ir::Layout::Array(element, count) => {
                write!(f, "{}[{count}]", Self((**element).clone()))
            }
            ir::Layout::Struct(layout) => f.write_str(&layout.name),
        }
    }
}
