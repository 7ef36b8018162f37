//! Small questions about values that several passes ask.

use kerngrad_ir::{
    Builder, Conversion, Def, Function, Inst, IntOp, Op, Predicate, Region, Space, Type, Value,
};
use rustc_hash::FxHashSet;

pub(crate) const GENERIC: Type = Type::Pointer(Space::Generic);
pub(crate) const GLOBAL: Type = Type::Pointer(Space::Global);

pub(crate) fn is_undefined(f: &Function, value: Value) -> bool {
    matches!(f[value].def, Def::Undefined)
}

/// Whether every bit of `value` is known to be zero.
pub(crate) fn is_zero(f: &Function, value: Value) -> bool {
    f.as_constant(value).is_some_and(|constant| constant.bits == 0)
}

pub(crate) fn is_private_variable(f: &Function, value: Value) -> bool {
    f.as_variable(value).is_some() && f.ty(value) == Type::Pointer(Space::Private)
}

pub(crate) fn scalar_bits(f: &Function, value: Value) -> u32 {
    f.ty(value).scalar().map_or(64, |scalar| scalar.bits())
}

/// The pointer that was cast to the generic pointer `pointer`.
pub(crate) fn specific(f: &Function, pointer: Value) -> Option<Value> {
    let (Op::CastSpace, &[inner]) = f.definition(pointer)? else { return None };
    (f.ty(pointer) == GENERIC).then_some(inner)
}

/// `pointer` without a cast to the generic space.
pub(crate) fn uncast(f: &Function, pointer: Value) -> Value {
    specific(f, pointer).unwrap_or(pointer)
}

/// The position of `value` among the results of `inst`.
pub(crate) fn result_index(f: &Function, inst: Inst, value: Value) -> Option<usize> {
    f[inst].results.iter().position(|&result| result == value)
}

/// The `If` that gives `value`, and what each of its arms yields for it.
pub(crate) fn arm_yields(f: &Function, value: Value) -> Option<(Inst, [Value; 2])> {
    let inst = f.producer(value).filter(|&inst| matches!(f[inst].op, Op::If))?;
    let index = result_index(f, inst, value)?;
    Some((inst, [0, 1].map(|arm| f[f[inst].regions[arm]].yields[index])))
}

/// The condition and the two candidates of a selection, or of the result of an `If`.
pub(crate) fn choice(f: &Function, value: Value) -> Option<(Value, [Value; 2])> {
    match f.definition(value)? {
        (Op::Select, &[condition, x, y]) => Some((condition, [x, y])),
        _ => arm_yields(f, value).map(|(inst, yields)| (f[inst].args[0], yields)),
    }
}

/// Makes the `If` give one more result.
pub(crate) fn add_arm_yields(f: &mut Function, inst: Inst, yields: [Value; 2]) -> Value {
    for (arm, value) in f[inst].regions.clone().into_iter().zip(yields) {
        f[arm].yields.push(value);
    }
    f.add_result(inst, f.ty(yields[0]))
}

/// Every value defined in `region`, at any depth.
pub(crate) fn defined_in(f: &Function, region: Region) -> FxHashSet<Value> {
    let mut values: FxHashSet<Value> = f[region].params.iter().copied().collect();
    for inst in f.walk(region) {
        values.extend(&f[inst].results);
        values.extend(f[inst].regions.iter().flat_map(|&inner| &f[inner].params));
    }
    values
}

/// The integer comparison that holds exactly when this one does not.
pub(crate) fn opposite(predicate: Predicate, a: Value, b: Value) -> (Predicate, Value, Value) {
    match predicate {
        Predicate::Eq => (Predicate::Ne, a, b),
        Predicate::Ne => (Predicate::Eq, a, b),
        Predicate::Lt => (Predicate::Le, b, a),
        Predicate::Le => (Predicate::Lt, b, a),
        Predicate::ULt => (Predicate::ULe, b, a),
        Predicate::ULe => (Predicate::ULt, b, a),
    }
}

/// `condition` as a comparison that has an [`opposite`]. NaN denies one to `<` and `<=` on floats.
pub(crate) fn invertible(f: &Function, condition: Value) -> Option<(Predicate, Value, Value)> {
    let (&Op::Compare(predicate), &[a, b]) = f.definition(condition)? else { return None };
    let is_equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
    (is_equality || !f.ty(a).is_float()).then_some((predicate, a, b))
}

/// `Some(true)` if two conditions are always equal, and `Some(false)` if they never are.
pub(crate) fn agreement(f: &Function, a: Value, b: Value) -> Option<bool> {
    let negates = |x, y| matches!(f.definition(x), Some((Op::Int(IntOp::Not), &[z])) if z == y);
    let inverse = invertible(f, a).map(|(predicate, x, y)| opposite(predicate, x, y));
    if a == b {
        Some(true)
    } else {
        let opposed = inverse.is_some() && inverse == invertible(f, b);
        (opposed || negates(a, b) || negates(b, a)).then_some(false)
    }
}

/// An integer or `bool` widened to a larger integer type.
#[derive(Clone, Copy)]
pub(crate) struct Extension {
    pub narrow: Value,
    pub signed: bool,
}

impl Extension {
    pub fn of(f: &Function, value: Value) -> Option<Self> {
        let (Op::Convert(conversion), &[narrow]) = f.definition(value)? else { return None };
        let widens = scalar_bits(f, narrow) < scalar_bits(f, value);
        (widens && f.ty(value).is_int() && !f.ty(narrow).is_float() && !conversion.saturate)
            .then_some(Self { narrow, signed: conversion.from_signed })
    }
}

/// Extends or truncates an integer to the scalar of `ty`.
pub(crate) fn resize(b: &mut Builder, value: Value, ty: Type, signed: bool) -> Value {
    let conversion = if signed { Conversion::SIGNED } else { Conversion::UNSIGNED };
    ty.scalar().map_or(value, |scalar| b.convert_with(conversion, value, scalar))
}

/// An integer that is another plus a constant.
#[derive(Clone, Copy)]
pub(crate) struct Displaced {
    pub base: Value,
    pub by: i64,
    pub wraps: bool,
}

impl Displaced {
    pub fn of(f: &Function, value: Value) -> Option<Self> {
        let (op, &[base, constant]) = f.definition(value)? else { return None };
        let constant = f.as_int(constant)?;
        let by = match op {
            Op::Add | Op::Int(IntOp::WrappingAdd) => constant,
            Op::Sub | Op::Int(IntOp::WrappingSub) => constant.checked_neg()?,
            _ => return None,
        };
        Some(Self { base, by, wraps: matches!(op, Op::Int(_)) })
    }
}

/// The largest signed number of this many bits.
pub(crate) fn signed_max(bits: u32) -> i64 {
    i64::MAX >> (64 - bits)
}

pub(crate) fn gcd(a: u64, b: u64) -> u64 {
    if b == 0 { a } else { gcd(b, a % b) }
}

/// The alignment left after moving `offset` bytes from an address aligned to `align`.
pub(crate) fn align_after(align: u64, offset: u64) -> u64 {
    gcd(align.max(1), offset)
}

/// A pointer's distance from its root, as an `i64` count of `unit` bytes, which must divide every step.
pub(crate) fn distance_from_root(b: &mut Builder, pointer: Value, unit: u64) -> Value {
    let address = b.f.address(pointer);
    let mut sum = b.int(Type::I64, address.constant / unit as i64);
    for (index, stride) in address.terms {
        let (index, factor) =
            (resize(b, index, Type::I64, true), b.int(Type::I64, (stride / unit) as i64));
        let term = b.mul(index, factor);
        sum = b.add(sum, term);
    }
    sum
}

/// The largest size that divides every step from its root to `pointer`; zero if there is no step.
pub(crate) fn step_size(f: &Function, mut pointer: Value) -> u64 {
    let mut size = 0;
    while let Some((&Op::Offset { stride }, &[base, index])) = f.definition(pointer) {
        // A field's offset comes in bytes, and says nothing of the size of an element.
        let field = f.as_int(index).filter(|_| stride == 1);
        size = gcd(size, field.map_or(stride, i64::unsigned_abs));
        pointer = base;
    }
    size
}
