//! Makes every work-item run a branch or loop that holds barriers or collectives, either active or
//! not. An inactive work-item takes part in those, and skips everything else.

use kerngrad_ir::analysis::Uniformity;
use kerngrad_ir::{
    Builder, Collective, Combine, Counting, Function, Inst, IntOp, Nesting, Op, Predicate, Region,
    Scope, Value, ValueMap,
};
use rustc_hash::{FxHashMap, FxHashSet};

use crate::trips;

/// Who reaches the collectives of a function, before it is predicated.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Attendance {
    /// All of their scope or none, so nobody uses what the inactive give. Afterwards the whole
    /// work-group reaches them, under no branch.
    Whole,
    /// Any part of their scope. The inactive give what changes no result, or zero if they are read.
    Partial,
}

/// Predicates the branches and loops in `outermost`, with all that they hold.
pub fn predicate(
    f: &mut Function,
    outermost: &FxHashSet<Inst>,
    uniformity: &Uniformity,
    attendance: Attendance,
) {
    let (nesting, mut scopes) = (Nesting::of(f), FxHashMap::default());
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op.effects().convergent) {
        let own =
            if attendance == Attendance::Whole { Scope::WorkGroup } else { scope_of(&f[inst].op) };
        for outer in nesting.ancestors(nesting.parent(inst)).chain([inst]) {
            let scope = scopes.entry(outer).or_insert(own);
            *scope = if own == Scope::WorkGroup { own } else { *scope };
        }
    }
    f.rewrite(|b, inst| {
        outermost.contains(&inst).then(|| {
            let (all, map, guarded) = (b.bool(true), ValueMap::default(), FxHashSet::default());
            Predication { scopes: &scopes, uniformity, attendance, map, guarded }
                .control(b, inst, all)
        })
    });
}

/// Brings the work-items that have left, or gone another way, to each collective and barrier.
pub(crate) fn converge(f: &mut Function) -> bool {
    let mut meetings = f.walk(f.body);
    meetings.retain(|&inst| matches!(f[inst].op, Op::Collective(..) | Op::Barrier(..)));
    if meetings.is_empty() {
        return false;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let ancestors = |inst| nesting.ancestors(nesting.parent(inst));
    let outermost_for = |inst: Inst| {
        let level = scope_of(&f[inst].op).into();
        ancestors(inst).filter(|&outer| uniformity.control(f[outer].regions[0]) < level).last()
    };
    let all = FxHashSet::from_iter(meetings.into_iter().filter_map(outermost_for));
    let is_outermost = |&inst: &Inst| !ancestors(inst).any(|outer| all.contains(&outer));
    let outermost = FxHashSet::from_iter(all.iter().copied().filter(is_outermost));
    predicate(f, &outermost, &uniformity, Attendance::Partial);
    !outermost.is_empty()
}

/// Who must reach a convergent operation.
pub(crate) fn scope_of(op: &Op) -> Scope {
    match *op {
        Op::Collective(scope, _) | Op::Barrier(scope, _) => scope,
        _ => Scope::WorkGroup,
    }
}

struct Predication<'a> {
    /// Collectives and barriers, and the instructions around them, with the widest scope in each.
    scopes: &'a FxHashMap<Inst, Scope>,
    uniformity: &'a Uniformity,
    attendance: Attendance,
    map: ValueMap,
    /// The original values that only the active are sure to have.
    guarded: FxHashSet<Value>,
}

fn both(b: &mut Builder, active: Value, condition: Value) -> Value {
    let both = if b.f.as_bool(active) == Some(true) { condition } else { b.and(active, condition) };
    b.named("active", both)
}

fn select_all(
    b: &mut Builder,
    condition: Value,
    then: &[Value],
    otherwise: &[Value],
) -> Vec<Value> {
    if b.f.as_bool(condition) == Some(true) {
        return then.to_vec();
    }
    then.iter()
        .zip(otherwise)
        .map(|(&then, &otherwise)| b.select(condition, then, otherwise))
        .collect()
}

impl Predication<'_> {
    fn region(&mut self, b: &mut Builder, region: Region, active: Value) -> Vec<Value> {
        let mut pending = Vec::new();
        for inst in b.f[region].insts.clone() {
            if self.is_harmless(b.f, inst, &pending) {
                if b.f[inst].args.iter().any(|arg| self.guarded.contains(arg)) {
                    self.guarded.extend(&b.f[inst].results);
                }
                b.copy(inst, &mut self.map);
                continue;
            }
            self.guarded.extend(&b.f[inst].results);
            if !self.scopes.contains_key(&inst) {
                pending.push(inst);
                continue;
            }
            self.guard(b, &std::mem::take(&mut pending), active);
            if b.f[inst].op.has_regions() {
                let results = self.control(b, inst, active);
                self.map.insert_all(&b.f[inst].results, &results);
            } else {
                self.meet(b, inst, active);
            }
        }
        self.guard(b, &pending, active);
        self.map.get_all(&b.f[region].yields)
    }

    /// Whether everybody may run `inst`, ahead of those that await their guard.
    fn is_harmless(&self, f: &Function, inst: Inst, pending: &[Inst]) -> bool {
        let data = &f[inst];
        data.op.is_speculatable()
            && match self.attendance {
                Attendance::Whole => pending.is_empty(),
                // Floats stay under their branch, for the sake of the derivative.
                Attendance::Partial => {
                    let waits =
                        |&arg: &Value| f.producer(arg).is_some_and(|it| pending.contains(&it));
                    !data.args.iter().any(waits) && !f.ty(data.results[0]).is_float()
                }
            }
    }

    fn meet(&mut self, b: &mut Builder, inst: Inst, active: Value) {
        let (&Op::Collective(scope, mut kind), Attendance::Partial) =
            (&b.f[inst].op, self.attendance)
        else {
            b.copy(inst, &mut self.map);
            return;
        };
        let mut args = self.map.get_all(&b.f[inst].args);
        let neutral = neutral(b, kind, args[0]);
        args[0] = match b.f.definition(args[0]) {
            // A vote keeps its shape.
            Some((Op::Select, &[holds, vote, none]))
                if none == neutral && !b.ty(holds).is_vector() =>
            {
                let holds = both(b, active, holds);
                b.select(holds, vote, none)
            }
            _ => b.select(active, args[0], neutral),
        };
        // The inactive may not know the operand on which the others agree.
        if b.f[inst].args.get(1).is_some_and(|operand| self.guarded.contains(operand)) {
            if kind == Collective::ShuffleXor {
                let own = b.member(scope);
                args[1] = b.int_op(IntOp::Xor, &[own, args[1]]);
            }
            kind = Collective::Shuffle;
        }
        let result = b.collective(scope, kind, &args);
        self.map.insert(b.f[inst].results[0], result);
    }

    /// Whether a branch or loop can stay as it is, because the inactive would run it alike.
    fn is_agreed(&self, f: &Function, inst: Inst) -> bool {
        let deciding = match f[inst].op {
            Op::If => &f[inst].args[..1],
            Op::For(_) => &f[inst].args[..3],
            _ => return false,
        };
        let is_common = |value: &Value| {
            let is_uniform = self.uniformity.value(*value) >= self.scopes[&inst].into();
            f.as_constant(*value).is_some() || (is_uniform && !self.guarded.contains(value))
        };
        self.attendance == Attendance::Partial && deciding.iter().all(is_common)
    }

    /// Runs `insts` only where active. Elsewhere their results are zero.
    fn guard(&mut self, b: &mut Builder, insts: &[Inst], active: Value) {
        if insts.is_empty() || b.f.as_bool(active) == Some(true) {
            for &inst in insts {
                b.copy(inst, &mut self.map);
            }
            return;
        }
        let results: Vec<Value> =
            insts.iter().flat_map(|&inst| b.f[inst].results.clone()).collect();
        let zeros = b.types(&results).into_iter().map(|ty| b.zero(ty)).collect();
        let run = |b: &mut Builder| {
            for &inst in insts {
                b.copy(inst, &mut self.map);
            }
            self.map.get_all(&results)
        };
        let outside = b.if_else(active, run, |_| zeros);
        self.map.insert_all(&results, &outside);
    }

    fn control(&mut self, b: &mut Builder, inst: Inst, active: Value) -> Vec<Value> {
        let (args, regions) = (self.map.get_all(&b.f[inst].args), b.f[inst].regions.clone());
        let (is_agreed, scope) = (self.is_agreed(b.f, inst), self.scopes[&inst]);
        let params = &b.f[regions[0]].params;
        self.guarded.extend(params.iter().skip(is_agreed.into()));
        match b.f[inst].op {
            Op::If if is_agreed => {
                let arms =
                    [0, 1].map(|arm| b.region(&[], |b, _| self.region(b, regions[arm], active)));
                b.branch(args[0], arms)
            }
            Op::For(counting) if is_agreed => b.for_loop(
                counting,
                [args[0], args[1], args[2]],
                &args[3..],
                |b, index, carried| {
                    self.map.insert_all(&b.f[regions[0]].params, &[&[index], carried].concat());
                    self.region(b, regions[0], active)
                },
            ),
            Op::For(counting) => self.counted_loop(b, counting, &args, (regions[0], scope), active),
            Op::Loop => self.general_loop(b, &args, (regions[0], scope), active),
            _ => {
                let conditions = [args[0], b.not(args[0])];
                let [then, otherwise] = [0, 1].map(|arm| {
                    let active = both(b, active, conditions[arm]);
                    self.region(b, regions[arm], active)
                });
                select_all(b, args[0], &then, &otherwise)
            }
        }
    }

    /// Combines what the work-items want of a loop, unless they are known to want the same.
    fn agree(
        &self,
        b: &mut Builder,
        body: Region,
        scope: Scope,
        combine: Combine,
        own: Value,
    ) -> Value {
        if self.uniformity.control(body) >= scope.into() {
            own
        } else {
            b.collective(scope, Collective::Reduce(combine), &[own])
        }
    }

    /// Everybody makes as many trips as the work-item with the most.
    fn counted_loop(
        &mut self,
        b: &mut Builder,
        counting: Counting,
        args: &[Value],
        (body, scope): (Region, Scope),
        active: Value,
    ) -> Vec<Value> {
        let ty = b.ty(args[0]);
        let (zero, one) = (b.zero(ty), b.int(ty, 1));
        let own = trips::count(b, counting, args);
        let mut own = b.named("trips", own);
        if b.f.as_bool(active) != Some(true) {
            own = b.select(active, own, zero);
        }
        let most = self.agree(b, body, scope, Combine::UMax, own);
        let by_trips = Counting { unsigned: true, ..Counting::default() };
        b.for_loop(by_trips, [zero, most, one], &args[3..], |b, mut trip, carried| {
            let active =
                if most == own { b.bool(true) } else { b.compare(Predicate::ULt, trip, own) };
            b.named("active", active);
            if counting.descending {
                let last = b.int_op(IntOp::WrappingSub, &[own, one]);
                trip = b.int_op(IntOp::WrappingSub, &[last, trip]);
            }
            let index = trips::index(b, args, trip);
            self.map.insert_all(&b.f[body].params, &[&[index], carried].concat());
            let next = self.region(b, body, active);
            select_all(b, active, &next, carried)
        })
    }

    /// Everybody goes on while anybody does.
    fn general_loop(
        &mut self,
        b: &mut Builder,
        initial: &[Value],
        (body, scope): (Region, Scope),
        active: Value,
    ) -> Vec<Value> {
        let results = b.repeat(&[&[active], initial].concat(), |b, params| {
            let (active, carried) = (b.named("active", params[0]), &params[1..]);
            self.map.insert_all(&b.f[body].params, carried);
            let yields = self.region(b, body, active);
            let next = select_all(b, active, &yields[1..], carried);
            let again = b.and(active, yields[0]);
            let any = self.agree(b, body, scope, Combine::Or, again);
            (any, [vec![again], next].concat())
        });
        results[1..].to_vec()
    }
}

/// What leaves a collective's result as it is.
fn neutral(b: &mut Builder, kind: Collective, like: Value) -> Value {
    use Collective::*;
    let ty = b.ty(like);
    let (Reduce(combine) | InclusiveScan(combine) | ExclusiveScan(combine)) = kind else {
        return b.zero(ty);
    };
    let lowest = i64::MIN >> (64 - 8 * ty.element().bytes());
    let (real, integer) = match combine {
        Combine::Add | Combine::Or | Combine::Xor | Combine::UMax => (0.0, 0),
        Combine::Mul => (1.0, 1),
        Combine::Min => (f64::INFINITY, !lowest),
        Combine::Max => (f64::NEG_INFINITY, lowest),
        Combine::And | Combine::UMin => (0.0, -1),
    };
    if ty.is_float() { b.float(ty, real) } else { b.int(ty, integer) }
}
