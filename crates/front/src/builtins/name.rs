//! What the symbol of a built-in says that LLVM's types do not.

use kerngrad_ir::{Scalar, Type};

#[derive(Debug, PartialEq, Eq)]
pub struct Name<'a> {
    /// As the source spells it.
    pub plain: &'a str,
    /// The type of the first parameter, or of what it points to, and whether it is unsigned.
    pub element: Option<(Type, bool)>,
}

impl<'a> Name<'a> {
    /// Reads an Itanium-mangled symbol; `None` if it is not one.
    pub fn demangle(symbol: &'a str) -> Option<Self> {
        let (plain, params) = split_counted(symbol.strip_prefix("_Z")?)?;
        Some(Self { plain, element: first_element(params) })
    }
}

fn split_number(text: &str) -> Option<(usize, &str)> {
    let (digits, rest) = text.split_at(text.bytes().take_while(u8::is_ascii_digit).count());
    Some((digits.parse().ok()?, rest))
}

/// Splits off an identifier that is prefixed with its length.
fn split_counted(text: &str) -> Option<(&str, &str)> {
    let (length, rest) = split_number(text)?;
    rest.split_at_checked(length)
}

fn first_element(mut params: &str) -> Option<(Type, bool)> {
    let mut lanes = 1;
    loop {
        if let Some(rest) = params.strip_prefix(['P', 'V', 'K', 'r']) {
            params = rest;
        } else if let Some(qualifier) = params.strip_prefix('U') {
            params = split_counted(qualifier)?.1;
        } else if let Some(vector) = params.strip_prefix("Dv") {
            let (count, rest) = split_number(vector)?;
            (lanes, params) = (count.try_into().ok()?, rest.strip_prefix('_')?);
        } else {
            let &(_, scalar, unsigned) = SCALARS.iter().find(|row| params.starts_with(row.0))?;
            return Some((Type::Number(scalar, lanes), unsigned));
        }
    }
}

const SCALARS: &[(&str, Scalar, bool)] = &[
    ("a", Scalar::I8, false),
    ("c", Scalar::I8, false),
    ("h", Scalar::I8, true),
    ("s", Scalar::I16, false),
    ("t", Scalar::I16, true),
    ("i", Scalar::I32, false),
    ("j", Scalar::I32, true),
    ("l", Scalar::I64, false),
    ("m", Scalar::I64, true),
    ("Dh", Scalar::F16, false),
    ("f", Scalar::F32, false),
    ("d", Scalar::F64, false),
];
