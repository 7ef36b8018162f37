//! Many outputs in one reverse sweep, without their adjoints meeting.
//!
//! A *unit* is a work-item or, if work-items share values, a work-group. No value passes between
//! units, so in one *round* each may follow an output of its own, its *target*. A unit takes the
//! numbers that it writes in order of address, so there are as many rounds as the busiest unit has
//! outputs. Of units that store to one address only one takes it; all that add to it do.
//!
//! A target is kept as a *key*, the complement of its index, so that an atomic maximum over cleared
//! memory finds the next. The key zero comes before all, and [`DONE`] after all.

use kerngrad_ir::*;
use kerngrad_plan::Expr;

use crate::edit::insert;
use crate::memory::{accessed_type, touches};
use crate::rules::derivative_type;
use crate::schedule::{group_size, groups};

const DONE: i64 = 1;

/// Keys must stay above [`DONE`].
pub(super) const MAX_OUTPUTS: i64 = u32::MAX as i64 - DONE;

/// An output buffer, and the floats in it.
#[derive(Clone, Copy)]
pub(super) struct Rounds {
    output: Value,
    scalar: Scalar,
    by_group: bool,
    is_summed: bool,
}

/// The buffers from which a round's targets are chosen.
pub(super) struct Survey {
    /// For each output: whether it is asked for, its final value, the unit that answers for it,
    /// and its bound.
    pub chosen: Value,
    pub finals: Value,
    pub owners: Value,
    pub bounds: Value,
    /// For each unit: the keys of this round and the next, and its seed.
    pub targets: Value,
    pub next: Value,
    pub seeds: Value,
    /// One word that is set if any unit has a target.
    pub busy: Value,
}

/// One float that the kernel stores or adds to the output.
struct Write {
    index: Value,
    value: Value,
    atomic: Option<AtomicOp>,
}

impl Rounds {
    pub fn new(f: &Function, output: Value, scalar: Scalar) -> Self {
        let cooperates = |inst: Inst| match f[inst].op {
            // Integers may be the bits of floats.
            Op::Collective(..) => !f.ty(f[inst].results[0]).is_bool(),
            ref op => matches!(op, Op::Barrier(..)),
        };
        let sums = |inst: Inst| {
            matches!(f[inst].op, Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _))
                && accessed_type(f, inst).is_some_and(Type::is_float)
        };
        let is_summed = touches(f).iter().any(|touch| touch.root == output && sums(touch.inst));
        Self { output, scalar, by_group: f.walk(f.body).into_iter().any(cooperates), is_summed }
    }

    pub fn units(self) -> Expr {
        if self.by_group { groups() } else { groups() * group_size() }
    }

    /// The type of a bound, and of what a unit's target is mirrored in.
    pub fn real(self) -> Type {
        derivative_type(self.scalar.into())
    }

    fn unit(self, b: &mut Builder) -> Value {
        match self.by_group {
            true => b.linear(LaunchQuery::GroupId, LaunchQuery::NumGroups),
            false => b.linear(LaunchQuery::GlobalId, LaunchQuery::GlobalSize),
        }
    }

    fn own_place(self, b: &mut Builder, buffer: Value, ty: Type) -> Value {
        let unit = self.unit(b);
        b.offset(buffer, unit, ty.bytes())
    }

    fn own_key(self, b: &mut Builder, targets: Value) -> Value {
        let place = self.own_place(b, targets, Type::I32);
        b.load(place, Type::I32)
    }

    /// Builds something in front of each write to the output.
    fn at_each_write(self, f: &mut Function, mut build: impl FnMut(&mut Builder, Write)) {
        f.rewrite(|b, inst| {
            let InstData { op, args, .. } = b.f[inst].clone();
            let ty = accessed_type(b.f, inst).filter(|ty| ty.is_float() && op.effects().writes)?;
            let offset = (b.f.root(args[0]) == self.output).then(|| b.byte_offset(args[0]))?;
            let shift = b.int(Type::I64, self.scalar.bytes().ilog2().into());
            let first = b.int_op(IntOp::SShr, &[offset, shift]);
            let written = args.get(1).copied().unwrap_or_else(|| b.zero(ty));
            let atomic = if let Op::Atomic(kind, _) = op { Some(kind) } else { None };
            for (lane, value) in b.lanes(written).into_iter().enumerate() {
                let lane = b.int(Type::I64, lane as i64);
                let index = b.add(first, lane);
                build(b, Write { index, value, atomic });
            }
            None
        });
    }

    /// Makes the kernel record, for each output, the last of the units that write it.
    pub fn elect(self, f: &mut Function, owners: Value) {
        if self.is_summed {
            return;
        }
        self.at_each_write(f, |b, write| {
            let (place, unit) = (b.offset(owners, write.index, 4), self.unit(b));
            let unit = b.convert(unit, Scalar::I32);
            raise(b, place, unit);
        });
    }

    /// Makes the kernel find each unit's next target. An output that is not finite is no target,
    /// since it would spoil the sums of all the others: its bound is NaN.
    pub fn survey(self, f: &mut Function, survey: &Survey) {
        let best = f.add_variable("best", Space::Private, Variable::new(Layout::of(Type::I32)));
        let (done, limit) = insert(f, f.body, 0, f.location, |b| {
            let (done, one) = (b.int(Type::I32, DONE), b.int(Type::I32, 1));
            b.store(best, done);
            let key = self.own_key(b, survey.targets);
            (done, b.int_op(IntOp::WrappingSub, &[key, one]))
        });
        self.at_each_write(f, |b, Write { index, .. }| {
            let (key, is_wanted) = (key_of(b, index), self.is_wanted(b, survey, index));
            let (is_later, old) = (b.compare(Predicate::ULe, key, limit), b.load(best, Type::I32));
            let (is_due, higher) = (b.and(is_later, is_wanted), b.int_op(IntOp::UMax, &[old, key]));
            let new = b.select(is_due, higher, old);
            b.store(best, new);
        });
        let b = &mut Builder::new(f, f.body);
        let (place, key) = (self.own_place(b, survey.next, Type::I32), b.load(best, Type::I32));
        raise(b, place, key);
        let (seed, one) = (self.own_place(b, survey.seeds, self.real()), b.float(self.real(), 1.0));
        b.store(seed, one);
        let is_busy = b.compare(Predicate::Ne, key, done);
        b.when(is_busy, |b| _ = b.store(survey.busy, done));
    }

    fn is_wanted(self, b: &mut Builder, survey: &Survey, index: Value) -> Value {
        let entry = |b: &mut Builder, buffer, ty: Type| {
            let place = b.offset(buffer, index, ty.bytes());
            b.load(place, ty)
        };
        let (real, zero) = (self.real(), b.zero(self.real()));
        let (chosen, last) =
            (entry(b, survey.chosen, real), entry(b, survey.finals, self.scalar.into()));
        let is_chosen = b.compare(Predicate::Ne, chosen, zero);
        let is_finite = b.math(MathFn::Isfinite, &[last]);
        let is_wanted = b.and(is_chosen, is_finite);
        let is_lost = b.compare(Predicate::Ne, is_chosen, is_wanted);
        b.when(is_lost, |b| {
            let (place, nan) =
                (b.offset(survey.bounds, index, real.bytes()), b.float(real, f64::NAN));
            b.store(place, nan);
        });
        if self.is_summed {
            return is_wanted;
        }
        let (owner, unit) = (entry(b, survey.owners, Type::I32), self.unit(b));
        let unit = b.convert(unit, Scalar::I32);
        let is_own = b.compare(Predicate::Eq, owner, unit);
        b.and(is_wanted, is_own)
    }

    /// The element of `bounds` for this unit's target, or zero if it has none.
    pub fn own_bound(self, b: &mut Builder, targets: Value, bounds: Value) -> Value {
        let (real, key, done) = (self.real(), self.own_key(b, targets), b.int(Type::I32, DONE));
        let is_busy = b.compare(Predicate::Ne, key, done);
        let load = |b: &mut Builder| {
            let index = b.not(key);
            let index = b.convert_with(Conversion::UNSIGNED, index, Scalar::I64);
            let place = b.offset(bounds, index, real.bytes());
            vec![b.load(place, real)]
        };
        b.if_else(is_busy, load, |b| vec![b.zero(real)])[0]
    }

    /// Makes each unit repeat what it does to its target on its own element of `mirror`, which
    /// stands for all the outputs in the reverse sweep.
    pub fn mirror(self, f: &mut Function, targets: Value, mirror: Value) {
        let (target, place) = insert(f, f.body, 0, f.location, |b| {
            (self.own_key(b, targets), self.own_place(b, mirror, self.real()))
        });
        self.at_each_write(f, |b, Write { index, value, atomic }| {
            let key = key_of(b, index);
            let is_target = b.compare(Predicate::Eq, key, target);
            b.when(is_target, |b| {
                let value = self.real().scalar().map_or(value, |real| b.convert(value, real));
                match atomic {
                    Some(kind @ (AtomicOp::Add | AtomicOp::Sub)) => {
                        b.value(Op::Atomic(kind, Ordering::Relaxed), &[place, value], self.real());
                    }
                    _ => _ = b.store(place, value),
                }
            });
        });
    }
}

fn key_of(b: &mut Builder, index: Value) -> Value {
    let index = b.convert(index, Scalar::I32);
    b.not(index)
}

fn raise(b: &mut Builder, place: Value, word: Value) {
    b.value(Op::Atomic(AtomicOp::UMax, Ordering::Relaxed), &[place, word], Type::I32);
}
