//! The structured function must make the calls that a walk of the graph makes.

use fastrand::Rng;
use petgraph::algo::dominators::simple_fast;
use petgraph::graph::{DiGraph, NodeIndex};
use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

const MAX_CALLS: usize = 200;

/// Each block that was called, with its argument.
type Trace = Vec<(usize, Option<i64>)>;

struct World<'s> {
    sketches: &'s [Sketch],
    rng: Rng,
    trace: Trace,
}

impl World<'_> {
    /// A result below the number of targets picks that target; any other picks the last.
    fn call(&mut self, block: usize, argument: Option<i64>) -> Option<i64> {
        self.trace.push((block, argument));
        let last = self.sketches[block].targets.len().saturating_sub(1);
        let choice = self.rng.usize(..=last);
        let result = if choice == last { last + self.trace.len() } else { choice };
        (self.trace.len() < MAX_CALLS).then_some(result as i64)
    }

    fn walk(&mut self) -> Option<i64> {
        let (mut block, mut results) = (0, vec![-1; self.sketches.len()]);
        loop {
            let Sketch { targets, is_empty, uses } = &self.sketches[block];
            if !is_empty {
                results[block] = self.call(block, uses.map(|used| results[used]))?;
            }
            let Some(last) = targets.last() else { return Some(results[block]) };
            block = *targets.get(results[block] as usize).unwrap_or(last);
        }
    }

    /// Undefined values are absent from `values`, so a use of one fails the test.
    fn run(
        &mut self,
        f: &Function,
        region: Region,
        values: &mut Values,
    ) -> Option<Vec<Option<i64>>> {
        for InstData { op, args, results, regions, .. } in f[region].insts.iter().map(|&i| &f[i]) {
            let args: Vec<_> = args.iter().map(|&arg| values.get(f, arg)).collect();
            let arg = |position: usize| args[position].expect("the operand is defined");
            let outcome = match op {
                Op::Call(name) => vec![Some(
                    self.call(name.parse().unwrap(), (!args.is_empty()).then(|| arg(0)))?,
                )],
                Op::Compare(Predicate::Eq) => vec![Some((arg(0) == arg(1)).into())],
                Op::Int(IntOp::Or) => vec![Some(arg(0) | arg(1))],
                Op::Int(IntOp::Not) => vec![Some(arg(0) ^ 1)],
                Op::Load(_) => vec![values.memory.get(&arg(0)).copied()],
                Op::Store(_) => {
                    values.memory.insert(arg(0), arg(1));
                    Vec::new()
                }
                Op::If => self.run(f, regions[usize::from(arg(0) == 0)], values)?,
                Op::Loop => loop {
                    let mut yields = self.run(f, regions[0], values)?;
                    if yields.remove(0).expect("the condition is defined") == 0 {
                        break yields;
                    }
                },
                _ => panic!("the structuriser made {op:?}"),
            };
            values.registers.extend(results.iter().copied().zip(outcome));
        }
        Some(f[region].yields.iter().map(|&value| values.get(f, value)).collect())
    }
}

#[derive(Default)]
struct Values {
    registers: FxHashMap<Value, Option<i64>>,
    memory: FxHashMap<i64, i64>,
}

impl Values {
    fn get(&self, f: &Function, value: Value) -> Option<i64> {
        match f[value].def {
            Def::Variable(_) => Some(value.as_u32().into()),
            _ => (f.as_bool(value).map(i64::from).or(f.as_int(value))).or(self
                .registers
                .get(&value)
                .copied()
                .flatten()),
        }
    }
}

fn assert_same_behaviour(sketches: &[Sketch], returns_value: bool) {
    let f = build(sketches, returns_value).unwrap();
    let mut calls = FxHashSet::default();
    for op in f.walk(f.body).into_iter().map(|inst| &f[inst].op) {
        assert!(!matches!(op, Op::Call(_)) || calls.insert(op), "{op:?} is duplicated");
    }
    for seed in 0..6 {
        let world = || World { sketches, rng: Rng::with_seed(seed), trace: Trace::new() };
        let (mut expected, mut actual) = (world(), world());
        let returned = expected.walk().map(|value| vec![Some(value); returns_value.into()]);
        let outcome = actual.run(&f, f.body, &mut Values::default());
        assert_eq!((outcome, actual.trace), (returned, expected.trace), "{sketches:?}\n{f}");
    }
}

fn random_graph(rng: &mut Rng) -> Vec<Sketch> {
    let (count, reach, backward) = (rng.usize(1..30), rng.usize(1..8), rng.f32() * 0.4);
    let sketch = |id: usize| {
        let ways =
            if id + 1 == count { 0 } else { [0, 1, 1, 1, 2, 2, 2, 2, 2, 2, 5][rng.usize(..11)] };
        let mut target = || match rng.f32() < backward {
            true => rng.usize(id.saturating_sub(2 * reach)..=id),
            false => (id + rng.usize(1..=reach)).min(count - 1),
        };
        let targets: Vec<usize> = (0..ways).map(|_| target()).collect();
        // A cycle of empty blocks would never make the call that ends the run.
        let is_empty = ways < 2 && targets.iter().all(|&to| to > id) && rng.bool();
        Sketch { targets, is_empty, uses: None }
    };
    let mut sketches: Vec<Sketch> = (0..count).map(sketch).collect();
    add_uses(rng, &mut sketches);
    sketches
}

fn add_uses(rng: &mut Rng, sketches: &mut [Sketch]) {
    let mut flow = DiGraph::<(), (), usize>::default();
    sketches.iter().for_each(|_| _ = flow.add_node(()));
    for (from, sketch) in sketches.iter().enumerate() {
        flow.extend_with_edges(sketch.targets.iter().map(|&to| (from, to)));
    }
    let dominators = simple_fast(&flow, 0.into());
    for (id, sketch) in sketches.iter_mut().enumerate() {
        let above = dominators.strict_dominators(id.into()).into_iter().flatten();
        sketch.uses = rng.choice(above.map(NodeIndex::index).collect::<Vec<_>>());
    }
}

#[test]
fn random_graphs_keep_their_behaviour() {
    for seed in 0..3000 {
        assert_same_behaviour(&random_graph(&mut Rng::with_seed(seed)), seed % 2 == 0);
    }
}

#[test]
fn long_chains_need_no_deep_nesting() {
    const LENGTH: usize = 2000;
    let shapes: [fn(usize) -> Vec<usize>; 5] = [
        |id| vec![id + 1],
        |id| vec![id + 1, LENGTH],
        |id| vec![id + 1, (id + 2).min(LENGTH)],
        |id| vec![id + 1, id],
        |id| if id == 0 { (1..LENGTH).collect() } else { vec![id + 1, LENGTH] },
    ];
    for shape in shapes {
        let targets = (0..LENGTH).map(shape).chain([Vec::new()]);
        let sketches: Vec<_> =
            targets.map(|targets| Sketch { targets, ..Sketch::default() }).collect();
        assert_same_behaviour(&sketches, false);
    }
}

#[test]
fn loops_nested_too_deeply_are_refused() {
    let nest = |depth: usize| {
        let targets = |id| match id {
            _ if id < depth => vec![id + 1],
            _ if id < 2 * depth => vec![2 * depth - 1 - id, id + 1],
            _ => Vec::new(),
        };
        let sketch = |id| Sketch { targets: targets(id), ..Sketch::default() };
        build(&(0..=2 * depth).map(sketch).collect::<Vec<_>>(), false)
    };
    assert!(nest(MAX_NESTING - 1).is_ok());
    assert!(nest(MAX_NESTING + 1).unwrap_err().message.contains("nested more than"));
}
