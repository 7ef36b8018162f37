//! Brings a kernel into the form that differentiation needs, or refuses it.
//!
//! Afterwards:
//! - Active memory is reached through its root, by loads, stores, [`Op::Accumulate`], [`Op::Take`]
//!   and float atomics, whose results are inactive unless they only load.
//! - No integer is written over an active float. An integer read from one is inactive.
//! - Floats of different sizes never share bytes, and `half` shares a root with no other float.
//! - An atomic minimum or maximum on local memory has no derivative of its own.
//! - Active collectives are linear, and no bit cast or image is active.
//!
//! [`Op::Accumulate`]: kerngrad_ir::Op::Accumulate
//! [`Op::Take`]: kerngrad_ir::Op::Take

mod activity;
mod affine;
mod assembly;
mod bits;
mod collectives;
mod contents;
mod extrema;
mod links;
mod order;
mod refusals;

pub use activity::Activity;
pub(crate) use bits::retype;
pub(crate) use collectives::{Precedence, winners};
use kerngrad_ir::{Diagnostic, Function, Inst, Value};
use kerngrad_opt::images;
pub(crate) use links::{Edges, controls, handed_on};
pub(crate) use order::Influence;
pub use order::order_dependence;

/// Rewrites a flattened function, keeping its parameters and results. `wrt` holds parameters, and
/// `of` pointer parameters.
pub fn prepare(f: &mut Function, wrt: &[Value], of: &[Value]) -> Result<Activity, Diagnostic> {
    crate::enqueue::refuse(f)?;
    expand_filters(f, wrt, of);
    let mut activity = retype_and_check(f, wrt, of)?;
    order::refuse_handovers(f, &activity)?;
    order::refuse_lockstep(f, &activity)?;
    order::refuse_contested_exchanges(f, &activity)?;
    if extrema::repeat_winners(f, &activity)? | collectives::linearise(f, &activity) {
        kerngrad_opt::simplify(f);
        activity = Activity::of(f, wrt, of);
    }
    Ok(activity)
}

/// Gives filtered reads their derivatives by the coordinates. A kernel's images are buffers by now,
/// but a function that is differentiated for a call has kept its own.
fn expand_filters(f: &mut Function, wrt: &[Value], of: &[Value]) {
    if !images::takes_images(f) {
        return;
    }
    let activity = Activity::of(f, wrt, of);
    let is_active =
        |f: &Function, inst: Inst| f[inst].results.iter().any(|&it| activity.is_active(it));
    let active = Vec::from_iter(f.walk(f.body).into_iter().filter(|&inst| is_active(f, inst)));
    if f.rewrite(|b, inst| active.contains(&inst).then(|| images::expand_filter(b, inst))?) {
        kerngrad_opt::simplify(f);
    }
}

/// Prepares a function that was prepared before and then given tangents. They cooperate as their
/// primal values do, but the slopes of custom rules are active only now.
pub(crate) fn prepare_again(
    f: &mut Function,
    wrt: &[Value],
    of: &[Value],
) -> Result<Activity, Diagnostic> {
    let activity = retype_and_check(f, wrt, of)?;
    Ok(if collectives::linearise(f, &activity) { Activity::of(f, wrt, of) } else { activity })
}

fn retype_and_check(f: &mut Function, wrt: &[Value], of: &[Value]) -> Result<Activity, Diagnostic> {
    assembly::refuse_barriers(f)?;
    assembly::refuse_active(f, wrt, of)?;
    let contents = bits::retype(f, wrt, of);
    let activity = Activity::of(f, wrt, of);
    refusals::check(f, &activity, &contents)?;
    bits::refuse_mangling(f, wrt, of, &contents)?;
    Ok(activity)
}
