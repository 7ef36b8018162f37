//! Comparisons, selections and booleans.

use kerngrad_ir::{Builder, Constant, Function, IntOp, Op, Predicate, Scalar, Space, Type, Value};

use super::constants::holds;
use super::integer::distances_in_one_root;
use super::memory::specific;
use crate::query::{
    Extension, add_arm_yields, agreement, arm_yields, invertible, is_undefined, is_zero, opposite,
};

/// How many values a rule may look at behind its operand.
const SEARCH_LIMIT: usize = 64;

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
    let root = b.f.root(specific(b.f, x).unwrap_or(x));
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
    let choices = |value| match f.definition(value) {
        Some((Op::Select, &[_, x, y])) => Some([x, y]),
        _ => arm_yields(f, value).map(|(_, yields)| yields),
    };
    let is_leaf = |value| {
        f.as_constant(value).is_some()
            || is_undefined(f, value)
            || Extension::of(f, value).is_some_and(|e| f.ty(e.narrow).is_bool())
    };
    choices(value).is_some() && all_leaves(value, choices, is_leaf)
}

/// Whether the tree that `children` spans from `root` is small, and all its leaves pass `test`.
fn all_leaves(
    root: Value,
    children: impl Fn(Value) -> Option<[Value; 2]>,
    test: impl Fn(Value) -> bool,
) -> bool {
    let mut pending = vec![root];
    for _ in 0..SEARCH_LIMIT {
        let Some(value) = pending.pop() else { return true };
        match children(value) {
            Some(pair) => pending.extend(pair),
            None if test(value) => {}
            None => return false,
        }
    }
    false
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

pub(super) fn select(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    if let Some(holds) = b.f.as_bool(condition) {
        return Some(if holds { x } else { y });
    }
    if x == y || is_undefined(b.f, y) || is_undefined(b.f, condition) {
        return Some(x);
    }
    if is_undefined(b.f, x) {
        return Some(y);
    }
    if let Some((Op::Int(IntOp::Not), &[opposite])) = b.f.definition(condition) {
        return Some(b.select(opposite, y, x));
    }
    let [inner_x, inner_y] = [(x, 1), (y, 2)].map(|(value, side)| match b.f.definition(value) {
        Some((Op::Select, args)) if args[0] == condition => args[side],
        _ => value,
    });
    if (inner_x, inner_y) != (x, y) {
        return Some(b.select(condition, inner_x, inner_y));
    }
    (b.ty(x) == b.ty(condition)).then(|| select_bool(b, condition, x, y))?
}

fn select_bool(b: &mut Builder, condition: Value, x: Value, y: Value) -> Option<Value> {
    let (condition, op, other) = match (b.f.as_bool(x), b.f.as_bool(y)) {
        (Some(true), _) => (condition, IntOp::Or, y),
        (_, Some(false)) => (condition, IntOp::And, x),
        (Some(false), _) => (b.not(condition), IntOp::And, y),
        (_, Some(true)) => (b.not(condition), IntOp::Or, x),
        _ => return None,
    };
    Some(b.int_op(op, &[condition, other]))
}

pub(super) fn boolean(b: &mut Builder, op: IntOp, args: &[Value]) -> Option<Value> {
    match (op, args) {
        (IntOp::Not, &[x]) => not(b, x),
        (IntOp::Xor, &[x, y]) => b.f.as_bool(y).map(|flips| if flips { b.not(x) } else { x }),
        (IntOp::And | IntOp::Or, &[x, y]) => {
            junction(b, op, x, y).or_else(|| junction(b, op, y, x))
        }
        _ => None,
    }
}

/// `x & y` or `x | y`, judged by `y`.
fn junction(b: &mut Builder, op: IntOp, x: Value, y: Value) -> Option<Value> {
    let absorbing = op == IntOp::Or;
    match (b.f.as_bool(y), agreement(b.f, x, y), b.f.definition(y)) {
        (Some(constant), ..) => Some(if constant == absorbing { y } else { x }),
        _ if is_undefined(b.f, y) => Some(x),
        (_, Some(true), _) => Some(x),
        (_, Some(false), _) => Some(b.int(b.ty(x), absorbing.into())),
        (.., Some((&Op::Int(inner @ (IntOp::And | IntOp::Or)), args))) if args.contains(&x) => {
            Some(if inner == op { y } else { x })
        }
        _ => None,
    }
}

fn not(b: &mut Builder, x: Value) -> Option<Value> {
    if let Some((predicate, p, q)) = invertible(b.f, x) {
        let (predicate, p, q) = opposite(predicate, p, q);
        return Some(b.compare(predicate, p, q));
    }
    match b.f.definition(x) {
        _ if is_undefined(b.f, x) => Some(x),
        Some((Op::Int(IntOp::Not), &[inner])) => Some(inner),
        Some((&Op::Int(op), &[p, q])) if has_plain_negation(b.f, x) => {
            let args = [b.not(p), b.not(q)];
            Some(b.int_op(if op == IntOp::And { IntOp::Or } else { IntOp::And }, &args))
        }
        _ => None,
    }
}

/// Whether the negation of `condition` can be written without `not`.
pub(super) fn has_plain_negation(f: &Function, condition: Value) -> bool {
    let parts = |value| match f.definition(value) {
        Some((Op::Int(IntOp::And | IntOp::Or), &[x, y])) => Some([x, y]),
        _ => None,
    };
    let is_negation = |value| matches!(f.definition(value), Some((Op::Int(IntOp::Not), _)));
    all_leaves(condition, parts, |value| is_negation(value) || invertible(f, value).is_some())
}
