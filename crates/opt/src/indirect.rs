//! By-value parameters that come through memory.

use kerngrad_ir::{Builder, Function, Layout, ParamKind, Scalar, Space, Type, Value, Variable};

use crate::query::GLOBAL;

/// Makes the by-value parameter at `position` a buffer, from which the kernel first loads it.
pub fn pass_in_buffer(f: &mut Function, position: usize) {
    let (body, old) = (f.body, f.param_values()[position]);
    let pointer = f.add_region_param(body, GLOBAL);
    f[body].params.swap_remove(position);
    f[pointer].name = f[old].name.clone();
    let (rest, kind) = (std::mem::take(&mut f[body].insts), f.params[position].kind.clone());
    let b = &mut Builder::new(f, body);
    let (new, element) = match kind {
        ParamKind::Value { unsigned } => load_lanes(b, pointer, b.ty(old), unsigned),
        ParamKind::Struct(layout) => (copy_struct(b, pointer, &layout), layout),
        ParamKind::Buffer { .. } => unreachable!("the parameter is passed by value"),
    };
    f[body].insts.extend(rest);
    f.params[position].kind = ParamKind::Buffer { element, is_const: true, restrict: false };
    f.replace_uses(body, |value| if value == old { new } else { value });
    crate::simplify(f);
}

/// Lane by lane, so that the buffer needs neither a vector's alignment nor its padding.
fn load_lanes(b: &mut Builder, pointer: Value, ty: Type, unsigned: bool) -> (Value, Layout) {
    let own = ty.scalar().unwrap_or(Scalar::I64);
    let scalar = if own == Scalar::Bool { Scalar::I8 } else { own };
    let element = Layout::Number { scalar, lanes: 1, unsigned };
    let lanes = Vec::from_iter((0..ty.lanes()).map(|lane| {
        let address = b.offset_bytes(pointer, i64::from(lane) * element.size() as i64);
        let number = b.load(address, scalar.into());
        b.convert(number, own)
    }));
    (b.construct(&lanes), element)
}

/// The kernel may change its own copy.
fn copy_struct(b: &mut Builder, pointer: Value, layout: &Layout) -> Value {
    let copy = b.f.add_variable("copy", Space::Private, Variable::new(layout.clone()));
    for leaf in layout.leaves() {
        let [from, to] = [pointer, copy].map(|base| b.offset_bytes(base, leaf.offset as i64));
        let value = b.load(from, leaf.ty);
        b.store(to, value);
    }
    copy
}
