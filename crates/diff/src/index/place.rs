//! What is known in one region, and integers read there as polynomials.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::atom::Reading;
use super::{Atom, Facts, Geometry, Guard, Guarded, Poly, Range, Risk, Truths, Unknown};

/// Values further than this from the one being read are opaque.
const MAX_DEPTH: u32 = 40;

/// How the bits of a value relate to its polynomial.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum View {
    Exact {
        signed: bool,
    },
    /// They differ by a multiple of two to the width.
    Wrapped,
}

#[derive(Clone)]
pub struct Place<'f> {
    pub(super) f: &'f Function,
    pub facts: Facts,
    /// Whether the region runs whenever the facts hold, and not just only then.
    pub is_exact: bool,
    truths: Truths,
    /// The indices and counters of the loops around, and whether each is signed.
    pub(super) counters: FxHashMap<Value, (bool, Guarded<Poly>)>,
    read: FxHashMap<(Value, View), Guarded<Poly>>,
    depth: u32,
}

impl<'f> Place<'f> {
    pub fn of(f: &'f Function, nesting: &Nesting, geometry: Geometry, region: Region) -> Self {
        let mut place = Self {
            f,
            facts: Facts::new(geometry),
            is_exact: true,
            truths: Truths::default(),
            counters: FxHashMap::default(),
            read: FxHashMap::default(),
            depth: 0,
        };
        for region in nesting.outwards(region).collect::<Vec<_>>().into_iter().rev() {
            nesting.owner(region).into_iter().for_each(|owner| place.enter(owner, region));
        }
        place
    }

    /// Moves into `region` of the instruction `owner`, which is here.
    pub(super) fn enter(&mut self, owner: Inst, region: Region) {
        let f = self.f;
        match f[owner].op {
            Op::If => {
                self.is_exact &= self.suppose(f[owner].args[0], f[owner].regions[0] == region)
            }
            Op::For(counting) => self.enter_for(owner, !counting.unsigned),
            _ => self.is_exact = false,
        }
        if f[owner].op.is_loop() {
            self.find_counters(owner);
            // Reading a step may have met a counter before it was known to be one.
            self.read.clear();
        }
    }

    /// Adds what follows from a condition's value. Returns whether the new facts imply it in turn.
    pub fn suppose(&mut self, condition: Value, truth: bool) -> bool {
        let parts = self.truths.assume(self.f, condition, truth).into_iter();
        parts.fold(true, |all, (part, truth)| self.assume(part, truth).is_some() && all)
    }

    /// The start, end and step of a `For`.
    pub fn bounds(&mut self, inst: Inst, guard: &mut Guard) -> [Poly; 3] {
        let InstData { op, args, .. } = &self.f[inst];
        let signed = !matches!(op, Op::For(Counting { unsigned: true, .. }));
        [0, 1, 2].map(|i| self.read(args[i], signed).under(guard))
    }

    fn enter_for(&mut self, inst: Inst, signed: bool) {
        let (f, mut guard) = (self.f, Guard::default());
        let [start, end, step] = self.bounds(inst, &mut guard);
        let index = Guarded { value: start + step * Atom::trip(inst), guard };
        self.facts.assume(end - 1 - &index.value, index.guard.clone());
        self.define(f[f[inst].regions[0]].params[0], signed, index);
    }

    /// Carried values that grow by the same amount on each trip, without wrapping.
    fn find_counters(&mut self, inst: Inst) {
        let f = self.f;
        let truths = match f[inst].op {
            Op::For(Counting { descending: false, .. }) => Truths::default(),
            Op::Loop => Truths::of_trip(f, inst, true),
            _ => return,
        };
        for Carried { initial, param, next, .. } in f.carried(inst) {
            let (step, sign) = match f.definition(truths.resolve(f, next)) {
                _ if !f.ty(param).is_int() || f.ty(param).is_vector() => continue,
                Some((Op::Add, &[a, b])) if a == param || b == param => {
                    (if a == param { b } else { a }, 1)
                }
                Some((Op::Sub, &[a, b])) if a == param => (b, -1),
                _ => continue,
            };
            let Guarded { value: step, mut guard } = self.read(step, true);
            if step.is_known_to_host() {
                let value =
                    self.read(initial, true).under(&mut guard) + step * sign * Atom::trip(inst);
                self.define(param, true, Guarded { value, guard });
            }
        }
    }

    fn define(&mut self, value: Value, signed: bool, poly: Guarded<Poly>) {
        self.counters.insert(value, (signed, poly));
    }

    /// Adds facts that say the same as a condition's value, if there are any.
    fn assume(&mut self, condition: Value, truth: bool) -> Option<()> {
        let (Guarded { value: test, guard }, predicate) = self.test(condition)?;
        match (
            matches!(predicate, Predicate::Eq | Predicate::Ne),
            truth != (predicate == Predicate::Ne),
        ) {
            (false, true) => self.facts.assume(test, guard),
            (false, false) => self.facts.assume(-test - 1, guard),
            (true, true) => {
                [-&test, test].into_iter().for_each(|p| self.facts.assume(p, guard.clone()))
            }
            (true, false) => {
                let attempts =
                    [Risk::None, Risk::Hope].map(|risk| [(risk, test.clone()), (risk, -&test)]);
                let (side, proof) = (attempts.into_iter().flatten()).find_map(|(risk, side)| {
                    self.facts.prove(&side, risk).map(|proof| (side, proof))
                })?;
                self.facts.assume(side - 1, guard.and(&proof));
            }
        }
        Some(())
    }

    /// The outcome of a comparison of scalar integers, if the facts settle it.
    pub fn decide(&mut self, condition: Value) -> Option<Guarded<bool>> {
        let (Guarded { value: test, guard }, predicate) = self.test(condition)?;
        let cases = match predicate {
            Predicate::Eq | Predicate::Ne => {
                [&test - 1, -test - 1].map(|goal| (goal, predicate == Predicate::Ne))
            }
            _ => [(test.clone(), true), (-test - 1, false)],
        };
        cases.into_iter().find_map(|(goal, value)| {
            Some(Guarded { value, guard: self.certainly(&goal)?.and(&guard) })
        })
    }

    /// A bound that is the least of several holds if each does, which elimination would not find.
    fn certainly(&self, goal: &Poly) -> Option<Guard> {
        let candidates = goal.atoms().filter(|atom| atom.is_known_to_host()).find_map(|atom| {
            let (_, a, b) = atom.as_derived()?.as_extremum()?;
            Some([a, b].map(|candidate| goal.with(atom, candidate)))
        });
        self.facts
            .prove(goal, Risk::None)
            .or_else(|| candidates?.iter().map(|goal| self.certainly(goal)).collect())
    }

    /// For an ordering, what is at least zero just when it holds; else the operands' difference.
    pub(super) fn test(&mut self, condition: Value) -> Option<(Guarded<Poly>, Predicate)> {
        use Predicate::*;
        let (&Op::Compare(predicate), &[a, b]) = self.f.definition(condition)? else { return None };
        if !self.f.ty(a).is_int() || self.f.ty(a).is_vector() {
            return None;
        }
        let (signed, mut guard) = (!matches!(predicate, ULt | ULe), Guard::default());
        let [a, b] = [a, b].map(|value| self.read(value, signed).under(&mut guard));
        let value = b - a - i128::from(matches!(predicate, Lt | ULt));
        Some((Guarded { value, guard }, predicate))
    }

    /// The exact value of a scalar integer.
    pub fn read(&mut self, value: Value, signed: bool) -> Guarded<Poly> {
        self.view(value, View::Exact { signed })
    }

    /// How many bytes `pointer` is into its root.
    pub fn offset(&mut self, pointer: Value) -> Guarded<Poly> {
        let (address, mut guard) = (self.f.address(pointer), Guard::default());
        let constant = Poly::from(i128::from(address.constant));
        let value = address.terms.into_iter().fold(constant, |sum, (index, stride)| {
            sum + self.read(index, true).under(&mut guard) * i128::from(stride as i64)
        });
        Guarded { value, guard }
    }

    pub(super) fn view(&mut self, value: Value, view: View) -> Guarded<Poly> {
        let value = self.truths.resolve(self.f, value);
        if let Some(poly) = self.read.get(&(value, view)) {
            return poly.clone();
        }
        let mut guard = Guard::default();
        self.depth += 1;
        let poly =
            (self.depth < MAX_DEPTH).then(|| self.compute(value, view, &mut guard)).flatten();
        self.depth -= 1;
        let poly = match poly.filter(|poly| !poly.is_lost()) {
            Some(value) => Guarded { value, guard },
            None => {
                let signed = view != View::Exact { signed: false };
                Guarded::always(Atom::Own(Unknown::Opaque(self.reading(value, signed))).into())
            }
        };
        self.read.insert((value, view), poly.clone());
        poly
    }

    pub(super) fn reading(&self, value: Value, signed: bool) -> Reading {
        Reading { value, bits: self.f.ty(value).scalar().map_or(64, Scalar::bits), signed }
    }

    fn compute(&mut self, value: Value, view: View, guard: &mut Guard) -> Option<Poly> {
        let (poly, natural) = self.natural(value, view, guard)?;
        let View::Exact { signed } = view else { return Some(poly) };
        let Range { low, high } = self.reading(value, signed).range();
        let goals = match natural {
            _ if natural == view => vec![],
            View::Exact { signed: true } => vec![poly.clone()],
            View::Exact { signed: false } => vec![-&poly + high],
            View::Wrapped => vec![&poly - low, -&poly + high],
        };
        for goal in goals {
            guard.include(&self.facts.prove(&goal, Risk::Routine)?);
        }
        Some(poly)
    }
}
