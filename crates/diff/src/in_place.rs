//! Derivatives that run inside the user's kernel: the caller supplies the shadows, and history has
//! only private memory.

use kerngrad_ir::*;

use crate::edit::{insert, name_or};
use crate::higher::singular;
use crate::history::{Setting, Stack};
use crate::memory::{outlives, touches};
use crate::prepare::prepare;
use crate::primal_last::{self, PostponedPrimal};
use crate::reverse::{Job, add_reverse_sweep};
use crate::shadow::{Shadows, clear_all, first_use, widening};
use crate::unwanted::drop_unwanted_work;
use crate::{accumulate, forward};

/// The most that a work-item's stacks may take.
const PRIVATE_BYTES: u64 = 16 * 1024;

/// Gives a function whose parameters and results are those of an [`Op::CallDerivative`].
/// With `whole_buffers`, any two of its pointers are either equal or to separate memory.
pub(crate) fn differentiate(
    callee: &Function,
    direction: Direction,
    passing: &[Passing],
    whole_buffers: bool,
) -> Result<Function, Diagnostic> {
    let mut f = callee.clone();
    let passed = |test: fn(Passing) -> bool| -> Vec<Value> {
        let params = callee.param_values().iter().zip(passing);
        params.filter(|(_, passing)| test(**passing)).map(|(param, _)| *param).collect()
    };
    let wrt = passed(|passing| passing != Passing::Const);
    let duplicated =
        passed(|passing| matches!(passing, Passing::Duplicated | Passing::DuplicatedNoNeed));
    let unwanted = passed(|passing| passing == Passing::DuplicatedNoNeed);
    let of: Vec<Value> =
        duplicated.iter().copied().filter(|&param| f.ty(param).is_pointer()).collect();
    // It is part of the caller's kernel now, under the caller's control flow.
    f.is_kernel = false;
    let mut activity = prepare(&mut f, &wrt, &of)?;
    singular::before_sweep(&mut f, direction, &wrt, &of, &mut activity);
    refuse_global_extremes(&f, |root| activity.is_active(root))?;

    let mut shadows = Shadows::default();
    let by_value = add_shadow_params(&mut f, &duplicated, &mut shadows)?;
    if direction == Direction::Reverse {
        refuse_copied_shadows(&f, &duplicated)?;
    }
    let mut temporary = Vec::new();
    for root in shadows.missing(&f, &activity) {
        refuse_constant_carrier(&f, root)?;
        temporary.push(shadows.add_variable(&mut f, root)?);
    }
    match direction {
        Direction::Forward => {
            let body = f.body;
            f[body].yields = forward::add_tangents(&mut f, &activity, &shadows, &by_value);
            forward::clear_struct_shadows(&mut f, &shadows);
            drop_unwanted_work(&mut f, |root| unwanted.contains(&root));
        }
        Direction::Reverse => {
            let (mut of, mut unwanted) = (of, unwanted);
            let postponed = PostponedPrimal::of(&f, &unwanted, whole_buffers);
            if postponed.is_some() {
                primal_last::divert_stores(&mut f, &mut shadows, &mut of, &mut unwanted);
            }
            let job = Job {
                setting: Setting::InPlace,
                wrt: &wrt,
                of: &of,
                shadows: &shadows,
                unwanted: &unwanted,
                local_sizes: &[],
                may_checkpoint: true,
                may_replay: true,
                may_restore_tiles: true,
            };
            reverse(&mut f, &job, &temporary)?;
            if let Some(primal) = postponed {
                primal.append_to(&mut f);
            }
        }
    }
    kerngrad_opt::simplify(&mut f);
    accumulate::lower_unguarded(&mut f);
    Ok(f)
}

/// Puts a shadow after each duplicated parameter. Returns the pairs that are passed by value.
fn add_shadow_params(
    f: &mut Function,
    duplicated: &[Value],
    shadows: &mut Shadows,
) -> Result<Vec<(Value, Value)>, Diagnostic> {
    let mut by_value = Vec::new();
    for &primal in duplicated {
        let index = f.param_index(primal).expect("it is a parameter");
        let Param { name, kind } = f.params[index].clone();
        if f.ty(primal).scalar() == Some(Scalar::F16) || widening(f, primal) != 1 {
            let message = format!("`{name}` is `half`, whose derivatives are kept as floats");
            return Err(Diagnostic::new(f.location, message).with_help(USE_THE_COMMAND));
        }
        let kind = match kind {
            ParamKind::Buffer { element, restrict, .. } => {
                ParamKind::Buffer { element, is_const: false, restrict }
            }
            kind => kind,
        };
        let shadow = f.add_param(Param { name: format!("d_{name}"), kind }, f.ty(primal));
        let body = f.body;
        f.params[index + 1..].rotate_right(1);
        f[body].params[index + 1..].rotate_right(1);
        match f.ty(primal).is_pointer() {
            true => shadows.insert(f, primal, shadow),
            false => by_value.push((primal, shadow)),
        }
    }
    Ok(by_value)
}

const USE_THE_COMMAND: &str = "differentiate the whole kernel with `kerngrad diff`, which can add scratch memory and launches";

fn refuse_copied_shadows(f: &Function, duplicated: &[Value]) -> Result<(), Diagnostic> {
    let mut params = f.param_values().iter().zip(&f.params);
    let copied = params.find(|(value, param)| {
        let is_writable = matches!(param.kind, ParamKind::Buffer { .. })
            && f.ty(**value).space() != Some(Space::Constant);
        duplicated.contains(value) && !is_writable
    });
    copied.map_or(Ok(()), |(_, Param { name, .. })| {
        let message = format!("the shadow of `{name}` cannot be added to");
        Err(Diagnostic::new(f.location, message)
            .with_help("pass it as `enzyme_const`, or through a pointer to writable memory"))
    })
}

fn refuse_constant_carrier(f: &Function, root: Value) -> Result<(), Diagnostic> {
    if f.param_index(root).is_none() || !outlives(f, root) {
        return Ok(());
    }
    let name = name_or(f, root, "memory");
    let message = format!("derivatives flow through `{name}`, which has no shadow");
    let help =
        "pass it with a zeroed one, not as `enzyme_const`; for `--function`, name it in `of`";
    Err(Diagnostic::new(first_use(f, root), message).with_help(help))
}

fn refuse_global_extremes(
    f: &Function,
    is_active: impl Fn(Value) -> bool,
) -> Result<(), Diagnostic> {
    let found = touches(f).into_iter().find(|touch| {
        matches!(f[touch.inst].op, Op::Atomic(AtomicOp::Min | AtomicOp::Max, _))
            && f.ty(f[touch.inst].args[1]).is_float()
            && f.ty(touch.root).space() == Some(Space::Global)
            && is_active(touch.root)
    });
    found.map_or(Ok(()), |touch| {
        let message = "the winner of an atomic minimum or maximum is not known within the launch";
        Err(Diagnostic::new(f[touch.inst].location, message).with_help(USE_THE_COMMAND))
    })
}

fn reverse(f: &mut Function, job: &Job, temporary: &[Value]) -> Result<(), Diagnostic> {
    let history = add_reverse_sweep(f, job);
    let variables = f.variables();
    let stacks: Vec<Stack> =
        history.stacks.into_iter().filter(|stack| variables.contains(&stack.storage)).collect();
    Stack::make_private(f, &stacks, PRIVATE_BYTES).map_err(|location| {
        let message = "this value must be kept for every trip of its loop, in more private memory \
                       than a work-item has: the loop overwrites memory that it may have read";
        Diagnostic::new(location, message)
            .with_help(format!("mark buffers that never overlap `restrict`, or {USE_THE_COMMAND}"))
    })?;
    insert(f, f.body, 0, f.location, |b| {
        if temporary.iter().any(|&root| b.ty(root).space() == Some(Space::Local)) {
            b.barrier(Fenced::LOCAL);
        }
        clear_all(b, temporary, &[]);
    });
    Ok(())
}
