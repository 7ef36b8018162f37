//! The part of the plan that launches a stage and then its children, batch by batch.

use std::collections::{BTreeMap, BTreeSet};

use kerngrad_ir::*;
use kerngrad_plan::{Argument, Expr, Fact, Grid, Operator, Step};

use super::queue::{FIRST_PRIORITY, Queue, Tally};
use super::range::{LARGEST_GROUP, TOO_MANY};
use super::stages::Stage;
use crate::interface::param_name;

/// How many generations of children a kernel may have.
const MAX_DEPTH: i64 = 64;
/// A launch has room for one child from each work-item at each enqueue. One in a loop has room for
/// so many from each, and for at least [`LOOP_ROOM`] in all.
const LOOP_TRIPS: i64 = 16;
const LOOP_ROOM: i64 = 1 << 14;
const MAX_ROOM: i64 = 1 << 20;

pub(super) type Names = BTreeMap<String, Argument>;

pub(super) struct Dispatcher<'a> {
    queue: &'a Queue,
    stages: &'a [Stage],
    /// For each stage, a store at which any two of its children in one batch would race.
    collisions: Vec<Option<Location>>,
}

impl<'a> Dispatcher<'a> {
    pub fn new(queue: &'a Queue, stages: &'a [Stage], collisions: Vec<Option<Location>>) -> Self {
        Self { queue, stages, collisions }
    }

    /// The steps that run the kernel itself.
    pub fn start(&self, with: Names) -> [Step; 2] {
        let items = (0..3).fold(Expr::from(1), |items, d| items * Fact::GlobalSize(d));
        [define("depth", (-1).into()), self.run(&self.stages[0], with, items, None)]
    }

    /// `steps` launch the stage. `shadows` gives what else to hand to a child of each stage.
    pub fn part(
        &self,
        stage: &Stage,
        steps: Vec<Step>,
        resume: Vec<Step>,
        shadows: impl Fn(&Stage) -> Names,
    ) -> Step {
        let line = stage.f.location.line;
        let message = format!("the block at line {line} is enqueued over {MAX_DEPTH} levels deep");
        let mut all = vec![
            define("depth", variable("depth") + 1),
            Step::Require { condition: variable("depth").apply(Operator::Le, MAX_DEPTH), message },
        ];
        if stage.f.enqueues() {
            all.extend([self.allocate(), steps, self.check(stage)].concat());
            all.push(self.batches(stage, shadows));
        } else {
            all.extend(steps);
        }
        Step::Part { name: stage.f.name.clone(), steps: all, resume }
    }

    fn run(&self, stage: &Stage, mut with: Names, items: Expr, grid: Option<Grid>) -> Step {
        let (f, nesting) = (&stage.f, Nesting::of(&stage.f));
        let (posts, repeats) =
            (stage.posts(), |inst| nesting.loops(f, nesting.parent(inst)).count() > 0);
        let mut room = items.clone() * posts.len() as i64;
        if posts.iter().any(|post| repeats(post.inst)) {
            room = (room * LOOP_TRIPS).apply(Operator::Max, LOOP_ROOM);
        }
        if !posts.is_empty() {
            with.insert(
                self.queue.room.clone(),
                Argument::Long(room.apply(Operator::Min, MAX_ROOM)),
            );
        }
        Step::Run { part: f.name.clone(), with, grid: grid.map(Box::new) }
    }

    fn allocate(&self) -> Vec<Step> {
        let Queue { lanes, locals, tally, .. } = self.queue;
        let mut steps = Vec::from_iter(lanes.iter().map(|lane| Step::Allocate {
            buffer: lane.outbox.clone(),
            bytes: self.queue.entries() * (lane.width as i64 * lane.scalar.bytes() as i64),
        }));
        let bytes = (4 * (Tally::Locals as usize + locals) as i64).into();
        steps.push(Step::Allocate { buffer: tally.clone(), bytes });
        steps.push(Step::Clear { buffer: tally.clone(), start: 0.into() });
        steps
    }

    fn read(&self, name: &str, word: usize) -> Step {
        Step::Read { name: name.into(), buffer: self.queue.tally.clone(), index: word as u32 }
    }

    /// Reads what a launch has posted, and fails if it lost a child.
    fn check(&self, stage: &Stage) -> Vec<Step> {
        let words = [
            ("posted", Tally::Posted),
            ("overflow", Tally::Overflow),
            ("bad_range", Tally::BadRange),
            ("next_batch", Tally::Next),
        ];
        let mut steps = Vec::from(words.map(|(name, word)| self.read(name, word as usize)));
        let lines = stage.posts().into_iter().map(|post| stage.f[post.inst].location.line.max(1));
        for line in BTreeSet::from_iter(lines) {
            let unless = |word: &str, fault: &str| Step::Require {
                condition: variable(word)
                    .apply(Operator::Eq, i64::from(line))
                    .apply(Operator::Eq, 0),
                message: format!("`enqueue_kernel` at line {line} {fault}"),
            };
            steps.push(unless(
                "overflow",
                "found its queue full; enqueue fewer children from one launch, or act on the \
                 status and use split mode for reverse derivatives",
            ));
            steps.push(unless(
                "bad_range",
                "was given a range or a local size that cannot be run; if the block's work-items \
                 cooperate, its local size must divide its global size",
            ));
        }
        steps
    }

    fn batches(&self, stage: &Stage, shadows: impl Fn(&Stage) -> Names) -> Step {
        let start = (4 * Tally::Next as i64).into();
        let mut body = vec![
            define("batch", variable("next_batch")),
            Step::Clear { buffer: self.queue.tally.clone(), start },
            self.queue.select().1,
            self.read("next_batch", Tally::Next as usize),
            self.read("groups", Tally::End as usize),
            Step::Require {
                condition: variable("groups").apply(Operator::Le, TOO_MANY - 1),
                message: "the children of one launch have too many work-groups".into(),
            },
            Step::Allocate { buffer: self.queue.assigned.clone(), bytes: variable("groups") * 4 },
            self.queue.assign().1,
        ];
        let key = Expr::from(FIRST_PRIORITY) - variable("batch");
        body.push(define("group_size", key.clone() % LARGEST_GROUP + 1));
        for target in BTreeSet::from_iter(stage.posts().iter().map(|post| post.target)) {
            let number = key.clone() / LARGEST_GROUP % self.stages.len() as i64;
            let child = &self.stages[target];
            let (condition, then) =
                (number.apply(Operator::Eq, target as i64), self.batch(child, shadows(child)));
            body.push(Step::If { condition, then, otherwise: Vec::new() });
        }
        Step::While { condition: variable("next_batch"), body }
    }

    fn batch(&self, child: &Stage, mut with: Names) -> Vec<Step> {
        let mut steps = Vec::new();
        if let Some(Location { line, .. }) = self.collisions[child.number] {
            let message = format!(
                "children that nothing orders race on the store at line {line}; enqueue from one \
                 work-item, make each wait for the last one's event, or give each its own elements"
            );
            steps.push(self.read("children", Tally::Children as usize));
            steps.push(Step::Require {
                condition: variable("children").apply(Operator::Le, 1),
                message,
            });
        }
        for (index, &local) in child.locals.iter().enumerate() {
            let name = format!("local_bytes_{index}");
            steps.push(self.read(&name, Tally::Locals as usize + index));
            // Whole elements of any scalar.
            let bytes = (variable(&name) + 7) / 8 * 8;
            with.insert(param_name(&child.f, local), Argument::Local(bytes));
        }
        let lanes = self.queue.lanes.iter().map(|lane| (&lane.inbox, &lane.outbox));
        let handed = lanes.chain([(&self.queue.owners, &self.queue.assigned)]);
        with.extend(handed.map(|(inner, outer)| (inner.clone(), Argument::Named(outer.clone()))));
        let items = variable("groups") * variable("group_size");
        let [global, local] =
            [items.clone(), variable("group_size")].map(|x| [x, 1.into(), 1.into()]);
        steps.push(self.run(child, with, items, Some(Grid { global, local })));
        steps
    }
}

fn variable(name: &str) -> Expr {
    Expr::variable(name)
}

fn define(name: &str, value: Expr) -> Step {
    Step::Let { name: name.into(), value }
}
