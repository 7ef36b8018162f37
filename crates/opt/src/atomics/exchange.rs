//! Loops that add by exchanging: take what is there, put back the sum, and start again with
//! whatever someone else left in between.

use kerngrad_ir::{AtomicOp, Builder, Carried, Function, Inst, Op, Predicate, Value, ValueMap};
use rustc_hash::FxHashSet;

use super::Spin;
use super::trial::{Trial, unwrapped};
use crate::query::is_zero;

/// `used` holds the values that anything uses. `renamed` receives the old value, if it is wanted.
pub(super) fn replace(
    b: &mut Builder,
    spin: &Spin,
    used: &FxHashSet<Value>,
    renamed: &mut ValueMap,
) -> Option<Vec<Value>> {
    let f = &*b.f;
    let (&[first, second], &[carried]) = (&spin.swaps[..], &f.carried(spin.inst)[..]) else {
        return None;
    };
    let Op::Atomic(AtomicOp::Exchange, ordering) = f[first].op else { return None };
    if used.contains(&carried.result) || f[second].op != f[first].op {
        return None;
    }
    let (op, location) = (Op::Atomic(AtomicOp::Add, ordering), f[first].location);
    if is_take(f, first) {
        let pending = addend(f, f[second].args[1], first)?;
        let is_leftover = follow(f, spin, carried, second, first)? == f[second].results[0];
        (unwrapped(f, pending) == carried.param && is_leftover).then_some(())?;
        let ty = f.ty(pending);
        b.location = location;
        let (pointer, amount) =
            (spin.copy_prelude(b).get(spin.pointer), b.bitcast(carried.initial, ty));
        b.value(op, &[pointer, amount], ty);
    } else {
        let leftover = addend(f, follow(f, spin, carried, first, second)?, second)?;
        let puts_carried = unwrapped(f, f[first].args[1]) == carried.param;
        (puts_carried && is_take(f, second) && unwrapped(f, leftover) == f[first].results[0])
            .then_some(())?;
        b.location = location;
        replace_first_take(b, spin, carried.initial, op, renamed)?;
    }
    Some(vec![b.f.undefined(b.ty(carried.result))])
}

fn is_take(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Atomic(AtomicOp::Exchange, _)) && is_zero(f, f[inst].args[1])
}

/// The float that `sum` adds to what `take` took.
fn addend(f: &Function, sum: Value, take: Inst) -> Option<Value> {
    let sum = unwrapped(f, sum);
    let (Op::Add, &[x, y]) =
        f.definition(sum).filter(|_| f.ty(sum).is_float() && !f.ty(sum).is_vector())?
    else {
        return None;
    };
    let is_taken = |value| unwrapped(f, value) == f[take].results[0];
    is_taken(x).then_some(y).or(is_taken(y).then_some(x))
}

/// What the next trip starts with, if the loop goes on exactly while `put` finds something.
fn follow(f: &Function, spin: &Spin, carried: Carried, put: Inst, take: Inst) -> Option<Value> {
    let (again, takes_first) = (f[spin.body].yields[0], spin.swaps[0] == take);
    let trip = |pending: bool, leftover: bool| {
        let oracle = |predicate, x, y| {
            let subject = [(x, y), (y, x)].into_iter().find(|&(_, other)| is_zero(f, other))?.0;
            let is_nonzero = match subject {
                _ if subject == f[put].results[0] => leftover,
                _ if subject == carried.param && takes_first => pending,
                _ => return None,
            };
            matches!(predicate, Predicate::Eq | Predicate::Ne)
                .then_some(is_nonzero == (predicate == Predicate::Ne))
        };
        let trial = Trial::new(f, &oracle);
        let runs = [put, take].map(|swap| trial.reaches(spin.body, swap));
        (trial.holds(again), runs, trial.resolve(carried.next))
    };
    let (busy, quiet, idle) = (trip(true, true), trip(true, false), trip(false, false));
    // A loop that tests first takes one more trip to notice that nothing is pending.
    let ends_later = quiet.2 == busy.2 && idle.0 == Some(false) && idle.1 == [Some(false); 2];
    let ends = quiet.1 == [Some(true), Some(takes_first)] && (quiet.0 == Some(false) || ends_later);
    (busy.0 == Some(true) && busy.1 == [Some(true); 2] && ends).then_some(busy.2)
}

/// Replaces the take that comes before the loop, whose result plus the amount is `initial`.
fn replace_first_take(
    b: &mut Builder,
    spin: &Spin,
    initial: Value,
    op: Op,
    renamed: &mut ValueMap,
) -> Option<()> {
    let f = &*b.f;
    let before = &f[b.region].insts;
    let at = before.iter().rposition(|&inst| !spin.is_unrelated(f, inst))?;
    let take =
        Some(before[at]).filter(|&take| is_take(f, take) && f[take].args[0] == spin.pointer)?;
    let (taken, amount) = (f[take].results[0], addend(f, initial, take)?);
    let mut dependent = FxHashSet::from_iter([taken]);
    let (later, earlier): (Vec<Inst>, Vec<Inst>) = before[at + 1..].iter().partition(|&&inst| {
        f[inst].args.iter().any(|arg| dependent.contains(arg))
            && dependent.insert(f[inst].results[0])
    });
    if dependent.contains(&amount) {
        return None;
    }
    b.f[b.region].insts.splice(at.., earlier);
    let old = b.value(op, &[spin.pointer, amount], b.ty(amount));
    renamed.insert(taken, b.bitcast(old, b.ty(taken)));
    b.f[b.region].insts.extend(later);
    Some(())
}
