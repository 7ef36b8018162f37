//! What memory is declared to hold. Accesses need not agree with it: unions and casts are legal.

use std::sync::Arc;

use crate::{Scalar, Space, Type};

/// The shape of a variable, of a struct argument or of a buffer's element, by OpenCL's rules.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// A scalar or vector. Three lanes take the room of four.
    Number {
        /// Never `bool`.
        scalar: Scalar,
        /// One for a scalar.
        lanes: u8,
        /// Keeps a signature's spelling, and has no other meaning.
        unsigned: bool,
    },
    /// Eight bytes that point into this space.
    Pointer(Space),
    /// So many elements, with no gaps.
    Array(Arc<Layout>, u64),
    /// A struct, class or union.
    Struct(Arc<StructLayout>),
}

/// A struct or union as the source's compiler laid it out.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructLayout {
    /// A hint for generated source, which need not be unique. Two names are reserved, for a [pipe's
    /// slot](Layout::pipe_slot) and a [tally](Layout::tally).
    pub name: String,
    /// In bytes, with the padding at its end.
    pub size: u64,
    /// In bytes. In a packed struct it is less than that of its fields.
    pub align: u64,
    /// In order of offset, without overlap: a union lists one member.
    pub fields: Vec<Field>,
    /// Whether its bytes may also hold members that `fields` does not list.
    pub is_union: bool,
}

/// A member of a struct. Its name is not kept.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    /// In bytes, from the start of the struct.
    pub offset: u64,
    /// What it holds.
    pub layout: Layout,
}

/// A scalar or pointer inside a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    /// In bytes, from the start of the outermost layout.
    pub offset: u64,
    /// It has one lane: a vector is a leaf for each.
    pub ty: Type,
}

impl Layout {
    /// The layout of one value. Booleans take a byte, and handles eight.
    pub fn of(ty: Type) -> Self {
        let number = |scalar, lanes| Self::Number { scalar, lanes, unsigned: false };
        match ty {
            Type::Number(Scalar::Bool, lanes) => number(Scalar::I8, lanes),
            Type::Number(scalar, lanes) => number(scalar, lanes),
            Type::Pointer(space) => Self::Pointer(space),
            Type::Image(..) | Type::Sampler => number(Scalar::I64, 1),
        }
    }

    /// `count` elements in a row.
    pub fn array(element: Self, count: u64) -> Self {
        Self::Array(Arc::new(element), count)
    }

    /// Itself, or the innermost element of an array.
    pub fn element(&self) -> &Self {
        if let Self::Array(element, _) = self { element.element() } else { self }
    }

    /// The size in bytes, with padding.
    pub fn size(&self) -> u64 {
        match self {
            Self::Number { .. } | Self::Pointer(_) => self.align(),
            Self::Array(element, count) => element.size().saturating_mul(*count),
            Self::Struct(layout) => layout.size,
        }
    }

    /// In bytes. A number's is its size.
    pub fn align(&self) -> u64 {
        match self {
            Self::Number { scalar, lanes, .. } => Type::Number(*scalar, *lanes).align(),
            Self::Pointer(_) => 8,
            Self::Array(element, _) => element.align(),
            Self::Struct(layout) => layout.align,
        }
    }

    /// Whether any scalar in the layout satisfies `test`.
    pub fn any_scalar(&self, test: &impl Fn(Scalar) -> bool) -> bool {
        match self {
            Self::Number { scalar, .. } => test(*scalar),
            Self::Pointer(_) => false,
            Self::Array(element, _) => element.any_scalar(test),
            Self::Struct(layout) => layout.fields.iter().any(|field| field.layout.any_scalar(test)),
        }
    }

    /// Whether it declares a float at any depth, not counting what its pointers point to.
    pub fn has_float(&self) -> bool {
        self.any_scalar(&Scalar::is_float)
    }

    /// Every scalar and pointer, in order of offset.
    pub fn leaves(&self) -> Vec<Leaf> {
        let mut leaves = Vec::new();
        self.collect_leaves(0, &mut leaves);
        leaves
    }

    fn collect_leaves(&self, offset: u64, leaves: &mut Vec<Leaf>) {
        match self {
            Self::Number { scalar, lanes, .. } => {
                leaves.extend((0..u64::from(*lanes)).map(|lane| Leaf {
                    offset: offset + lane * scalar.bytes(),
                    ty: (*scalar).into(),
                }))
            }
            Self::Pointer(space) => leaves.push(Leaf { offset, ty: Type::Pointer(*space) }),
            Self::Array(element, count) => {
                (0..*count)
                    .for_each(|i| element.collect_leaves(offset + i * element.size(), leaves));
            }
            Self::Struct(layout) => {
                for field in &layout.fields {
                    field.layout.collect_leaves(offset + field.offset, leaves);
                }
            }
        }
    }
}
