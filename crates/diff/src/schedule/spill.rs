//! Local shadows that do not fit in the device's local memory go to scratch in global memory.

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Fact, Operator, Step};

use super::groups;
use crate::edit::{insert, uses_in};
use crate::interface::{Interface, add_buffer, param_name};
use crate::memory::redirect;

/// OpenCL promises every device 32 KiB.
const ALWAYS_AVAILABLE: i64 = 32 * 1024;
/// Left for emulated collectives, and for aligning arguments.
const RESERVE: i64 = 2048;
/// Each group's share of a spilled shadow starts on a boundary that suits any type.
const ALIGNMENT: i64 = 128;

/// The forms of `kernel`, each with its guard and the steps before it. The last has the guard 1.
pub(super) fn placements(
    mut kernel: Function,
    shadows: &[Value],
    interface: &mut Interface,
) -> Vec<(Expr, Vec<Step>, Function)> {
    let used = uses_in(&kernel, kernel.body);
    let mut shadows: Vec<Value> = (shadows.iter().copied())
        .filter(|shadow| kernel.ty(*shadow).space() == Some(Space::Local) && used.contains(shadow))
        .collect();
    let total = local_total(&kernel, &[], interface);
    if shadows.is_empty() || matches!(total, Expr::Number(bytes) if bytes <= ALWAYS_AVAILABLE) {
        return vec![(1.into(), Vec::new(), kernel)];
    }
    // A variable too large for the device would fail the build; an argument fails only the guard.
    for shadow in &mut shadows {
        *shadow = as_parameter(&mut kernel, *shadow, interface);
    }
    let mut spilled = kernel.clone();
    let steps = shadows.iter().map(|&shadow| spill(&mut spilled, shadow, interface)).collect();
    for inst in spilled.walk(spilled.body) {
        if let Op::Barrier(_, fenced) | Op::Fence(fenced, _) = &mut spilled[inst].op {
            *fenced = Fenced::ALL;
        }
    }
    let fits = total.apply(Operator::Le, Fact::LocalMemoryLimit);
    vec![(fits, Vec::new(), kernel), (1.into(), steps, spilled)]
}

/// Whether the device has the local memory that a group needs, if the `spilled` roots take none.
pub(super) fn fits(f: &Function, spilled: &[Value], interface: &Interface) -> Expr {
    local_total(f, spilled, interface).apply(Operator::Le, Fact::LocalMemoryLimit)
}

fn local_total(f: &Function, spilled: &[Value], interface: &Interface) -> Expr {
    let roots = f.param_values().iter().copied().chain(f.variables());
    let roots = roots.filter(|root| !spilled.contains(root));
    let sizes = roots.filter_map(|root| local_bytes(f, root, interface));
    sizes.fold(Expr::from(RESERVE), |sum, bytes| sum + bytes)
}

fn local_bytes(f: &Function, root: Value, interface: &Interface) -> Option<Expr> {
    match f.as_variable(root) {
        _ if f.ty(root).space() != Some(Space::Local) => None,
        Some(variable) => Some((variable.layout.size() as i64).into()),
        None => interface.local_bytes(&param_name(f, root)),
    }
}

fn as_parameter(f: &mut Function, root: Value, interface: &mut Interface) -> Value {
    let Some(mut element) = f.as_variable(root).map(|variable| variable.layout.clone()) else {
        return root;
    };
    let bytes = Expr::from(element.size() as i64);
    while let Layout::Array(inner, _) = &element {
        element = (**inner).clone();
    }
    let param = interface.add_local(f, &param_name(f, root), element, bytes);
    redirect(f, root, param);
    param
}

fn spill(f: &mut Function, shadow: Value, interface: &mut Interface) -> Step {
    let name = param_name(f, shadow);
    let bytes = interface.local_bytes(&name).expect("the shadow is a local-memory parameter");
    let share = (bytes + (ALIGNMENT - 1)) / ALIGNMENT * ALIGNMENT;
    let element = f.root_layout(shadow).expect("it is a parameter").clone();
    let scratch = add_buffer(f, &format!("{name}_spilled"), Space::Global, element, false);
    let stride = interface.add_long(f, &format!("{name}_stride"), share.clone());
    let own = insert(f, f.body, 0, f.location, |b| {
        let group = b.linear(LaunchQuery::GroupId, LaunchQuery::NumGroups);
        let start = b.mul(group, stride);
        b.offset(scratch, start, 1)
    });
    redirect(f, shadow, own);
    Step::Allocate { buffer: param_name(f, scratch), bytes: share * groups() }
}
