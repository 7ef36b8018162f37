//! The plan that builds a matrix from the passes of other derivatives.

use std::collections::BTreeMap;

use kerngrad_ir::*;
use kerngrad_plan::{Binding, Expr, FORMAT_VERSION, Fact, Kind, Operator, Plan, Role, Step};

use super::USUAL_WIDTH;
use super::axis::{Axis, Items, precision};
use super::kernels::Walk;
use crate::interface::{Interface, fresh};
use crate::schedule::Program;
use crate::steps::{self, add_kernel};
use crate::{Derivative, Mode, Note, Request, arguments};

/// Which entries a matrix has.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Form {
    /// `of` by `wrt`.
    Jacobian,
    /// `wrt` by `wrt`.
    Square,
    /// The diagonal of that.
    Diagonal,
}

impl Form {
    /// The matrix that a mode gives, if any.
    pub fn of(mode: Mode) -> Option<Self> {
        match mode {
            Mode::Jacobian => Some(Self::Jacobian),
            Mode::Hessian => Some(Self::Square),
            Mode::HessianDiagonal => Some(Self::Diagonal),
            _ => None,
        }
    }
}

/// A vector derivative that gives columns of the matrix (`Forward`) or rows (`Reverse`).
pub(crate) struct Pass {
    pub derivative: Derivative,
    pub direction: Direction,
    /// The bindings that take the unit vectors, and those that give the answers, in the order of
    /// their axes. Any other stays a binding of the matrix's plan.
    pub seeds: Vec<String>,
    pub results: Vec<String>,
}

impl Pass {
    /// One that is driven by all of its seeds.
    pub fn of(derivative: Derivative, direction: Direction) -> Self {
        let [seeds, results] = [Role::Seed, Role::Result].map(|role| {
            let bindings = derivative.plan.bindings.iter().filter(|it| it.role == role);
            bindings.map(|binding| binding.name.clone()).collect()
        });
        Self { derivative, direction, seeds, results }
    }
}

pub(crate) struct Assembly<'a> {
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
    form: Form,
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
        Request {
            mode,
            accumulate: false,
            keep_primal: mode == Mode::Split,
            is_repeated: mode != Mode::Split,
            width: Some(self.request.width.unwrap_or(USUAL_WIDTH)),
            matrix: Default::default(),
            ..self.request.clone()
        }
    }

    /// The steps that fill the matrix by a pass of this width.
    pub fn sweep(&mut self, pass: Pass, width: u32) -> Vec<Step> {
        let (seeds, results, direction) =
            (pass.seeds.clone(), pass.results.clone(), pass.direction);
        let (mut steps, launch) = self.absorb(pass);
        let seeded = if direction == Direction::Forward { &self.columns } else { &self.rows };
        let (end, name) = (seeded.length.clone(), self.fresh("first_seeded"));
        let [first, stride] = [Expr::variable(&name), i64::from(width).into()];
        let after = first.clone() + stride.clone();
        let seeding = self.seed(direction, &seeds, [first.clone(), after.clone()]);
        let filing =
            self.file(direction, &results, [first, after.apply(Operator::Min, end.clone())]);
        steps.push(Step::For {
            name,
            end,
            stride,
            body: [vec![seeding], launch, vec![filing]].concat(),
        });
        steps
    }

    /// Sets each lane of the seeds to the unit vector for one of a range of columns or rows.
    fn seed(&mut self, direction: Direction, seeds: &[String], range: [Expr; 2]) -> Step {
        let axis = if direction == Direction::Forward { &self.columns } else { &self.rows };
        let mut walk = self.walk("seed");
        let buffers = walk.buffers(axis, seeds, false);
        let range = walk.range(range);
        walk.finish(&mut self.kernels, axis, &buffers, |b, float| {
            float.in_each_lane(b, range, |b, seeded, place| {
                let is_own = b.compare(Predicate::Eq, seeded, float.position);
                let (one, zero) = (b.float(float.ty, 1.0), b.zero(float.ty));
                let seed = b.select(is_own, one, zero);
                float.store(b, place, seed);
            });
        })
    }

    /// Copies the lanes of the results into a range of columns or rows.
    fn file(&mut self, direction: Direction, results: &[String], range: [Expr; 2]) -> Step {
        let is_forward = direction == Direction::Forward;
        let axis = if is_forward { &self.rows } else { &self.columns };
        let mut walk = self.walk("file");
        let buffers = walk.buffers(axis, results, true);
        let matrix = walk.buffer(&self.matrix, Layout::of(self.entry.into()), false);
        let range = walk.range(range);
        let rows = walk.number("rows", self.rows.length.clone());
        let columns = walk.number("columns", self.columns.length.clone());
        let (form, entry) = (self.form, self.entry);
        walk.finish(&mut self.kernels, axis, &buffers, |b, float| {
            float.in_each_lane(b, range, |b, seeded, place| {
                let copy_to = |b: &mut Builder, index| {
                    let (value, to) =
                        (float.load(b, place), b.offset(matrix, index, entry.bytes()));
                    let value = b.convert(value, entry);
                    b.store(to, value);
                };
                if form == Form::Diagonal {
                    let is_diagonal = b.compare(Predicate::Eq, seeded, float.position);
                    let skipped = b.mul(float.item, rows);
                    let index = b.add(skipped, seeded);
                    return b.when(is_diagonal, |b| copy_to(b, index));
                }
                let (row, column) =
                    if is_forward { (float.position, seeded) } else { (seeded, float.position) };
                let index = [(rows, row), (columns, column)].into_iter().fold(
                    float.item,
                    |outer, (size, own)| {
                        let skipped = b.mul(outer, size);
                        b.add(skipped, own)
                    },
                );
                copy_to(b, index);
            });
        })
    }

    /// Takes over the kernels of a pass, whose seeds and results become scratch. Returns the steps
    /// to run once, and those to run for each seed.
    pub(super) fn absorb(&mut self, pass: Pass) -> (Vec<Step>, Vec<Step>) {
        let Derivative { kernels, mut plan, notes } = pass.derivative;
        self.notes.extend(notes);
        let names = self.add_kernels(kernels, str::to_owned);
        [&mut plan.steps, &mut plan.resume].into_iter().for_each(|it| relaunch(it, &names));

        let mut once = Vec::new();
        for binding in plan.bindings.into_iter().filter(|it| it.role != Role::Argument) {
            let is_seed = pass.seeds.contains(&binding.name);
            match binding.bytes.clone().filter(|_| is_seed || pass.results.contains(&binding.name))
            {
                Some(bytes) => {
                    once.push(Step::Allocate { buffer: binding.name.clone(), bytes });
                    // What lies between the floats of a struct is copied along with them.
                    once.extend(
                        is_seed.then(|| Step::Clear { buffer: binding.name, start: 0.into() }),
                    );
                }
                None if self.bindings.contains(&binding) => {}
                None => self.bindings.push(binding),
            }
        }
        if plan.resume.is_empty() {
            return (once, plan.steps);
        }
        self.has_recorded = true;
        for binding in self.bindings.iter().filter(|it| it.written && !self.request.keep_primal) {
            let (from, to) =
                (binding.name.clone(), self.fresh(&format!("{}_recorded", binding.name)));
            [&mut plan.steps, &mut plan.resume]
                .into_iter()
                .for_each(|it| steps::redirect(it, &from, &to));
            once.push(Step::Allocate { buffer: to.clone(), bytes: Expr::bytes(&from) });
            once.push(Step::Copy { from, to, start: 0.into() });
        }
        ([once, plan.steps].concat(), plan.resume)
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
        bindings.push(own(
            matrix,
            Role::Result,
            Kind::Buffer,
            Some(entries * entry.bytes() as i64),
        ));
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

fn relaunch(steps: &mut Vec<Step>, names: &BTreeMap<String, String>) {
    steps::edit_each(steps, |step| {
        if let Step::Launch { kernel, .. } = step {
            *kernel = names[kernel].clone();
        }
    });
}
