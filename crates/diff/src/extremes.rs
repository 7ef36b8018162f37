//! Atomic minima and maxima in global memory.
//!
//! The winner is known only once every work-item has run, so a rehearsal of the primal finds the
//! final values first. In the real launch the work-item that holds one simply stores it, and a store
//! has a derivative.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Step};

use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::touches;
use crate::prepare::Activity;
use crate::schedule::Program;

fn is_extreme(f: &Function, inst: Inst) -> bool {
    matches!(f[inst].op, Op::Atomic(AtomicOp::Min | AtomicOp::Max, _))
        && f.ty(f[inst].args[1]).is_float()
}

/// Replaces the active atomics by stores. Returns the steps that must run first, if there were any.
pub(crate) fn settle(
    f: &mut Function,
    activity: &Activity,
    interface: &Interface,
    program: &mut Program,
) -> Result<Vec<Step>, Diagnostic> {
    let roots = contested_roots(f, activity)?;
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    // The two launches must round alike, or no work-item might hold the final value.
    f.may_contract = false;
    let (mut steps, finals) = program.rehearse(f.clone(), "extremes", &roots, interface);
    for (root, rehearsed) in roots.into_iter().zip(finals) {
        let (name, layout) = (param_name(f, root), f.root_layout(root).cloned());
        let layout = layout.expect("the root is a parameter");
        let [before, after] = [format!("{name}_before"), rehearsed]
            .map(|name| add_buffer(f, &name, Space::Global, layout.clone(), true));
        let copy = param_name(f, before);
        steps.push(Step::Allocate { buffer: copy.clone(), bytes: Expr::bytes(&name) });
        steps.push(Step::Copy { from: name, to: copy, start: 0.into() });
        f.rewrite(|b, inst| {
            let is_here = is_extreme(b.f, inst) && b.f.root(b.f[inst].args[0]) == root;
            is_here.then(|| store_if_winner(b, inst, before, after))
        });
    }
    Ok(steps)
}

fn contested_roots(f: &Function, activity: &Activity) -> Result<Vec<Value>, Diagnostic> {
    let touches = touches(f);
    let mut roots = Vec::new();
    for touch in touches.iter().filter(|touch| is_extreme(f, touch.inst)) {
        if f.ty(touch.root).space() != Some(Space::Global) || !activity.is_active(touch.root) {
            continue;
        }
        let mut others = touches.iter().filter(|other| other.root == touch.root);
        if let Some(other) = others.find(|other| other.observes || !is_extreme(f, other.inst)) {
            let name = param_name(f, touch.root);
            let message = format!(
                "`{name}` takes an atomic minimum or maximum, so this use of it has no derivative"
            );
            return Err(Diagnostic::new(f[other.inst].location, message)
                .with_help(format!("initialise and read `{name}` in other kernels")));
        }
        if !roots.contains(&touch.root) {
            roots.push(touch.root);
        }
    }
    Ok(roots)
}

/// A tie with the initial contents goes to them, as they are the first operand.
fn store_if_winner(b: &mut Builder, inst: Inst, before: Value, after: Value) -> Vec<Value> {
    let [pointer, value] = [0, 1].map(|position| b.f[inst].args[position]);
    let ty = b.ty(value);
    let [initial, last] = [before, after].map(|root| {
        let place = b.rebase(pointer, root, 1);
        b.load(place, ty)
    });
    let is_last = b.compare(Predicate::Eq, value, last);
    let is_new = b.compare(Predicate::Ne, value, initial);
    let wins = b.and(is_last, is_new);
    b.when(wins, |b| _ = b.store(pointer, value));
    vec![b.f.undefined(ty)]
}
