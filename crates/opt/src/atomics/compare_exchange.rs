//! Loops that retry a compare-and-swap until it succeeds.
//!
//! Only the trip that succeeds has an effect, and there the expected value is the old one. So the
//! loop is one atomic update followed by that trip, whatever the earlier trips expected.

use std::cmp::Ordering::{self, Equal, Greater, Less};

use kerngrad_ir::{AtomicOp, Builder, Carried, Function, Inst, MathFn, Op, Predicate, Value};

use super::trial::{Trial, unwrapped};
use super::{Spin, only_reads};
use crate::fold::holds;

pub(super) fn replace(b: &mut Builder, spin: &Spin) -> Option<Vec<Value>> {
    let retry = Retry::of(b.f, spin).filter(Retry::carries_nothing_else)?;
    let (op, operand, sum) = match retry.update() {
        Some((op, operand)) => (op, operand, Vec::new()),
        None if retry.changes_nothing() => (AtomicOp::Load, retry.expected, Vec::new()),
        None => (AtomicOp::Add, retry.desired, retry.long_sum()?),
    };
    let (expected, carried_desired) = (retry.expected, retry.carried(retry.desired));
    let Op::Atomic(_, ordering) = b.f[retry.swap].op else { return None };
    b.location = b.f[retry.swap].location;
    let mut map = spin.copy_prelude(b);
    let mut terms = map.clone();
    for &(inst, holder) in sum.iter().rev() {
        if !terms.contains(holder) {
            terms.insert(holder, b.float(b.ty(holder), -0.0));
        }
        b.copy(inst, &mut terms);
    }
    let operand = terms.get(operand);
    let args = [map.get(spin.pointer), operand];
    let args = if op == AtomicOp::Load { &args[..1] } else { &args };
    let old = b.value(Op::Atomic(op, ordering), args, b.ty(operand));
    map.insert(expected, b.bitcast(old, b.ty(expected)));
    if let Some(Carried { param, .. }) = carried_desired {
        let new = updated(b, op, old, operand);
        map.insert(param, b.bitcast(new, b.ty(param)));
    }
    // The last trip, in which every access to the address sees the old value.
    for inst in b.f.walk(spin.body) {
        if b.f[inst].op.accesses_memory() && !spin.prelude.contains(&inst) {
            (b.f[inst].op, b.f[inst].args) = (Op::Bitcast, vec![old]);
        }
    }
    Some(b.copy_contents(spin.body, &mut map).split_off(1))
}

fn updated(b: &mut Builder, op: AtomicOp, old: Value, operand: Value) -> Value {
    match op {
        AtomicOp::Load => old,
        AtomicOp::Add => b.add(old, operand),
        AtomicOp::Sub => b.sub(old, operand),
        AtomicOp::Min => b.math(MathFn::Fmin, &[old, operand]),
        _ => b.math(MathFn::Fmax, &[old, operand]),
    }
}

struct Retry<'a> {
    f: &'a Function,
    spin: &'a Spin,
    swap: Inst,
    expected: Value,
    desired: Value,
}

/// One way that a trip can go.
#[derive(Clone, Copy)]
struct Case {
    succeeds: bool,
    /// How the old value compares with an operand.
    order: Option<(Value, Ordering)>,
}

impl<'a> Retry<'a> {
    fn of(f: &'a Function, spin: &'a Spin) -> Option<Self> {
        let &[swap] = &spin.swaps[..] else { return None };
        let (Op::Atomic(AtomicOp::CompareExchange, _), &[_, expected, desired]) =
            (&f[swap].op, &f[swap].args[..])
        else {
            return None;
        };
        Some(Self {
            f,
            spin,
            swap,
            expected: unwrapped(f, expected),
            desired: unwrapped(f, desired),
        })
    }

    fn carried(&self, param: Value) -> Option<Carried> {
        self.f.carried(self.spin.inst).into_iter().find(|carried| carried.param == param)
    }

    /// Anything else that a trip hands to the next, such as a count of tries, would be lost.
    fn carries_nothing_else(&self) -> bool {
        let Self { f, spin, .. } = self;
        let mut used = f.walk_from(&[spin.inst]).into_iter().flat_map(|inst| f.uses(inst));
        used.all(|value| {
            [self.expected, self.desired].contains(&value) || !f[spin.body].params.contains(&value)
        })
    }

    fn under<T>(&self, case: Case, question: impl FnOnce(&Trial) -> T) -> T {
        let found = self.f[self.swap].results[0];
        let oracle = |predicate, x, y| match case.order {
            _ if [x, y] == [found, self.expected] || [y, x] == [found, self.expected] => {
                matches!(predicate, Predicate::Eq | Predicate::Ne)
                    .then_some(case.succeeds == (predicate == Predicate::Eq))
            }
            Some((operand, order)) if [x, y] == [self.expected, operand] => {
                Some(holds(predicate, Some(order)))
            }
            Some((operand, order)) if [y, x] == [self.expected, operand] => {
                Some(holds(predicate, Some(order.reverse())))
            }
            _ => None,
        };
        question(&Trial::new(self.f, &oracle))
    }

    /// The operation that the loop carries out, and its operand.
    fn update(&self) -> Option<(AtomicOp, Value)> {
        let failure = Case { succeeds: false, order: None };
        let update = match self.carried(self.desired) {
            // Computed ahead: before the loop for the first trip, and after each failure for the next.
            Some(desired) => {
                let expected = self.carried(self.expected)?;
                let [old, new] = self.under(failure, |trial| {
                    [expected.next, desired.next].map(|next| trial.resolve(next))
                });
                let first = self.arithmetic(
                    unwrapped(self.f, expected.initial),
                    unwrapped(self.f, desired.initial),
                );
                self.arithmetic(old, new).filter(|&later| first == Some(later))
            }
            None => self.arithmetic(self.expected, self.desired),
        };
        let update =
            update.filter(|_| self.tries(None) == Some(true)).or_else(|| self.extremum())?;
        let ty = self.f.ty(update.1);
        (ty.is_float() && !ty.is_vector() && !self.spin.varying.contains(&update.1))
            .then_some(update)
    }

    /// What is left of an update such as adding -0, once it has been folded.
    fn changes_nothing(&self) -> bool {
        self.desired == self.expected && self.tries(None) == Some(true)
    }

    /// The steps of a new value such as `fma(a, b, old) + c`, from the last to the first, each with
    /// its operand that holds the old value. The order of an atomic sum's terms is not defined anyway.
    fn long_sum(&self) -> Option<Vec<(Inst, Value)>> {
        let (f, ty) = (self.f, self.f.ty(self.desired));
        let (mut steps, mut value) = (Vec::new(), self.desired);
        while unwrapped(f, value) != self.expected {
            let inst = f.producer(value)?;
            let args = f[inst].args.iter().copied().enumerate();
            let mut varying = args.filter(|(_, arg)| self.spin.varying.contains(arg));
            let ((position, holder), None) = (varying.next()?, varying.next()) else { return None };
            match (&f[inst].op, position) {
                (Op::Add, _) | (Op::Sub, 0) | (Op::Math(MathFn::Fma | MathFn::Mad, _), 2) => {}
                _ => return None,
            }
            steps.push((inst, holder));
            value = holder;
        }
        let is_sum = !steps.is_empty() && ty.is_float() && !ty.is_vector();
        (is_sum && self.tries(None) == Some(true)).then_some(steps)
    }

    fn arithmetic(&self, old: Value, new: Value) -> Option<(AtomicOp, Value)> {
        let (op, &[x, y]) = self.f.definition(new)? else { return None };
        let op = match op {
            Op::Add => AtomicOp::Add,
            Op::Sub => AtomicOp::Sub,
            Op::Math(MathFn::Fmin, _) => AtomicOp::Min,
            Op::Math(MathFn::Fmax, _) => AtomicOp::Max,
            _ => return None,
        };
        let is_old = |value| unwrapped(self.f, value) == old;
        is_old(x).then_some((op, y)).or((is_old(y) && op != AtomicOp::Sub).then_some((op, x)))
    }

    /// Whether a trip tries the swap, if the loop then ends exactly when it does not fail.
    fn tries(&self, order: Option<(Value, Ordering)>) -> Option<bool> {
        let [success, failure] = [true, false].map(|succeeds| Case { succeeds, order });
        let again = |case| self.under(case, |trial| trial.holds(self.f[self.spin.body].yields[0]));
        let tries = self.under(success, |trial| trial.reaches(self.spin.body, self.swap))?;
        let is_sound =
            !again(success)? && (!tries || (again(failure)? && self.is_refreshed(failure)));
        is_sound.then_some(tries)
    }

    /// Whether the trip after a failure expects something that the address has held.
    fn is_refreshed(&self, failure: Case) -> bool {
        let source = self.carried(self.expected).map_or(self.expected, |carried| {
            self.under(failure, |trial| trial.resolve(carried.next))
        });
        let is_read = |inst| {
            inst == self.swap
                || (only_reads(self.f, inst) && self.f[inst].args[0] == self.spin.pointer)
        };
        self.spin.varying.contains(&source) && self.f.producer(source).is_some_and(is_read)
    }

    /// A minimum or maximum that is written with comparisons, which may skip the swap.
    fn extremum(&self) -> Option<(AtomicOp, Value)> {
        let operand = self.f.walk(self.spin.body).into_iter().find_map(|inst| {
            match (&self.f[inst].op, &self.f[inst].args[..]) {
                (Op::Compare(Predicate::Lt | Predicate::Le), &[x, y]) => {
                    [x, y].into_iter().find(|side| !self.spin.varying.contains(side))
                }
                _ => None,
            }
        })?;
        let [when_less, when_equal, when_greater] =
            [Less, Equal, Greater].map(|order| self.takes(operand, order));
        when_equal?;
        match (when_less?, when_greater?) {
            (true, false) => Some((AtomicOp::Max, operand)),
            (false, true) => Some((AtomicOp::Min, operand)),
            _ => None,
        }
    }

    /// Whether the address ends up holding `operand` rather than its old value, given their order.
    fn takes(&self, operand: Value, order: Ordering) -> Option<bool> {
        let bits = unwrapped(self.f, operand);
        if !self.tries(Some((bits, order)))? {
            // Skipping is sound only on a value that was really there.
            let first =
                self.carried(self.expected).map_or(self.expected, |carried| carried.initial);
            return self.spin.read_behind(self.f, first).map(|_| false);
        }
        let stored = self.under(Case { succeeds: true, order: Some((bits, order)) }, |trial| {
            trial.resolve(self.desired)
        });
        match self.arithmetic(self.expected, stored) {
            Some((AtomicOp::Max, other)) if other == operand => Some(order == Less),
            Some((AtomicOp::Min, other)) if other == operand => Some(order == Greater),
            _ => [bits, self.expected].contains(&stored).then_some(stored == bits),
        }
    }
}
