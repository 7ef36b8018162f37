//! Numbers the trips of each loop, and writes its induction variables as functions of that number,
//! so that they need no history.
//!
//! The simplifier has done so where it also pays in the primal. This takes the rest: any `Loop`,
//! steps known only at run time, and shifts.

use kerngrad_ir::*;

use super::Trips;
use crate::edit::{insert, name_or};
use crate::index::Truths;

/// After this, the last value that a `Loop` carries is its [`trip_counter`].
pub(super) fn number_trips(f: &mut Function, trips: &Trips) {
    let nesting = Nesting::of(f);
    let mut plans = Vec::new();
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op.is_loop()) {
        plans.push((inst, inductions(f, &nesting, inst)));
    }
    let mut closed = ValueMap::default();
    for (inst, inductions) in plans {
        if f[inst].op == Op::Loop {
            add_counter(f, inst, if trips.contains_key(&inst) { Type::I32 } else { Type::I64 });
        }
        insert(f, f[inst].regions[0], 0, f[inst].location, |b| {
            for (carried, progress) in inductions {
                let trip = trip_number(b, inst, index(b.f, inst));
                let value = progress.after(b, carried.initial, trip);
                closed.insert(carried.param, b.named(&name_or(b.f, carried.param, "i"), value));
            }
        });
    }
    f.replace_uses(f.body, |value| closed.get(value));
}

fn add_counter(f: &mut Function, inst: Inst, ty: Type) {
    let zero = f.constant(Constant::int(ty, 0));
    let counter = f.add_carried(inst, zero);
    let b = &mut Builder { region: f[inst].regions[0], location: f[inst].location, f };
    let one = b.int(ty, 1);
    let next = b.add(counter.param, one);
    b.f.set_next(inst, counter.param, next);
    b.named("trip", counter.param);
    b.named("trips", counter.result);
}

pub(crate) fn trip_counter(f: &Function, inst: Inst) -> Carried {
    *f.carried(inst).last().expect("the loop's trips are numbered")
}

/// The parameter that tells a loop's trips apart.
pub(crate) fn index(f: &Function, inst: Inst) -> Value {
    match f[inst].op {
        Op::For(_) => f[f[inst].regions[0]].params[0],
        _ => trip_counter(f, inst).param,
    }
}

/// How many trips of the loop come before the one with this [`index`].
pub(crate) fn trip_number(b: &mut Builder, inst: Inst, index: Value) -> Value {
    let Op::For(counting) = b.f[inst].op else { return index };
    let [start, end, step] = [0, 1, 2].map(|i| b.f[inst].args[i]);
    let distance = if counting.descending {
        let one = b.int(b.ty(end), 1);
        let last = b.int_op(IntOp::WrappingSub, &[end, one]);
        b.int_op(IntOp::WrappingSub, &[last, index])
    } else {
        b.int_op(IntOp::WrappingSub, &[index, start])
    };
    b.int_op(IntOp::UDiv, &[distance, step])
}

/// What each trip does to an integer.
enum Progress {
    /// Applies this sum or difference with an invariant.
    Step(Op, Value),
    /// Shifts by so many bits. `SDiv` stands for the shift that rounds toward zero.
    Shift(IntOp, u32),
}

impl Progress {
    fn after(&self, b: &mut Builder, initial: Value, trips: Value) -> Value {
        let ty = b.ty(initial);
        let scalar = ty.scalar().expect("an induction variable is an integer");
        match *self {
            Self::Step(ref op, step) => {
                let trips = b.convert_with(Conversion::UNSIGNED, trips, scalar);
                let exact = matches!(op, Op::Add | Op::Sub) && b.f.as_int(initial) == Some(0);
                let product = if exact { Op::Mul } else { Op::Int(IntOp::WrappingMul) };
                let distance = b.value(product, &[trips, step], ty);
                b.value(op.clone(), &[initial, distance], ty)
            }
            Self::Shift(op, bits) => {
                let width = b.int(b.ty(trips), scalar.bits().into());
                let trips = b.int_op(IntOp::UMin, &[trips, width]);
                let trips = b.convert(trips, scalar);
                let bits = b.int(ty, bits.into());
                let amount = b.mul(trips, bits);
                shift_by_any_amount(b, op, initial, amount)
            }
        }
    }
}

fn shift_by_any_amount(b: &mut Builder, op: IntOp, x: Value, amount: Value) -> Value {
    let ty = b.ty(x);
    let zero = b.zero(ty);
    if op == IntOp::SDiv {
        let magnitude = b.int_op(IntOp::Abs, &[x]);
        let shifted = shift_by_any_amount(b, IntOp::UShr, magnitude, amount);
        let negated = b.int_op(IntOp::WrappingSub, &[zero, shifted]);
        let is_negative = b.compare(Predicate::Lt, x, zero);
        return b.select(is_negative, negated, shifted);
    }
    let most = b.int(ty, ty.bytes() as i64 * 8 - 1);
    let clamped = b.int_op(IntOp::UMin, &[amount, most]);
    let shifted = b.int_op(op, &[x, clamped]);
    let fits = b.compare(Predicate::ULe, amount, most);
    if op == IntOp::SShr { shifted } else { b.select(fits, shifted, zero) }
}

fn inductions(f: &Function, nesting: &Nesting, inst: Inst) -> Vec<(Carried, Progress)> {
    let body = f[inst].regions[0];
    let truths = match f[inst].op {
        Op::Loop => Truths::of_trip(f, inst, true),
        _ => Truths::default(),
    };
    let is_invariant = |value| !nesting.encloses(body, nesting.home(f, value));
    let progress = |carried: Carried| {
        let (op, &[a, b]) = f.definition(truths.resolve(f, carried.next))? else { return None };
        let commutes =
            matches!(op, Op::Add | Op::Mul | Op::Int(IntOp::WrappingAdd | IntOp::WrappingMul));
        let (a, b) = if commutes && is_invariant(a) { (b, a) } else { (a, b) };
        if truths.resolve(f, a) != carried.param || !is_invariant(b) {
            return None;
        }
        let small = f.as_int(b).and_then(|amount| u32::try_from(amount).ok());
        let power = small.filter(|factor| factor.is_power_of_two()).map(u32::ilog2);
        match *op {
            Op::Add | Op::Sub | Op::Int(IntOp::WrappingAdd | IntOp::WrappingSub) => {
                Some(Progress::Step(op.clone(), b))
            }
            Op::Int(op @ (IntOp::Shl | IntOp::SShr | IntOp::UShr)) => {
                Some(Progress::Shift(op, small.filter(|&bits| bits < 32)?))
            }
            Op::Mul | Op::Int(IntOp::WrappingMul) => Some(Progress::Shift(IntOp::Shl, power?)),
            Op::Int(IntOp::UDiv) => Some(Progress::Shift(IntOp::UShr, power?)),
            Op::Int(IntOp::SDiv) => Some(Progress::Shift(IntOp::SDiv, power?)),
            _ => None,
        }
    };
    (f.carried(inst).into_iter())
        .filter(|carried| matches!(f.ty(carried.param), Type::I32 | Type::I64))
        .filter_map(|carried| Some((carried, progress(carried)?)))
        .collect()
}
