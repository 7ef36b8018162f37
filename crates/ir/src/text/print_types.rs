//! Prints types, layouts and constants.

use std::fmt::{self, Display, Formatter};

use crate::{Constant, Layout, Scalar, Type};

impl Display for Type {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            Self::Number(scalar, 1) => write!(f, "{scalar}"),
            Self::Number(scalar, lanes) => write!(f, "{scalar}x{lanes}"),
            Self::Pointer(space) => write!(f, "*{space}"),
            Self::Image(shape, access) => write!(f, "{shape}.{access}"),
            Self::Sampler => f.write_str("sampler"),
        }
    }
}

/// The type, with `u` for `i` if a signature spells it unsigned.
pub(super) fn with_sign(ty: Type, unsigned: bool) -> String {
    let name = ty.to_string();
    if unsigned && ty.is_int() { name.replacen('i', "u", 1) } else { name }
}

impl Display for Layout {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        match self {
            &Self::Number { scalar, lanes, unsigned } => {
                f.write_str(&with_sign(Type::Number(scalar, lanes), unsigned))
            }
            &Self::Pointer(space) => Type::Pointer(space).fmt(f),
            Self::Array(element, count) => write!(f, "[{count} x {element}]"),
            Self::Struct(layout) => {
                let keyword = if layout.is_union { "union" } else { "struct" };
                let fields =
                    layout.fields.iter().map(|field| format!("{}: {}", field.offset, field.layout));
                let (name, size, align) = (&layout.name, layout.size, layout.align);
                write!(f, "{keyword} {name:?} size {size} align {align} ({})", list(fields))
            }
        }
    }
}

impl Display for Constant {
    fn fmt(&self, f: &mut Formatter<'_>) -> fmt::Result {
        let ty = self.ty;
        match self.real() {
            Some(real) if real.is_nan() => write!(f, "{:#x}:{ty}", self.bits),
            Some(real) if ty.scalar() == Some(Scalar::F64) => write!(f, "{real:?}:{ty}"),
            Some(real) => write!(f, "{:?}:{ty}", real as f32),
            None if ty == Type::BOOL => write!(f, "{}", self.bits != 0),
            None if ty.is_bool() => write!(f, "{}:{ty}", self.bits != 0),
            None => write!(f, "{}:{ty}", self.signed()),
        }
    }
}

pub(crate) fn list(items: impl IntoIterator<Item = impl Display>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
