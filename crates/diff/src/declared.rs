//! Whether memory is accessed as what it is declared to hold.
//!
//! A shadow has room for a derivative wherever a float is accessed. But results are summed, filed
//! in matrices and returned for by-value arguments one declared float at a time.

use kerngrad_ir::*;

use crate::interface::param_name;
use crate::memory::{accessed_type, only_scalar, touches};
use crate::prepare::Activity;

/// Refuses floats of `wrt` and `of` that their declarations leave out, whose derivatives would be
/// lost. `f` is prepared.
pub(crate) fn check(f: &Function, roots: &[Value], activity: &Activity) -> Result<(), Diagnostic> {
    for touch in touches(f).iter().filter(|touch| roots.contains(&touch.root)) {
        if let Some((cause, help)) = omission(f, touch.inst, activity) {
            let message = format!("`{}` {cause}", param_name(f, touch.root));
            return Err(Diagnostic::new(f[touch.inst].location, message).with_help(help));
        }
    }
    Ok(())
}

/// How the declaration fails to describe the floats of this access, and the way out.
fn omission(f: &Function, access: Inst, activity: &Activity) -> Option<(String, &'static str)> {
    let InstData { args, results, .. } = &f[access];
    let ty = accessed_type(f, access).filter(|ty| ty.is_float())?;
    let (scalar, address) = (ty.scalar()?, f.address(args[0]));
    let layout = f.root_layout(address.root)?;
    if !layout.any_scalar(&|declared| declared == scalar) {
        let cause = format!("is not declared to hold the {scalar} accessed here");
        return Some((cause, "declare the parameter with the type that the kernel uses"));
    }

    let is_active = args[1..].iter().chain(results).any(|&value| activity.is_active(value));
    let has_union = any_part(layout, |part| matches!(part, Layout::Struct(it) if it.is_union));
    (is_active && has_union && !declares(layout, &address, ty)).then(|| {
        let cause = "has a union whose largest member with floats has none at this place";
        (cause.into(), "add a longer member that is an array of floats, or use a struct")
    })
}

/// Whether a struct ends in a flexible array of floats.
pub(crate) fn has_flexible_floats(layout: &Layout) -> bool {
    any_part(layout, |part| matches!(part, Layout::Array(element, 0) if element.has_float()))
}

fn any_part(layout: &Layout, test: fn(&Layout) -> bool) -> bool {
    test(layout)
        || match layout {
            Layout::Array(element, _) => any_part(element, test),
            Layout::Struct(it) => it.fields.iter().any(|field| any_part(&field.layout, test)),
            _ => false,
        }
}

/// Whether every lane of the access is at a number of its own type, whatever the indices are.
pub(crate) fn declares(layout: &Layout, address: &Address, ty: Type) -> bool {
    let Type::Number(scalar, lanes) = ty else { return false };
    let strides = Vec::from_iter(address.terms.iter().map(|&(_, stride)| stride));
    let offset = |lane| address.constant.wrapping_add(i64::from(lane) * scalar.bytes() as i64);
    // An integer at the very start may be walking the whole struct, word by word.
    let is_inside = |stride: &u64| !stride.is_multiple_of(layout.size());
    let starts = address.constant.checked_rem_euclid(layout.size() as i64) == Some(0);
    let may_walk = !scalar.is_float() && starts && strides.iter().any(is_inside);
    !may_walk && (0..lanes).all(|lane| holds(layout, offset(lane), &strides, scalar))
}

/// `layout` repeats, as the element of a buffer or of an array that C keeps its index inside.
fn holds(layout: &Layout, offset: i64, strides: &[u64], scalar: Scalar) -> bool {
    if let Some(only) = only_scalar(layout) {
        return only == scalar;
    }
    let Some(offset) = offset.checked_rem_euclid(layout.size() as i64) else { return false };
    let inner = strides.iter().copied().filter(|stride| !stride.is_multiple_of(layout.size()));
    let inner = Vec::from_iter(inner);
    match layout {
        Layout::Array(element, _) => holds(element, offset, &inner, scalar),
        Layout::Struct(members) => members.fields.iter().any(|field| {
            let (within, size) = (offset - field.offset as i64, field.layout.size());
            let stays = inner.iter().all(|&stride| stride < size) && !members.is_union;
            (0..size as i64).contains(&within)
                && (inner.is_empty() || (stays && !matches!(field.layout, Layout::Number { .. })))
                && holds(&field.layout, within, &inner, scalar)
        }),
        Layout::Number { .. } | Layout::Pointer(_) => false,
    }
}
