//! Follows one trip of a loop, given how its comparisons turn out.

use std::cell::Cell;

use kerngrad_ir::{Function, Inst, IntOp, Op, Predicate, Region, Value};

use crate::query::{Extension, choice};

/// The most values that a trial looks at.
const FUEL: u32 = 400;

/// The value whose bits `value` has.
pub(super) fn unwrapped(f: &Function, mut value: Value) -> Value {
    while let Some((Op::Bitcast, &[inner])) = f.definition(value) {
        value = inner;
    }
    value
}

/// The answer to a comparison, if it is one of those that the trial is about.
pub(super) type Oracle<'a> = &'a dyn Fn(Predicate, Value, Value) -> Option<bool>;

pub(super) struct Trial<'a> {
    f: &'a Function,
    oracle: Oracle<'a>,
    fuel: Cell<u32>,
}

impl<'a> Trial<'a> {
    pub fn new(f: &'a Function, oracle: Oracle<'a>) -> Self {
        Self { f, oracle, fuel: Cell::new(FUEL) }
    }

    /// What `value` is, behind bit casts and the choices that the trial decides.
    pub fn resolve(&self, value: Value) -> Value {
        let value = unwrapped(self.f, value);

        let chosen = choice(self.f, value)
            .and_then(|(condition, options)| Some(options[usize::from(!self.holds(condition)?)]));
        chosen.map_or(value, |chosen| self.resolve(chosen))
    }

    pub fn holds(&self, condition: Value) -> Option<bool> {
        self.fuel.set(self.fuel.get().checked_sub(1)?);
        let condition = self.resolve(condition);
        match self.f.definition(condition) {
            Some((&Op::Compare(predicate), &[x, y])) => {
                // An ordering of the bits as integers is not one of the floats.
                let is_equality = matches!(predicate, Predicate::Eq | Predicate::Ne);
                (is_equality || self.f.ty(x).is_float()).then_some(())?;
                let (x, y) = (self.resolve(x), self.resolve(y));
                (self.oracle)(predicate, x, y).or_else(|| self.compare_flags(predicate, x, y))
            }
            Some((Op::Int(IntOp::Not), &[x])) => self.holds(x).map(|holds| !holds),
            Some((&Op::Int(op @ (IntOp::And | IntOp::Or)), &[x, y])) => {
                let (absorbing, sides) = (op == IntOp::Or, [self.holds(x), self.holds(y)]);
                if sides.contains(&Some(absorbing)) {
                    Some(absorbing)
                } else {
                    sides[0].and(sides[1])
                }
            }
            _ => self.f.as_bool(condition),
        }
    }

    fn compare_flags(&self, predicate: Predicate, x: Value, y: Value) -> Option<bool> {
        let number = |value| match Extension::of(self.f, value) {
            Some(Extension { narrow, signed: false }) => self.holds(narrow).map(i64::from),
            _ => self.f.as_int(value),
        };
        Some((number(x)? == number(y)?) == (predicate == Predicate::Eq))
    }

    /// Whether the trip through `region` runs `target`.
    pub fn reaches(&self, region: Region, target: Inst) -> Option<bool> {
        let holder =
            self.f[region].insts.iter().find(|&&inst| self.f.walk_from(&[inst]).contains(&target));
        match holder {
            Some(&inst) if inst != target => {
                let arm = usize::from(!self.holds(self.f[inst].args[0])?);
                self.reaches(self.f[inst].regions[arm], target)
            }
            found => Some(found.is_some()),
        }
    }
}
