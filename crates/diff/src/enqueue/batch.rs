//! The two kernels that make a batch of a queue's entries. They read the plan's variables `posted`
//! and `batch`, which is the priority that is due.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator, Step};

use super::queue::{Queue, Tally, Word, update_tally};
use crate::edit::for_each;
use crate::interface::{Interface, add_buffer};
use crate::schedule::for_each_index;

impl Queue {
    pub fn helpers(&self) -> Vec<Function> {
        vec![self.select().0, self.assign().0]
    }

    /// How many entries it has room for.
    pub fn entries(&self) -> Expr {
        Fact::Signed(self.room.clone()).into()
    }

    /// Counts the batch's groups, gives each of its entries a run of them, and finds the next batch.
    pub fn select(&self) -> (Function, Step) {
        self.helper("select", &self.tally, |b, tally, entry| {
            let is_later = b.compare(Predicate::Lt, entry.priority, entry.batch);
            let update = |b: &mut Builder, op, word, by| update_tally(b, tally, op, word, by);
            b.when(is_later, |b| {
                _ = update(b, AtomicOp::UMax, Tally::Next as usize, entry.priority)
            });
            b.when(entry.is_due, |b| {
                let (groups, one) = (entry.load(b, Word::Groups as usize), b.int(Type::I64, 1));
                let first = update(b, AtomicOp::Add, Tally::Groups as usize, groups);
                let (place, end) =
                    (entry.place(b, Word::FirstGroup as usize), b.add(first, groups));
                b.store(place, first);
                update(b, AtomicOp::UMax, Tally::End as usize, end);
                update(b, AtomicOp::Add, Tally::Children as usize, one);
                for index in 0..self.locals {
                    let bytes = entry.load(b, Word::Locals as usize + index);
                    update(b, AtomicOp::UMax, Tally::Locals as usize + index, bytes);
                }
            });
        })
    }

    /// Tells each group of the batch its entry.
    pub fn assign(&self) -> (Function, Step) {
        self.helper("assign", &self.assigned, |b, owners, entry| {
            b.when(entry.is_due, |b| {
                let [first, groups] =
                    [Word::FirstGroup, Word::Groups].map(|it| entry.load(b, it as usize));
                let bounds = [first, b.add(first, groups), b.int(Type::I64, 1)];
                for_each(b, Counting::default(), bounds, |b, group| {
                    let (place, owner) =
                        (b.offset(owners, group, 4), b.convert(entry.index, Scalar::I32));
                    b.store(place, owner);
                });
            });
        })
    }

    /// A kernel with a work-item for each entry, which writes the `i32`s of `output`, and its launch.
    fn helper(
        &self,
        role: &str,
        output: &str,
        visit: impl FnOnce(&mut Builder, Value, &Entry),
    ) -> (Function, Step) {
        let (queue, mut interface) = (self, Interface::default());
        let mut f = Function::new(format!("{}_{role}", queue.kernel().name), true);
        f.location = queue.kernel().location;
        let [words, output] = [(&*queue.lanes[0].outbox, Type::I64), (output, Type::I32)]
            .map(|(name, ty)| add_buffer(&mut f, name, Space::Global, Layout::of(ty), false));
        let batch = interface.add_long(&mut f, "batch", Expr::variable("batch"));
        let count = Expr::variable("posted").apply(Operator::Min, self.entries());
        let grid = for_each_index(&mut f, &mut interface, count, |b, index| {
            let place = queue.cell(b, (0, words), index, Word::Priority as usize);
            let priority = b.load(place, Type::I64);
            let is_due = b.compare(Predicate::Eq, priority, batch);
            visit(b, output, &Entry { queue, words, index, priority, batch, is_due });
        });
        kerngrad_opt::simplify(&mut f);
        let (kernel, arguments) = (f.name.clone(), interface.arguments(&f));
        (f, Step::Launch { kernel, arguments, grid: Some(Box::new(grid)) })
    }
}

/// The entry that a work-item of a helper looks at.
struct Entry<'a> {
    queue: &'a Queue,
    words: Value,
    index: Value,
    priority: Value,
    /// The priority of the batch that is being made.
    batch: Value,
    is_due: Value,
}

impl Entry<'_> {
    fn place(&self, b: &mut Builder, column: usize) -> Value {
        self.queue.cell(b, (0, self.words), self.index, column)
    }

    fn load(&self, b: &mut Builder, column: usize) -> Value {
        let place = self.place(b, column);
        b.load(place, Type::I64)
    }
}
