//! What `enqueue_kernel` does on the device: it writes an entry to the queue.

use kerngrad_ir::*;

use super::queue::{FIRST_PRIORITY, Queue, Tally, update_tally};
use super::range::{Extent, LARGEST_GROUP, Range, TOO_MANY};
use super::stages::{Post, Stage};
use crate::edit::uses_in;
use crate::interface::add_buffer;

/// `CLK_ENQUEUE_FAILURE`, which is every failure's status in a program that is built without `-g`.
const FAILURE: i64 = -101;

/// A stage's parameters for the queue that it fills.
struct Outbox {
    lanes: Vec<Value>,
    tally: Value,
    room: Value,
}

impl Queue {
    pub fn lower_posts(&self, f: &mut Function, stages: &[Stage], must_fit: bool) {
        let (outbox, used) = (self.add_outbox(f), uses_in(f, f.body));
        f.rewrite(|b, inst| {
            let post = Post::of(b.f, inst)?;
            let is_checked = used.contains(&b.f[inst].results[0]);
            let may_fail = MayFail { full: is_checked && !must_fit, invalid: is_checked };
            Some(vec![self.post(b, &outbox, &post, stages, may_fail)])
        });
    }

    fn add_outbox(&self, f: &mut Function) -> Outbox {
        let lanes = self.add_lanes(f, false);
        let tally = add_buffer(f, &self.tally, Space::Global, Layout::tally(), false);
        let room = Param { name: self.room.clone(), kind: ParamKind::Value { unsigned: false } };
        Outbox { lanes, tally, room: f.add_param(room, Type::I64) }
    }

    /// Writes an entry, and gives the status.
    fn post(
        &self,
        b: &mut Builder,
        outbox: &Outbox,
        post: &Post,
        stages: &[Stage],
        may_fail: MayFail,
    ) -> Value {
        let (target, zero) = (&stages[post.target], b.zero(Type::I64));
        let Extent { groups, group_size, mut is_valid, is_uniform } =
            Range::new(&post.fields).extent(b, target.is_cooperative);
        let local_sizes = &post.fields[target.local_sizes()];
        for &bytes in local_sizes {
            let (is_some, limit) =
                (b.compare(Predicate::Ne, bytes, zero), b.int(Type::I64, TOO_MANY));
            let is_small = b.compare(Predicate::ULt, bytes, limit);
            is_valid = all(b, [is_valid, is_some, is_small]);
        }
        let one = b.int(Type::I64, 1);
        let entry = update_tally(b, outbox.tally, AtomicOp::Add, Tally::Posted as usize, one);
        let [has_entry, has_room] =
            [outbox.room, post.queue].map(|it| b.compare(Predicate::ULt, entry, it));
        let priority = priority(b, post, stages.len(), group_size);
        let has_priority = b.compare(Predicate::Lt, zero, priority);
        let (fits, has_work) =
            (all(b, [has_entry, has_room, has_priority]), b.compare(Predicate::Ne, groups, zero));
        let succeeds = all(b, [fits, is_valid, is_uniform]);
        let runs = b.and(succeeds, has_work);
        let priority = b.select(runs, priority, zero);

        b.when(has_entry, |b| {
            let locals =
                local_sizes.iter().copied().chain(std::iter::repeat(zero)).take(self.locals);
            let words = [priority, groups, zero].into_iter().chain(locals);
            let words = words.enumerate().map(|(column, word)| (word, 0, column));
            let sent = self.places(target).into_iter();
            let sent = sent.map(|(field, lane, column)| (post.fields[field], lane, column));
            for (value, lane, column) in words.chain(sent) {
                let place = self.cell(b, (lane, outbox.lanes[lane]), entry, column);
                let value = b.convert(value, self.lanes[lane].scalar);
                b.store(place, value);
            }
            update_tally(b, outbox.tally, AtomicOp::UMax, Tally::Next as usize, priority);
        });

        // Nothing is dropped in silence.
        let is_runnable = if may_fail.invalid { b.not(is_valid) } else { b.bool(false) };
        let is_run = b.and(is_valid, is_uniform);
        let is_runnable = b.or(is_runnable, is_run);
        let fits = if may_fail.full { b.bool(true) } else { fits };
        for (word, is_fine) in [(Tally::Overflow, fits), (Tally::BadRange, is_runnable)] {
            let (fails, line) = (b.not(is_fine), b.int(Type::I64, b.location.line.max(1).into()));
            b.when(fails, |b| {
                _ = update_tally(b, outbox.tally, AtomicOp::UMax, word as usize, line)
            });
        }
        let [success, failure] = [0, FAILURE].map(|status| b.int(Type::I32, status));
        b.select(succeeds, success, failure)
    }
}

/// The failures that are only a status. The others fail the plan.
#[derive(Clone, Copy)]
struct MayFail {
    full: bool,
    invalid: bool,
}

fn all(b: &mut Builder, [first, second, third]: [Value; 3]) -> Value {
    let both = b.and(first, second);
    b.and(both, third)
}

fn priority(b: &mut Builder, post: &Post, stages: usize, group_size: Value) -> Value {
    let per_round = b.int(Type::I64, stages as i64 * LARGEST_GROUP);
    let first = b.int(Type::I64, FIRST_PRIORITY - post.target as i64 * LARGEST_GROUP + 1);
    let waited = b.int_op(IntOp::WrappingMul, &[post.round, per_round]);
    let behind = b.int_op(IntOp::WrappingAdd, &[waited, group_size]);
    b.int_op(IntOp::WrappingSub, &[first, behind])
}
