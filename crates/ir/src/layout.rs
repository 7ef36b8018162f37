//! What memory is declared to hold. Accesses need not agree with it: unions and casts are legal.

use std::sync::Arc;

use crate::{Scalar, Space, Type};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Layout {
    /// `unsigned` keeps a signature's spelling, and has no other meaning.
    Number {
        scalar: Scalar,
        lanes: u8,
        unsigned: bool,
    },
    Pointer(Space),
    Array(Arc<Layout>, u64),
    Struct(Arc<StructLayout>),
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct StructLayout {
    pub name: String,
    pub size: u64,
    pub align: u64,
    /// In order of offset, without overlap: a union lists one member.
    pub fields: Vec<Field>,
    pub is_union: bool,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Field {
    pub offset: u64,
    pub layout: Layout,
}

/// A scalar or pointer inside a layout.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Leaf {
    pub offset: u64,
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
