//! What the plan of a launch is going to do, as far as its arguments tell.

use std::collections::{BTreeSet, HashMap};

use kerngrad_diff::recording::Usage;
use kerngrad_plan::{Argument, Expr, Fact, Plan, Step};
use kerngrad_runtime::{Arg, DeviceInfo, Geometry};

use super::script::Call;
use crate::Kernel;

/// The numbers that are known before anything runs.
pub(super) struct Facts<'a> {
    kernel: &'a Kernel,
    args: &'a [Arg],
    geometry: &'a Geometry,
    /// Those of the plan and the device. What only the device can tell is `None`.
    others: HashMap<Fact, Option<i64>>,
}

impl<'a> Facts<'a> {
    pub fn of(kernel: &'a Kernel, call: &'a Call) -> Self {
        Self::new(kernel, &call.args, &call.geometry)
    }

    pub fn new(kernel: &'a Kernel, args: &'a [Arg], geometry: &'a Geometry) -> Self {
        Self { kernel, args, geometry, others: HashMap::new() }
    }

    /// Whether the launch overwrites all the `bytes` of a buffer before anything can read them.
    pub fn replaces(&self, usage: &Usage, bytes: u64) -> bool {
        usage.writes && self.evaluate(&usage.replaced).is_some_and(|it| it >= bytes as i64)
    }

    pub fn evaluate(&self, expr: &Expr) -> Option<i64> {
        expr.evaluate(&|fact| self.fact(fact).ok_or(())).ok()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.kernel.function().params.iter().position(|param| param.name == name)
    }

    fn fact(&self, fact: &Fact) -> Option<i64> {
        let arg = |name: &str| self.args.get(self.position(name)?);
        let along = |sizes: [u64; 3], axis: u8| sizes.get(usize::from(axis)).copied();
        let own = match fact {
            Fact::Signed(name) => {
                return integer(arg(name)?).map(|(bits, spare)| (bits << spare) as i64 >> spare);
            }
            Fact::Unsigned(name) => integer(arg(name)?).map(|(bits, _)| bits),
            Fact::Bytes(name) => arg(name).map(Arg::bytes),
            Fact::GlobalSize(axis) => along(self.geometry.global(), *axis),
            Fact::LocalSize(axis) => along(self.geometry.local(), *axis),
            _ => None,
        };
        own.map(saturated).or_else(|| *self.others.get(fact)?)
    }
}

/// The bits of an integer argument, and how many of the 64 lie above its width.
fn integer(arg: &Arg) -> Option<(u64, usize)> {
    let Arg::Value(bytes) = arg else { return None };
    let bits = bytes.iter().rev().fold(0, |bits, &byte| bits << 8 | u64::from(byte));
    (1..=8).contains(&bytes.len()).then(|| (bits, 64 - 8 * bytes.len()))
}

fn saturated(number: u64) -> i64 {
    number.try_into().unwrap_or(i64::MAX)
}

pub(super) struct Preview<'a> {
    facts: Facts<'a>,
    /// For each of the plan's kernels, which of its parameters it reads.
    loads: &'a HashMap<String, Vec<bool>>,
    tape_budget: u64,
    scratch: HashMap<&'a str, u64>,
    /// The positions of the arguments whose contents matter.
    pub read: BTreeSet<usize>,
}

impl<'a> Preview<'a> {
    /// In split mode, only what the second part reads counts.
    pub fn of(
        plan: &'a Plan,
        loads: &'a HashMap<String, Vec<bool>>,
        mut facts: Facts<'a>,
        device: &DeviceInfo,
        tape_budget: u64,
    ) -> Self {
        facts.others.insert(Fact::MemoryBudget, Some(saturated(tape_budget)));
        facts.others.insert(Fact::LocalMemoryLimit, Some(saturated(device.local_memory)));
        for binding in &plan.bindings {
            let bytes = binding.bytes.as_ref().and_then(|bytes| facts.evaluate(bytes));
            facts.others.insert(Fact::Bytes(binding.name.clone()), bytes);
        }
        let mut preview =
            Self { facts, loads, tape_budget, scratch: HashMap::new(), read: BTreeSet::new() };
        preview.follow(&plan.steps);
        if !plan.resume.is_empty() {
            preview.read.clear();
            preview.follow(&plan.resume);
        }
        preview
    }

    /// A tape whose size must be counted first is taken to fill its budget.
    pub fn scratch_bytes(&self) -> u64 {
        self.scratch.values().fold(0, |sum, &bytes| sum.saturating_add(bytes))
    }

    fn follow(&mut self, steps: &'a [Step]) {
        steps.iter().for_each(|step| self.step(step));
    }

    fn step(&mut self, step: &'a Step) {
        match step {
            Step::Let { name, value } => self.define(name, self.facts.evaluate(value)),
            Step::Allocate { buffer, bytes } => {
                let bytes = self.facts.evaluate(bytes);
                self.facts.others.insert(Fact::Bytes(buffer.clone()), bytes);
                // Even an empty one takes a byte.
                let most = self.scratch.entry(buffer).or_insert(1);
                *most = bytes.map_or(self.tape_budget, i64::unsigned_abs).max(*most);
            }
            Step::Copy { from, to, start } => {
                let bytes = self.facts.evaluate(&(Expr::bytes(to) - start.clone()));
                if bytes.is_none_or(|bytes| bytes > 0) {
                    self.reads(from);
                }
            }
            Step::Launch { kernel, arguments, .. } => {
                let loads = self.loads.get(kernel);
                for (at, argument) in arguments.iter().enumerate() {
                    match argument {
                        Argument::Named(name) if loads.is_none_or(|it| it[at]) => self.reads(name),
                        _ => {}
                    }
                }
            }
            Step::Read { name, buffer, .. } => {
                self.reads(buffer);
                self.define(name, None);
            }
            Step::If { condition, then, otherwise } => match self.facts.evaluate(condition) {
                Some(0) => self.follow(otherwise),
                Some(_) => self.follow(then),
                None => [then, otherwise].into_iter().for_each(|steps| self.perhaps(steps)),
            },
            Step::For { name, body, .. } => {
                self.define(name, None);
                self.perhaps(body);
            }
            Step::While { body, .. } => self.perhaps(body),
            // Which parts run, and on what, only the device can tell.
            Step::Run { .. } | Step::Unwind { .. } => {
                self.read.extend(0..self.facts.args.len());
            }
            Step::Clear { .. } | Step::Require { .. } | Step::Part { .. } => {}
        }
    }

    /// Follows steps that may not run, after which what they define is unknown.
    fn perhaps(&mut self, steps: &'a [Step]) {
        let before = self.facts.others.clone();
        self.follow(steps);
        self.facts.others.retain(|fact, value| before.get(fact) == Some(value));
    }

    fn define(&mut self, name: &str, value: Option<i64>) {
        self.facts.others.insert(Fact::Variable(name.into()), value);
    }

    fn reads(&mut self, name: &str) {
        self.read.extend(self.facts.position(name));
    }
}
