//! Constant variables become arrays of scalars, whose literals every dialect reads exactly.

use kerngrad_ir::{Constant, Def, Function, Layout, Scalar, Space, Type, Variable};

use crate::memory::element;

pub fn flatten(f: &mut Function) {
    for value in f.variables() {
        if let Some(variable) = f.as_variable(value)
            && f.ty(value) == Type::Pointer(Space::Constant)
        {
            let flat = Variable { layout: flat_layout(variable), ..variable.clone() };
            f[value].def = Def::Variable(flat.into());
        }
    }
}

/// An initializer can name neither a NaN's bits nor a union's other members, so those become words.
fn flat_layout(variable: &Variable) -> Layout {
    let (layout, bytes) = (&variable.layout, variable.initial.as_deref().unwrap_or_default());
    let (scalar, unsigned) = match *element(layout) {
        Layout::Number { scalar, lanes, unsigned } if are_finite(scalar, bytes) => {
            if lanes == 1 {
                return layout.clone();
            }
            (scalar, unsigned)
        }
        _ if layout.size().is_multiple_of(4) => (Scalar::I32, true),
        _ => (Scalar::I8, true),
    };
    Layout::array(Layout::Number { scalar, lanes: 1, unsigned }, layout.size() / scalar.bytes())
}

fn are_finite(scalar: Scalar, bytes: &[u8]) -> bool {
    let is_finite = |constant: Constant| constant.real().is_none_or(f64::is_finite);
    crate::memory::scalars(scalar, bytes).all(is_finite)
}
