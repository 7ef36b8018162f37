//! Taking vectors apart and putting them together.

use kerngrad_ir::{Builder, Constant, Op, Type, Value};

use crate::query::is_undefined;

pub(super) fn construct(b: &mut Builder, lanes: &[Value], ty: Type) -> Option<Value> {
    let mut defined = lanes.iter().copied().zip(0..).filter(|&(x, _)| !is_undefined(b.f, x));
    let Some((first, _)) = defined.clone().next() else { return Some(b.f.undefined(ty)) };
    if let Some(constant) = b.f.as_constant(first) {
        let is_splat = defined.all(|(x, _)| x == first);
        return is_splat.then(|| b.f.constant(Constant { ty, ..constant }));
    }
    let (Op::Extract(_), &[vector]) = b.f.definition(first)? else { return None };
    let in_place = |(x, lane)| b.f.definition(x) == Some((&Op::Extract(lane), &[vector][..]));
    (b.ty(vector) == ty && defined.all(in_place)).then_some(vector)
}

pub(super) fn extract(b: &mut Builder, vector: Value, lane: u8) -> Option<Value> {
    let ty = b.ty(vector);
    match b.f.definition(vector) {
        _ if is_undefined(b.f, vector) => Some(b.f.undefined(ty.element())),
        Some((Op::Construct, lanes)) => Some(lanes[usize::from(lane)]),
        Some((Op::Bitcast, &[x])) if b.ty(x).lanes() == ty.lanes() => {
            let (Op::Construct, lanes) = b.f.definition(x)? else { return None };
            let scalar = lanes[usize::from(lane)];
            Some(b.bitcast(scalar, ty.element()))
        }
        _ => None,
    }
}
