//! Takes barriers and collectives out of branches, for drivers of which nothing is known.
//!
//! Emulated sub-groups meet at work-group barriers, which every work-item must reach, even where
//! sub-groups take different paths. And PoCL 3.1 miscompiles a barrier under a branch, even one on
//! which the whole group agrees.
//!
//! So everybody runs such a branch or loop, either active or not. An inactive work-item takes part
//! in collectives and barriers, with values that nobody uses, and skips everything else.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{
    Builder, Collective, Combine, Counting, Function, Inst, IntOp, Nesting, Op, Predicate, Region,
    Scope, Value, ValueMap,
};
use rustc_hash::FxHashSet;

use super::counting;

pub fn converge(f: &mut Function) {
    let mut meetings = f.walk(f.body);
    meetings.retain(|&inst| f[inst].op.effects().convergent);
    if meetings.is_empty() {
        return;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let (mut outermost, mut convergent) = (FxHashSet::default(), FxHashSet::default());
    for inst in meetings {
        let ancestors = || nesting.ancestors(nesting.parent(inst));
        let is_branch = |outer: Inst| f[outer].op == Op::If;
        let is_sub_group = matches!(
            f[inst].op,
            Op::Collective(Scope::SubGroup, _) | Op::Barrier(Scope::SubGroup, _)
        );
        convergent.extend(ancestors().chain([inst]));
        if is_sub_group || ancestors().any(is_branch) {
            let diverges = |outer: Inst| uniformity.control(f[outer].regions[0]) < Level::WorkGroup;
            outermost
                .extend(ancestors().filter(|&outer| is_branch(outer) || diverges(outer)).last());
        }
    }
    f.rewrite(|b, inst| {
        outermost.contains(&inst).then(|| {
            let (all, map) = (b.bool(true), ValueMap::default());
            Predication { convergent: &convergent, uniformity: &uniformity, map }
                .control(b, inst, all)
        })
    });
}

struct Predication<'a> {
    /// Collectives and barriers, and the instructions around them.
    convergent: &'a FxHashSet<Inst>,
    uniformity: &'a Uniformity,
    map: ValueMap,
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
        let mut guarded = Vec::new();
        for inst in b.f[region].insts.clone() {
            let is_harmless = guarded.is_empty() && b.f[inst].op.is_speculatable();
            if !is_harmless && !self.convergent.contains(&inst) {
                guarded.push(inst);
                continue;
            }
            self.guard(b, &std::mem::take(&mut guarded), active);
            if b.f[inst].op.has_regions() {
                let results = self.control(b, inst, active);
                self.map.insert_all(&b.f[inst].results, &results);
            } else {
                b.copy(inst, &mut self.map);
            }
        }
        self.guard(b, &guarded, active);
        self.map.get_all(&b.f[region].yields)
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
        match b.f[inst].op {
            Op::For(counting) => self.counted_loop(b, counting, &args, regions[0], active),
            Op::Loop => self.general_loop(b, &args, regions[0], active),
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
    fn agree(&self, b: &mut Builder, body: Region, combine: Combine, own: Value) -> Value {
        if self.uniformity.control(body) >= Level::WorkGroup {
            own
        } else {
            b.collective(Scope::WorkGroup, Collective::Reduce(combine), &[own])
        }
    }

    /// Everybody makes as many trips as the work-item with the most.
    fn counted_loop(
        &mut self,
        b: &mut Builder,
        counting: Counting,
        args: &[Value],
        body: Region,
        active: Value,
    ) -> Vec<Value> {
        let ty = b.ty(args[0]);
        let (zero, one) = (b.zero(ty), b.int(ty, 1));
        let mut own = counting::trips(b, counting, args);
        if b.f.as_bool(active) != Some(true) {
            own = b.select(active, own, zero);
        }
        let most = self.agree(b, body, Combine::UMax, own);
        let by_trips = Counting { unsigned: true, ..Counting::default() };
        b.for_loop(by_trips, [zero, most, one], &args[3..], |b, mut trip, carried| {
            let active =
                if most == own { b.bool(true) } else { b.compare(Predicate::ULt, trip, own) };
            b.named("active", active);
            if counting.descending {
                let last = b.int_op(IntOp::WrappingSub, &[own, one]);
                trip = b.int_op(IntOp::WrappingSub, &[last, trip]);
            }
            let index = counting::index(b, args, trip);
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
        body: Region,
        active: Value,
    ) -> Vec<Value> {
        let results = b.repeat(&[&[active], initial].concat(), |b, params| {
            let (active, carried) = (b.named("active", params[0]), &params[1..]);
            self.map.insert_all(&b.f[body].params, carried);
            let yields = self.region(b, body, active);
            let next = select_all(b, active, &yields[1..], carried);
            let again = b.and(active, yields[0]);
            let any = self.agree(b, body, Combine::Or, again);
            (any, [vec![again], next].concat())
        });
        results[1..].to_vec()
    }
}
