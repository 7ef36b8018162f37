//! First-order bounds on the rounding error of each output.
//!
//! An output's bound is the sum, over every operation that is executed, of the magnitude of its
//! adjoint times the error that it may make. [`gauges`] marks the operations so that the ordinary
//! reverse sweep adds their terms to the cotangents of [`meters`], and [`rounds`] keeps the adjoints
//! of different outputs apart.

mod gauges;
mod meters;
mod model;
mod owners;
mod rounds;

use kerngrad_ir::*;
use kerngrad_plan::{Binding, Expr, FORMAT_VERSION, Kind, Operator, Plan, Role, Step};
use meters::Meters;
pub use meters::{STRIPES, Source};
pub use model::{Model, Operation, Roundoff, unit_roundoff};
pub(crate) use model::{magnitude, ulps};
pub use owners::Owner;
use rounds::{MAX_OUTPUTS, Rounds, Survey};

use crate::edit::uses_in;
use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::drop_printing;
use crate::prepare::{order_dependence, prepare, retype};
use crate::schedule::Program;
use crate::{Derivative, Mode, Request, arguments, differentiate, extremes};

/// A plan cannot leave a loop, so it skips the rounds that are not needed in blocks of this many.
const BLOCK: i64 = 1 << 10;

/// For each of `of`, the plan takes a seed that is not zero at the outputs to bound, and gives two
/// results: their bounds, and a table with a row of [`STRIPES`] partial sums for each source.
pub struct Analysis {
    pub derivative: Derivative,
    /// The rows of each table.
    pub sources: Vec<Vec<Source>>,
    /// The type of the tables' numbers.
    pub sum: Scalar,
}

/// The request's `wrt` names the inputs that were rounded before the launch, and may be empty.
pub fn analyse(kernel: &Function, request: &Request, model: Model) -> Result<Analysis, Diagnostic> {
    // Errors pass through the code that runs, whatever a custom rule says of its derivative. Rules
    // serve only where that code has none.
    let mut bare = kernel.clone();
    let has_rules = bare.rewrite(|b, inst| {
        let InstData { op, args, .. } = &b.f[inst];
        let is_rule = matches!(op, Op::Detach | Op::Slope(_) | Op::Refuse(_));
        (is_rule && b.ty(args[0]).is_float()).then(|| vec![args[0]])
    });
    match analyse_as_it_is(&bare, request, model) {
        Err(_) if has_rules => analyse_as_it_is(kernel, request, model),
        outcome => outcome,
    }
}

fn analyse_as_it_is(
    kernel: &Function,
    request: &Request,
    model: Model,
) -> Result<Analysis, Diagnostic> {
    let mut f = kernel.clone();
    let [inexact, of] = arguments::resolve(&mut f, request)?;
    drop_printing(&mut f);
    // The launches must agree on every branch and address that a float decides.
    f.may_contract = false;
    kerngrad_opt::simplify(&mut f);
    let has_double = uses_in(&f, f.body).iter().any(|&it| f.ty(it).scalar() == Some(Scalar::F64));
    let mut work = Work {
        request,
        model,
        inexact,
        sum: if has_double { Scalar::F64 } else { Scalar::F32 },
        interface: Interface::of(&f, request),
        program: Program::new(&f, request, f.params.len()),
        sweeps: Vec::new(),
    };
    let (mut steps, mut sources) = (Vec::new(), Vec::new());
    for output in of {
        sources.push(work.bound(f.clone(), output, &mut steps)?);
    }
    let mut bindings = work.interface.bindings;
    bindings.sort_by_key(|binding| binding.role as u8);
    let (kernel, resume) = (kernel.name.clone(), Vec::new());
    let mut derivative =
        work.program.finish(Plan { version: FORMAT_VERSION, kernel, bindings, steps, resume })?;
    for Derivative { kernels, notes, .. } in work.sweeps {
        derivative.kernels.extend(kernels);
        derivative.notes.extend(notes);
    }
    derivative.kernels.iter_mut().for_each(gauges::remove);
    derivative.kernels.iter().try_for_each(verify)?;
    Ok(Analysis { derivative, sources, sum: work.sum })
}

struct Work<'a> {
    request: &'a Request,
    model: Model<'a>,
    inexact: Vec<Value>,
    sum: Scalar,
    interface: Interface,
    program: Program<'a>,
    sweeps: Vec<Derivative>,
}

impl Work<'_> {
    /// Adds the steps for one output buffer.
    fn bound(
        &mut self,
        mut kernel: Function,
        output: Value,
        steps: &mut Vec<Step>,
    ) -> Result<Vec<Source>, Diagnostic> {
        let f = &mut kernel;
        let (name, scalar) = (param_name(f, output), only_float(f, output)?);
        let rounds = Rounds::new(f, output, scalar);
        let mut port = |role, prefix| {
            self.interface.add_derivative(f, output, role, &format!("{prefix}_{name}"))
        };
        let (chosen, bounds) = (port(Role::Seed, "chosen"), port(Role::Result, "error"));
        let buffer = |f: &mut Function, prefix: &str, ty: Type| {
            add_buffer(f, &format!("{prefix}_{name}"), Space::Global, Layout::of(ty), false)
        };
        let table = buffer(f, "sources", self.sum.into());
        let targets = buffer(f, "targets", Type::I32);

        let sources = self.add_gauges(f, table, |b| rounds.own_bound(b, targets, bounds));
        self.bind_table(f, output, table, sources.len());
        let meters = [bounds, table];
        let settling = extremes::settle(f, &meters, &[output], &self.interface, &mut self.program)?;
        expose_writes(f, &meters, output)?;

        let mut surveyor = f.clone();
        let mirror = buffer(f, "mirror", rounds.real());
        rounds.mirror(f, targets, mirror);
        f.name = format!("{}_error_{name}", f.name);
        let (sweep, [seeds, bound_sums, table_sums]) = self.sweep(f, meters, mirror)?;
        let [mirror, bounds, table] = [mirror, bounds, table].map(|it| param_name(f, it));

        let f = &mut surveyor;
        let owners = buffer(f, "owners", Type::I32);
        let mut election = f.clone();
        rounds.elect(&mut election, owners);
        let (election, finals) =
            self.program.rehearse(election, "outputs", &[output, owners], &self.interface);
        let shared = |f: &mut Function, name: &str, ty: Type| {
            add_buffer(f, name, Space::Global, Layout::of(ty), false)
        };
        let survey = Survey {
            chosen,
            finals: shared(f, &finals[0], scalar.into()),
            owners,
            bounds: shared(f, &bound_sums, rounds.real()),
            targets,
            next: buffer(f, "next", Type::I32),
            seeds: shared(f, &seeds, rounds.real()),
            busy: buffer(f, "busy", Type::I32),
        };
        rounds.survey(f, &survey);
        let written = [survey.bounds, survey.next, survey.seeds, survey.busy];
        let (surveying, _) = self.program.rehearse(f.clone(), "targets", &written, &self.interface);
        let [owners, targets, next, busy] =
            [owners, targets, survey.next, survey.busy].map(|it| param_name(f, it));

        let count = Expr::bytes(&name) / scalar.bytes() as i64;
        let condition = count.clone().apply(Operator::Le, MAX_OUTPUTS);
        let message = format!("`{name}` has more than {MAX_OUTPUTS} numbers to bound");
        steps.push(Step::Require { condition, message });
        let (words, reals) = (rounds.units() * 4, rounds.units() * rounds.real().bytes() as i64);
        for (buffer, bytes) in [
            (&bound_sums, Expr::bytes(&bounds)),
            (&table_sums, Expr::bytes(&table)),
            (&owners, count.clone() * 4),
            (&targets, words.clone()),
            (&next, words),
            (&seeds, reals.clone()),
            (&mirror, reals),
            (&busy, 4.into()),
        ] {
            steps.extend([Step::Allocate { buffer: buffer.clone(), bytes }, clear(buffer)]);
        }
        steps.extend([settling, election].concat());
        let mut round = [vec![clear(&next), clear(&busy)], surveying].concat();
        round.push(copy(&next, &targets));
        round.push(Step::Read { name: BUSY.into(), buffer: busy, index: 0 });
        round.push(while_busy(sweep));
        steps.extend(repeat(count, round));
        steps.extend([copy(&bound_sums, &bounds), copy(&table_sums, &table)]);
        Ok(sources)
    }

    fn add_gauges(
        &self,
        f: &mut Function,
        table: Value,
        own_bound: impl FnOnce(&mut Builder) -> Value,
    ) -> Vec<Source> {
        let mut meters = Meters::new(f, table, |b| {
            let bound = own_bound(b);
            b.convert(bound, self.sum)
        });
        gauges::place(f, &mut meters, self.model, &self.inexact);
        let sources = meters.finish(f);
        kerngrad_opt::simplify(f);
        sources
    }

    fn bind_table(&mut self, f: &Function, output: Value, table: Value, rows: usize) {
        self.interface.bindings.push(Binding {
            name: param_name(f, table),
            role: Role::Result,
            parameter: f.param_index(output).expect("an output is a parameter"),
            kind: Kind::Buffer,
            written: true,
            alias: None,
            bytes: Some(((rows.max(1) * STRIPES) as i64 * self.sum.bytes() as i64).into()),
        });
    }

    /// The steps of one round's reverse sweep, and the names of its seed and its two results.
    fn sweep(
        &mut self,
        f: &Function,
        meters: [Value; 2],
        mirror: Value,
    ) -> Result<(Vec<Step>, [String; 3]), Diagnostic> {
        let positions =
            |values: &[Value]| values.iter().flat_map(|&it| f.param_index(it)).collect();
        let request = Request {
            mode: Mode::Reverse,
            wrt: positions(&meters),
            of: positions(&[mirror]),
            accumulate: true,
            group_size: self.request.group_size,
            disabled: self.request.disabled.clone(),
            ..Request::default()
        };
        let mut sweep = differentiate(f, &request)?;
        let (steps, ports) = (std::mem::take(&mut sweep.plan.steps), &sweep.plan.bindings);
        let names = std::array::from_fn(|at| ports[f.params.len() + at].name.clone());
        self.sweeps.push(sweep);
        Ok((steps, names))
    }
}

fn only_float(f: &Function, output: Value) -> Result<Scalar, Diagnostic> {
    let layout = f.root_layout(output).expect("an output is a buffer");
    let held = Scalar::ALL.iter().filter(|&&it| it.is_float() && layout.any_scalar(&|s| s == it));
    match Vec::from_iter(held)[..] {
        [&scalar] => Ok(scalar),
        _ => {
            let message = format!("`{}` holds floats of several sizes", param_name(f, output));
            Err(Diagnostic::new(f.location, message).with_help("give each a buffer of its own"))
        }
    }
}

/// Makes every write that could carry an error to the output a write of floats, or refuses.
fn expose_writes(f: &mut Function, meters: &[Value], output: Value) -> Result<(), Diagnostic> {
    let mut trial = f.clone();
    let activity = prepare(&mut trial, meters, &[output])?;
    arguments::check_widths(&trial, &[output])?;
    if let Some(refusal) = order_dependence(&trial, &activity, &[output]) {
        return Err(refusal.with_help("a bound takes several runs: find the positions by a scan"));
    }
    retype(f, meters, &[output]);
    Ok(())
}

/// The plan's variable that says whether the last survey found a target.
const BUSY: &str = "has_targets";

fn while_busy(then: Vec<Step>) -> Step {
    Step::If { condition: Expr::variable(BUSY), then, otherwise: Vec::new() }
}

/// Runs `round` until it finds no target, and at most about `limit` times.
fn repeat(limit: Expr, round: Vec<Step>) -> [Step; 2] {
    let times = |name: &str, end, stride: i64, body| Step::For {
        name: name.into(),
        end,
        stride: stride.into(),
        body: vec![while_busy(body)],
    };
    let block = times("round", BLOCK.into(), 1, round);
    [Step::Let { name: BUSY.into(), value: 1.into() }, times("rounds", limit, BLOCK, vec![block])]
}

fn clear(buffer: &str) -> Step {
    Step::Clear { buffer: buffer.into(), start: 0.into() }
}

fn copy(from: &str, to: &str) -> Step {
    Step::Copy { from: from.into(), to: to.into(), start: 0.into() }
}
