//! The polynomial that each operation gives.

use kerngrad_ir::*;

use super::conditions::choice;
use super::place::View;
use super::{Atom, Guard, Place, Poly, Risk, Unknown};

impl Place<'_> {
    /// The polynomial that a value's definition gives, and how it relates to the value.
    pub(super) fn natural(
        &mut self,
        value: Value,
        wanted: View,
        guard: &mut Guard,
    ) -> Option<(Poly, View)> {
        const SIGNED: View = View::Exact { signed: true };
        let f = self.f;
        if let Some((signed, poly)) = self.counters.get(&value).cloned() {
            return Some((poly.under(guard), View::Exact { signed }));
        }
        if let Some(constant) = f.as_constant(value) {
            let is_unsigned = wanted == View::Exact { signed: false };
            let number =
                if is_unsigned { i128::from(constant.bits) } else { constant.signed().into() };
            return Some((number.into(), wanted));
        }
        let is_bound = |&index: &usize| f.is_kernel && index < self.facts.geometry.bindings;
        if let Some(index) = f.param_index(value).filter(is_bound) {
            // The host's integers are signed, so it cannot hold every 64-bit unsigned one.
            let signed = f.params[index].kind != ParamKind::Value { unsigned: true }
                || f.ty(value) == Type::I64;
            return Some((
                Atom::Argument(self.reading(value, signed)).into(),
                View::Exact { signed },
            ));
        }
        if let Some([condition, a, b]) = choice(f, value) {
            return Some((self.selection(condition, [a, b], wanted, guard), wanted));
        }
        match f.definition(value)? {
            (&Op::Launch(query, dimension), _) => {
                Some((self.facts.geometry.query(query, dimension)?, SIGNED))
            }
            (op @ (Op::Add | Op::Sub | Op::Mul), &[a, b]) => {
                let view = if wanted == SIGNED { SIGNED } else { View::Wrapped };
                let [a, b] = [a, b].map(|operand| self.view(operand, view).under(guard));
                let poly = match op {
                    Op::Add => a + b,
                    Op::Sub => a - b,
                    _ => a * b,
                };
                Some((poly, view))
            }
            (&Op::Convert(conversion), &[x]) if f.ty(x).is_int() && !conversion.saturate => {
                let widens = f.ty(x).bytes() < f.ty(value).bytes();
                let from = if widens {
                    View::Exact { signed: conversion.from_signed }
                } else {
                    View::Wrapped
                };
                Some((self.view(x, from).under(guard), if widens { SIGNED } else { View::Wrapped }))
            }
            (&Op::Int(op), &[a, b]) => self.binary(op, a, b, guard),
            _ => None,
        }
    }

    fn selection(
        &mut self,
        condition: Value,
        arms: [Value; 2],
        view: View,
        guard: &mut Guard,
    ) -> Poly {
        let [a, b] = arms.map(|arm| self.view(arm, view).under(guard));
        let bit = Poly::from(Atom::Own(Unknown::Opaque(self.reading(condition, false))));
        let (test, predicate) = match self.test(condition) {
            Some((test, predicate)) => (test.under(guard), predicate),
            None => (bit - 1, Predicate::Le),
        };
        let choose = |a: &Poly, b: &Poly| match predicate {
            Predicate::Eq => test.choose(&(-&test).choose(a, b), b),
            Predicate::Ne => test.choose(&(-&test).choose(b, a), a),
            _ => test.choose(a, b),
        };
        // What both arms have in common stays outside, where it can be taken apart into digits.
        let step = &a - &b;
        if step.is_known_to_host() && !a.is_known_to_host() {
            b + step * choose(&1.into(), &0.into())
        } else {
            choose(&a, &b)
        }
    }

    fn binary(&mut self, op: IntOp, a: Value, b: Value, guard: &mut Guard) -> Option<(Poly, View)> {
        use IntOp::*;
        let view = match op {
            WrappingAdd | WrappingSub | WrappingMul | Shl | And => View::Wrapped,
            SDiv | SRem | SShr | SMin | SMax => View::Exact { signed: true },
            UDiv | URem | UShr | UMin | UMax => View::Exact { signed: false },
            _ => return None,
        };
        let bits = i128::from(self.reading(a, true).bits);
        let [x, y] = [a, b].map(|operand| self.view(operand, view).under(guard));
        let power = || {
            y.as_constant().filter(|shift| (0..bits).contains(shift)).map(|shift| 1i128 << shift)
        };
        if op.is_division() {
            guard.include(&self.facts.prove(&x, Risk::Routine)?);
            guard.include(&self.facts.prove(&(&y - 1), Risk::Routine)?);
        }
        let poly = match op {
            WrappingAdd => x + y,
            WrappingSub => x - y,
            WrappingMul => x * y,
            Shl => x * power()?,
            SShr | UShr => x.quotient(&power()?.into()),
            SDiv | UDiv => x.quotient(&y),
            SRem | URem => x.remainder(&y),
            SMin | UMin => x.least(&y),
            SMax | UMax => x.greatest(&y),
            _ => {
                let is_mask =
                    |mask: &i128| (0..1 << (bits - 1)).contains(mask) && mask & (mask + 1) == 0;
                x.remainder(&(y.as_constant().filter(is_mask)? + 1).into())
            }
        };
        Some((poly, view))
    }
}
