//! Takes loops out of divergent branches, so that the whole group can reduce on each trip.
//!
//! `if (c) { before; for (…) body; after }` becomes
//! `if (c) before; for (…) if (c) body; if (c) after`. Legal when the loop's bounds can be computed
//! whatever `c` is: each work-item then does just what it did.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use kerngrad_opt::trips;

use crate::edit::{insert, position};
use crate::index::Truths;

/// Does it to every loop that updates, on each trip, another address common to the group.
pub fn loops(f: &mut Function) -> bool {
    std::iter::from_fn(|| Exit::find(f).map(|exit| exit.perform(f))).count() > 0
}

/// Does it to the loop `inst` and to those around it, as far as their bounds allow.
pub fn leave_branches(f: &mut Function, inst: Inst) {
    let next = |f: &Function| {
        let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
        let loops = nesting.loops(f, f[inst].regions[0]);
        let counted = loops.filter(|&inst| matches!(f[inst].op, Op::For(_)));
        counted
            .filter_map(|inst| Exit::of(f, &nesting, inst))
            .find(|exit| uniformity.control(exit.arm) < Level::WorkGroup)
    };
    while let Some(exit) = next(f) {
        exit.perform(f);
    }
}

/// A loop that can leave the `If` that it is directly in.
struct Exit {
    inst: Inst,
    arm: Region,
    branch: Inst,
    outside: Region,
}

impl Exit {
    fn find(f: &Function) -> Option<Self> {
        let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
        let is_common = |value| uniformity.value(value) >= Level::WorkGroup;
        let is_wanted = |&inst: &Inst| {
            let pointer =
                f[inst].args.first().copied().filter(|_| matches!(f[inst].op, Op::Accumulate(..)));
            pointer.is_some_and(|pointer| {
                is_common(pointer) && f.ty(pointer).space() == Some(Space::Global)
            })
        };
        f.walk(f.body).into_iter().filter(is_wanted).find_map(|site| {
            // Loops inside the one that the address varies in are left by summing in a register.
            let mut around = nesting.loops(f, nesting.home(f, f[site].args[0])).peekable();
            let loops: Vec<Inst> = around.peek().is_some().then(|| around.collect())?;
            let is_even = |&inst: &Inst| {
                matches!(f[inst].op, Op::For(_))
                    && f[inst].args[..3].iter().all(|&bound| is_common(bound))
            };
            let movable = loops.iter().all(is_even).then_some(loops)?.into_iter();
            movable
                .filter_map(|inst| Self::of(f, &nesting, inst))
                .find(|exit| uniformity.control(exit.arm) < Level::WorkGroup)
        })
    }

    fn of(f: &Function, nesting: &Nesting, inst: Inst) -> Option<Self> {
        let arm = nesting.parent(inst);
        let branch = nesting.owner(arm).filter(|&branch| f[branch].op == Op::If)?;
        let (exit, hoisted) =
            (Self { inst, arm, branch, outside: nesting.parent(branch) }, hoistable(f, arm, inst));
        let is_at_hand = |&bound: &Value| {
            nesting.home(f, bound) != arm
                || f.producer(bound).is_some_and(|inst| hoisted.contains(&inst))
        };
        let has_collective = f.walk(arm).into_iter().any(|inst| f[inst].op.effects().convergent);
        // An end such as `n - 1u` may be huge just when nobody takes the branch.
        let may_wrap = matches!(f[inst].op, Op::For(Counting { unsigned: true, .. }))
            && matches!(
                f.definition(f[inst].args[1]),
                Some((Op::Int(IntOp::WrappingSub | IntOp::WrappingAdd), _))
            );
        (!has_collective && !may_wrap && f[inst].args[..3].iter().all(is_at_hand)).then_some(exit)
    }

    /// The parts of the branch's condition that the group agrees on. They may be all that keeps
    /// the loop short, so it makes no trips unless they hold.
    fn shared_conditions(&self, f: &Function, condition: Value, truth: bool) -> Vec<(Value, bool)> {
        let (nesting, uniformity) = (Nesting::of(f), Uniformity::of(f));
        let mut parts = Truths::default().assume(f, condition, truth);
        parts.retain(|&(part, _)| {
            uniformity.value(part) >= Level::WorkGroup
                && nesting.encloses(nesting.home(f, part), self.outside)
        });
        if f.as_int(f[self.inst].args[1]).is_some() { Vec::new() } else { parts }
    }

    fn perform(&self, f: &mut Function) {
        let (condition, truth) = (f[self.branch].args[0], f[self.branch].regions[0] == self.arm);
        let shared = self.shared_conditions(f, condition, truth);
        let (hoisted, split) =
            (hoistable(f, self.arm, self.inst), position(f, self.arm, self.inst));
        let mut before: Vec<Inst> = f[self.arm].insts.drain(..=split).collect();
        before.retain(|inst| *inst != self.inst && !hoisted.contains(inst));
        let (place, location) = (position(f, self.outside, self.branch), f[self.branch].location);
        let map = insert(f, self.outside, place, location, |b| {
            hoisted.into_iter().for_each(|inst| b.append(inst));
            let map = conditionally(b, condition, truth, before);
            for (test, truth) in shared {
                let [start, end] = [0, 1].map(|i| b.f[self.inst].args[i]);
                let [yes, no] = if truth { [end, start] } else { [start, end] };
                b.f[self.inst].args[1] = b.select(test, yes, no);
            }
            b.append(self.inst);
            map
        });
        trips::guard(f, self.inst, truth, |_, _| condition);
        map.apply(&mut f[self.inst].args);
        for region in [f[self.inst].regions[0], self.arm] {
            f.replace_uses(region, |value| map.get(value));
        }
    }
}

/// Places `insts` under a condition, and returns what stands for their results after it.
fn conditionally(b: &mut Builder, condition: Value, truth: bool, insts: Vec<Inst>) -> ValueMap {
    // Addresses are computed again, to stay chains of offsets from their roots.
    let (offsets, others): (Vec<Inst>, Vec<Inst>) =
        insts.iter().partition(|&&inst| matches!(b.f[inst].op, Op::Offset { .. }));
    let defined: Vec<Value> = others.iter().flat_map(|&inst| b.f[inst].results.clone()).collect();
    let zeros = defined.iter().map(|&value| b.zero(b.ty(value))).collect();
    let mut arms = [b.region(&[], |_, _| defined.clone()), b.region(&[], |_, _| zeros)];
    b.f[arms[0]].insts = insts;
    arms.rotate_left(usize::from(!truth));
    let mut map = ValueMap::default();
    map.insert_all(&defined, &b.branch(condition, arms));
    offsets.into_iter().for_each(|inst| _ = b.copy(inst, &mut map));
    map
}

/// The integer and pointer arithmetic of `arm`, up to `end`, that can be done before the branch.
fn hoistable(f: &Function, arm: Region, end: Inst) -> Vec<Inst> {
    let (mut hoisted, mut staying) = (Vec::new(), Vec::new());
    for &inst in f[arm].insts.iter().take_while(|&&inst| inst != end) {
        let InstData { op, args, results, .. } = &f[inst];
        let is_free = op.is_speculatable() && !args.iter().any(|arg| staying.contains(arg));
        if is_free && !results.iter().any(|&result| f.ty(result).is_float()) {
            hoisted.push(inst);
        } else {
            staying.extend(results);
        }
    }
    hoisted
}
