//! The plan that builds a matrix from the passes of other derivatives.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Binding, Expr, FORMAT_VERSION, Fact, Kind, Operator, Plan, Role, Step};

use super::axis::{Axis, Items, precision};
use super::kernels::Walk;
use super::{Form, Pass, USUAL_WIDTH};
use crate::accumulate::on_callers_grid;
use crate::interface::{Interface, fresh};
use crate::schedule::Program;
use crate::steps::{self, add_kernel, relaunch};
use crate::{Derivative, Mode, Note, Request, arguments};

pub(super) struct Assembly<'a> {
    pub(super) original: &'a Function,
    pub(super) rows: Axis,
    pub(super) columns: Axis,
    /// The floats of `of`, which are the rows of a Jacobian.
    pub(super) outputs: Axis,
    pub(super) kernels: Vec<Function>,
    pub notes: Vec<Note>,
    request: &'a Request,
    /// The kernel with its buffers under their first names.
    primal: Function,
    pub(super) form: Form,
    bindings: Vec<Binding>,
    /// The names of the bindings that belong to no parameter.
    pub(super) matrix: String,
    items: Option<String>,
    pub(super) entry: Scalar,
    /// Whether a pass runs the primal once, and so can leave its results.
    has_recorded: bool,
}

impl<'a> Assembly<'a> {
    /// The plan will call the matrix `name`.
    pub fn new(
        kernel: &'a Function,
        request: &'a Request,
        name: &str,
        form: Form,
    ) -> Result<Self, Diagnostic> {
        let mut primal = kernel.clone();
        let [wrt, of] = arguments::resolve(&mut primal, request)?;
        let per_item = request.matrix.per_item.as_ref();
        let items = per_item.map(|_| fresh(kernel, "items"));
        let count = items.clone().map(|name| Expr::from(Fact::Signed(name)));
        let axis = |params: &[Value], shared| {
            let items = count.as_ref().zip(per_item);
            Axis::new(&primal, params, items.map(|(count, layout)| Items { count, layout, shared }))
        };
        let columns = axis(&wrt, per_item.map_or(&[], |it| it.shared.as_slice()))?;
        let rows = axis(if form == Form::Jacobian { &of } else { &wrt }, &[])?;
        Ok(Self {
            entry: precision(rows.parts.iter().chain(&columns.parts).map(|part| &part.unit)),
            bindings: Interface::of(&primal, request).bindings,
            matrix: fresh(kernel, name),
            outputs: axis(&of, &[])?,
            original: kernel,
            kernels: Vec::new(),
            notes: Vec::new(),
            has_recorded: false,
            request,
            primal,
            form,
            rows,
            columns,
            items,
        })
    }

    /// What to ask for as a pass.
    pub fn inner_request(&self, mode: Mode) -> Request {
        let width = self.request.width.unwrap_or(USUAL_WIDTH);
        // Sums of what unit seeds give are mostly zeros, and not worth a stand-in for each lane.
        let request = if width > 1 { on_callers_grid(self.request) } else { self.request.clone() };
        Request {
            mode,
            accumulate: false,
            keep_primal: mode == Mode::Split,
            is_repeated: mode != Mode::Split,
            width: Some(width),
            matrix: Default::default(),
            ..request
        }
    }

    /// Takes over the kernels of a pass, whose seeds and results become scratch. Returns the steps
    /// to run once, and those to run for each seed.
    pub(super) fn absorb(&mut self, pass: Pass) -> (Vec<Step>, Vec<Step>) {
        let Derivative { kernels, mut plan, notes } = pass.derivative;
        self.notes.extend(notes);
        let names = self.add_kernels(kernels, str::to_owned);
        [&mut plan.steps, &mut plan.resume].into_iter().for_each(|it| relaunch(it, &names));

        let mut once = Vec::new();
        for binding in plan.bindings.drain(..).filter(|it| it.role != Role::Argument) {
            let (buffer, is_seed) = (binding.name.clone(), pass.seeds.contains(&binding.name));
            match binding.bytes.clone().filter(|_| is_seed || pass.results.contains(&buffer)) {
                Some(bytes) => once.push(Step::Allocate { buffer: buffer.clone(), bytes }),
                None if self.bindings.contains(&binding) => {}
                None => self.bindings.push(binding),
            }
            // What lies between the floats of a struct is copied along with them.
            once.extend(is_seed.then(|| Step::Clear { buffer, start: 0.into() }));
        }
        if plan.resume.is_empty() {
            return (once, plan.steps);
        }
        self.has_recorded = true;
        if !self.request.keep_primal {
            self.record_on_copies(&mut plan);
        }
        ([once, plan.steps].concat(), plan.resume)
    }

    /// Makes a split plan leave the caller's buffers as they are.
    fn record_on_copies(&self, Plan { steps, resume, .. }: &mut Plan) {
        for Binding { name, .. } in self.bindings.iter().filter(|binding| binding.written) {
            let copy = self.fresh(&format!("{name}_recorded"));
            [&mut *steps, resume].into_iter().for_each(|it| steps::redirect(it, name, &copy));
            steps.splice(..0, steps::duplicate(name, &copy));
        }
    }

    /// Returns the name that each has here.
    fn add_kernels(
        &mut self,
        kernels: Vec<Function>,
        rename: impl Fn(&str) -> String,
    ) -> BTreeMap<String, String> {
        let add = |mut kernel: Function| {
            let name = rename(&kernel.name);
            (std::mem::replace(&mut kernel.name, name), add_kernel(&mut self.kernels, kernel))
        };
        kernels.into_iter().map(add).collect()
    }

    /// Puts the checks before `steps` and, if its results are wanted, the primal after them.
    pub fn finish(mut self, steps: Vec<Step>) -> Result<Derivative, Diagnostic> {
        let checks = self.check_items()?;
        let primal = self.run_primal()?;
        let mut entries = self.rows.length.clone() * self.item_count().unwrap_or(1.into());
        if self.form != Form::Diagonal {
            entries = entries * self.columns.length.clone();
        }
        let Self { original, mut bindings, kernels, mut notes, matrix, items, entry, .. } = self;
        let own = |name, role, kind, bytes| {
            let (parameter, written) = (original.params.len(), role == Role::Result);
            Binding { name, role, parameter, kind, written, alias: None, bytes }
        };
        bindings.extend(items.map(|name| own(name, Role::Seed, Kind::Value, None)));
        let bytes = entries * entry.bytes() as i64;
        bindings.push(own(matrix, Role::Result, Kind::Buffer, Some(bytes)));
        let (kernel, steps) = (original.name.clone(), [checks, steps, primal].concat());
        let plan = Plan { version: FORMAT_VERSION, kernel, bindings, steps, resume: Vec::new() };
        notes.sort();
        notes.dedup();
        kernels.iter().try_for_each(verify).map(|()| Derivative { kernels, plan, notes })
    }

    fn check_items(&mut self) -> Result<Vec<Step>, Diagnostic> {
        let Some(items) = self.item_count() else { return Ok(Vec::new()) };
        let message = "there must be at least one item".into();
        let mut steps = vec![Step::Require {
            condition: Expr::from(1).apply(Operator::Le, items.clone()),
            message,
        }];
        let dealt_out =
            self.outputs.parts.iter().chain(&self.columns.parts).filter(|it| it.run.is_some());
        steps.extend(dealt_out.map(|part| Step::Require {
            condition: part.divides.clone(),
            message: format!("the elements of `{}` do not divide among the items", part.name),
        }));
        steps.extend(self.verify_independence(items)?);
        Ok(steps)
    }

    fn run_primal(&mut self) -> Result<Vec<Step>, Diagnostic> {
        if !self.request.keep_primal || self.has_recorded {
            return Ok(Vec::new());
        }
        let (f, mut interface) = (&self.primal, Interface::of(&self.primal, self.request));
        let mut program = Program::new(f, self.request, f.params.len());
        let steps = program.record(f.clone(), &mut interface);
        let (kernel, bindings, name) = (f.name.clone(), Vec::new(), format!("{}_primal", f.name));
        let plan = Plan { version: FORMAT_VERSION, kernel, bindings, steps, resume: Vec::new() };
        let Derivative { kernels, mut plan, .. } = program.finish(plan)?;
        relaunch(&mut plan.steps, &self.add_kernels(kernels, |_| name.clone()));
        Ok(plan.steps)
    }

    pub(super) fn item_count(&self) -> Option<Expr> {
        self.items.clone().map(|name| Fact::Signed(name).into())
    }

    pub(super) fn walk(&self, role: &str) -> Walk {
        Walk::new(self.original, role, self.item_count())
    }

    pub(super) fn fresh(&self, name: &str) -> String {
        fresh(self.original, name)
    }
}
