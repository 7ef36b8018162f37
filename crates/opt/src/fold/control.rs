//! Folds branches and loops, and tracks what a branch's condition says inside its arms.

use kerngrad_ir::{Builder, Constant, Inst, IntOp, Op, Region, Type, Value};
use rustc_hash::FxHashMap;

use super::logic::has_plain_negation;
use super::{Expression, Folder, Learnt};
use crate::loops::LoopTest;
use crate::query::{invertible, is_undefined, opposite};
use crate::trips;

/// So many facts at most are drawn from one condition. That of a late `case` holds all earlier ones.
const MAX_FACTS: usize = 64;

impl Folder<'_> {
    pub(super) fn control(&mut self, inst: Inst, region: Region) {
        match self.f[inst].op {
            Op::If => self.branch(inst, region),
            _ => self.repeat(inst, region),
        }
    }

    /// Records the value of `condition` and of what follows from it.
    pub(super) fn assume(&mut self, condition: Value, holds: bool) {
        let mut pending = vec![(condition, holds)];
        for _ in 0..MAX_FACTS {
            let Some((condition, holds)) = pending.pop() else { break };
            if self.replaced[condition].is_some() || self.f.as_constant(condition).is_some() {
                continue;
            }
            self.replaced[condition] = Some(self.truth(holds));
            self.learnt.push(Learnt::Condition(condition));
            match (self.f.definition(condition), holds) {
                (Some((Op::Int(IntOp::Not), &[x])), _) => pending.push((x, !holds)),
                (Some((Op::Int(IntOp::And), &[x, y])), true)
                | (Some((Op::Int(IntOp::Or), &[x, y])), false) => {
                    pending.extend([(x, holds), (y, holds)]);
                }
                _ => {}
            }
            if let Some((predicate, x, y)) = invertible(self.f, condition) {
                let (predicate, x, y) = opposite(predicate, x, y);
                let key = Expression::new(&Op::Compare(predicate), &[x, y], Type::BOOL);
                pending.extend(self.available.get(&key).map(|&inverse| (inverse, !holds)));
                let value = self.truth(!holds);
                self.make_available(key, value);
            }
        }
    }

    fn truth(&mut self, holds: bool) -> Value {
        self.f.constant(Constant::int(Type::BOOL, holds.into()))
    }

    fn branch(&mut self, inst: Inst, region: Region) {
        self.orient(inst, region);
        let (condition, arms) = (self.f[inst].args[0], self.f[inst].regions.clone());
        if let Some(holds) = self.decided(condition) {
            let taken = arms[usize::from(!holds)];
            self.splice(taken, region);
            return self.replace_results(inst, &self.f[taken].yields.clone());
        }
        self.region(arms[0], Some((condition, true)));
        self.region(arms[1], Some((condition, false)));
        let mut distinct = FxHashMap::default();
        for (i, result) in self.f[inst].results.clone().into_iter().enumerate() {
            let yields = [0, 1].map(|arm| self.f[arms[arm]].yields[i]);
            let first = *distinct.entry(yields).or_insert(result);
            let twin = (first != result).then_some(first);
            if let Some(value) = self.without_branch(inst, region, yields).or(twin) {
                self.replace(result, value);
            }
        }
        self.keep(inst, region);
    }

    fn decided(&self, condition: Value) -> Option<bool> {
        self.f.as_bool(condition).or(is_undefined(self.f, condition).then_some(false))
    }

    /// Puts the code in the first arm where that needs no `not`.
    fn orient(&mut self, inst: Inst, region: Region) {
        let condition = self.f[inst].args[0];
        let [first, second] = [0, 1].map(|arm| self.f[self.f[inst].regions[arm]].insts.is_empty());
        let negated = matches!(self.f.definition(condition), Some((Op::Int(IntOp::Not), _)));
        if negated || (first && !second && has_plain_negation(self.f, condition)) {
            let negation = self.build(inst, region, |b| b.not(condition));
            self.f[inst].args[0] = self.current(negation);
            self.f[inst].regions.swap(0, 1);
            self.changed = true;
        }
    }

    /// A result of the `If` that can be had without it.
    fn without_branch(&mut self, inst: Inst, region: Region, [x, y]: [Value; 2]) -> Option<Value> {
        if !self.is_in_scope(x) || !self.is_in_scope(y) {
            return None;
        }
        let has_constant = self.f.as_bool(x).or(self.f.as_bool(y)).is_some();
        let folds = x == y
            || is_undefined(self.f, x)
            || is_undefined(self.f, y)
            || (has_constant && self.f.ty(x) == Type::BOOL);
        let condition = self.f[inst].args[0];
        folds.then(|| self.build(inst, region, |b: &mut Builder| b.select(condition, x, y)))
    }

    fn repeat(&mut self, inst: Inst, region: Region) {
        let body = self.f[inst].regions[0];
        let is_loop = self.f[inst].op == Op::Loop;
        let runs_once =
            is_loop && self.decided(self.current(self.f[body].yields[0])) == Some(false);
        match if runs_once { Some(1) } else { trips::constant(self.f, inst) } {
            Some(0) => self.replace_results(inst, &self.f[inst].args.clone()[3..]),
            Some(1) => self.only_trip(inst, region),
            _ => {
                self.invariant_carried(inst);
                self.region(body, None);
                self.keep(inst, region);
            }
        }
    }

    fn only_trip(&mut self, inst: Inst, region: Region) {
        let (body, carried) = (self.f[inst].regions[0], self.f.carried(inst));
        if matches!(self.f[inst].op, Op::For(_)) {
            self.replace(self.f[body].params[0], self.f[inst].args[0]);
        }
        for carried in &carried {
            self.replace(carried.param, carried.initial);
        }
        self.splice(body, region);
        let next: Vec<Value> = carried.iter().map(|carried| carried.next).collect();
        self.replace_results(inst, &next);
    }

    /// Replaces the carried values that are the same on every trip, or the same at every exit.
    fn invariant_carried(&mut self, inst: Inst) {
        let test = LoopTest::of(self.f, inst);
        let always_runs = self.f[inst].op == Op::Loop;
        for carried in self.f.carried(inst) {
            let sides = test.map_or([carried.next; 2], |test| test.sides(self.f, carried.next));
            let [staying, leaving] = sides.map(|value| self.current(value));
            let starts_undefined = is_undefined(self.f, carried.initial);
            if [carried.param, carried.initial].contains(&staying) || is_undefined(self.f, staying)
            {
                self.replace(carried.param, carried.initial);
            } else if starts_undefined && self.is_in_scope(staying) {
                self.replace(carried.param, staying);
            }
            let leaving = self.current(leaving);
            let ends_fixed = always_runs || starts_undefined || leaving == carried.initial;
            if ends_fixed && self.is_in_scope(leaving) {
                self.replace(carried.result, leaving);
            }
        }
    }
}
