//! Clears and copies of lanes. A plan's own steps reach to the end of a buffer, so they serve only
//! where all lanes are treated whole. Anything else takes a kernel.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Argument, Expr, Grid, Operator, Step};

use super::Lanes;
use crate::edit::for_each;
use crate::interface::{Interface, add_buffer};
use crate::schedule::for_each_index;
use crate::steps::add_kernel;

/// A `Copy`, or without `from` a `Clear`.
struct Transfer<'a> {
    from: Option<&'a str>,
    to: &'a str,
    start: &'a Expr,
}

impl<'a> Transfer<'a> {
    fn of(step: &'a Step) -> Option<Self> {
        match step {
            Step::Clear { buffer, start } => Some(Self { from: None, to: buffer, start }),
            Step::Copy { from, to, start } => Some(Self { from: Some(from), to, start }),
            _ => None,
        }
    }

    fn buffers(&self) -> impl Iterator<Item = &'a str> {
        std::iter::once(self.to).chain(self.from)
    }
}

pub(super) struct Transfers<'a> {
    lanes: &'a Lanes,
    primal: &'a str,
    kernels: &'a mut Vec<Function>,
    /// The kernels made so far, by whether they copy and by their word.
    made: BTreeMap<(bool, Scalar), String>,
}

impl<'a> Transfers<'a> {
    pub fn new(lanes: &'a Lanes, primal: &'a str, kernels: &'a mut Vec<Function>) -> Self {
        Self { lanes, primal, kernels, made: BTreeMap::new() }
    }

    pub fn rewrite(&mut self, steps: &mut Vec<Step>) {
        let old = std::mem::take(steps);
        let mut rest = old.as_slice();
        while let Some(step) = rest.first() {
            let is_of_lane =
                |it: &Transfer| it.buffers().any(|name| self.lanes.find(name).is_some());
            let transfer = Transfer::of(step).filter(is_of_lane);
            let is_of_all =
                transfer.as_ref().is_some_and(|first| self.all_lanes_follow(first, rest));
            let count = if is_of_all { self.lanes.width } else { 1 };
            steps.push(match transfer {
                Some(transfer) if !is_of_all || (count > 1 && *transfer.start != 0.into()) => {
                    self.launch(&transfer, count)
                }
                _ => step.clone(),
            });
            rest = &rest[count as usize..];
        }
    }

    /// Whether `steps` start with the same transfer for each lane in turn.
    fn all_lanes_follow(&self, first: &Transfer, steps: &[Step]) -> bool {
        let in_lane = |name, lane: usize| match self.lanes.find(name) {
            Some((port, 0)) => Some(port.names[lane].as_str()),
            _ => None,
        };
        (0..self.lanes.width as usize).all(|lane| {
            steps.get(lane).and_then(Transfer::of).is_some_and(|own| {
                own.start == first.start
                    && own.buffers().map(Some).eq(first.buffers().map(|name| in_lane(name, lane)))
            })
        })
    }

    /// Does `transfer` for `count` lanes, from its own on.
    fn launch(&mut self, transfer: &Transfer, count: u32) -> Step {
        let ports = transfer.buffers().filter_map(|name| self.lanes.find(name));
        let is_aligned = ports.map(|(port, _)| port.align).all(|align| align >= 4);
        let word = if is_aligned { Scalar::I32 } else { Scalar::I8 };
        let [length, start] = [Expr::bytes(transfer.to), transfer.start.clone()]
            .map(|bytes| bytes / word.bytes() as i64);
        let words = (length.clone() - start.clone()).apply(Operator::Max, 0);

        let mut arguments = Vec::new();
        for name in transfer.buffers() {
            let found = self.lanes.find(name);
            let (whole, lane) = found.map_or((name, 0), |(port, lane)| (&port.names[0], lane));
            let first = length.clone() * lane as i64 + start.clone();
            arguments.extend([Argument::Named(whole.into()), Argument::Long(first)]);
        }
        arguments.extend([i64::from(count).into(), length, words.clone()].map(Argument::Long));
        let copies = transfer.from.is_some();
        let (kernel, grid) = transfer_kernel(self.primal, copies, word.into(), words);
        let name =
            self.made.entry((copies, word)).or_insert_with(|| add_kernel(self.kernels, kernel));
        Step::Launch { kernel: name.clone(), arguments, grid: Some(Box::new(grid)) }
    }
}

/// Takes `to`, `to_start`, for a copy `from` and `from_start`, then `lanes`, `length` and `count`.
/// All count in words.
fn transfer_kernel(primal: &str, copies: bool, word: Type, count: Expr) -> (Function, Grid) {
    let role = if copies { "copy_lanes" } else { "clear_lanes" };
    let mut f = Function::new(format!("{primal}_{role}"), true);
    // Each launch has arguments of its own.
    let unused = &mut Interface::default();
    let mut side = |name: &str, is_const| {
        let buffer = add_buffer(&mut f, name, Space::Global, Layout::of(word), is_const);
        (buffer, unused.add_long(&mut f, &format!("{name}_start"), 0.into()))
    };
    let (to, from) = (side("to", false), copies.then(|| side("from", true)));
    let [lanes, length] = ["lanes", "length"].map(|name| unused.add_long(&mut f, name, 0.into()));
    let grid = for_each_index(&mut f, unused, count, |b, index| {
        let bounds = [b.zero(Type::I64), lanes, b.int(Type::I64, 1)];
        for_each(b, Counting::default(), bounds, |b, lane| {
            let row = b.mul(lane, length);
            let own = b.add(row, index);
            let place = |b: &mut Builder, (buffer, start)| {
                let position = b.add(start, own);
                b.offset(buffer, position, word.bytes())
            };
            let source = from.map(|from| place(b, from));
            let value = source.map(|source| b.load(source, word)).unwrap_or_else(|| b.zero(word));
            let target = place(b, to);
            b.store(target, value);
        });
    });
    (f, grid)
}
