//! The types of values.

use crate::keywords::keywords;

keywords! {
    /// The type of one lane. Integers have no sign, and floats are IEEE 754's.
    Scalar {
        /// Never in memory.
        Bool = "bool",
        I8 = "i8",
        I16 = "i16",
        I32 = "i32",
        I64 = "i64",
        F16 = "f16",
        F32 = "f32",
        F64 = "f64",
    }
}

impl Scalar {
    /// Whether it is `f16`, `f32` or `f64`.
    pub fn is_float(self) -> bool {
        matches!(self, Self::F16 | Self::F32 | Self::F64)
    }

    /// `bool` is no integer.
    pub fn is_int(self) -> bool {
        matches!(self, Self::I8 | Self::I16 | Self::I32 | Self::I64)
    }

    /// One for `bool`.
    pub fn bits(self) -> u32 {
        match self {
            Self::Bool => 1,
            Self::I8 => 8,
            Self::I16 | Self::F16 => 16,
            Self::I32 | Self::F32 => 32,
            Self::I64 | Self::F64 => 64,
        }
    }

    /// Its bits, rounded up to whole bytes.
    pub fn bytes(self) -> u64 {
        u64::from(self.bits().div_ceil(8))
    }

    /// The integer type of this width, if there is one.
    pub fn int_of(bits: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|scalar| scalar.is_int() && scalar.bits() == bits)
    }

    /// The float type of this width, if there is one.
    pub fn float_of(bits: u32) -> Option<Self> {
        Self::ALL.iter().copied().find(|scalar| scalar.is_float() && scalar.bits() == bits)
    }
}

keywords! {
    /// An address space.
    Space {
        /// Of one work-item.
        Private = "private",
        /// Of the whole launch.
        Global = "global",
        /// Of the whole launch, and never written.
        Constant = "constant",
        /// Of one work-group.
        Local = "local",
        /// Any of private, global and local.
        Generic = "generic",
    }
}

keywords! {
    /// OpenCL's image types, spelled without their `_t`.
    ImageShape {
        Line = "image1d",
        LineArray = "image1d_array",
        LineBuffer = "image1d_buffer",
        Plane = "image2d",
        PlaneArray = "image2d_array",
        PlaneDepth = "image2d_depth",
        PlaneArrayDepth = "image2d_array_depth",
        Volume = "image3d",
    }
}

keywords! {
    /// The access qualifier of an image, which the verifier holds its operations to.
    ImageAccess {
        Read = "read_only",
        Write = "write_only",
        ReadWrite = "read_write",
    }
}

/// The type of a value. Arrays and structs are not values: they have a [`Layout`](crate::Layout).
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Type {
    /// A scalar (one lane), or a vector of 2, 3, 4, 8 or 16 lanes.
    Number(Scalar, u8),
    /// A 64-bit address. The constant zero is the null pointer.
    Pointer(Space),
    /// The handle of an image.
    Image(ImageShape, ImageAccess),
    /// A constant of this type holds OpenCL's sampler flags.
    Sampler,
}

impl Type {
    /// One `bool`: the type of a condition.
    pub const BOOL: Self = Self::Number(Scalar::Bool, 1);
    /// One 8-bit integer.
    pub const I8: Self = Self::Number(Scalar::I8, 1);
    /// One 16-bit integer.
    pub const I16: Self = Self::Number(Scalar::I16, 1);
    /// One 32-bit integer: the type of a member of a scope.
    pub const I32: Self = Self::Number(Scalar::I32, 1);
    /// One 64-bit integer: the type of ids, sizes and counts of bytes.
    pub const I64: Self = Self::Number(Scalar::I64, 1);
    /// One `half`.
    pub const F16: Self = Self::Number(Scalar::F16, 1);
    /// One `float`.
    pub const F32: Self = Self::Number(Scalar::F32, 1);
    /// One `double`.
    pub const F64: Self = Self::Number(Scalar::F64, 1);

    /// Whether a number may have so many lanes.
    pub fn is_lane_count(lanes: u8) -> bool {
        matches!(lanes, 1 | 2 | 3 | 4 | 8 | 16)
    }

    /// What each lane of a number holds. Pointers and handles give `None`.
    pub fn scalar(self) -> Option<Scalar> {
        match self {
            Self::Number(scalar, _) => Some(scalar),
            _ => None,
        }
    }

    /// One for all but vectors.
    pub fn lanes(self) -> u8 {
        match self {
            Self::Number(_, lanes) => lanes,
            _ => 1,
        }
    }

    /// Where a pointer points. Other types give `None`.
    pub fn space(self) -> Option<Space> {
        match self {
            Self::Pointer(space) => Some(space),
            _ => None,
        }
    }

    /// Whether it is a float or a vector of them.
    pub fn is_float(self) -> bool {
        self.scalar().is_some_and(Scalar::is_float)
    }

    /// Whether it is an integer or a vector of them. `bool` is no integer.
    pub fn is_int(self) -> bool {
        self.scalar().is_some_and(Scalar::is_int)
    }

    /// Whether it is a `bool` or a vector of them.
    pub fn is_bool(self) -> bool {
        self.scalar() == Some(Scalar::Bool)
    }

    /// Images and samplers are not pointers.
    pub fn is_pointer(self) -> bool {
        self.space().is_some()
    }

    /// Whether it has more than one lane.
    pub fn is_vector(self) -> bool {
        self.lanes() > 1
    }

    /// The type of one lane.
    pub fn element(self) -> Self {
        self.with_lanes(1)
    }

    /// A number of the same scalar with so many lanes. Pointers and handles stay as they are.
    pub fn with_lanes(self, lanes: u8) -> Self {
        self.scalar().map_or(self, |scalar| Self::Number(scalar, lanes))
    }

    /// A number with as many lanes, each of `scalar`. A pointer or handle counts as one lane.
    pub fn with_scalar(self, scalar: Scalar) -> Self {
        Self::Number(scalar, self.lanes())
    }

    /// The bytes that a load or store touches: three lanes have no padding here.
    pub fn bytes(self) -> u64 {
        self.scalar().map_or(8, |scalar| scalar.bytes() * u64::from(self.lanes()))
    }

    /// OpenCL's alignment of the type, which is also its size as an array element.
    pub fn align(self) -> u64 {
        self.bytes().next_power_of_two()
    }
}

impl From<Scalar> for Type {
    fn from(scalar: Scalar) -> Self {
        Self::Number(scalar, 1)
    }
}

/// The value of a constant, the same in every lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Constant {
    /// A number, a pointer or a sampler.
    pub ty: Type,
    /// The bits of one lane, extended with zeros.
    pub bits: u64,
}

impl Constant {
    /// Wraps `value` to the width of `ty`.
    pub fn int(ty: Type, value: i64) -> Self {
        Self { ty, bits: value as u64 & (u64::MAX >> Self::unused_bits(ty)) }
    }

    /// Rounds `value` to the float type `ty`.
    pub fn float(ty: Type, value: f64) -> Self {
        let bits = match ty.scalar() {
            Some(Scalar::F16) => half::f16::from_f64(value).to_bits().into(),
            Some(Scalar::F32) => (value as f32).to_bits().into(),
            _ => value.to_bits(),
        };
        Self { ty, bits }
    }

    /// The bits of one lane, extended with their sign. A true `bool` is -1.
    pub fn signed(self) -> i64 {
        let unused = Self::unused_bits(self.ty);
        (self.bits << unused) as i64 >> unused
    }

    /// The exact value of a float. Other types give `None`.
    pub fn real(self) -> Option<f64> {
        match self.ty.scalar()? {
            Scalar::F16 => Some(half::f16::from_bits(self.bits as u16).to_f64()),
            Scalar::F32 => Some(f32::from_bits(self.bits as u32).into()),
            Scalar::F64 => Some(f64::from_bits(self.bits)),
            _ => None,
        }
    }

    fn unused_bits(ty: Type) -> u32 {
        64 - ty.scalar().map_or(64, Scalar::bits)
    }
}
