//! The queue that a launch fills, and how a stage writes and reads its entries.
//!
//! An entry is a row in each of the queue's *lanes*: one buffer of `i64`s, and one for each type of
//! float that is captured. The integers are the [`Word`]s, the bytes of each local argument, and the
//! other fields of the record. A parent knows the lanes as its outbox, and a child as its inbox.

use kerngrad_ir::*;

use super::range::{Extent, LARGEST_GROUP, Range, TOO_MANY};
use super::stages::{Post, Stage};
use crate::edit::uses_in;
use crate::interface::{add_buffer, fresh};

/// `CLK_ENQUEUE_FAILURE`, which is every failure's status in a program that is built without `-g`.
const FAILURE: i64 = -101;

/// Batches run in the order of their keys, `(round * stages + stage) * LARGEST_GROUP + size - 1`.
/// Entries hold this less the key, so that zero can stand for none.
pub(super) const FIRST_PRIORITY: i64 = TOO_MANY - 1;

/// The first integers of an entry.
#[derive(Clone, Copy)]
pub(super) enum Word {
    Priority,
    Groups,
    /// Where its groups start in its batch.
    FirstGroup,
    Locals,
}

/// What the host reads of a queue.
#[derive(Clone, Copy)]
pub(super) enum Tally {
    Posted,
    /// The line of an enqueue that found the queue full and must not have, or zero.
    Overflow,
    /// The line of one whose range cannot be run, or zero.
    BadRange,
    /// The greatest priority that is still to run. From here on, words are about one batch.
    Next,
    Children,
    Groups,
    /// Where the last group ends. Unlike [`Tally::Groups`], it cannot wrap unnoticed.
    End,
    /// The most bytes that a child wants for each local argument.
    Locals,
}

#[derive(Clone)]
pub(super) struct Lane {
    pub scalar: Scalar,
    pub width: usize,
    pub inbox: String,
    pub outbox: String,
}

pub(super) struct Queue {
    /// The integers come first.
    pub lanes: Vec<Lane>,
    /// The most local arguments that a block has.
    pub locals: usize,
    pub tally: String,
    /// The number of entries that the outbox has.
    pub room: String,
    /// For each group of a batch, its entry in the inbox.
    pub owners: String,
    kernel: Function,
}

/// A stage's parameters for the queue that it fills.
struct Outbox {
    lanes: Vec<Value>,
    tally: Value,
    room: Value,
}

fn lane_of(ty: Type) -> Scalar {
    ty.scalar().filter(|scalar| scalar.is_float()).unwrap_or(Scalar::I64)
}

impl Queue {
    pub fn new(kernel: &Function, stages: &[Stage]) -> Self {
        let locals = stages.iter().map(|stage| stage.locals.len()).max().unwrap_or(0);
        let lane = |scalar: Scalar| {
            let is_here = |stage: &Stage, index| lane_of(stage.f.ty(stage.fields[index])) == scalar;
            let sent = |stage: &Stage| stage.sent().filter(|&it| is_here(stage, it)).count();
            let width = first_column(scalar, locals) + stages.iter().map(sent).max()?;
            let [inbox, outbox] =
                ["inbox", "outbox"].map(|it| fresh(kernel, &format!("{it}_{scalar}")));
            (width > 0).then_some(Lane { scalar, width, inbox, outbox })
        };
        let lanes =
            [Scalar::I64, Scalar::F16, Scalar::F32, Scalar::F64].into_iter().filter_map(lane);
        let [tally, room, owners] = ["tally", "room", "owners"].map(|name| fresh(kernel, name));
        Self { lanes: lanes.collect(), locals, tally, room, owners, kernel: kernel.clone() }
    }

    /// The kernel that enqueues, before it was cut into stages.
    pub fn kernel(&self) -> &Function {
        &self.kernel
    }

    /// The stage as a kernel. With `must_fit`, a full queue is an error even if the kernel checks.
    pub fn lower(&self, stage: &Stage, stages: &[Stage], must_fit: bool) -> Function {
        let (mut f, kept) = (stage.f.clone(), stage.f.params.len() - stage.fields.len());
        let body = f.body;
        f.params.truncate(kept);
        f[body].params.truncate(kept);
        if stage.number > 0 {
            self.receive(&mut f, stage);
        }
        if f.enqueues() {
            let (outbox, used) = (self.add_outbox(&mut f), uses_in(&stage.f, body));
            f.rewrite(|b, inst| {
                let post = Post::of(b.f, inst)?;
                let is_checked = used.contains(&b.f[inst].results[0]);
                let may_fail = MayFail { full: is_checked && !must_fit, invalid: is_checked };
                Some(vec![self.post(b, &outbox, &post, stages, may_fail)])
            });
        }
        kerngrad_opt::simplify(&mut f);
        f
    }

    /// The address of a column of an entry, given the buffer of the lane at `index`.
    pub fn cell(
        &self,
        b: &mut Builder,
        lane: (usize, Value),
        entry: Value,
        column: usize,
    ) -> Value {
        let (Lane { scalar, width, .. }, buffer) = (&self.lanes[lane.0], lane.1);
        let (row, column) = (
            b.offset(buffer, entry, scalar.bytes() * *width as u64),
            b.int(Type::I32, column as i64),
        );
        b.offset(row, column, scalar.bytes())
    }

    /// Each field that is sent to a stage, with its lane and column.
    fn places(&self, stage: &Stage) -> Vec<(usize, usize, usize)> {
        let mut next =
            Vec::from_iter(self.lanes.iter().map(|it| first_column(it.scalar, self.locals)));
        let place = |field: usize| {
            let scalar = lane_of(stage.f.ty(stage.fields[field]));
            let lane = self.lanes.iter().position(|lane| lane.scalar == scalar);
            let lane = lane.expect("each field has a lane");
            next[lane] += 1;
            (field, lane, next[lane] - 1)
        };
        stage.sent().map(place).collect()
    }

    fn add_lanes(&self, f: &mut Function, is_inbox: bool) -> Vec<Value> {
        let add = |lane: &Lane| {
            let name = if is_inbox { &lane.inbox } else { &lane.outbox };
            add_buffer(f, name, Space::Global, Layout::of(lane.scalar.into()), is_inbox)
        };
        self.lanes.iter().map(add).collect()
    }

    fn add_outbox(&self, f: &mut Function) -> Outbox {
        let lanes = self.add_lanes(f, false);
        let tally = add_buffer(f, &self.tally, Space::Global, Layout::tally(), false);
        let room = Param { name: self.room.clone(), kind: ParamKind::Value { unsigned: false } };
        Outbox { lanes, tally, room: f.add_param(room, Type::I64) }
    }

    /// Makes each group read its child's entry, and work as a part of that child.
    fn receive(&self, f: &mut Function, stage: &Stage) {
        let inbox = self.add_lanes(f, true);
        let owners = add_buffer(f, &self.owners, Space::Global, Layout::of(Type::I32), true);
        let (body, work) = (f.body, f.add_region());
        f[work].insts = std::mem::take(&mut f[body].insts);
        let b = &mut Builder::new(f, body);
        let group = b.launch(LaunchQuery::GroupId, 0);
        let owner = b.offset(owners, group, 4);
        let entry = b.load(owner, Type::I32);
        b.named("entry", entry);

        let mut fields = ValueMap::default();
        for (&field, known) in stage.fields.iter().zip(&stage.known) {
            known.inspect(|known| fields.insert(field, known.value(b.f)));
        }
        for (field, lane, column) in self.places(stage) {
            let (field, place) =
                (stage.fields[field], self.cell(b, (lane, inbox[lane]), entry, column));
            let sent = b.load(place, self.lanes[lane].scalar.into());
            fields.insert(field, b.convert(sent, b.ty(field).scalar().unwrap_or(Scalar::I64)));
        }
        b.f.replace_uses(work, |value| fields.get(value));

        let place = self.cell(b, (0, inbox[0]), entry, Word::FirstGroup as usize);
        let (first, range) = (b.load(place, Type::I64), Range::new(&fields.get_all(&stage.fields)));
        let group = b.sub(group, first);
        range.run(b, group, stage.is_cooperative, work);
        f.required_group_size = range.group_size(f, stage.is_cooperative).map(|size| [size, 1, 1]);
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

fn first_column(lane: Scalar, locals: usize) -> usize {
    if lane.is_float() { 0 } else { Word::Locals as usize + locals }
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

/// An atomic on a word of the tally, with `i64`s that fit in it.
pub(super) fn update_tally(
    b: &mut Builder,
    tally: Value,
    op: AtomicOp,
    word: usize,
    by: Value,
) -> Value {
    let (index, by) = (b.int(Type::I32, word as i64), b.convert(by, Scalar::I32));
    let place = b.offset(tally, index, 4);
    let old = b.value(Op::Atomic(op, Ordering::Relaxed), &[place, by], Type::I32);
    b.convert_with(Conversion::UNSIGNED, old, Scalar::I64)
}
