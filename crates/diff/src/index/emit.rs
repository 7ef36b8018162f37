//! Polynomials as instructions.

use kerngrad_ir::*;

use super::geometry::without_global_sizes;
use super::{Atom, Derived, Guard, Id, Poly, Unknown};

/// Computes polynomials in 64 bits or, since a GPU takes half the instructions for it, in 32.
#[derive(Clone, Default)]
pub struct Emitter {
    is_narrow: bool,
    /// What stands for some unknowns. Ids not named here are the work-item's own.
    bound: Vec<(Atom, Value)>,
    /// What the magnitudes of those unknowns never exceed.
    limits: Vec<(Atom, Poly)>,
}

impl Emitter {
    /// One for 32 bits. Unknowns must be given to it [with a limit](Emitter::with_at_most).
    pub fn narrow() -> Self {
        Self { is_narrow: true, ..Self::default() }
    }

    fn scalar(&self) -> Scalar {
        if self.is_narrow { Scalar::I32 } else { Scalar::I64 }
    }

    #[must_use]
    pub fn with(&self, atom: Atom, value: Value) -> Self {
        Self { bound: self.bound.iter().cloned().chain([(atom, value)]).collect(), ..self.clone() }
    }

    /// Also says that `value` is no further from zero than `like` can be.
    #[must_use]
    pub fn with_at_most(&self, atom: Atom, value: Value, like: &Poly, guard: &mut Guard) -> Self {
        let mut emitter = self.with(atom.clone(), value);
        emitter.limits.push((atom, self.magnitude(like, guard)));
        emitter
    }

    /// What stands for an unknown, if anything does.
    pub fn bound(&self, atom: &Atom) -> Option<Value> {
        self.bound.iter().rfind(|(other, _)| other == atom).map(|&(_, value)| value)
    }

    /// Adds to `guard` what keeps the computation of `poly` from overflowing.
    pub fn require_room(&self, poly: &Poly, guard: &mut Guard) {
        guard.include(&Guard::computable(poly));
        if self.is_narrow {
            let spare = -self.magnitude(poly, guard) + i128::from(i32::MAX);
            guard.include(&Guard::at_least_zero(spare));
        }
    }

    /// A bound, known to the host, on the magnitude of any sum of terms of `poly`.
    fn magnitude(&self, poly: &Poly, guard: &mut Guard) -> Poly {
        let none = if poly.is_lost() { Poly::lost() } else { Poly::default() };
        poly.terms().fold(none, |sum, (monomial, coefficient)| {
            let factors = monomial.iter().map(|atom| self.limit(atom, guard));
            sum + factors.fold(Poly::from(coefficient.abs()), |product, factor| product * factor)
        })
    }

    fn limit(&self, atom: &Atom, guard: &mut Guard) -> Poly {
        match (atom, self.limits.iter().rfind(|(other, _)| other == atom)) {
            (_, Some((_, limit))) => limit.clone(),
            (Atom::Derived(derived), _) => derived
                .operands()
                .iter()
                .fold(1.into(), |sum: Poly, operand| sum + self.magnitude(operand, guard)),
            (&Atom::Own(Unknown::Id(_, d)), _) if self.bound(atom).is_none() => {
                Poly::from(Atom::LocalSize(d)) * Atom::NumGroups(d)
            }
            (Atom::Own(_) | Atom::Other(_), _) => Poly::lost(),
            _ => {
                guard.include(&Guard::at_least_zero(atom.clone().into()));
                atom.clone().into()
            }
        }
    }

    /// The result is exact under what is added to `guard`. Every trip in `poly` must be bound, and
    /// every opaque value in scope.
    pub fn value(&self, b: &mut Builder, poly: &Poly, guard: &mut Guard) -> Value {
        self.require_room(poly, guard);
        let ty = self.scalar().into();
        let mut sum = b.zero(ty);
        for (monomial, coefficient) in poly.terms().collect::<Vec<_>>().into_iter().rev() {
            let mut term = b.int(ty, coefficient.abs() as i64);
            let (global_sizes, others) = without_global_sizes(monomial);
            for dimension in global_sizes {
                let size = b.launch(LaunchQuery::GlobalSize, dimension);
                let size = b.convert(size, self.scalar());
                term = b.mul(size, term);
            }
            for atom in &others {
                let factor = self.atom(b, atom, guard);
                let factor = b.convert(factor, self.scalar());
                term = b.mul(factor, term);
            }
            sum = if coefficient < 0 { b.sub(sum, term) } else { b.add(sum, term) };
        }
        sum
    }

    /// The address `bytes` into `root`, counted in values of type `ty` if it can be.
    pub fn address(
        &self,
        b: &mut Builder,
        root: Value,
        bytes: &Poly,
        ty: Type,
        guard: &mut Guard,
    ) -> Value {
        let stride = 1u64 << bytes.trailing_zeros().min(ty.bytes().trailing_zeros());
        let index = self.value(b, &bytes.quotient(&i128::from(stride).into()), guard);
        b.offset(root, index, stride)
    }

    /// Whether all of `tests` are at least zero. What the host knows is kept to one side, where a
    /// GPU computes it once for many work-items.
    pub fn all(&self, b: &mut Builder, tests: &[Poly], guard: &mut Guard) -> Value {
        let mut sides: Vec<(Poly, Vec<Poly>)> = Vec::new();
        for test in tests.iter().filter(|test| !matches!(test.as_constant(), Some(0..))) {
            let varying =
                test.terms().filter(|(monomial, _)| !monomial.iter().all(Atom::is_known_to_host));
            let varying =
                varying.fold(Poly::default(), |sum, (m, c)| sum + Poly::term(m.to_vec(), c));
            match sides.iter_mut().find(|(other, _)| *other == varying) {
                Some((_, rests)) => rests.push(test - &varying),
                None => sides.push((varying.clone(), vec![test - varying])),
            }
        }
        sides.into_iter().fold(b.bool(true), |all, (varying, rests)| {
            let sign = if varying.leading_sign() > 0 { -1 } else { 1 };
            let limits: Vec<Value> =
                rests.iter().map(|rest| self.value(b, &(rest * sign), guard)).collect();
            let tighter = if sign == 1 { IntOp::SMin } else { IntOp::SMax };
            let limit = limits[1..].iter().fold(limits[0], |x, &y| b.int_op(tighter, &[x, y]));
            let value = self.value(b, &(varying * -sign), guard);
            let [lesser, greater] = if sign == 1 { [value, limit] } else { [limit, value] };
            let holds = b.compare(Predicate::Le, lesser, greater);
            b.and(all, holds)
        })
    }

    fn atom(&self, b: &mut Builder, atom: &Atom, guard: &mut Guard) -> Value {
        if let Some(value) = self.bound(atom) {
            return value;
        }
        match *atom {
            Atom::Argument(reading) | Atom::Own(Unknown::Opaque(reading)) => {
                let conversion =
                    if reading.signed { Conversion::SIGNED } else { Conversion::UNSIGNED };
                b.convert_with(conversion, reading.value, self.scalar())
            }
            Atom::LocalSize(dimension) => b.launch(LaunchQuery::LocalSize, dimension),
            Atom::NumGroups(dimension) => b.launch(LaunchQuery::NumGroups, dimension),
            Atom::Own(Unknown::Id(Id::Global, dimension)) => {
                b.launch(LaunchQuery::GlobalId, dimension)
            }
            Atom::Own(Unknown::Id(Id::Local, dimension)) => {
                b.launch(LaunchQuery::LocalId, dimension)
            }
            Atom::Own(Unknown::Id(Id::Group, dimension)) => {
                b.launch(LaunchQuery::GroupId, dimension)
            }
            Atom::Derived(ref derived) => self.derived(b, derived, guard),
            Atom::Own(_) | Atom::Other(_) => unreachable!("trips are bound"),
        }
    }

    fn derived(&self, b: &mut Builder, derived: &Derived, guard: &mut Guard) -> Value {
        let mut operands: Vec<Value> =
            derived.operands().iter().map(|poly| self.value(b, poly, guard)).collect();
        let zero = b.zero(self.scalar().into());
        if let [test, x, y] = operands[..] {
            let holds = b.compare(Predicate::Le, zero, test);
            return b.select(holds, x, y);
        }
        // The divisor is known to be positive only where the source divided.
        let one = b.int(self.scalar().into(), 1);
        operands[1] = b.int_op(IntOp::SMax, &[operands[1], one]);
        let truncated = b.int_op(IntOp::SRem, &operands);
        let (is_negative, raised) =
            (b.compare(Predicate::Lt, truncated, zero), b.add(truncated, operands[1]));
        let remainder = b.select(is_negative, raised, truncated);
        if let Derived::Remainder(_) = derived {
            return remainder;
        }
        let multiple = b.sub(operands[0], remainder);
        b.int_op(IntOp::SDiv, &[multiple, operands[1]])
    }
}
