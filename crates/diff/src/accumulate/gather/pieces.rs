//! For each element, which work-items send to it.

use kerngrad_ir::{Inst, Op};

use crate::accumulate::lattice::Point;
use crate::index::{Atom, Derived, Facts, Geometry, Guard, Id, Indexing, Poly, Risk, Site};

const MAX_CASES: usize = 27;

/// A set of executions of a site, in which each element has known senders. The pieces of a site
/// hold each of its executions once.
#[derive(PartialEq)]
pub struct Piece {
    /// The loops around the site, from the outside in.
    pub loops: Vec<Walk>,
    /// By dimension.
    pub senders: Vec<Sender>,
    /// What is at least zero for just these executions, in terms of the sender's ids.
    pub tests: Vec<Poly>,
}

/// A loop that is the same for all work-items.
#[derive(Clone, PartialEq)]
pub struct Walk {
    pub inst: Inst,
    pub trips: Poly,
    pub index: Poly,
}

#[derive(PartialEq)]
pub enum Sender {
    /// The coordinate is `sign * id + shift`.
    Shifted { sign: i128, shift: Poly },
    /// The ids from `start` to below `end` all have this coordinate, as at a clamped edge.
    Pinned { coordinate: Poly, start: Poly, end: Poly },
}

impl Piece {
    /// Its tests, and that the sender is in the launch.
    pub fn all_tests(&self, geometry: Geometry) -> Vec<Poly> {
        let in_launch = (0..geometry.rank).flat_map(|d| {
            let id = Poly::from(Atom::id(Id::Global, d));
            [geometry.size(Id::Global, d) - 1 - &id, id]
        });
        in_launch.chain(self.tests.iter().cloned()).collect()
    }
}

impl Sender {
    /// The id of the one sender to `coordinate`, if there is only one.
    pub fn id(&self, coordinate: &Atom) -> Option<Poly> {
        let Self::Shifted { sign, shift } = self else { return None };
        Some((-shift + coordinate.clone()) * *sign)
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
    site: &Site,
    point: &Point,
    guard: &mut Guard,
) -> Option<Vec<Piece>> {
    let loops = walks(indexing, site, guard)?;
    let mut facts = Facts::clone(&site.facts);
    let (mut pending, mut pieces) =
        (vec![Case { digits: point.digits.clone(), tests: Vec::new() }], Vec::new());
    while let Some(case) = pending.pop() {
        match case.digits.iter().find_map(innermost_choice) {
            Some(atom) => pending.extend(case.divide(&atom, &mut facts, guard)?),
            None => {
                let senders =
                    (0..).zip(&case.digits).map(|(d, digit)| sender(&facts, d, digit, &case.tests));
                pieces.push(Piece {
                    loops: loops.clone(),
                    senders: senders.collect::<Option<_>>()?,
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

fn is_id(atom: &Atom) -> bool {
    (0..3).any(|d| *atom == Atom::id(Id::Global, d))
}

/// A derived atom that depends on an id, and on no other such atom.
fn innermost_choice(poly: &Poly) -> Option<Atom> {
    let atom = poly.atoms().find(|atom| atom.as_derived().is_some() && atom.involves(&is_id))?;
    atom.as_derived()?.operands().iter().find_map(innermost_choice).or_else(|| Some(atom.clone()))
}

impl Case {
    /// The cases that can occur, in each of which `atom` is a plain polynomial.
    fn divide(&self, atom: &Atom, facts: &mut Facts, guard: &mut Guard) -> Option<Vec<Self>> {
        let ways = match atom.as_derived()? {
            Derived::Choice([test, a, b]) => {
                vec![(vec![test.clone()], a.clone()), (vec![-test - 1], b.clone())]
            }
            Derived::Remainder([a, period]) if period.is_known_to_host() => {
                let id = a.atoms().find(|atom| is_id(atom))?;
                let is_inside = period - 1 - id.clone();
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

fn sender(facts: &Facts, d: u8, digit: &Poly, tests: &[Poly]) -> Option<Sender> {
    let id = Atom::id(Id::Global, d);
    let (slope, shift) = digit.linear_in(&id)?;
    if let sign @ (1 | -1) = slope.as_constant()? {
        return Some(Sender::Shifted { sign, shift });
    }
    let (mut start, mut end) = (Poly::default(), facts.geometry.size(Id::Global, d));
    for test in tests {
        match test.linear_in(&id).map(|(slope, rest)| (slope.as_constant(), rest))? {
            (Some(1), rest) => start = start.greatest(&-rest),
            (Some(-1), rest) => end = end.least(&(rest + 1)),
            _ => {}
        }
    }
    // Without a test, a whole row of work-items would be summed by one.
    let is_edge = tests.iter().any(|test| test.involves(&|atom| *atom == id));
    (slope.is_zero() && is_edge && !start.is_lost() && !end.is_lost()).then_some(Sender::Pinned {
        coordinate: shift,
        start,
        end,
    })
}
