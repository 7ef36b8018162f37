//! The interpreter of plans.

mod evaluate;
mod forecast;
mod scope;

use kerngrad_plan::{Argument, Binding, Expr, Fact, Grid, Plan, Role, Step};

use self::scope::Scope;
use crate::{Arg, Buffer, Error, Geometry, Program, Result, bindings};

/// A plan whose `steps` are queued. It holds its scratch until it is dropped, which need not wait
/// for the device.
#[derive(Debug)]
pub struct Run {
    state: State,
    /// Kept for a split plan only.
    plan: Option<Plan>,
    peak_scratch: u64,
}

impl Run {
    pub(crate) fn start(
        program: &Program,
        plan: &Plan,
        args: &[Arg],
        geometry: &Geometry,
        memory_budget: u64,
    ) -> Result<Self> {
        let is_split = !plan.resume.is_empty();
        let mut state = State {
            program: program.clone(),
            memory_budget,
            scope: Scope::new(*geometry),
            outer: Vec::new(),
            peak_scratch: 0,
        };
        geometry.check_fits(program.device().info())?;
        state.bind(plan, |binding| !is_split || binding.role == Role::Argument, args)?;
        state.run(plan, &plan.steps)?;
        Ok(Self { peak_scratch: state.peak_scratch, state, plan: is_split.then(|| plan.clone()) })
    }

    /// Queues the `resume` steps of a split plan, given its seeds and then its results.
    /// It may be called again with others.
    pub fn resume(&mut self, seeds_and_results: &[Arg]) -> Result<()> {
        let Some(plan) = &self.plan else {
            return Err(Error::Invalid("only a split plan can be resumed".into()));
        };
        let mut state = self.state.clone();
        state.bind(plan, |binding| binding.role != Role::Argument, seeds_and_results)?;
        state.run(plan, &plan.resume)?;
        self.peak_scratch = self.peak_scratch.max(state.peak_scratch);
        Ok(())
    }

    /// The most bytes of scratch that were named at one time, so far.
    pub fn peak_scratch(&self) -> u64 {
        self.peak_scratch
    }
}

#[derive(Clone, Debug)]
struct State {
    program: Program,
    memory_budget: u64,
    scope: Scope,
    /// The scopes that are running this one, the plan's own first.
    outer: Vec<Scope>,
    peak_scratch: u64,
}

impl State {
    /// Gives `args` to the bindings that are `due`, and checks them before anything is queued.
    fn bind(&mut self, plan: &Plan, due: impl Fn(&Binding) -> bool, args: &[Arg]) -> Result<()> {
        let due: Vec<&Binding> = plan.bindings.iter().filter(|binding| due(binding)).collect();
        if due.len() != args.len() {
            let names: Vec<&str> = due.iter().map(|binding| binding.name.as_str()).collect();
            let (names, given) = (names.join(", "), args.len());
            return Err(Error::Invalid(format!("the plan takes ({names}), not {given} arguments")));
        }
        for (binding, arg) in due.iter().zip(args) {
            bindings::check_kind(binding, arg)?;
            self.program.check_owns(arg)?;
            self.scope.bound.insert(binding.name.clone(), arg.clone());
        }
        for (binding, arg) in due.iter().zip(args) {
            if let Some(bytes) = &binding.bytes {
                bindings::check_size(binding, arg, self.size(bytes)?)?;
            }
        }
        let known = plan.bindings.iter();
        let known =
            known.filter_map(|binding| Some((binding, self.scope.bound.get(&binding.name)?)));
        bindings::check_overlaps(&known.collect::<Vec<_>>())
    }

    fn run(&mut self, plan: &Plan, steps: &[Step]) -> Result<()> {
        steps.iter().try_for_each(|step| self.step(plan, step))
    }

    fn step(&mut self, plan: &Plan, step: &Step) -> Result<()> {
        let device = self.program.device();
        match step {
            Step::Let { name, value } => self.define(name, self.number(value)?),
            Step::Allocate { buffer, bytes } => self.allocate(buffer, bytes)?,
            Step::Clear { buffer, start } => {
                self.buffer(buffer)?.clear_tail(device, self.size(start)?)?
            }
            Step::Copy { from, to, start } => {
                self.buffer(to)?.copy_tail(device, self.buffer(from)?, self.size(start)?)?;
            }
            Step::Launch { kernel, arguments, grid } => {
                self.launch(plan, kernel, arguments, grid.as_deref())?;
            }
            Step::Read { name, buffer, index } => {
                let mut word = [0; 4];
                self.buffer(buffer)?.read_on(device, 4 * u64::from(*index), &mut word)?;
                self.define(name, u32::from_ne_bytes(word).into());
            }
            Step::Require { condition, message } => {
                if self.number(condition)? == 0 {
                    return Err(Error::Refused(message.clone()));
                }
            }
            Step::If { condition, then, otherwise } => {
                self.run(plan, if self.number(condition)? != 0 { then } else { otherwise })?;
            }
            Step::For { name, end, stride, body } => {
                self.repeat(plan, name, self.number(end)?, self.number(stride)?, body)?;
            }
            Step::While { condition, body } => {
                while self.number(condition)? != 0 {
                    self.run(plan, body)?;
                }
            }
            Step::Part { .. } => {}
            Step::Run { part, with, grid } => self.run_part(plan, part, with, grid.as_deref())?,
            Step::Unwind { with } => self.unwind(plan, with)?,
        }
        Ok(())
    }

    fn define(&mut self, name: &str, value: i64) {
        self.scope.variables.insert(name.into(), value);
    }

    fn allocate(&mut self, name: &str, bytes: &Expr) -> Result<()> {
        let (device, size) = (self.program.device(), self.size(bytes)?);
        // The buffer that had the name goes first, so that its memory can serve again.
        self.scope.scratch.remove(name);
        // A kernel may test the copy of a buffer for null, as it would the buffer.
        let buffer = match (bytes, size) {
            (Expr::Fact(Fact::Bytes(_)), 0) => Buffer::null(device),
            _ => Buffer::scratch(device, size)?,
        };
        self.scope.scratch.insert(name.into(), Arg::Buffer(buffer));
        self.peak_scratch = self.peak_scratch.max(self.scopes().map(Scope::held_bytes).sum());
        Ok(())
    }

    fn repeat(
        &mut self,
        plan: &Plan,
        name: &str,
        end: i64,
        stride: i64,
        body: &[Step],
    ) -> Result<()> {
        if end > 0 && stride <= 0 {
            return Err(Error::Plan(format!("the loop over `{name}` has a stride of {stride}")));
        }
        let mut value = 0;
        while value < end {
            self.define(name, value);
            self.run(plan, body)?;
            value = value.saturating_add(stride);
        }
        Ok(())
    }

    fn launch(
        &self,
        plan: &Plan,
        kernel: &str,
        arguments: &[Argument],
        grid: Option<&Grid>,
    ) -> Result<()> {
        let Some(geometry) = self.grid(grid)? else { return Ok(()) };
        let args = arguments.iter().map(|it| self.argument(it)).collect::<Result<Vec<_>>>()?;
        self.program.launch_among(kernel, &args, &geometry, || forecast::launches(plan, self))
    }

    fn argument(&self, argument: &Argument) -> Result<Arg> {
        match argument {
            Argument::Named(name) => self.named(name).cloned(),
            Argument::Local(bytes) => self.size(bytes).map(Arg::Local),
            Argument::Long(value) => self.number(value).map(Arg::from),
        }
    }

    /// `None` if the grid is empty.
    fn grid(&self, grid: Option<&Grid>) -> Result<Option<Geometry>> {
        let Some(grid) = grid else { return Ok(Some(self.scope.geometry)) };
        let sizes = |[x, y, z]: &[Expr; 3]| Ok([self.size(x)?, self.size(y)?, self.size(z)?]);
        let (global, local) = (sizes(&grid.global)?, sizes(&grid.local)?);
        let dimensions = self.scope.geometry.dimensions();
        if global.contains(&0) {
            return Ok(None);
        }
        if global[dimensions..].iter().any(|&size| size != 1) {
            return Err(Error::Plan(format!("{global:?} has more dimensions than the launch")));
        }
        Geometry::new(&global[..dimensions], &local[..dimensions]).map(Some)
    }

    fn named(&self, name: &str) -> Result<&Arg> {
        self.scopes().find_map(|scope| scope.named(name)).ok_or_else(|| undefined(name))
    }

    fn buffer(&self, name: &str) -> Result<&Buffer> {
        self.named(name)?.as_buffer().ok_or_else(|| Error::Plan(format!("`{name}` is no buffer")))
    }
}

fn undefined(name: &str) -> Error {
    Error::Plan(format!("`{name}` is used before it is defined"))
}
