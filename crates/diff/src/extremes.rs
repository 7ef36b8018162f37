//! Atomic minima and maxima in global memory.
//!
//! The winner is known only once every work-item has run, so a rehearsal of the primal finds the
//! final values first. In the real launch the work-item that holds one simply stores it, and a store
//! has a derivative. The order does not matter to this, so it also serves integer minima and maxima
//! of the bits of floats.

use std::cell::LazyCell;

use kerngrad_ir::*;
use kerngrad_plan::Step;

use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::{only_scalar, touches};
use crate::prepare::{Activity, Influence};
use crate::schedule::Program;
use crate::steps::duplicate;

fn is_extreme(f: &Function, inst: Inst) -> bool {
    use AtomicOp::{Max, Min, UMax, UMin};
    let Op::Atomic(Min | Max | UMin | UMax, _) = f[inst].op else { return false };
    let (ty, root) = (f.ty(f[inst].args[1]), f.root(f[inst].args[0]));
    let declared = f.root_layout(root).and_then(only_scalar);
    ty.is_float() || declared.is_some_and(|real| real.is_float() && real.bytes() == ty.bytes())
}

/// Replaces the active atomics by stores. Returns the steps that must run first, if there were any.
pub(crate) fn settle(
    f: &mut Function,
    wrt: &[Value],
    of: &[Value],
    interface: &Interface,
    program: &mut Program,
) -> Result<Vec<Step>, Diagnostic> {
    let roots = contested_roots(f, wrt, of)?;
    if roots.is_empty() {
        return Ok(Vec::new());
    }
    refuse_unsteady_offers(f, &roots)?;
    // The two launches must round alike, or no work-item might hold the final value.
    f.may_contract = false;
    let (mut steps, finals) = program.rehearse(f.clone(), "extremes", &roots, interface);
    for (root, rehearsed) in roots.into_iter().zip(finals) {
        let (name, layout) = (param_name(f, root), f.root_layout(root).cloned());
        let layout = layout.expect("the root is a parameter");
        let [before, after] = [format!("{name}_before"), rehearsed]
            .map(|name| add_buffer(f, &name, Space::Global, layout.clone(), true));
        steps.extend(duplicate(&name, &param_name(f, before)));
        f.rewrite(|b, inst| {
            let is_here = is_extreme(b.f, inst) && b.f.root(b.f[inst].args[0]) == root;
            is_here.then(|| store_if_winner(b, inst, before, after))
        });
    }
    kerngrad_opt::simplify(f);
    Ok(steps)
}

fn contested_roots(f: &Function, wrt: &[Value], of: &[Value]) -> Result<Vec<Value>, Diagnostic> {
    let touches = touches(f);
    let activity = LazyCell::new(|| Activity::through_integers(f, wrt, of));
    let mut roots = Vec::new();
    for touch in touches.iter().filter(|touch| is_extreme(f, touch.inst)) {
        let is_buffer =
            f.ty(touch.root).space() == Some(Space::Global) && f.param_index(touch.root).is_some();
        if !is_buffer || !activity.is_active(touch.root) {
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

/// No work-item might hold the final value if the two launches differed in who offers what, and where.
fn refuse_unsteady_offers(f: &Function, roots: &[Value]) -> Result<(), Diagnostic> {
    use Collective::{ExclusiveScan, InclusiveScan, Reduce};
    let (insts, influence) = (f.walk(f.body), Influence::of(f));
    let is_offer = |inst: Inst| is_extreme(f, inst) && roots.contains(&f.root(f[inst].args[0]));
    let (mut rounded, mut tickets) = (Vec::new(), Vec::new());
    for &inst in &insts {
        let &[result] = &f[inst].results[..] else { continue };
        match (&f[inst].op, f.ty(result).is_float()) {
            (Op::Atomic(AtomicOp::Add | AtomicOp::Sub, _), true) => {
                rounded.extend(influence.roots(inst));
            }
            (Op::Collective(_, Reduce(by) | InclusiveScan(by) | ExclusiveScan(by)), true) => {
                rounded.extend((*by == Combine::Mul).then_some(result));
            }
            (Op::Atomic(op, _), false) if *op != AtomicOp::Load && !is_offer(inst) => {
                tickets.push(result);
            }
            _ => {}
        }
    }
    let refuse = |sources: &[Value], cause: &str, help: &str| {
        let reached = influence.reach(sources);
        let is_unsteady = |inst: Inst| {
            influence.is_placed_by(inst, &reached)
                || influence.guards(inst).chain([f[inst].args[1]]).any(|it| reached.contains(&it))
        };
        insts.iter().find(|&&inst| is_offer(inst) && is_unsteady(inst)).map_or(Ok(()), |&inst| {
            let message = format!(
                "the winner of this atomic minimum or maximum cannot be found again: it depends on {cause}"
            );
            Err(Diagnostic::new(f[inst].location, message).with_help(help))
        })
    };
    refuse(
        &rounded,
        "an atomic sum or a collective product, whose rounding varies",
        "reduce in a tree, or take the minimum or maximum in a second kernel",
    )?;
    refuse(
        &tickets,
        "the result of another atomic, which varies",
        "store the values, and take their minimum or maximum in a second kernel",
    )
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
