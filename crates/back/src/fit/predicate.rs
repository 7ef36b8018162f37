//! Emulated sub-groups meet at work-group barriers, which every work-item must reach.
//!
//! So a branch or loop that holds a sub-group operation, and on which sub-groups may disagree, is
//! run by all of them. Each sub-group is active or not as a whole: an inactive one takes part in
//! collectives and barriers, with values that nobody uses, and skips everything else.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{
    Builder, Collective, Combine, Counting, Function, Inst, IntOp, Nesting, Op, Predicate, Region,
    Scope, Value, ValueMap,
};
use rustc_hash::FxHashSet;

use super::counting;

pub fn make_sub_groups_converge(f: &mut Function) {
    let is_sub_group = |op: &Op| {
        matches!(op, Op::Collective(Scope::SubGroup, _) | Op::Barrier(Scope::SubGroup, _))
    };
    let insts = f.walk(f.body);
    if !insts.iter().any(|&inst| is_sub_group(&f[inst].op)) {
        return;
    }
    let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
    let diverges = |inst: Inst| uniformity.control(f[inst].regions[0]) < Level::WorkGroup;
    let (mut outermost, mut convergent) = (FxHashSet::default(), FxHashSet::default());
    for inst in insts.into_iter().filter(|&inst| f[inst].op.effects().convergent) {
        let ancestors = || nesting.ancestors(nesting.parent(inst));
        convergent.extend(ancestors().chain([inst]));
        if is_sub_group(&f[inst].op) {
            outermost.extend(ancestors().filter(|&outer| diverges(outer)).last());
        }
    }
    f.rewrite(|b, inst| {
        outermost.contains(&inst).then(|| {
            let all = b.bool(true);
            Predication { convergent: &convergent, map: ValueMap::default() }.control(b, inst, all)
        })
    });
}

struct Predication<'a> {
    /// Collectives and barriers, and the instructions around them.
    convergent: &'a FxHashSet<Inst>,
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
        if insts.is_empty() {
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

    /// Everybody makes as many trips as the sub-group with the most.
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
        let most = b.collective(Scope::WorkGroup, Collective::Reduce(Combine::UMax), &[own]);
        let by_trips = Counting { unsigned: true, ..Counting::default() };
        b.for_loop(by_trips, [zero, most, one], &args[3..], |b, mut trip, carried| {
            let active = b.compare(Predicate::ULt, trip, own);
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

    /// Everybody goes on while any sub-group does.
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
            let any = b.collective(Scope::WorkGroup, Collective::Reduce(Combine::Or), &[again]);
            (any, [vec![again], next].concat())
        });
        results[1..].to_vec()
    }
}
