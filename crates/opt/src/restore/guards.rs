//! What the branches around a region say about the order of integers.

use kerngrad_ir::{Function, IntOp, Nesting, Op, Predicate, Region, Value};

use crate::query::{Displaced, Extension, invertible, opposite};

/// A signed integer, whatever its width.
#[derive(Clone, Copy, PartialEq)]
pub enum Number {
    Known(i64),
    Unknown(Value),
}

impl Number {
    pub fn of(f: &Function, value: Value) -> Self {
        match (f.as_int(value), Extension::of(f, value)) {
            (Some(constant), _) => Self::Known(constant),
            (_, Some(Extension { narrow, signed: true })) => Self::Unknown(narrow),
            _ => Self::Unknown(value),
        }
    }

    /// The number just below `value`, if that is at hand.
    pub fn below(f: &Function, value: Value) -> Option<Self> {
        match (f.as_int(value), Displaced::of(f, value)) {
            (Some(constant), _) => constant.checked_sub(1).map(Self::Known),
            (_, Some(Displaced { base, by: 1, .. })) => Some(Self::of(f, base)),
            _ => None,
        }
    }
}

/// Whether `low` is less than `high` wherever `region` runs.
pub fn is_less(f: &Function, nesting: &Nesting, region: Region, low: Number, high: Value) -> bool {
    let high = match (low, Extension::of(f, high)) {
        // Both extensions of a positive number are that number.
        (Number::Known(0..), Some(Extension { narrow, .. })) => Number::of(f, narrow),
        _ => Number::of(f, high),
    };
    let is_at_most =
        |x, y| x == y || matches!((x, y), (Number::Known(x), Number::Known(y)) if x <= y);
    matches!((low, high), (Number::Known(low), Number::Known(high)) if low < high)
        || strict_orders(f, nesting, region).any(|[x, y]| is_at_most(low, x) && is_at_most(y, high))
}

fn strict_orders(
    f: &Function,
    nesting: &Nesting,
    region: Region,
) -> impl Iterator<Item = [Number; 2]> {
    let mut conditions: Vec<(Value, bool)> = nesting
        .outwards(region)
        .filter_map(|region| {
            let branch = &f[nesting.owner(region)?];
            (branch.op == Op::If).then(|| (branch.args[0], branch.regions[0] == region))
        })
        .collect();
    const MAX_CONDITIONS: usize = 64;
    let next = move || {
        let (condition, holds) = conditions.pop()?;
        if let (Some((Op::Int(IntOp::And), parts)), true)
        | (Some((Op::Int(IntOp::Or), parts)), false) = (f.definition(condition), holds)
        {
            conditions.extend(parts.iter().map(|&part| (part, holds)));
        }
        Some(strict_order(f, condition, holds))
    };
    std::iter::from_fn(next).take(MAX_CONDITIONS).flatten()
}

fn strict_order(f: &Function, condition: Value, holds: bool) -> Option<[Number; 2]> {
    let (predicate, x, y) = invertible(f, condition)?;
    match if holds { (predicate, x, y) } else { opposite(predicate, x, y) } {
        (Predicate::Lt, x, y) => Some([Number::of(f, x), Number::of(f, y)]),
        (Predicate::Le, x, y) => {
            Some([Number::Known(f.as_int(x)?.checked_sub(1)?), Number::of(f, y)])
        }
        _ => None,
    }
}
