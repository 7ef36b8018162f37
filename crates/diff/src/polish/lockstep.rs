//! Keeps the lanes of a reversed loop on the same trip.
//!
//! Lanes that left a loop at different trips would start its reverse at different trips, and none of
//! their accesses would coalesce. So all start from the latest end among them, and each sits out the
//! trips past its own. That is legal for any loop without barriers or collectives.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;
use kerngrad_opt::trips;
use rustc_hash::FxHashSet;

use crate::edit::{insert, position};
use crate::{Note, Request, Topic};

pub(super) fn align_descending_loops(f: &mut Function, _: &Request, notes: &mut Vec<Note>) {
    let uniformity = Uniformity::of(f);
    for inst in f.walk(f.body) {
        if is_staggered(f, inst, &uniformity) {
            let text = "neighbouring work-items run the reversed loop in step".into();
            notes.push(Note { location: f[inst].location, topic: Topic::Lowered, text });
            mark_shared(f, inst, &uniformity);
            align(f, inst);
        }
    }
}

fn is_staggered(f: &Function, inst: Inst, uniformity: &Uniformity) -> bool {
    let Op::For(Counting { descending: true, .. }) = f[inst].op else { return false };
    let [start, end, step] = [0, 1, 2].map(|i| uniformity.value(f[inst].args[i]));
    let body = f.walk(f[inst].regions[0]);
    let is_global = |&inner: &Inst| {
        f[inner].op.accesses_memory() && f.ty(f[inner].args[0]).space() == Some(Space::Global)
    };
    end == Level::Varying
        && start.min(step) >= Level::SubGroup
        && matches!(f.ty(f[inst].args[1]), Type::I32 | Type::I64)
        && body.iter().any(is_global)
        && !body.iter().any(|&inner| f[inner].op.effects().convergent)
}

/// Lanes on one trip have the same address wherever it follows from the trip alone.
fn mark_shared(f: &mut Function, inst: Inst, uniformity: &Uniformity) {
    let body = f[inst].regions[0];
    let mut common = FxHashSet::from_iter([f[body].params[0]]);
    for inner in f.walk(body) {
        let InstData { op, args, results, .. } = &mut f[inner];
        let follows = |value: &Value| common.contains(value);
        let is_common =
            |value: &Value| follows(value) || uniformity.value(*value) >= Level::SubGroup;
        if let Op::Accumulate(_, contention) = op
            && follows(&args[0])
        {
            *contention = Contention::Shared;
        } else if (op.is_pure() || matches!(op, Op::Load(_)))
            && args.iter().any(follows)
            && args.iter().all(is_common)
        {
            common.extend(results.iter().copied());
        }
    }
}

fn align(f: &mut Function, inst: Inst) {
    let Op::For(Counting { unsigned, .. }) = f[inst].op else { return };
    let (end, location) = (f[inst].args[1], f[inst].location);
    let outside = Nesting::of(f).parent(inst);
    let at = position(f, outside, inst);
    f[inst].args[1] = insert(f, outside, at, location, |b| {
        // Flipping the sign bit turns the unsigned order into the signed one.
        let ty = b.ty(end);
        let sign = b.int(ty, 1 << (8 * ty.bytes() - 1));
        let ordered =
            |b: &mut Builder, x| if unsigned { b.int_op(IntOp::Xor, &[x, sign]) } else { x };
        let own = ordered(b, end);
        let latest = b.value(Op::LockstepMax, &[own], ty);
        ordered(b, latest)
    });

    let less = if unsigned { Predicate::ULt } else { Predicate::Lt };
    trips::guard(f, inst, true, |b, index| b.compare(less, index, end));
}
