//! For each element, which work-items send to it.

use kerngrad_ir::{Inst, Op};

use crate::accumulate::lattice::{Lattice, MAX_STEP, Point};
use crate::index::{Atom, Derived, Facts, Guard, Id, Indexing, Poly, Risk, Site, Unknown};

const MAX_CASES: usize = 27;

/// A set of executions of a site, in which each element has known senders. The pieces of a site
/// hold each of its executions once.
#[derive(PartialEq)]
pub struct Piece {
    /// The loops around the site, from the outside in.
    pub loops: Vec<Walk>,
    /// The ids and trips of which every value may send to one element, with how many there are.
    pub free: Vec<(Atom, Poly)>,
    /// By axis.
    pub senders: Vec<Sender>,
    /// What is at least zero for just these executions, in terms of their ids and trips.
    pub tests: Vec<Poly>,
}

/// A loop that is the same for all work-items.
#[derive(Clone, PartialEq)]
pub struct Walk {
    pub inst: Inst,
    trips: Poly,
    pub index: Poly,
}

/// Which values of an axis's counter send to a coordinate.
#[derive(PartialEq)]
pub struct Sender {
    pub counter: Atom,
    /// How many values the counter takes.
    pub count: Poly,
    pub route: Route,
}

#[derive(PartialEq)]
pub enum Route {
    /// The coordinate is `sign * counter + shift`.
    Shifted { sign: i128, shift: Poly },
    /// The coordinate is `step * counter + shift`, so only some coordinates have a sender.
    Strided { step: i128, shift: Poly },
    /// All from `start` to below `end` have this coordinate, as at a clamped edge.
    Pinned { coordinate: Poly, start: Poly, end: Poly },
}

impl Piece {
    /// Its tests, and that the sender exists.
    pub fn all_tests(&self) -> Vec<Poly> {
        let exists = self.senders.iter().flat_map(|Sender { counter, count, .. }| {
            [count - 1 - counter.clone(), counter.clone().into()]
        });
        exists.chain(self.tests.iter().cloned()).collect()
    }
}

impl Sender {
    fn of(counter: &Atom, count: Poly, digit: &Poly, tests: &[Poly]) -> Option<Self> {
        let (slope, shift) = digit.linear_in(counter)?;
        let route = match slope.as_constant()? {
            sign @ (1 | -1) => Route::Shifted { sign, shift },
            step @ 2..=MAX_STEP => Route::Strided { step, shift },
            // Without a test, a whole row of work-items would be summed by one.
            0 if tests.iter().any(|test| test.involves(&|atom| atom == counter)) => {
                let (mut start, mut end) = (Poly::default(), count.clone());
                for test in tests {
                    match test
                        .linear_in(counter)
                        .map(|(slope, rest)| (slope.as_constant(), rest))?
                    {
                        (Some(1), rest) => start = start.greatest(&-rest),
                        (Some(-1), rest) => end = end.least(&(rest + 1)),
                        _ => {}
                    }
                }
                (!start.is_lost() && !end.is_lost()).then_some(Route::Pinned {
                    coordinate: shift,
                    start,
                    end,
                })?
            }
            _ => return None,
        };
        Some(Self { counter: counter.clone(), count, route })
    }

    /// If there is just one, it in terms of the coordinate, for which the counter then stands.
    pub fn only(&self) -> Option<Poly> {
        let Route::Shifted { sign, shift } = &self.route else { return None };
        Some((-shift + self.counter.clone()) * *sign)
    }
}

/// Digits that are right where the tests hold.
#[derive(Clone)]
struct Case {
    digits: Vec<Poly>,
    tests: Vec<Poly>,
}

pub fn of(
    indexing: &Indexing,
    lattice: &Lattice,
    site: &Site,
    point: &Point,
    guard: &mut Guard,
) -> Option<Vec<Piece>> {
    let loops = walks(indexing, site, guard)?;
    let count = |counter: &Atom| match *counter {
        Atom::Own(Unknown::Id(id, dimension)) => Some(indexing.geometry.size(id, dimension)),
        _ => Some(loops.iter().find(|walk| Atom::trip(walk.inst) == *counter)?.trips.clone()),
    };
    let is_counter = |atom: &Atom| lattice.axis_of(atom).is_some();
    let ids = lattice.absent.iter().map(|&d| Atom::id(Id::Global, d));
    let free =
        ids.chain(loops.iter().map(|walk| Atom::trip(walk.inst))).filter(|atom| !is_counter(atom));
    let free: Vec<(Atom, Poly)> =
        free.map(|atom| Some((atom.clone(), count(&atom)?))).collect::<Option<_>>()?;
    let (mut facts, mut pieces) = (Facts::clone(&site.facts), Vec::new());
    let mut pending = vec![Case { digits: point.digits.clone(), tests: Vec::new() }];
    while let Some(case) = pending.pop() {
        match case.digits.iter().find_map(|digit| innermost_choice(digit, &is_counter)) {
            Some(atom) => pending.extend(case.divide(&atom, &is_counter, &mut facts, guard)?),
            None => {
                let senders = lattice.axes.iter().zip(&case.digits).map(|(axis, digit)| {
                    Sender::of(&axis.counter, count(&axis.counter)?, digit, &case.tests)
                });
                let senders = senders.collect::<Option<_>>()?;
                pieces.push(Piece {
                    loops: loops.clone(),
                    free: free.clone(),
                    senders,
                    tests: case.tests,
                });
            }
        }
        if pending.len() + pieces.len() > MAX_CASES {
            return None;
        }
    }
    Some(pieces)
}

fn walks(indexing: &Indexing, site: &Site, guard: &mut Guard) -> Option<Vec<Walk>> {
    let Indexing { f, nesting, .. } = indexing;
    let walks = nesting.loops(f, nesting.parent(site.inst)).map(|inst| {
        let Op::For(_) = f[inst].op else { return None };
        let [start, end, step] = indexing.place(nesting.parent(inst)).bounds(inst, guard);
        let step = step.as_constant().filter(|&step| step > 0)?;
        let trips = (end - &start + step - 1).quotient(&step.into());
        let is_common = trips.is_known_to_host() && start.is_known_to_host();
        is_common.then(|| Walk { inst, trips, index: start + Poly::from(step) * Atom::trip(inst) })
    });
    let mut walks: Vec<Walk> = walks.collect::<Option<_>>()?;
    walks.reverse();
    Some(walks)
}

/// A derived atom that depends on a counter, and on no other such atom.
fn innermost_choice(poly: &Poly, is_counter: &impl Fn(&Atom) -> bool) -> Option<Atom> {
    let atom =
        poly.atoms().find(|atom| atom.as_derived().is_some() && atom.involves(is_counter))?;
    let mut operands = atom.as_derived()?.operands().iter();
    operands
        .find_map(|operand| innermost_choice(operand, is_counter))
        .or_else(|| Some(atom.clone()))
}

impl Case {
    /// The cases that can occur, in each of which `atom` is a plain polynomial.
    fn divide(
        &self,
        atom: &Atom,
        is_counter: &impl Fn(&Atom) -> bool,
        facts: &mut Facts,
        guard: &mut Guard,
    ) -> Option<Vec<Self>> {
        let ways = match atom.as_derived()? {
            Derived::Choice([test, a, b]) => {
                vec![(vec![test.clone()], a.clone()), (vec![-test - 1], b.clone())]
            }
            Derived::Remainder([a, period]) if period.is_known_to_host() => {
                let is_inside = period - 1 - a.atoms().find(|atom| is_counter(atom))?.clone();
                let proof = facts.prove(&is_inside, Risk::Hope)?;
                facts.assume(is_inside, proof);
                guard.include(&facts.and(&self.tests).within(
                    a,
                    &-period,
                    &(period * 3 - 1),
                    Risk::Arguments,
                )?);
                let turns = (-1..=2).map(|turn| a - period * turn);
                turns.map(|value| (vec![value.clone(), period - 1 - &value], value)).collect()
            }
            _ => return None,
        };
        let mut cases = Vec::new();
        let facts = facts.and(&self.tests);
        'ways: for (tests, value) in ways {
            let digits = self.digits.iter().map(|digit| digit.with(atom, &value)).collect();
            let mut case = Self { digits, tests: self.tests.clone() };
            for test in tests {
                if let Some(proof) = facts.prove(&(-&test - 1), Risk::Arguments) {
                    guard.include(&proof);
                    continue 'ways;
                }
                match facts.prove(&test, Risk::Arguments) {
                    Some(proof) => guard.include(&proof),
                    None => case.tests.push(test),
                }
            }
            cases.push(case);
        }
        Some(cases)
    }
}
