//! Comparisons of integers and pointers.

use kerngrad_ir::{Builder, Constant, Function, Op, Predicate, Scalar, Space, Type, Value};

use super::constants::holds;
use super::integer::distances_in_one_root;
use super::logic::all_leaves;
use crate::query::{
    Extension, add_arm_yields, arm_yields, choice, is_undefined, is_zero, specific, uncast,
};

pub(super) fn compare(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Option<Value> {
    let (ty, result) = (b.ty(x), b.ty(x).with_scalar(Scalar::Bool));
    let is_equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
    if ty.is_float() {
        return None;
    }
    if is_equality && (is_undefined(b.f, x) || is_undefined(b.f, y)) {
        return Some(b.f.undefined(result));
    }
    if x == y {
        return Some(b.int(result, holds(predicate, Some(std::cmp::Ordering::Equal)).into()));
    }
    if ty.is_pointer() {
        return compare_pointers(b, predicate, x, y);
    }
    if let (Some(constant), true) = (b.f.as_bool(y), is_equality) {
        return Some(if constant == (predicate == Predicate::Eq) { x } else { b.not(x) });
    }
    if b.f.as_int(y).is_some() && is_equality && ty.lanes() == 1 && is_flag(b.f, x) {
        return Some(compare_flag(b, predicate, x, y));
    }
    compare_extended_bool(b, predicate, x, y).or_else(|| compare_narrow(b, predicate, x, y))
}

/// A device may put a kernel's local memory at address zero, which is still not the null pointer.
fn is_never_null(f: &Function, root: Value) -> bool {
    let is_own_memory = f.is_kernel
        && f.param_index(root).is_some()
        && matches!(f.ty(root).space(), Some(Space::Local | Space::Private));
    is_own_memory || f.as_variable(root).is_some()
}

fn compare_pointers(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Option<Value> {
    let root = b.f.root(uncast(b.f, x));
    if is_zero(b.f, y) && is_never_null(b.f, root) {
        return Some(b.bool(holds(predicate, Some(std::cmp::Ordering::Greater))));
    }
    let is_equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
    // No offset turns a buffer into a null pointer, or back.
    let is_traced = b.f.param_index(root).is_some() || is_zero(b.f, root);
    if is_zero(b.f, y) && is_equality && root != x && is_traced {
        let null = b.zero(b.ty(root));
        return Some(b.compare(predicate, root, null));
    }
    let Some((_, x, y)) = distances_in_one_root(b, x, y) else {
        let x = specific(b.f, x)?;
        let y = if is_zero(b.f, y) { b.zero(b.ty(x)) } else { specific(b.f, y)? };
        // Address spaces lie apart, in an order that is ours to choose.
        let (order, one_exists) =
            (b.ty(x).cmp(&b.ty(y)), [x, y].iter().any(|&it| is_never_null(b.f, b.f.root(it))));
        return match order.is_eq() {
            true => Some(b.compare(predicate, x, y)),
            false if one_exists => Some(b.bool(holds(predicate, Some(order)))),
            false => is_equality.then(|| {
                let [x, y] = [x, y].map(|pointer| {
                    let null = b.zero(b.ty(pointer));
                    b.compare(Predicate::Eq, pointer, null)
                });
                let both_null = b.and(x, y);
                if predicate == Predicate::Eq { both_null } else { b.not(both_null) }
            }),
        };
    };
    let predicate = match predicate {
        Predicate::ULt => Predicate::Lt,
        Predicate::ULe => Predicate::Le,
        _ => predicate,
    };
    Some(b.compare(predicate, x, y))
}

/// A widened `bool` has two values, so a comparison with a constant is a choice of two answers.
fn compare_extended_bool(
    b: &mut Builder,
    predicate: Predicate,
    x: Value,
    y: Value,
) -> Option<Value> {
    b.f.as_constant(y)?;
    let Extension { narrow, signed } =
        Extension::of(b.f, x).filter(|e| b.ty(e.narrow).is_bool())?;
    let [when_true, when_false] = [if signed { -1 } else { 1 }, 0].map(|value| {
        let value = b.int(b.ty(x), value);
        b.compare(predicate, value, y)
    });
    Some(b.select(narrow, when_true, when_false))
}

/// Compares in 32 bits what was only widened to 64.
fn compare_narrow(b: &mut Builder, predicate: Predicate, x: Value, y: Value) -> Option<Value> {
    let extension = Extension::of(b.f, x).or(Extension::of(b.f, y));
    let signed = extension.filter(|e| b.ty(e.narrow) == Type::I32)?.signed;
    let mut narrow = |value| match (Extension::of(b.f, value), b.f.as_int(value)) {
        (Some(e), _) => (e.signed == signed && b.ty(e.narrow) == Type::I32).then_some(e.narrow),
        (_, Some(constant)) => {
            let fits = if signed {
                i32::try_from(constant).is_ok()
            } else {
                u32::try_from(constant).is_ok()
            };
            fits.then(|| b.f.constant(Constant::int(Type::I32, constant)))
        }
        _ => None,
    };
    let (x, y) = (narrow(x)?, narrow(y)?);
    let predicate = match predicate {
        Predicate::Lt if !signed => Predicate::ULt,
        Predicate::Le if !signed => Predicate::ULe,
        _ => predicate,
    };
    Some(b.compare(predicate, x, y))
}

/// Whether `value` is chosen among constants and conditions by branches and selections.
fn is_flag(f: &Function, value: Value) -> bool {
    let choices = |value| choice(f, value).map(|(_, options)| options);
    let is_leaf = |value| {
        f.as_constant(value).is_some()
            || is_undefined(f, value)
            || Extension::of(f, value).is_some_and(|e| f.ty(e.narrow).is_bool())
    };
    choices(value).is_some() && all_leaves(value, choices, is_leaf)
}

/// Compares a flag where it is chosen, so that the answer travels in its place.
fn compare_flag(b: &mut Builder, predicate: Predicate, flag: Value, constant: Value) -> Value {
    if let Some((Op::Select, &[condition, x, y])) = b.f.definition(flag) {
        let [x, y] = [x, y].map(|value| compare_flag(b, predicate, value, constant));
        return b.select(condition, x, y);
    }
    let Some((inst, yields)) = arm_yields(b.f, flag) else {
        return b.compare(predicate, flag, constant);
    };
    let answers = [0, 1].map(|arm| {
        let region = b.f[inst].regions[arm];
        compare_flag(&mut b.at(region), predicate, yields[arm], constant)
    });
    add_arm_yields(b.f, inst, answers)
}
