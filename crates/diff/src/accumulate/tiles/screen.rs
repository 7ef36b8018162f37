//! Screening: where few trips pass a cutoff, a first loop only notes which do, and a second runs those.
//!
//! The first has no branch, so its loads and arithmetic overlap from trip to trip. In the second each
//! lane takes its own trips, so a sub-group makes as many as its busiest lane.
//!
//! Legal where rotation is, if a trip that fails the cutoff has no effect. The first loop carries on
//! as though every trip failed, so what follows the test must be safe to run on any values.

use kerngrad_ir::*;

use super::blocks::Block;
use super::sparse::Cutoff;
use super::walk::Walk;
use crate::Topic;
use crate::accumulate::lowering::{Context, Pass};
use crate::accumulate::memory::{Sum, is_accumulate};
use crate::edit::{insert, position};

/// One bit for each trip.
const MASK_BITS: i64 = 32;
/// The first loop is unrolled, so the test must take no more instructions than this.
const MAX_INSTRUCTIONS: usize = 64;

pub struct Screen(Cutoff);

impl Screen {
    pub fn of(
        f: &Function,
        nesting: &Nesting,
        walk: &Walk,
        cutoff: Cutoff,
        context: &mut Context,
    ) -> Option<Self> {
        let mut outside = f.walk(walk.body);
        outside.retain(|&inst| !nesting.encloses(cutoff.within, nesting.parent(inst)));
        let is_safe = |&inst: &Inst| match &f[inst].op {
            op if nesting.position(inst) > nesting.position(cutoff.branch) => {
                op.is_speculatable() || *op == Op::If
            }
            op => !is_accumulate(op) && !op.is_loop(),
        };
        let applies = context.allows(Pass::Screen)
            && nesting.encloses(walk.body, nesting.parent(cutoff.branch))
            && outside.len() <= MAX_INSTRUCTIONS
            && outside.iter().all(is_safe);
        applies.then(|| {
            let text = "while few trips pass this test, they are found first and run alone".into();
            context.note(f[cutoff.branch].location, Topic::Lowered, text);
            Self(cutoff)
        })
    }

    /// Runs the block's trips, of which there are at most `width`.
    pub fn run(
        &self,
        b: &mut Builder,
        walk: &Walk,
        block: &Block,
        width: Value,
        initial: &[Value],
    ) -> Vec<Value> {
        let [zero, one, bits] = [0, 1, MASK_BITS].map(|number| b.int(Type::I32, number));
        b.for_loop(Counting::default(), [zero, width, bits], initial, |b, first, carried| {
            let mask = Sum::start(b, "passed", Type::I32);
            let left = b.sub(width, first);
            let count = b.int_op(IntOp::SMin, &[left, bits]);
            let unrolled = Counting { unroll: true, ..Counting::default() };
            let sums = b.for_loop(unrolled, [zero, count, one], carried, |b, bit, carried| {
                let nth = b.add(first, bit);
                block.at(b, nth, carried, |b, index| {
                    self.try_trip(b, walk, &[&[index], carried].concat(), mask, bit)
                })
            });
            let mask = mask.total(b);
            for_each_bit(b, mask, &sums, |b, bit, carried| {
                let nth = b.add(first, bit);
                block.run(b, walk, nth, &[], carried)
            })
        })
    }

    /// Runs a trip that fails the cutoff. One that passes only sets its bit.
    fn try_trip(
        &self,
        b: &mut Builder,
        walk: &Walk,
        params: &[Value],
        mask: Sum,
        bit: Value,
    ) -> Vec<Value> {
        let Cutoff { branch, within } = self.0;
        let mut map = ValueMap::default();
        map.insert_all(&b.f[walk.body].params, params);
        let before = b.f[b.region].insts.len();
        let failed = b.copy_contents(walk.body, &mut map);

        let copies = b.f.walk_from(&b.f[b.region].insts[before..]);
        let place = b.f.walk(walk.body).iter().position(|&inst| inst == branch);
        let copy = copies[place.expect("the loop holds the test")];
        let regions = copies.iter().flat_map(|&inst| &b.f[inst].regions).chain([&b.region]);
        let region =
            *{ regions }.find(|&&it| b.f[it].insts.contains(&copy)).expect("it was placed");
        let passes_if = b.f[branch].regions[0] == within;
        let never = b.bool(!passes_if);
        let condition = std::mem::replace(&mut b.f[copy].args[0], never);

        let one = b.int(Type::I32, 1);
        let own = b.int_op(IntOp::Shl, &[one, bit]);
        let flag =
            b.f.add_variable("passes", Space::Private, Variable::new(Layout::of(Type::BOOL)));
        let location = b.f[branch].location;
        insert(b.f, region, position(b.f, region, copy), location, |b| {
            let passes = if passes_if { condition } else { b.not(condition) };
            b.store(flag, passes);
        });
        insert(b.f, b.region, before, location, |b| {
            let no = b.bool(false);
            b.store(flag, no);
        });
        let (passes, old) = (b.load(flag, Type::BOOL), mask.total(b));
        let marked = b.or(old, own);
        let new = b.select(passes, marked, old);
        mask.set(b, new);
        params[1..].iter().zip(failed).map(|(&old, new)| b.select(passes, old, new)).collect()
    }
}

/// A loop over the positions of the ones in `mask`.
fn for_each_bit(
    b: &mut Builder,
    mask: Value,
    initial: &[Value],
    body: impl FnOnce(&mut Builder, Value, &[Value]) -> Vec<Value>,
) -> Vec<Value> {
    let [zero, one] = [0, 1].map(|number| b.int(Type::I32, number));
    let has_any = b.compare(Predicate::Ne, mask, zero);
    let each = |b: &mut Builder| {
        let results = b.repeat(&[&[mask], initial].concat(), |b, carried| {
            let mask = b.named("passed", carried[0]);
            let bit = b.int_op(IntOp::Ctz, &[mask]);
            let next = body(b, bit, &carried[1..]);
            let lower = b.int_op(IntOp::WrappingSub, &[mask, one]);
            let rest = b.and(mask, lower);
            (b.compare(Predicate::Ne, rest, zero), [vec![rest], next].concat())
        });
        results[1..].to_vec()
    };
    b.if_else(has_any, each, |_| initial.to_vec())
}
