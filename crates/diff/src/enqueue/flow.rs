//! What is active in a kernel and its descendants together.

use kerngrad_ir::*;
use rustc_hash::FxHashSet;

use crate::edit::name_or;
use crate::memory::{accessed_type, outlives, touches};
use crate::prepare::{Activity, prepare_again};

/// Refuses what no stage could see on its own.
pub(super) fn analyse(
    outline: &mut Function,
    wrt: &[Value],
    of: &[Value],
) -> Result<Activity, Diagnostic> {
    let place = |f: &Function, inst: Inst| {
        let Address { root, constant, .. } = f.address(f[inst].args[0]);
        (root, constant, f[inst].location)
    };
    let declared = FxHashSet::from_iter(float_stores(outline).map(|inst| place(outline, inst)));
    let activity = prepare_again(outline, wrt, of)?;
    let (f, records) = (&*outline, records(outline));
    // A stage would take such a store for that of an integer, and give it no derivative.
    let is_disguised = |&inst: &Inst| {
        let (root, ..) = place(f, inst);
        let holds_integers = f.root_layout(root).is_some_and(|it| it.any_scalar(&Scalar::is_int));
        (activity.is_active(root) && holds_integers && !declared.contains(&place(f, inst)))
            && (outlives(f, root) || records.contains(&root))
    };
    let Some(store) = float_stores(f).find(is_disguised) else { return Ok(activity) };
    let name = name_or(f, f.root(f[store].args[0]), "memory");
    let message = format!("this hands a float to another launch as an integer, in `{name}`");
    Err(Diagnostic::new(f[store].location, message).with_help("capture or store it as a float"))
}

/// The variables through which stages get their captures.
pub(super) fn records(outline: &Function) -> Vec<Value> {
    let arms = outline.walk(outline.body).into_iter().map(|inst| &outline[inst]);
    let arms = arms.filter(|arm| matches!(arm.op, Op::Queue(QueueOp::Runs(_))));
    arms.filter_map(|arm| arm.args.first().copied()).collect()
}

fn float_stores(f: &Function) -> impl Iterator<Item = Inst> {
    let writes = touches(f).into_iter().filter(|touch| touch.writes).map(|touch| touch.inst);
    writes.filter(|&inst| accessed_type(f, inst).is_some_and(Type::is_float))
}
