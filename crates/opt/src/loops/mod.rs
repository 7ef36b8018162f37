//! Passes on loops, and the shapes that they look for.

mod count;
mod counter;
mod hoist;
mod induction;
mod progression;
mod rotate;
mod unroll;

pub(crate) use count::count;
pub(crate) use hoist::hoist;
pub(crate) use induction::close_inductions;
use kerngrad_ir::{Builder, Function, Inst, IntOp, Op, Value, ValueMap};
pub(crate) use rotate::rotate_flag_loops;
pub(crate) use unroll::unroll;

use crate::query::{agreement, arm_yields};

/// The last branch in a `Loop`, where it decides whether the loop goes on.
#[derive(Clone, Copy)]
pub(crate) struct LoopTest {
    pub branch: Inst,
    /// The arm after which the loop goes on.
    pub staying: usize,
}

impl LoopTest {
    pub fn of(f: &Function, inst: Inst) -> Option<Self> {
        let body = &f[*f[inst].regions.first().filter(|_| matches!(f[inst].op, Op::Loop))?];
        let branch = *body.insts.iter().rfind(|&&inner| matches!(f[inner].op, Op::If))?;
        let again = body.yields[0];
        let same = agreement(f, f[branch].args[0], again).or_else(|| {
            let (_, flags) = arm_yields(f, again).filter(|&(giver, _)| giver == branch)?;
            let (first, second) = (f.as_bool(flags[0])?, f.as_bool(flags[1])?);
            (first != second).then_some(first)
        })?;
        Some(Self { branch, staying: usize::from(!same) })
    }

    /// What `value` is when the loop goes on, and what it is when the loop ends.
    pub fn sides(self, f: &Function, value: Value) -> [Value; 2] {
        match arm_yields(f, value) {
            Some((inst, yields)) if inst == self.branch => {
                [yields[self.staying], yields[1 - self.staying]]
            }
            _ => [value; 2],
        }
    }
}

/// Copies the body of a `Loop`, with only one arm of its test.
fn copy_trip(
    b: &mut Builder,
    inst: Inst,
    test: Option<LoopTest>,
    map: &mut ValueMap,
    leaves: bool,
) {
    for inner in b.f[b.f[inst].regions[0]].insts.clone() {
        match test {
            Some(test) if test.branch == inner => {
                let arm = b.f[inner].regions[test.staying ^ usize::from(leaves)];
                let yields = b.copy_contents(arm, map);
                map.insert_all(&b.f[inner].results, &yields);
            }
            _ => drop(b.copy(inner, map)),
        }
    }
}

/// `initial` after `count` applications of `op`, a wrapping sum or difference, with `step`.
fn advanced(b: &mut Builder, initial: Value, op: IntOp, count: Value, step: Value) -> Value {
    let distance = b.int_op(IntOp::WrappingMul, &[count, step]);
    b.int_op(op, &[initial, distance])
}
