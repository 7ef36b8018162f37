//! Turns differentiated functions into launches: the kernels and steps of a plan.

mod coarsen;
mod finite;
mod geometry;
mod ordering;
mod slices;
mod spill;
mod stand_ins;
mod strips;
mod sum;
mod tape;

pub(crate) use finite::FINITE_FACTORS;
use geometry::Groups;
use kerngrad_ir::{Diagnostic, Function, Space, Value};
use kerngrad_opt::simplify;
use kerngrad_plan::{Argument, Expr, Fact, Grid, Plan, Step};
pub(crate) use slices::Slices;
pub(crate) use strips::may_run_in_strips;
pub(crate) use sum::{add_element, for_each_index};
pub(crate) use tape::Tape;

use crate::accumulate::{self, Regridding, Variant};
use crate::deterministic::{self, Ordered};
use crate::edit::remove_unused_params;
use crate::interface::{Interface, fresh, param_name};
use crate::memory::{drop_printing, written_roots};
use crate::steps::{add_kernel, duplicate};
use crate::unwanted::drop_unwanted_work;
use crate::{Derivative, Note, Request, group_size, polish};

/// The kernels of a derivative, as they are made.
pub(crate) struct Program<'a> {
    request: &'a Request,
    name: String,
    /// How many parameters the primal has, and how many there are with the seeds and results.
    arguments: usize,
    bindings: usize,
    kernels: Vec<Function>,
    pub notes: Vec<Note>,
    /// Why some kernel has no deterministic form.
    refusal: Option<Diagnostic>,
}

impl<'a> Program<'a> {
    /// `f` has the primal's parameters, then the seeds and the results.
    pub fn new(f: &Function, request: &'a Request, arguments: usize) -> Self {
        let (name, bindings) = (f.name.clone(), f.params.len());
        Self {
            request,
            name,
            arguments,
            bindings,
            kernels: Vec::new(),
            notes: Vec::new(),
            refusal: None,
        }
    }

    pub fn finish(mut self, plan: Plan) -> Result<Derivative, Diagnostic> {
        self.notes.sort();
        self.notes.dedup();
        self.refusal.map_or(Ok(Derivative { kernels: self.kernels, plan, notes: self.notes }), Err)
    }

    /// Adds a kernel, keeping its first `fixed` parameters even if unused. Returns its launch.
    fn add(
        &mut self,
        mut kernel: Function,
        role: &str,
        fixed: usize,
        interface: &Interface,
    ) -> Step {
        group_size::fold(&mut kernel);
        simplify(&mut kernel);
        polish::run(&mut kernel, self.request, &mut self.notes);
        remove_unused_params(&mut kernel, fixed);
        kernel.name = format!("{}_{role}", self.name);
        let arguments = interface.arguments(&kernel);
        Step::Launch { kernel: add_kernel(&mut self.kernels, kernel), arguments, grid: None }
    }

    /// The steps that prepare the buffers and run the fastest form of `f` that the launch allows.
    pub fn launch(
        &mut self,
        f: &Function,
        role: &str,
        shadows: &[Value],
        interface: &mut Interface,
        slices: Option<&Slices>,
    ) -> Vec<Step> {
        let mut kernel = f.clone();
        group_size::fold(&mut kernel);
        simplify(&mut kernel);
        let request = deterministic::compatible(self.request);
        // Slices have a grid of their own.
        let request = slices.map_or(request.clone(), |_| accumulate::on_callers_grid(&request));
        let mut variants = accumulate::lower(&kernel, self.bindings, &interface.buffers, &request);
        for variant in variants.iter_mut().filter(|variant| variant.needs_room) {
            let fits = spill::fits(&variant.kernel, shadows, interface);
            variant.guard = Expr::all([variant.guard.clone(), fits]);
        }
        let (variants, refusal) = self.order(&kernel, variants, interface);
        let mut choices = Vec::new();
        for Ordered { variant, passes: [passes, sequel_passes] } in variants {
            let Variant { guard, mut setup, mut kernel, sequel, mut notes, .. } = variant;
            let (mut fits, grid) =
                self.regrid(&mut kernel, &variant.regridding, interface, &mut notes);
            let placements = spill::placements(kernel, shadows, interface);
            let placed = placements.into_iter().map(|(guard, mut steps, mut kernel)| {
                if let Some(slices) = slices {
                    slices.make_geometry_virtual(&mut kernel, interface);
                }
                let launch = self.add(kernel, role, self.bindings, interface);
                let launch = grid.clone().into_iter().fold(launch, on_grid);
                steps.push(slices.map_or(launch.clone(), |slices| slices.repeat(launch)));
                (guard, steps)
            });
            let launch = first_that_holds(placed.collect());
            setup.extend(self.in_passes(passes, launch));
            let sequel = sequel.map(|mut kernel| {
                let (also, grid) =
                    self.regrid(&mut kernel, &variant.sequel_regridding, interface, &mut notes);
                fits.extend(also);
                grid.into_iter().fold(self.add(kernel, role, self.bindings, interface), on_grid)
            });
            if choices.is_empty() {
                self.notes.extend(notes);
            }
            setup.extend(self.in_passes(sequel_passes, Vec::from_iter(sequel)));
            choices.push((Expr::all([guard].into_iter().chain(fits)), setup));
        }
        first_that_holds(choices.into_iter().chain(refusal).collect())
    }

    /// The first launch of split mode, which has no seeds or results yet.
    pub fn record(&mut self, mut kernel: Function, interface: &mut Interface) -> Vec<Step> {
        simplify(&mut kernel);
        let (variants, refusal) =
            self.order(&kernel, vec![Variant::plain(kernel.clone())], interface);
        let choices = variants.into_iter().map(|Ordered { variant, passes: [passes, _] }| {
            self.notes.extend(variant.notes);
            let launch = self.add(variant.kernel, "record", self.arguments, interface);
            (variant.guard, self.in_passes(passes, vec![launch]))
        });
        first_that_holds(choices.chain(refusal).collect())
    }

    /// Runs `kernel` so that it leaves no trace in the caller's buffers, and does only the work
    /// that `wanted` needs. Also returns, for each of those, the buffer that has its final contents.
    pub fn rehearse(
        &mut self,
        mut kernel: Function,
        role: &str,
        wanted: &[Value],
        interface: &Interface,
    ) -> (Vec<Step>, Vec<String>) {
        drop_printing(&mut kernel);
        drop_unwanted_work(&mut kernel, |root| !wanted.contains(&root));
        let is_callers = |root| {
            kernel.param_index(root).is_some_and(|index| index < self.arguments)
                && kernel.ty(root).space() == Some(Space::Global)
        };
        let stand_in = |root| match is_callers(root) {
            true => fresh(&kernel, &format!("{}_in_{role}", param_name(&kernel, root))),
            false => param_name(&kernel, root),
        };
        let finals = wanted.iter().map(|&root| stand_in(root)).collect();
        let copies: Vec<(String, String)> = (written_roots(&kernel).into_iter())
            .filter(|&root| is_callers(root))
            .map(|root| (param_name(&kernel, root), stand_in(root)))
            .collect();

        let mut launch = self.add(kernel, role, self.arguments, interface);
        let mut steps = Vec::new();
        for (original, copy) in copies {
            steps.extend(duplicate(&original, &copy));
            if let Step::Launch { arguments, .. } = &mut launch {
                let passed = arguments
                    .iter_mut()
                    .find(|passed| **passed == Argument::Named(original.clone()));
                *passed.expect("a kernel has all the primal's parameters") = Argument::Named(copy);
            }
        }
        steps.push(launch);
        (steps, finals)
    }

    /// Puts `steps` between allocating each shadow of `sums` and adding it to its result.
    pub fn with_sums(
        &mut self,
        f: &Function,
        sums: &[(Value, Value)],
        steps: Vec<Step>,
    ) -> Vec<Step> {
        let (mut before, mut after) = (Vec::new(), Vec::new());
        for &(shadow, result) in sums {
            let (buffer, bytes) = (param_name(f, shadow), Expr::bytes(&param_name(f, result)));
            before.push(Step::Allocate { buffer, bytes });
            let mut interface = Interface::default();
            let (kernel, grid) = sum::kernel(f, shadow, result, &mut interface);
            after.push(on_grid(self.add(kernel, "sum", 0, &interface), grid));
        }
        [before, steps, after].concat()
    }

    /// Returns what the launch must satisfy, and its grid if that is not the caller's.
    fn regrid(
        &self,
        kernel: &mut Function,
        how: &Regridding,
        interface: &mut Interface,
        notes: &mut Vec<Note>,
    ) -> (Vec<Expr>, Option<Grid>) {
        let (mut conditions, mut groups) = (Vec::new(), None);
        if let Some(rows) = how.rows {
            let (fits, strips) = strips::apply(kernel, rows, interface, self.request, notes);
            conditions.push(fits);
            groups = Some(strips);
        }
        if let Some(coarsening) = &how.coarsening {
            let all = groups.unwrap_or_else(Groups::of_caller);
            let (fits, fewer) = coarsen::apply(kernel, coarsening, &all, interface);
            conditions.push(fits);
            groups = Some(fewer);
        }
        (conditions, groups.map(Groups::grid))
    }
}

fn on_grid(mut launch: Step, on: Grid) -> Step {
    if let Step::Launch { grid, .. } = &mut launch {
        *grid = Some(Box::new(on));
    }
    launch
}

/// The steps of the first choice whose guard holds; the last one's always does.
fn first_that_holds(choices: Vec<(Expr, Vec<Step>)>) -> Vec<Step> {
    let mut choices = choices.into_iter().rev();
    let last = choices.next().map_or(Vec::new(), |(_, steps)| steps);
    choices.fold(last, |otherwise, (condition, then)| vec![Step::If { condition, then, otherwise }])
}

fn product(factor: impl Fn(u8) -> Expr) -> Expr {
    factor(0) * factor(1) * factor(2)
}

pub(crate) fn group_size() -> Expr {
    product(|dimension| Fact::LocalSize(dimension).into())
}

fn groups_along(dimension: u8) -> Expr {
    Expr::from(Fact::GlobalSize(dimension)) / Fact::LocalSize(dimension)
}

pub(crate) fn groups() -> Expr {
    product(groups_along)
}
