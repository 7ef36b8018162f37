//! From a kernel and a request to derivative kernels and their plan.

use kerngrad_ir::*;
use kerngrad_opt::simplify;
use kerngrad_plan::{FORMAT_VERSION, Plan, Step};

use crate::edit::insert;
use crate::forward::Payload;
use crate::higher::{self, Directions, Goal};
use crate::history::{self, LocalSize, Setting};
use crate::interface::Interface;
use crate::lanes::Lanes;
use crate::memory::{drop_printing, float_places, outlives};
use crate::prepare::{Activity, order_dependence, prepare};
use crate::reverse::{self, Job, add_reverse_sweep, turning_point};
use crate::schedule::{Program, Slices, Tape};
use crate::shadow::clear_all;
use crate::unwanted::drop_unwanted_work;
use crate::wiring::{Ports, Wiring, connect};
use crate::{
    Derivative, Mode, Request, arguments, declared, deterministic, extremes, forward, group_size,
    matrix, trees, untile, winners,
};

/// Differentiates a flattened kernel, whose images and program-scope variables are buffers by now.
pub fn differentiate(kernel: &Function, request: &Request) -> Result<Derivative, Diagnostic> {
    if kernel.enqueues() {
        return crate::enqueue::differentiate(kernel, request);
    }
    match matrix::Form::of(request.mode) {
        Some(matrix::Form::Jacobian) => return matrix::jacobian(kernel, request),
        Some(form) => return matrix::hessian(kernel, request, form),
        None => {}
    }
    let mut f = kernel.clone();
    let [wrt, of] = arguments::resolve(&mut f, request)?;
    let size_check = group_size::fix(&mut f, request)?;
    simplify(&mut f);
    if let Some(derivative) = untile::differentiate(kernel, &f, &wrt, request) {
        return derivative;
    }
    let notes = if request.allows(trees::PASS) { trees::replace(&mut f) } else { Vec::new() };

    let mut interface = Interface::of(&f, request);
    let mut unwanted = Vec::new();
    if !request.keep_primal && request.mode != Mode::Split {
        unwanted.extend(f.param_values().iter().filter(|&&param| outlives(&f, param)));
        drop_printing(&mut f);
    }
    let ports = Ports::add(&mut f, &mut interface, request, &wrt, &of);
    let directions = Directions::add(&mut f, &mut interface, request, &ports);
    let laned = directions.ports_with_lanes(&ports);
    let mut program = Program::new(&f, request, kernel.params.len());
    program.notes.extend(notes);
    let settling = extremes::settle(&mut f, &wrt, &of, &interface, &mut program)?;

    let activity = prepare(&mut f, &wrt, &of)?;
    declared::check(&f, &[&wrt[..], &of].concat(), &activity)?;
    arguments::check_writes(&f)?;
    if request.deterministic && !settling.is_empty() {
        deterministic::check_rehearsal(&f)?;
    }
    if (matches!(request.mode, Mode::Reverse | Mode::Hvp) || request.is_repeated)
        && let Some(refusal) = order_dependence(&f, &activity, &of)
    {
        return Err(refusal);
    }
    let mut goal = Goal { wrt, of, ports, activity, unwanted, tiles: Vec::new() };
    higher::lift(&mut f, &mut interface, request, &directions, &mut goal)?;
    let Goal { wrt, of, ports, activity, unwanted, tiles } = goal;
    let mut wiring = connect(&mut f, &mut interface, &activity, &ports, request)?;
    wiring.temporary.extend(tiles);

    let mut work =
        Work { f, request, interface, program, ports, wiring, unwanted, laned, lanes: None };
    let mut steps: Vec<Step> = size_check.into_iter().chain(settling).collect();
    let mut resume = Vec::new();
    match request.mode {
        Mode::Forward => steps.extend(work.forward(&activity)?),
        Mode::Split => {
            let [first, second] = work.split(&wrt, &of, request)?;
            steps.extend(first);
            resume = second;
        }
        _ => steps.extend(work.reverse(&wrt, &of, request)?),
    }
    let Work { interface: Interface { bindings, .. }, program, lanes, .. } = work;
    let plan =
        Plan { version: FORMAT_VERSION, kernel: kernel.name.clone(), bindings, steps, resume };
    let mut derivative = program.finish(plan)?;
    lanes.inspect(|lanes| lanes.join(&mut derivative));
    // Invalid IR could print as source that compiles and means something else.
    derivative.kernels.iter().try_for_each(verify)?;
    Ok(derivative)
}

struct Work<'a> {
    f: Function,
    request: &'a Request,
    interface: Interface,
    program: Program<'a>,
    ports: Ports,
    wiring: Wiring,
    /// The buffers that must stay as they are.
    unwanted: Vec<Value>,
    /// The ports that vector mode repeats.
    laned: Vec<Value>,
    lanes: Option<Lanes>,
}

impl Work<'_> {
    fn forward(&mut self, activity: &Activity) -> Result<Vec<Step>, Diagnostic> {
        let (f, unwanted) = (&mut self.f, &self.unwanted);
        let by_value: Vec<(Value, Value)> = self
            .ports
            .seeds
            .iter()
            .copied()
            .filter(|&(primal, _)| f.ty(primal).is_float())
            .collect();
        let (payload, role) = match self.request.carries_tags {
            true => (Payload::Tags, "tags"),
            false => (Payload::Tangents, "forward"),
        };
        forward::add(f, payload, activity, &self.wiring.shadows, &by_value);
        forward::clear_struct_shadows(f, &self.wiring.shadows);
        drop_unwanted_work(f, |root| unwanted.contains(&root));
        self.interface.protect(f, unwanted);
        let steps = self.launch(role, None)?;
        Ok(self.with_sums(steps))
    }

    fn reverse(
        &mut self,
        wrt: &[Value],
        of: &[Value],
        request: &Request,
    ) -> Result<Vec<Step>, Diagnostic> {
        let (history, sizes) = self.add_sweep(wrt, of, request, Setting::Joint);
        let (tape, mut steps) = self.place_history(history, Setting::Joint);
        self.clear_shadows(&sizes, 0);
        self.interface.protect(&mut self.f, &self.unwanted);
        let role = if request.mode == Mode::Hvp { "hvp" } else { "reverse" };
        steps.extend(self.launch(role, tape.as_ref().and_then(Tape::slices))?);
        steps.extend(tape.iter().flat_map(|tape| tape.check(&self.f)));
        Ok(self.with_sums(steps))
    }

    fn split(
        &mut self,
        wrt: &[Value],
        of: &[Value],
        request: &Request,
    ) -> Result<[Vec<Step>; 2], Diagnostic> {
        let (history, sizes) = self.add_sweep(wrt, of, request, Setting::Split);
        let (tape, mut steps) = self.place_history(history, Setting::Split);
        let (body, turn) = (self.f.body, turning_point(&self.f));
        self.clear_shadows(&sizes, turn + 1);

        let mut primal = self.f.clone();
        primal[body].insts.truncate(turn);
        self.f[body].insts.drain(..turn);
        steps.extend(self.program.record(primal, &mut self.interface));
        steps.extend(tape.iter().flat_map(|tape| tape.check(&self.f)));
        let resume = self.launch("resume", None)?;
        Ok([steps, self.with_sums(resume)])
    }

    fn add_sweep(
        &mut self,
        wrt: &[Value],
        of: &[Value],
        request: &Request,
        setting: Setting,
    ) -> (history::History, Vec<LocalSize>) {
        let f = &mut self.f;
        if request.allows(winners::PASS) {
            self.program.notes.extend(winners::find_by_index(f, &Activity::of(f, wrt, of)));
        }
        let local_sizes = self.interface.add_local_sizes(f);
        let job = Job {
            setting,
            wrt,
            of,
            shadows: &self.wiring.shadows,
            unwanted: &self.unwanted,
            local_sizes: &local_sizes,
            may_checkpoint: request.allows(reverse::CHECKPOINT),
            may_replay: request.allows(history::REPLAY),
            may_restore_tiles: request.allows(history::RESTORE_TILES),
        };
        let mut history = add_reverse_sweep(f, &job);
        self.program.notes.append(&mut history.notes);
        sum_by_value_adjoints(f, &self.ports);
        (history, local_sizes)
    }

    /// Returns the tape, if one is needed, and the steps that allocate it.
    fn place_history(
        &mut self,
        history: history::History,
        setting: Setting,
    ) -> (Option<Tape>, Vec<Step>) {
        let Some(tape) = Tape::new(&mut self.f, history, &mut self.interface, setting) else {
            return (None, Vec::new());
        };
        let steps = tape.allocate(&self.f, &self.interface, &mut self.program);
        tape.attach(&mut self.f);
        (Some(tape), steps)
    }

    fn launch(&mut self, role: &str, slices: Option<&Slices>) -> Result<Vec<Step>, Diagnostic> {
        let Self { f, interface, laned, wiring, .. } = self;
        if let Some(width) = self.request.width {
            self.lanes = Some(Lanes::add(f, interface, laned, wiring, width, self.request)?);
        }
        Ok(self.program.launch(f, role, &wiring.temporary, interface, slices))
    }

    fn clear_shadows(&mut self, sizes: &[LocalSize], position: usize) {
        let (f, temporary) = (&mut self.f, &self.wiring.temporary);
        insert(f, f.body, position, f.location, |b| clear_all(b, temporary, sizes));
    }

    fn with_sums(&mut self, steps: Vec<Step>) -> Vec<Step> {
        self.program.with_sums(&self.f, &self.wiring.sums, steps)
    }
}

/// Every work-item adds what the body yields to the results of the by-value arguments.
fn sum_by_value_adjoints(f: &mut Function, ports: &Ports) {
    let body = f.body;
    let mut adjoints = std::mem::take(&mut f[body].yields).into_iter();
    let b = &mut Builder::new(f, body);
    for &(primal, result) in &ports.results {
        let places = match b.f.param_index(primal).map(|index| b.f.params[index].kind.clone()) {
            Some(ParamKind::Struct(layout)) => float_places(b, result, &layout),
            Some(ParamKind::Value { .. }) => vec![(result, b.ty(primal))],
            _ => Vec::new(),
        };
        for ((place, _), adjoint) in places.into_iter().zip(&mut adjoints) {
            let access = Access::aligned(b.ty(adjoint).element().align());
            b.effect(Op::Accumulate(access, Contention::Shared), &[place, adjoint]);
        }
    }
}
