//! The derivative of a kernel and its descendants.
//!
//! Every stage updates the same shadows in place. In reverse, each launch is recorded in split mode
//! and resumed after all that followed it, once the buffers again hold what it left in them.

use std::collections::BTreeSet;

use kerngrad_ir::*;
use kerngrad_plan::{Argument, Expr, Plan, Role, Step, VERSION_WITH_PARTS};

use super::dispatch::{Dispatcher, Names};
use super::queue::Queue;
use super::stages::{self, Stage};
use super::{flow, races};
use crate::interface::{Interface, fresh, param_name};
use crate::memory::{drop_printing, outlives};
use crate::prepare::order_dependence;
use crate::recording::loads;
use crate::schedule::Program;
use crate::shadow::widening;
use crate::steps::{copy, duplicate, edit_each};
use crate::wiring::{Ports, connect};
use crate::{Derivative, Mode, Request, arguments};

pub(crate) fn differentiate(
    kernel: &Function,
    request: &Request,
) -> Result<Derivative, Diagnostic> {
    let is_plain = matches!(request.mode, Mode::Forward | Mode::Reverse | Mode::Split)
        && (request.width, request.order, request.deterministic) == (None, None, false);
    if !is_plain {
        super::refuse(kernel)?;
    }
    let (is_forward, keeps_primal) =
        (request.mode == Mode::Forward, request.keep_primal || request.mode == Mode::Split);
    let mut f = kernel.clone();
    let [wrt, of] = arguments::resolve(&mut f, request)?;
    let mut interface = Interface::of(&f, request);
    let ports = Ports::add(&mut f, &mut interface, request, &wrt, &of);
    let mut program = Program::new(&f, request, kernel.params.len());
    let activity = flow::analyse(&mut f, &wrt, &of)?;
    if request.mode == Mode::Reverse
        && let Some(refusal) = order_dependence(&f, &activity, &of)
    {
        return Err(refusal);
    }
    let wiring = connect(&mut f, &mut interface, &activity, &ports, request)?;

    // The shadow of each of the kernel's active parameters, by position.
    let by_value = if is_forward { &ports.seeds } else { &ports.results };
    let shadow = |(index, &param): (usize, &Value)| {
        let shadow = match f.ty(param).space() {
            Some(Space::Global | Space::Constant) => wiring.shadows.get(param),
            _ => by_value.iter().find(|port| port.0 == param).map(|port| port.1),
        };
        Some((index, param_name(&f, shadow.filter(|_| activity.is_active(param))?)))
    };
    let shadows = Vec::from_iter(kernel.param_values().iter().enumerate().filter_map(shadow));
    let active = Vec::from_iter(shadows.iter().map(|(index, _)| *index));
    let has_active_captures = flow::records(&f).into_iter().any(|it| activity.is_active(it));

    let mut outline = kernel.clone();
    if !keeps_primal {
        drop_printing(&mut outline);
    }
    let stages = stages::cut(&outline);
    let queue = Queue::new(kernel, &stages);
    let dispatcher = Dispatcher::new(&queue, &stages, races::check(&stages)?);
    let mut members = Vec::new();
    for stage in &stages {
        // If the queue is full, another run might have room for other children.
        let kernel = queue.lower(stage, &stages, request.mode == Mode::Reverse);
        members.push(Member::new(stage, kernel, &queue, request, &active, has_active_captures)?);
    }
    let nest = Nest::new(&queue, members);
    let mut steps = Vec::from_iter(nest.members.iter().map(|it| nest.part(&dispatcher, it)));

    let name = |(index, outer): (usize, String)| {
        Some((nest.members[0].shadow(&kernel.params[index].name)?, Argument::Named(outer)))
    };
    let shadows = Names::from_iter(shadows.into_iter().filter_map(name));
    let written = interface.bindings.iter().filter(|it| it.role == Role::Argument && it.written);
    let written = Vec::from_iter(written.map(|binding| binding.name.as_str()));
    let mut with = Names::new();
    for &name in written.iter().filter(|_| !keeps_primal) {
        let copy = fresh(&f, &format!("{name}_copy"));
        steps.extend(duplicate(name, &copy));
        with.insert(name.into(), Argument::Named(copy));
    }
    let mut sweep = Vec::from_iter(interface.buffers.iter().flat_map(|it| it.setup(0.into())));
    if is_forward {
        with.extend(shadows);
        sweep.extend(dispatcher.start(with));
    } else {
        steps.extend(dispatcher.start(with));
        let results = written.into_iter().filter(|_| keeps_primal);
        let [save, restore] = nest.preserve(&f, results);
        sweep.extend([save, vec![Step::Unwind { with: shadows }], restore].concat());
    }
    let mut resume = program.with_sums(&f, &wiring.sums, sweep);
    if request.mode != Mode::Split {
        steps.append(&mut resume);
    }

    let (version, kernel, bindings) = (VERSION_WITH_PARTS, kernel.name.clone(), interface.bindings);
    let mut whole = program.finish(Plan { version, kernel, bindings, steps, resume })?;
    whole.kernels.extend(queue.helpers());
    for Member { derivative: Derivative { kernels, notes, .. }, .. } in nest.members {
        whole.kernels.extend(kernels);
        whole.notes.extend(notes);
    }
    Ok(whole)
}

/// The derivative of one stage.
struct Member<'a> {
    stage: &'a Stage,
    kernel: Function,
    derivative: Derivative,
}

impl<'a> Member<'a> {
    fn new(
        stage: &'a Stage,
        kernel: Function,
        queue: &Queue,
        asked: &Request,
        active: &[usize],
        has_active_captures: bool,
    ) -> Result<Self, Diagnostic> {
        let lanes = queue.lanes.iter().filter(|lane| has_active_captures && lane.scalar.is_float());
        let boxes = lanes.flat_map(|lane| [&lane.inbox, &lane.outbox]);
        let boxes = boxes.filter_map(|name| kernel.params.iter().position(|it| it.name == *name));
        let wrt = Vec::from_iter(active.iter().copied().chain(boxes));
        let is_buffer = |&at: &usize| {
            let param = kernel.param_values()[at];
            kernel.ty(param).is_pointer() && outlives(&kernel, param)
        };
        let of = Vec::from_iter(wrt.iter().copied().filter(is_buffer));
        let (mode, in_place) = match asked.mode {
            Mode::Forward => (Mode::Forward, of.clone()),
            _ => (Mode::Split, wrt.clone()),
        };
        let request = Request {
            mode,
            wrt,
            of,
            in_place,
            keep_primal: true,
            aliases: asked.aliases.clone(),
            group_size: asked.group_size.filter(|_| stage.number == 0),
            disabled: asked.disabled.clone(),
            ..Request::default()
        };
        Ok(Self { stage, derivative: crate::differentiate(&kernel, &request)?, kernel })
    }

    /// What its steps call the derivative of the parameter of this name.
    fn shadow(&self, name: &str) -> Option<String> {
        let parameter = self.kernel.params.iter().position(|param| param.name == name)?;
        let mut bindings = self.derivative.plan.bindings.iter();
        let shadow = bindings.find(|it| it.parameter == parameter && it.role != Role::Argument)?;
        Some(shadow.name.clone())
    }

    /// The parameters that its reverse sweep reads.
    fn reread(&self) -> Vec<String> {
        let mut launched = Vec::new();
        edit_each(&mut self.derivative.plan.resume.clone(), |step| {
            if let Step::Launch { kernel, .. } = step {
                launched.push(kernel.clone());
            }
        });
        let kernels = self.derivative.kernels.iter().filter(|it| launched.contains(&it.name));
        let read = |f: &Function| {
            let read = f.params.iter().zip(loads(f)).filter(|(_, is_read)| *is_read);
            Vec::from_iter(read.map(|(param, _)| param.name.clone()))
        };
        kernels.flat_map(read).collect()
    }
}

struct Nest<'a> {
    queue: &'a Queue,
    members: Vec<Member<'a>>,
    reread: BTreeSet<String>,
}

impl<'a> Nest<'a> {
    fn new(queue: &'a Queue, members: Vec<Member<'a>>) -> Self {
        Self { queue, reread: members.iter().flat_map(Member::reread).collect(), members }
    }

    /// The steps that save those of these buffers that a reverse sweep reads, and that restore them.
    fn preserve<'n>(&self, f: &Function, names: impl Iterator<Item = &'n str>) -> [Vec<Step>; 2] {
        let (mut save, mut restore) = (Vec::new(), Vec::new());
        for name in names.filter(|&name| self.reread.contains(name)) {
            let saved = fresh(f, &format!("{name}_saved"));
            save.extend(duplicate(name, &saved));
            restore.push(copy(&saved, name));
        }
        [save, restore]
    }

    fn part(&self, dispatcher: &Dispatcher, member: &Member) -> Step {
        let Member { stage, kernel, derivative: Derivative { plan, .. } } = member;
        // No sweep comes after that of the first launch.
        let own =
            &plan.bindings[..if stage.number == 0 { 0 } else { self.queue.kernel().params.len() }];
        let written = own.iter().filter(|it| it.written).map(|it| it.name.as_str());
        let [mut steps, restore] = self.preserve(kernel, written);
        let mut clears = Vec::new();
        for lane in &self.queue.lanes {
            let Some(buffer) = member.shadow(&lane.outbox) else { continue };
            let outbox = kernel.params.iter().position(|param| param.name == lane.outbox);
            let widen = outbox.map_or(1, |at| widening(kernel, kernel.param_values()[at]));
            let bytes = Expr::bytes(&lane.outbox) * widen as i64;
            steps.push(Step::Allocate { buffer: buffer.clone(), bytes });
            clears.push(Step::Clear { buffer, start: 0.into() });
        }
        let mut resume = Vec::new();
        if plan.resume.is_empty() {
            steps.extend(clears);
        } else {
            let children = stage.f.enqueues().then(|| Step::Unwind { with: Names::new() });
            resume = [clears, Vec::from_iter(children), plan.resume.clone(), restore].concat();
        }
        steps.extend(plan.steps.iter().cloned());
        dispatcher.part(stage, steps, resume, |child| {
            let shadows = self.queue.lanes.iter().filter_map(|lane| {
                let inner = self.members[child.number].shadow(&lane.inbox)?;
                Some((inner, Argument::Named(member.shadow(&lane.outbox)?)))
            });
            shadows.collect()
        })
    }
}
