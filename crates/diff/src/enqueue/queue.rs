//! The queue that a launch fills, and how a child reads its entry.
//!
//! An entry is a row in each of the queue's *lanes*: one buffer of `i64`s, and one for each type of
//! float that is captured. The integers are the [`Word`]s, the bytes of each local argument, and the
//! other fields of the record. A parent knows the lanes as its outbox, and a child as its inbox.

use kerngrad_ir::*;

use super::range::{Range, TOO_MANY};
use super::stages::Stage;
use crate::interface::{add_buffer, fresh};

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
    /// The parent's name for that buffer.
    pub assigned: String,
    kernel: Function,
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
        let [tally, room, owners, assigned] =
            ["tally", "room", "owners", "assigned"].map(|name| fresh(kernel, name));
        Self {
            lanes: lanes.collect(),
            locals,
            tally,
            room,
            owners,
            assigned,
            kernel: kernel.clone(),
        }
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
            self.lower_posts(&mut f, stages, must_fit);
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
    pub fn places(&self, stage: &Stage) -> Vec<(usize, usize, usize)> {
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

    pub fn add_lanes(&self, f: &mut Function, is_inbox: bool) -> Vec<Value> {
        let add = |lane: &Lane| {
            let name = if is_inbox { &lane.inbox } else { &lane.outbox };
            add_buffer(f, name, Space::Global, Layout::of(lane.scalar.into()), is_inbox)
        };
        self.lanes.iter().map(add).collect()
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
}

fn first_column(lane: Scalar, locals: usize) -> usize {
    if lane.is_float() { 0 } else { Word::Locals as usize + locals }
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
