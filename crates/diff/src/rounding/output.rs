//! The kernels that bound one output buffer.

use kerngrad_ir::*;
use kerngrad_plan::{Binding, Expr, Kind, Role, Step};

use super::meters::Meters;
use super::rounds::{Rounds, Survey};
use super::schedule::Schedule;
use super::{Model, STRIPES, Source, gauges};
use crate::interface::{Interface, add_buffer, param_name};
use crate::prepare::{order_dependence, prepare, retype};
use crate::schedule::Program;
use crate::{Derivative, Mode, Request, declared, differentiate, extremes};

pub(super) struct Work<'a> {
    pub request: &'a Request,
    pub model: Model<'a>,
    pub inexact: Vec<Value>,
    pub sum: Scalar,
    pub interface: Interface,
    pub program: Program<'a>,
    pub sweeps: Vec<Derivative>,
}

impl Work<'_> {
    /// Adds the steps for one output buffer.
    pub fn bound(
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
        let table = buffer(f, "sources", output, self.sum.into());
        let targets = buffer(f, "targets", output, Type::I32);

        let sources = self.add_gauges(f, table, |b| rounds.own_bound(b, targets, bounds));
        self.bind_table(f, output, table, sources.len());
        let meters = [bounds, table];
        let settling = extremes::settle(f, &meters, &[output], &self.interface, &mut self.program)?;
        expose_writes(f, &meters, output)?;

        let mut mirrored = f.clone();
        let mirror = buffer(&mut mirrored, "mirror", output, rounds.real());
        rounds.mirror(&mut mirrored, targets, mirror);
        mirrored.name = format!("{}_error_{name}", f.name);
        let (sweep, [seeds, bound_sums, table_sums]) = self.sweep(&mirrored, meters, mirror)?;

        let owners = buffer(f, "owners", output, Type::I32);
        let mut election = f.clone();
        rounds.elect(&mut election, owners);
        let (election, finals) =
            self.program.rehearse(election, "outputs", &[output, owners], &self.interface);
        let survey = Survey {
            chosen,
            finals: named_buffer(f, &finals[0], scalar.into()),
            owners,
            bounds: named_buffer(f, &bound_sums, rounds.real()),
            targets,
            next: buffer(f, "next", output, Type::I32),
            seeds: named_buffer(f, &seeds, rounds.real()),
            busy: buffer(f, "busy", output, Type::I32),
        };
        rounds.survey(f, &survey);
        let written = [survey.bounds, survey.next, survey.seeds, survey.busy];
        let (surveying, _) = self.program.rehearse(f.clone(), "targets", &written, &self.interface);

        let named = |buffer| param_name(f, buffer);
        let schedule = Schedule {
            count: Expr::bytes(&name) / scalar.bytes() as i64,
            sums: [(bound_sums, named(bounds)), (table_sums, named(table))],
            reals: [seeds, param_name(&mirrored, mirror)],
            owners: named(owners),
            targets: named(targets),
            next: named(survey.next),
            busy: named(survey.busy),
        };
        steps.extend(schedule.steps(rounds, [settling, election].concat(), surveying, sweep));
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

/// A buffer that serves this output.
fn buffer(f: &mut Function, role: &str, output: Value, ty: Type) -> Value {
    named_buffer(f, &format!("{role}_{}", param_name(f, output)), ty)
}

fn named_buffer(f: &mut Function, name: &str, ty: Type) -> Value {
    add_buffer(f, name, Space::Global, Layout::of(ty), false)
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
    declared::check(&trial, &[output], &activity)?;
    if let Some(refusal) = order_dependence(&trial, &activity, &[output]) {
        return Err(refusal.with_help("a bound takes several runs: find the positions by a scan"));
    }
    retype(f, meters, &[output]);
    Ok(())
}
