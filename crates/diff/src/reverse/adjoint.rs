//! The reverse sweep, written as if every primal value were still at hand.
//!
//! The sweep mirrors the primal's regions, and uses the primal's values without regard to scope.
//! [`crate::history`] then makes each such use legal.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use rustc_hash::{FxHashMap, FxHashSet};

use super::induction::trip_counter;
use crate::edit::name_derivative;
use crate::memory::touches;
use crate::prepare::Activity;
use crate::rules::{derivative_type, is_differentiable, pullback};
use crate::shadow::Shadows;

/// The derivatives gathered so far, by primal value. What is absent is zero.
pub(crate) type Adjoints = BTreeMap<Value, Value>;

/// The reverse counterpart of each primal region and loop that has one.
#[derive(Default)]
pub(crate) struct Mirrors {
    pub regions: FxHashMap<Region, Region>,
    pub loops: FxHashMap<Inst, Inst>,
}

/// Builds the body's reverse sweep in a detached region, from the adjoints of what the body yields.
/// Returns the adjoints of the by-value parameters too.
pub(super) fn sweep(
    f: &mut Function,
    activity: &Activity,
    shadows: &Shadows,
    seeds: &[(Value, Value)],
) -> (Mirrors, Adjoints) {
    let shares_shadows = touches(f).iter().any(|touch| {
        touch.writes
            && shadows.get(touch.root).is_some()
            && f.ty(touch.root).space() != Some(Space::Private)
    });
    let mut sweep = Sweep {
        activity,
        shadows,
        shares_shadows,
        relevant: FxHashSet::default(),
        mirrors: Mirrors::default(),
    };
    sweep.mark_relevant(f, f.body);
    let (body, mirror) = (f.body, f.add_region());
    let adjoints = sweep.region(&mut Builder::new(f, mirror), body, seeds);
    (sweep.mirrors, adjoints)
}

struct Sweep<'a> {
    activity: &'a Activity,
    shadows: &'a Shadows,
    /// Whether work-items pass derivatives to each other, so that barriers must be mirrored.
    shares_shadows: bool,
    /// The instructions that have a reverse, or hold one that has.
    relevant: FxHashSet<Inst>,
    mirrors: Mirrors,
}

impl Sweep<'_> {
    fn is_active(&self, f: &Function, value: Value) -> bool {
        f.ty(value).is_float() && self.activity.is_active(value)
    }

    fn mark_relevant(&mut self, f: &Function, region: Region) -> bool {
        let mut any = false;
        for &inst in &f[region].insts {
            let mut relevant = f[inst].results.iter().any(|&result| self.is_active(f, result))
                || f[inst].op.effects().writes && self.shadows.covers(f, inst)
                || self.shares_shadows && matches!(f[inst].op, Op::Barrier(..) | Op::Fence(..));
            for &inner in &f[inst].regions {
                relevant |= self.mark_relevant(f, inner);
            }
            if relevant {
                self.relevant.insert(inst);
            }
            any |= relevant;
        }
        any
    }

    fn add(&self, b: &mut Builder, adjoints: &mut Adjoints, value: Value, term: Value) {
        if self.is_active(b.f, value) {
            let sum = adjoints.get(&value).map_or(term, |&sum| add_sparsely(b, sum, term));
            adjoints.insert(value, sum);
        }
    }

    /// Reverses `region`. Returns what it adds to the adjoints of its parameters and of outer values.
    fn region(&mut self, b: &mut Builder, region: Region, seeds: &[(Value, Value)]) -> Adjoints {
        self.mirrors.regions.insert(region, b.region);
        let mut adjoints = Adjoints::new();
        for &(value, seed) in seeds {
            self.add(b, &mut adjoints, value, seed);
        }
        for inst in b.f[region].insts.clone().into_iter().rev() {
            if !self.relevant.contains(&inst) {
                continue;
            }
            b.location = b.f[inst].location;
            let seeds: Vec<Option<Value>> = (b.f[inst].results.clone().into_iter())
                .map(|result| adjoints.remove(&result).map(|seed| name_derivative(b, result, seed)))
                .collect();
            let seed = seeds.first().copied().flatten();
            match b.f[inst].op.clone() {
                Op::If => self.branch(b, inst, &seeds, &mut adjoints),
                Op::For(_) | Op::Loop => self.repetition(b, inst, &seeds, &mut adjoints),
                op @ (Op::Barrier(..) | Op::Fence(..)) => _ = b.effect(op, &[]),
                _ if self.shadows.covers(b.f, inst) => self.access(b, inst, seed, &mut adjoints),
                op if op.accesses_memory() => {}
                _ => self.operation(b, inst, seed, &mut adjoints),
            }
        }
        adjoints
    }

    fn branch(
        &mut self,
        b: &mut Builder,
        inst: Inst,
        seeds: &[Option<Value>],
        adjoints: &mut Adjoints,
    ) {
        let arms = [0, 1].map(|arm| {
            let (primal, mirror) = (b.f[inst].regions[arm], b.f.add_region());
            let seeds: Vec<(Value, Value)> = (b.f[primal].yields.iter().zip(seeds))
                .filter_map(|(&value, &seed)| Some((value, seed?)))
                .collect();
            (mirror, self.region(&mut b.at(mirror), primal, &seeds))
        });
        let mut changed: Vec<Value> =
            arms.iter().flat_map(|(_, terms)| terms.keys().copied()).collect();
        changed.sort_unstable();
        changed.dedup();
        for (mirror, terms) in &arms {
            let b = &mut b.at(*mirror);
            for value in &changed {
                let parts = [adjoints.get(value), terms.get(value)].into_iter().flatten().copied();
                let sum = parts.reduce(|sum, term| b.add(sum, term));
                let sum = sum.unwrap_or_else(|| b.zero(derivative_type(b.ty(*value))));
                b.f[*mirror].yields.push(sum);
            }
        }
        let sums = b.branch(b.f[inst].args[0], arms.map(|(mirror, _)| mirror));
        for (value, sum) in changed.into_iter().zip(sums) {
            adjoints.insert(value, name_derivative(b, value, sum));
        }
    }

    /// The reverse of either kind of loop is a `For` over the same trips, last to first.
    fn repetition(
        &mut self,
        b: &mut Builder,
        inst: Inst,
        seeds: &[Option<Value>],
        adjoints: &mut Adjoints,
    ) {
        let reverse = empty_reverse_loop(b, inst);
        self.mirrors.loops.insert(inst, reverse);
        let (body, mirror) = (b.f[inst].regions[0], b.f[reverse].regions[0]);
        let carry = |b: &mut Builder, value: Value, initial: Option<Value>| {
            let initial = initial.unwrap_or_else(|| b.zero(derivative_type(b.ty(value))));
            let carried = b.f.add_carried(reverse, initial);
            name_derivative(b, value, carried.param);
            name_derivative(b, value, carried.result);
            carried
        };
        let pairs: Vec<(Carried, Carried)> = (b.f.carried(inst).into_iter().zip(seeds))
            .filter_map(|(primal, &seed)| {
                let is_active = self.is_active(b.f, primal.param) || seed.is_some();
                is_active.then(|| (primal, carry(b, primal.param, seed)))
            })
            .collect();

        let inner = &mut b.at(mirror);
        let seeds: Vec<_> =
            pairs.iter().map(|(primal, adjoint)| (primal.next, adjoint.param)).collect();
        let mut terms = self.region(inner, body, &seeds);
        for (primal, adjoint) in &pairs {
            let next = terms.remove(&primal.param);
            let next = next.unwrap_or_else(|| inner.zero(inner.ty(adjoint.param)));
            inner.f.set_next(reverse, adjoint.param, next);
        }
        for (value, term) in terms {
            let sum = carry(inner, value, adjoints.get(&value).copied());
            let next = inner.add(sum.param, term);
            inner.f.set_next(reverse, sum.param, next);
            adjoints.insert(value, sum.result);
        }
        for (primal, adjoint) in pairs {
            self.add(b, adjoints, primal.initial, adjoint.result);
        }
    }

    /// Reading and adding are each other's reverse, and so are storing and taking.
    fn access(&self, b: &mut Builder, inst: Inst, seed: Option<Value>, adjoints: &mut Adjoints) {
        let InstData { op, args, .. } = b.f[inst].clone();
        let (place, access) = self.shadows.place(b, inst);
        let Some(&value) = args.get(1) else {
            match (op, seed) {
                (Op::Take(_), _) => {
                    let zero = b.zero(derivative_type(b.ty(b.f[inst].results[0])));
                    b.effect(Op::Store(access), &[place, seed.unwrap_or(zero)]);
                }
                (_, Some(seed)) => {
                    b.effect(Op::Accumulate(access, Contention::Scattered), &[place, seed]);
                }
                (_, None) => {}
            }
            return;
        };
        let adds = matches!(op, Op::Accumulate(..) | Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _));
        let read = if adds { Op::Load(access) } else { Op::Take(access) };
        let term = b.value(read, &[place], derivative_type(b.ty(value)));
        let term = if let Op::Atomic(AtomicOp::Sub, _) = op { b.neg(term) } else { term };
        self.add(b, adjoints, value, term);
    }

    fn operation(&self, b: &mut Builder, inst: Inst, seed: Option<Value>, adjoints: &mut Adjoints) {
        let Some(seed) = seed else { return };
        let args = b.f[inst].args.clone();
        let wanted: Vec<bool> = (args.iter().enumerate())
            .map(|(i, &arg)| self.is_active(b.f, arg) && is_differentiable(b.f, inst, i))
            .collect();
        if !wanted.contains(&true) {
            return;
        }
        for (arg, term) in args.into_iter().zip(pullback(b, inst, seed, &wanted)) {
            if let Some(term) = term {
                self.add(b, adjoints, arg, term);
            }
        }
    }
}

fn empty_reverse_loop(b: &mut Builder, inst: Inst) -> Inst {
    let (counting, bounds) = match b.f[inst].op {
        Op::For(counting) => (counting, b.f[inst].args[..3].to_vec()),
        _ => {
            let counter = trip_counter(b.f, inst);
            let one = b.int(b.ty(counter.result), 1);
            (Counting::default(), vec![counter.initial, counter.result, one])
        }
    };
    let (body, primal_index) = (b.f.add_region(), super::induction::index(b.f, inst));
    let index = b.f.add_region_param(body, b.ty(bounds[0]));
    b.f[index].name = b.f[primal_index].name.clone();
    let counting = Counting { descending: !counting.descending, ..counting };
    b.inst(Op::For(counting), &bounds, &[], &[body])
}

/// The reverse of `v.x` is a vector with one lane that is not zero. Adding such vectors lane by
/// lane leaves no sums of zeros, so that a lane that a loop only passes on is seen to be unchanged.
fn add_sparsely(b: &mut Builder, x: Value, y: Value) -> Value {
    let is_zero = |f: &Function, lane| f.as_constant(lane).and_then(Constant::real) == Some(0.0);
    let parts = [x, y].map(|vector| match b.f.definition(vector) {
        Some((Op::Construct, lanes)) => Some(lanes.to_vec()),
        _ => None,
    });
    if !parts.iter().flatten().flatten().any(|&lane| is_zero(b.f, lane)) {
        return b.add(x, y);
    }
    let [xs, ys] = parts;
    let (xs, ys) = (xs.unwrap_or_else(|| b.lanes(x)), ys.unwrap_or_else(|| b.lanes(y)));
    let sums = xs.into_iter().zip(ys).map(|(x, y)| match (is_zero(b.f, x), is_zero(b.f, y)) {
        (true, _) => y,
        (_, true) => x,
        _ => b.add(x, y),
    });
    let sums: Vec<Value> = sums.collect();
    b.construct(&sums)
}
