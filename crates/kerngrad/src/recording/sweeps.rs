//! Chooses and generates the derivative of each active launch.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, PoisonError};

use kerngrad_diff as diff;

use super::activity::{Activity, Part};
use super::goal::Goal;
use super::preview::{Facts, Preview};
use super::script::{Action, Call, Operand, Script, Shape, Step};
use crate::variants::{Variants, fit_to_launch};
use crate::{Kernel, Queue, Result};

/// The first and last steps of a loop need less than the others. They make do with a form that is
/// used this many times as often, which spares their own a build.
const COMMONER: usize = 4;

/// A launch with so many elements of a buffer for each work-item touches too little of it to pay
/// for a second shadow.
const SPARSE: u64 = 16;

/// As in a [`diff::Request`], but of operands.
#[derive(Clone, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub(super) struct Form {
    pub wrt: BTreeSet<usize>,
    pub of: BTreeSet<usize>,
    pub in_place: BTreeSet<usize>,
}

/// A derivative that many steps share.
pub(super) struct Derived {
    pub form: Form,
    pub kernel: Kernel,
    pub variants: Variants,
    /// Its outputs depend on the order of work-items, so the one real run must keep a tape.
    pub is_split: bool,
    loads: HashMap<String, Vec<bool>>,
}

/// One launch of a derivative.
pub(super) struct Sweep {
    pub derived: Arc<Derived>,
    /// The operands whose primal contents it reads.
    pub needs: Vec<usize>,
    pub scratch_bytes: u64,
}

pub(super) struct Sweeps<'a> {
    pub script: &'a Script,
    pub goal: &'a Goal,
    pub queue: &'a Queue,
    pub tape_budget: u64,
}

impl Sweeps<'_> {
    /// Those of each step, in the order that they run in.
    pub fn choose(&self, activity: &Activity) -> Result<Vec<Vec<Sweep>>> {
        let steps = &self.script.steps;
        let least = steps.iter().zip(&activity.parts).map(|(step, parts)| match &step.action {
            Action::Launch(call) if parts.iter().any(|part| part.is_output) => {
                Some((call, self.least_form(step, parts)))
            }
            _ => None,
        });
        let least = Vec::from_iter(least);
        let common = common_forms(least.iter().flatten().map(|(call, form)| (call.shape, form)));
        let sweeps = |(step, least): (&Step, &Option<(&Call, Form)>)| {
            let Some((call, least)) = least else { return Ok(Vec::new()) };
            let forms = self.suited(step, call, common[&(call.shape, least)].clone());
            forms.into_iter().map(|form| self.sweep(step, call, form)).collect()
        };
        steps.iter().zip(&least).map(sweeps).collect()
    }

    /// In reverse mode, what is only read is in place if it has a cotangent already. That holds
    /// even if it is no input, since it may be one in the form that runs instead.
    fn least_form(&self, step: &Step, parts: &[Part]) -> Form {
        let chosen =
            |test: &dyn Fn(usize) -> bool| (0..parts.len()).filter(|&it| test(it)).collect();
        let is_added_to = |at: usize| {
            let Operand { object, writes, .. } = step.operands[at];
            let is_repeat = step.operands[..at].iter().any(|other| other.object == object);
            parts[at].after && !writes && !is_repeat
        };
        Form {
            wrt: chosen(&|at| parts[at].is_input),
            of: chosen(&|at| parts[at].is_output),
            in_place: chosen(&|at| !self.goal.is_forward() && is_added_to(at)),
        }
    }

    /// Decides how the shadow of each operand that is both input and output gets across.
    ///
    /// In place is the least work, but a reverse sweep that changes its seeds cannot gather them.
    /// So a large launch leaves them alone, and what it would have changed is made elsewhere.
    fn suited(&self, step: &Step, call: &Call, mut form: Form) -> Vec<Form> {
        let shape = &self.script.shapes[call.shape];
        let work_items: u64 = call.geometry.global().iter().product();
        let is_alone = form.wrt.len() == 1 && form.wrt == form.of && {
            form.wrt.iter().all(|&at| !step.operands[at].reads || step.operands[at].only_adds)
        };
        let is_joint = !self.goal.is_forward() && !is_split(step, &form);
        form.in_place = &form.in_place & &form.wrt;
        let mut erased = BTreeSet::new();
        for at in &form.wrt & &form.of {
            let operand = &step.operands[at];
            let element = shape.kernel.parameters()[shape.position(at)].layout().size() as u64;
            let elements = self.script.objects[operand.object].bytes() / element.max(1);
            if is_alone && operand.only_adds {
                // Adding constants leaves the shadow as it is.
                form.wrt.clear();
            } else if self.goal.is_forward() || is_alone || elements / SPARSE > work_items {
                form.in_place.insert(at);
            } else if operand.only_adds {
                form.wrt.remove(&at);
            } else if !operand.reads && is_joint {
                form.wrt.remove(&at);
                erased.insert(at);
            }
        }
        let eraser = Form { wrt: erased.clone(), of: erased.clone(), in_place: erased };
        [form, eraser].into_iter().filter(|form| !form.wrt.is_empty()).collect()
    }

    fn sweep(&self, step: &Step, call: &Call, form: Form) -> Result<Sweep> {
        let derived = self.derive(step, call, form)?;
        let Derived { kernel, variants, loads, .. } = &*derived;
        let (facts, device) = (Facts::of(kernel, call), self.queue.0.info());
        let preview = Preview::of(&variants.asked.plan, loads, facts, device, self.tape_budget);
        let passing = &self.script.shapes[call.shape].passing;
        let is_needed = |&at: &usize| {
            (step.operands[at].reads || derived.is_split)
                && passing[at].iter().any(|position| preview.read.contains(position))
        };
        let (needs, scratch_bytes) =
            ((0..passing.len()).filter(is_needed).collect(), preview.scratch_bytes());
        Ok(Sweep { derived, needs, scratch_bytes })
    }

    fn derive(&self, step: &Step, call: &Call, form: Form) -> Result<Arc<Derived>> {
        let (goal, shape) = (self.goal, &self.script.shapes[call.shape]);
        let is_split = !goal.is_forward() && is_split(step, &form);
        let mode = match is_split {
            true => diff::Mode::Split,
            false if goal.is_forward() => diff::Mode::Forward,
            false => diff::Mode::Reverse,
        };
        let positions = |set: &BTreeSet<usize>| set.iter().map(|&at| shape.position(at)).collect();
        let mut request = diff::Request {
            mode,
            wrt: positions(&form.wrt),
            of: positions(&form.of),
            in_place: positions(&form.in_place),
            keep_primal: mode != diff::Mode::Reverse,
            aliases: Shape::aliases(&shape.passing),
            disabled: goal.disabled.clone(),
            ..diff::Request::default()
        };
        fit_to_launch(&mut request, self.queue, &call.geometry);
        let kernel = self.script.kernel(call, goal.keeps_primal).clone();
        let mut known = shape.derived.lock().unwrap_or_else(PoisonError::into_inner);
        let is_it =
            |it: &&Arc<Derived>| it.kernel.is(&kernel) && it.variants.asked.request == request;
        if let Some(derived) = known.iter().find(is_it) {
            return Ok(derived.clone());
        }
        let variants = Variants::new(&kernel, request)?;
        let kernels = variants.asked.programs.kernels.iter();
        let loads = kernels.map(|it| (it.name.clone(), diff::recording::loads(it))).collect();
        let derived = Arc::new(Derived { form, kernel, variants, is_split, loads });
        known.push(derived.clone());
        Ok(derived)
    }
}

fn is_split(step: &Step, form: &Form) -> bool {
    form.of.iter().any(|&at| step.operands[at].disorder.is_some())
}

/// The form that runs for each that is asked for, by shape. It does at least as much: where it
/// reads a shadow that does not exist, it is given zeros.
fn common_forms<'a>(
    asked: impl Iterator<Item = (usize, &'a Form)>,
) -> HashMap<(usize, &'a Form), &'a Form> {
    let mut counts: HashMap<(usize, &Form), usize> = HashMap::new();
    asked.for_each(|key| *counts.entry(key).or_default() += 1);
    let common = |(&(shape, own), &count): (&(usize, &'a Form), &usize)| {
        let fitting = counts.iter().filter(|&(&(other_shape, other), &other_count)| {
            other_shape == shape
                && other_count >= COMMONER * count
                && own.wrt.is_subset(&other.wrt)
                && own.of.is_subset(&other.of)
                && own.in_place.is_subset(&other.in_place)
        });
        let commonest = fitting.max_by_key(|&(&(_, form), &count)| (count, form));
        ((shape, own), commonest.map_or(own, |(&(_, form), _)| form))
    };
    counts.iter().map(common).collect()
}
