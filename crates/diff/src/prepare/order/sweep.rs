//! Loops that fold all of a shuffled array into something that its order does not change.

use std::collections::{BTreeMap, BTreeSet};

use kerngrad_ir::{
    AtomicOp, Carried, Function, Inst, InstData, IntOp, MathFn, Op, Predicate, Value,
};
use rustc_hash::{FxHashMap, FxHashSet};

use super::Shuffled;
use crate::prepare::affine::Affine;

/// The instructions with effects or regions that `value` is computed from.
pub fn sources(f: &Function, value: Value) -> BTreeSet<Inst> {
    let (mut seen, mut found) = (FxHashSet::default(), BTreeSet::new());
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match f.producer(value).filter(|&inst| seen.insert(inst)) {
            Some(inst) if f[inst].op.is_pure() => pending.extend(&f[inst].args),
            Some(inst) => _ = found.insert(inst),
            None => {}
        }
    }
    found
}

/// The loads from shuffled memory whose order does not matter.
pub fn order_free_loads(f: &Function, insts: &[Inst], shuffled: &Shuffled) -> FxHashSet<Inst> {
    let loops = insts.iter().copied().filter(|&inst| matches!(f[inst].op, Op::For(_)));
    loops.filter_map(|inst| Sweep::check(f, shuffled, inst)).flatten().collect()
}

/// What a value in the loop has to do with the order of the trips. Most have nothing.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Role {
    /// It is computed from the index.
    Position,
    /// This carried value, with terms folded in.
    Total(Value),
    /// Whether a term beats this carried value.
    Beats(Value),
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Fold {
    Sum,
    Product,
    Least,
    Greatest,
    Integer(IntOp),
}

struct Sweep<'a> {
    f: &'a Function,
    shuffled: &'a Shuffled,
    roles: FxHashMap<Value, Role>,
    folds: FxHashMap<Value, Fold>,
    /// The loads from each root whose addresses follow the index.
    loads: BTreeMap<Value, Vec<Inst>>,
}

impl<'a> Sweep<'a> {
    fn check(f: &'a Function, shuffled: &'a Shuffled, inst: Inst) -> Option<Vec<Inst>> {
        let (roles, folds, loads) = Default::default();
        let mut sweep = Self { f, shuffled, roles, folds, loads };
        let (body, carried) = (f[inst].regions[0], f.carried(inst));
        sweep.roles.insert(f[body].params[0], Role::Position);
        sweep.roles.extend(carried.iter().map(|c| (c.param, Role::Total(c.param))));
        f[body].insts.iter().try_for_each(|&inner| sweep.visit(inner))?;
        let folds = |c: &Carried| sweep.roles.get(&c.next) == Some(&Role::Total(c.param));
        let (_, first) = shuffled.get_key_value(sweep.loads.keys().next()?)?;
        let one_order = sweep.loads.keys().all(|root| shuffled[root] == *first);
        let whole = sweep.loads.keys().all(|&root| sweep.visits_each_once(inst, root));
        (carried.iter().all(folds) && one_order && whole)
            .then(|| sweep.loads.into_values().flatten().collect())
    }

    /// Whether each trip reads one record of `root`, and the trips cover all that were written.
    fn visits_each_once(&self, inst: Inst, root: Value) -> bool {
        let f = self.f;
        let index = f[f[inst].regions[0]].params[0];
        let mut places = self.loads[&root].iter().map(|&load| Affine::of(f, f[load].args[0]));
        let Some(Affine { terms, .. }) = places.clone().next() else { return false };
        let &[(_, stride @ 1..)] = terms.as_slice() else { return false };
        let one_record = places
            .all(|place| place.terms == [(index, stride)] && (0..stride).contains(&place.constant));
        let &[first, end, step, ..] = f[inst].args.as_slice() else { return false };
        let size = f.as_variable(root).map(|variable| variable.layout.size() as i64);
        let to_capacity = f.as_int(end).is_some_and(|end| end.checked_mul(stride) == size);
        let end = match f.definition(end) {
            Some((Op::Convert(_), &[count])) => count,
            _ => end,
        };
        let counts = |pointer| {
            self.shuffled[&root].iter().any(|&ticket| {
                matches!(f[ticket].op, Op::Atomic(..))
                    && f.root(f[ticket].args[0]) == f.root(pointer)
            })
        };
        let to_count = matches!(f.definition(end), Some((Op::Load(_) | Op::Atomic(..), &[p, ..])) if counts(p));
        one_record
            && (f.as_int(first), f.as_int(step)) == (Some(0), Some(1))
            && (to_count || to_capacity)
    }

    /// Gives `None` where the order of the trips may show.
    fn visit(&mut self, inst: Inst) -> Option<()> {
        let f = self.f;
        let InstData { op, args, results, regions, .. } = &f[inst];
        let roles: Vec<Option<Role>> =
            args.iter().map(|arg| self.roles.get(arg).copied()).collect();
        let role = match (op, roles.as_slice()) {
            (Op::If, _) => {
                regions.iter().flat_map(|&arm| &f[arm].insts).try_for_each(|&inner| {
                    let unguarded = roles[0].is_none() || f[inner].op.is_pure();
                    self.visit(inner).filter(|()| unguarded)
                })?;
                return results.iter().enumerate().try_for_each(|(i, &result)| {
                    self.choose(result, args[0], [0, 1].map(|arm| f[regions[arm]].yields[i]))
                });
            }
            (Op::Select, _) => return self.choose(results[0], args[0], [args[1], args[2]]),
            (Op::Load(_), &[Some(Role::Position)]) => {
                let root = f.root(args[0]);
                self.loads.entry(root).or_default().push(inst);
                return self.shuffled.contains_key(&root).then_some(());
            }
            _ if roles.iter().all(Option::is_none) => {
                let commutes = matches!(op, Op::Accumulate(..) | Op::Atomic(AtomicOp::Add, _));
                return (commutes || !(op.effects().writes || op.has_regions())).then_some(());
            }
            _ if op.is_pure() && roles.iter().flatten().all(|&role| role == Role::Position) => {
                Role::Position
            }
            _ => self.total(op, &roles)?,
        };
        self.roles.insert(results[0], role);
        Some(())
    }

    fn total(&mut self, op: &Op, roles: &[Option<Role>]) -> Option<Role> {
        use IntOp::*;
        let mut given = roles.iter().enumerate().filter_map(|(at, &role)| Some((at, role?)));
        let ((at, Role::Total(carried)), None) = (given.next()?, given.next()) else { return None };
        let fold = match (op, at) {
            (Op::Compare(Predicate::Lt | Predicate::Le), _) => return Some(Role::Beats(carried)),
            (Op::Add | Op::Int(WrappingAdd), _) | (Op::Sub | Op::Int(WrappingSub), 0) => Fold::Sum,
            (Op::Math(MathFn::Fma | MathFn::Mad, _), 2) => Fold::Sum,
            (Op::Mul | Op::Int(WrappingMul), _) | (Op::Div, 0) => Fold::Product,
            (Op::Math(MathFn::Fmin, _), _) => Fold::Least,
            (Op::Math(MathFn::Fmax, _), _) => Fold::Greatest,
            (&Op::Int(op @ (And | Or | Xor | SMin | SMax | UMin | UMax)), _) => Fold::Integer(op),
            _ => return None,
        };
        self.fold(carried, fold)
    }

    /// A carried value may be folded in one way only.
    fn fold(&mut self, carried: Value, fold: Fold) -> Option<Role> {
        (*self.folds.entry(carried).or_insert(fold) == fold).then_some(Role::Total(carried))
    }

    fn choose(&mut self, result: Value, condition: Value, arms: [Value; 2]) -> Option<()> {
        let role = match [condition, arms[0], arms[1]].map(|value| self.roles.get(&value).copied())
        {
            [None, None, None] => return Some(()),
            [None, Some(Role::Total(first)), Some(Role::Total(second))] if first == second => {
                Role::Total(first)
            }
            [Some(Role::Beats(carried)), ..] => match *self.f.definition(condition)?.1 {
                [low, high] if [low, high] == arms => self.fold(carried, Fold::Least)?,
                [low, high] if [high, low] == arms => self.fold(carried, Fold::Greatest)?,
                _ => return None,
            },
            _ => return None,
        };
        self.roles.insert(result, role);
        Some(())
    }
}
