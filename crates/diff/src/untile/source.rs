//! What each cell of a tile holds, as a rule about its position.

use kerngrad_ir::*;
use rustc_hash::FxHashMap;

use super::Needs;
use super::cells::{Cells, is_given_by, without_remainders};
use crate::accumulate::Repeatable;
use crate::index::{
    Atom, Emitter, Facts, Guard, Guarded, Indexing, Place, Poly, Risk, Site, choice,
};

/// A tile whose stores choose among more values is no plain copy.
const MAX_CASES: usize = 32;

/// A cell has what `buffer` has at `offset` if all the `tests` are at least zero, and else `fill`.
/// The polynomials are [of positions](super::cells).
pub struct Source {
    cells: Cells,
    buffer: Value,
    access: Access,
    offset: Poly,
    tests: Vec<Poly>,
    fill: Option<Value>,
}

/// The executions of a store in which each choice of its value goes one way.
#[derive(Clone)]
struct Case<'f> {
    place: Place<'f>,
    coordinates: Vec<Poly>,
    value: Value,
    /// For the choices that have them, from the outside in: tests that hold together only if the
    /// choice goes the other way.
    missed: Vec<Vec<Guarded<Poly>>>,
}

impl Source {
    /// The rule is put together from what the stores do, and then proved of each.
    pub fn of(
        indexing: &Indexing,
        stores: &[Site],
        load: &Site,
        guard: &mut Guard,
    ) -> Option<Self> {
        let (f, cells) = (indexing.f, Cells::of(load)?);
        let (mut copies, mut tests, mut fill) = (Vec::new(), Vec::new(), None);
        for mut case in Case::all(indexing, &cells, stores, guard)? {
            let facts = cells.split_facts(&case.place.facts);
            if let Some((pointer, access)) = buffer_read(f, case.value) {
                let offset = case.place.offset(pointer).under(guard);
                copies.push(((f.root(pointer), access), offset, case.coordinates, facts));
                continue;
            }
            f.as_constant(case.value).filter(|_| *fill.get_or_insert(case.value) == case.value)?;
            let failed = case.missed.into_iter().rev().find_map(|missed| {
                let restated = missed.into_iter().map(|test| {
                    cells.of_position(&test.under(guard), &case.coordinates, &facts, guard)
                });
                restated.collect::<Option<Vec<Poly>>>()
            })?;
            tests.extend(failed);
        }
        tests.sort();
        tests.dedup();
        let ((buffer, access), offset) = copies.iter().find_map(|(read, offset, at, facts)| {
            Some((*read, cells.of_position(offset, at, facts, guard)?))
        })?;
        for (read, actual, at, facts) in &copies {
            let error = without_remainders(&(cells.at(&offset, at) - cells.split(actual)));
            let proof = facts.within(&error, &0.into(), &0.into(), Risk::None);
            guard.include(&proof.filter(|_| *read == (buffer, access))?);
            for test in &tests {
                guard.include(&prove(facts, &cells.at(test, at))?);
            }
        }
        Some(Self { cells, buffer, access, offset, tests, fill })
    }

    /// Replaces `loads` in `f`, which is a copy of the analysed kernel. Returns the buffer.
    pub fn read_through(
        &self,
        indexing: &Indexing,
        f: &mut Function,
        loads: &[Site],
        needs: &mut Needs,
    ) -> Option<Value> {
        let reads = loads.iter().map(|load| Some((load.inst, self.read(indexing, load, needs)?)));
        let reads: FxHashMap<Inst, Read> = reads.collect::<Option<_>>()?;
        f.rewrite(|b, inst| {
            let Read { offset, tests, loops } = reads.get(&inst)?;
            let (guard, ty) = (&mut needs.guard, b.ty(b.f[inst].results[0]));
            let emitter = loops.iter().fold(Emitter::narrow(), |emitter, (around, most)| {
                let InstData { args, regions, .. } = b.f[*around].clone();
                let trip = b.sub(b.f[regions[0]].params[0], args[0]);
                emitter.with_at_most(Atom::trip(*around), b.convert(trip, Scalar::I32), most, guard)
            });
            let is_inside = emitter.all(b, tests, guard);
            let fill = self.fill.unwrap_or_else(|| b.zero(ty));
            let load = |b: &mut Builder| {
                let pointer = emitter.address(b, self.buffer, offset, ty, guard);
                vec![b.value(Op::Load(self.access), &[pointer], ty)]
            };
            Some(b.if_else(is_inside, load, |_| vec![fill]))
        });
        Some(self.buffer)
    }

    fn read(&self, indexing: &Indexing, load: &Site, needs: &mut Needs) -> Option<Read> {
        let (Indexing { f, nesting, .. }, cells) = (indexing, &self.cells);
        let facts = cells.split_facts(&load.facts);
        let at = cells.coordinates(&load.offset.value, &facts, &mut needs.guard)?;
        let inside = facts.and(&Vec::from_iter(self.tests.iter().map(|test| cells.at(test, &at))));
        needs.guard.include(&inside.prove(&cells.at(&self.offset, &at), Risk::Arguments)?);
        needs.reach(f, self.buffer, &cells.at(&self.offset, &at), load.ty, &inside)?;

        let loops = nesting.loops(f, nesting.parent(load.inst)).filter_map(|inst| {
            let counts = matches!(f[inst].op, Op::For(_)) && f.as_int(f[inst].args[2]) == Some(1);
            let most = facts.upper_bounds(&Atom::trip(inst).into()).into_iter().next();
            Some((inst, most.filter(|_| counts)?.under(&mut needs.guard)))
        });
        let loops: Vec<(Inst, Poly)> = loops.collect();
        let trips = Vec::from_iter(loops.iter().map(|&(inst, _)| Atom::trip(inst)));
        let near = |poly| Some(cells.near_own(poly, &at)).filter(|poly| is_given_by(poly, &trips));
        let tests = self.tests.iter().map(near).collect::<Option<_>>()?;
        Some(Read { offset: near(&self.offset)?, tests, loops })
    }
}

/// The rule for the cell of one load, in terms of global ids and the trips of these loops.
struct Read {
    offset: Poly,
    tests: Vec<Poly>,
    /// Each with a bound on its trips.
    loops: Vec<(Inst, Poly)>,
}

/// A store may rely on a launch that ends with the buffer.
fn prove(facts: &Facts, goal: &Poly) -> Option<Guard> {
    let mut plain = facts.clone();
    plain.known.iter_mut().for_each(|fact| fact.value = without_remainders(&fact.value));
    let goal = without_remainders(goal);
    let stated = plain.known.iter().find(|fact| fact.value == goal);
    stated.map(|fact| fact.guard.clone()).or_else(|| plain.prove(&goal, Risk::Hope))
}

/// The address, if `value` is loaded from a buffer that nobody writes.
pub fn buffer_read(f: &Function, value: Value) -> Option<(Value, Access)> {
    let inst = f.producer(value)?;
    let (&Op::Load(access), &[pointer]) = (&f[inst].op, &f[inst].args[..]) else { return None };
    let is_buffer = f.param_index(f.root(pointer)).is_some()
        && matches!(f.ty(pointer).space(), Some(Space::Global | Space::Constant));
    (is_buffer && Repeatable::of(f).contains(f, inst)).then_some((pointer, access))
}

impl<'f> Case<'f> {
    fn all(
        indexing: &Indexing<'f>,
        cells: &Cells,
        stores: &[Site],
        guard: &mut Guard,
    ) -> Option<Vec<Self>> {
        let Indexing { f, nesting, .. } = indexing;
        let (mut pending, mut cases) = (Vec::new(), Vec::new());
        for store in stores.iter().rev() {
            let region = nesting.parent(store.inst);
            let missed = nesting.outwards(region).filter_map(|arm| {
                let branch = nesting.owner(arm).filter(|&inst| f[inst].op == Op::If)?;
                tests(
                    &indexing.place(nesting.parent(branch)),
                    f[branch].args[0],
                    f[branch].regions[0] != arm,
                )
            });
            let mut missed: Vec<_> = missed.collect();
            missed.reverse();
            let facts = cells.split_facts(&store.facts);
            let coordinates = cells.coordinates(&store.offset.value, &facts, guard)?;
            pending.push(Self {
                place: indexing.place(region),
                coordinates,
                value: f[store.inst].args[1],
                missed,
            });
        }
        while let Some(case) = pending.pop() {
            match choice(f, case.value) {
                Some([condition, ..]) if f.ty(condition).is_vector() => return None,
                Some([condition, a, b]) => {
                    pending.extend([(b, false), (a, true)].map(|(value, truth)| {
                        let mut case = Self { value, ..case.clone() };
                        case.missed.extend(tests(&case.place, condition, !truth));
                        case.place.suppose(condition, truth);
                        case
                    }))
                }
                None => cases.push(case),
            }
            if pending.len() + cases.len() > MAX_CASES {
                return None;
            }
        }
        Some(cases)
    }
}

/// What is at least zero, all together, only if the condition has this value.
fn tests(place: &Place, condition: Value, truth: bool) -> Option<Vec<Guarded<Poly>>> {
    let (mut place, before) = (place.clone(), place.facts.known.len());
    let is_exact = place.suppose(condition, truth);
    Some(place.facts.known.split_off(before)).filter(|tests| is_exact && !tests.is_empty())
}
