//! Selections and booleans.

use kerngrad_ir::{Builder, Function, IntOp, Op, Value};

use crate::query::{agreement, invertible, is_undefined, opposite};

/// How many values a rule may look at behind its operand.
const SEARCH_LIMIT: usize = 64;

/// Whether the tree that `children` spans from `root` is small, and all its leaves pass `test`.
pub(super) fn all_leaves(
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
