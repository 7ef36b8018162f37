//! One kernel launched several times, of which only the last leaves a trace.
//!
//! The pass is an argument, so every pass runs the same machine code and computes the same terms.
//! Writes that the kernel never reads back wait for the last pass. The other buffers that it writes
//! are restored from copies.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Grid, Step};
use rustc_hash::FxHashSet;

use super::Findings;
use super::election::Election;
use super::fixed_point::Sums;
use super::races::Races;
use crate::Topic;
use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::{Touch, outlives, touches};
use crate::steps::{clear, copy};

/// The plan's name for the current pass.
const PASS: &str = "pass";

#[derive(Clone, Copy)]
pub(super) enum Pass {
    Elect,
    Measure,
    Last,
}

impl Pass {
    pub fn is(self, b: &mut Builder, current: Value) -> Value {
        let own = b.int(Type::I64, self as i64);
        b.compare(Predicate::Eq, current, own)
    }

    fn start(self) -> Step {
        Step::Let { name: PASS.into(), value: (self as i64).into() }
    }
}

/// A kernel to launch after the last pass.
pub(crate) struct Finisher {
    pub kernel: Function,
    pub interface: Interface,
    pub grid: Grid,
}

/// How to launch a kernel. The default is once.
#[derive(Default)]
pub(crate) struct Passes {
    setup: Vec<Step>,
    /// The passes before the last, and what undoes each.
    trials: Vec<Pass>,
    undo: Vec<Step>,
    pub finishers: Vec<Finisher>,
}

impl Passes {
    /// All the passes, given the steps of one.
    pub fn repeat(&self, launch: Vec<Step>) -> Vec<Step> {
        let mut steps = self.setup.clone();
        for trial in &self.trials {
            steps.extend([&[trial.start()][..], &launch, &self.undo].concat());
        }
        steps.extend(self.trials.first().map(|_| Pass::Last.start()));
        [steps, launch].concat()
    }

    pub(super) fn arrange(
        f: &mut Function,
        races: &Races,
        interface: &mut Interface,
        findings: &mut Findings,
    ) -> Result<Self, Diagnostic> {
        let mut passes = Self::default();
        let root = |f: &Function, inst: Inst| f.root(f[inst].args[0]);
        let kind = |f: &Function, inst: Inst| (root(f, inst), f.ty(f[inst].args[1]).element());
        let (mut elections, mut sums) = (BTreeMap::new(), BTreeMap::new());
        for &take in &races.contested {
            let buffer = root(f, take);
            elections.entry(buffer).or_insert_with(|| Election::new(f, buffer, &mut passes.setup));
            findings.note(f, take, Topic::Atomic, "that may repeat get a winner in an extra pass");
        }
        for &sum in &races.postponed {
            let (buffer, ty) = kind(f, sum);
            if ty == Type::F16 {
                let message = "an atomic sum of `half` numbers cannot be made deterministic";
                return Err(Diagnostic::new(f[sum].location, message)
                    .with_help("sum in a buffer of `float`s"));
            }
            sums.entry((buffer, ty)).or_insert_with(|| Sums::new(f, buffer, ty, &mut passes.setup));
            findings.note(f, sum, Topic::Atomic, "are summed in fixed point, with an extra pass");
        }
        passes.trials.extend(races.contested.first().map(|_| Pass::Elect));
        passes.trials.extend(races.postponed.first().map(|_| Pass::Measure));
        if passes.trials.is_empty() {
            return Ok(passes);
        }
        passes.finishers = sums.values().map(|sums| sums.finisher(f)).collect();

        let waiting = passes.plan_undoing(f, interface)?;
        let pass = interface.add_long(f, PASS, Expr::variable(PASS));
        f.rewrite(|b, inst| {
            if races.contested.contains(&inst) {
                Some(vec![elections[&root(b.f, inst)].take(b, inst, pass)])
            } else if races.postponed.contains(&inst) {
                sums[&kind(b.f, inst)].add(b, inst, pass);
                Some(Vec::new())
            } else {
                let waits = waiting.contains(&inst) || matches!(b.f[inst].op, Op::Printf(_));
                waits.then(|| in_last_pass(b, inst, pass))
            }
        });
        Ok(passes)
    }

    /// Arranges to restore the buffers that are read back. Returns the writes to the others.
    fn plan_undoing(
        &mut self,
        f: &mut Function,
        interface: &Interface,
    ) -> Result<FxHashSet<Inst>, Diagnostic> {
        let touches = touches(f);
        let is_read = |write: &&Touch| {
            touches.iter().any(|read| read.observes && f.roots_may_alias(write.root, read.root))
        };
        let writes = touches.iter().filter(|touch| touch.writes && outlives(f, touch.root));
        let (read_back, waiting): (Vec<&Touch>, Vec<&Touch>) = writes.partition(is_read);
        let roots: BTreeMap<Value, Inst> =
            read_back.iter().map(|write| (write.root, write.inst)).collect();
        for (root, write) in roots {
            let name = param_name(f, root);
            if f.param_index(root).is_none() {
                let message = format!(
                    "the derivative is not deterministic in one pass, and a second would find `{name}` changed"
                );
                return Err(Diagnostic::new(f[write].location, message)
                    .with_help("keep the values in a buffer argument"));
            }
            if interface.has_contents(&name) {
                let saved = scratch(f, root, "saved", Type::I8, 1, &mut self.setup);
                let saved = param_name(f, saved);
                self.setup.push(copy(&name, &saved));
                self.undo.push(copy(&saved, &name));
            }
        }
        Ok(waiting.iter().map(|write| write.inst).collect())
    }
}

fn in_last_pass(b: &mut Builder, inst: Inst, pass: Value) -> Vec<Value> {
    let (results, is_last) = (b.f[inst].results.clone(), Pass::Last.is(b, pass));
    let zeros = results.iter().map(|&result| b.zero(b.ty(result))).collect();
    let run = |b: &mut Builder| {
        b.append(inst);
        results
    };
    b.if_else(is_last, run, |_| zeros)
}

/// A new parameter, for scratch that has `widen` times the bytes of `buffer`.
fn scratch(
    f: &mut Function,
    buffer: Value,
    suffix: &str,
    ty: Type,
    widen: u64,
    steps: &mut Vec<Step>,
) -> Value {
    let name = param_name(f, buffer);
    let scratch = add_buffer(f, &format!("{name}_{suffix}"), Space::Global, Layout::of(ty), false);
    let bytes = Expr::bytes(&name) * widen as i64;
    steps.push(Step::Allocate { buffer: param_name(f, scratch), bytes });
    scratch
}

pub(super) fn zeroed_scratch(
    f: &mut Function,
    buffer: Value,
    suffix: &str,
    ty: Type,
    widen: u64,
    steps: &mut Vec<Step>,
) -> Value {
    let scratch = scratch(f, buffer, suffix, ty, widen, steps);
    steps.push(clear(&param_name(f, scratch)));
    scratch
}
