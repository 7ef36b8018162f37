//! Which arguments pass a derivative on to which buffers.

use kerngrad_ir::*;

use crate::prepare::Activity;

/// Floats of one parameter, or their bits, may go into the buffer of another.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Flow {
    /// The position of the parameter that is read.
    pub from: usize,
    /// The position of the one that is written.
    pub to: usize,
}

/// Between floats, any path through integers counts, so that the derivative of the launch gets to
/// follow or refuse it. An integer buffer takes part only if it may hold the very bits of floats.
pub(super) fn into(f: &Function, written: &[usize]) -> Vec<Flow> {
    let (params, bits) = (f.param_values(), without_true_integers(f));
    let holds_floats = |at: usize| {
        f.root_layout(params[at]).map_or(f.ty(params[at]).is_float(), Layout::has_float)
    };
    let mut flows = Vec::new();
    for &to in written {
        let [any, as_bits] = [f, &bits].map(|f| Activity::through_integers(f, &[], &[params[to]]));
        let reaches = |&from: &usize| {
            let activity = if holds_floats(from) && holds_floats(to) { &any } else { &as_bits };
            activity.is_useful(params[from])
        };
        flows.extend((0..params.len()).filter(reaches).map(|from| Flow { from, to }));
    }
    flows
}

/// `f` without conversions between integers and floats, and without the integer fields of structs.
fn without_true_integers(f: &Function) -> Function {
    let mut f = f.clone();
    f.rewrite(|b, inst| {
        let InstData { op, args, results, .. } = b.f[inst].clone();
        let ty = b.ty(*results.first()?);
        let is_cut = match op {
            Op::Convert(_) => b.ty(args[0]).is_float() != ty.is_float(),
            Op::Load(_) | Op::Atomic(..) => ty.is_int() && is_integer_field(b.f, args[0], ty),
            _ => false,
        };
        is_cut.then(|| vec![b.zero(ty)])
    });
    f
}

fn is_integer_field(f: &Function, pointer: Value, ty: Type) -> bool {
    let Address { root, constant, terms } = f.address(pointer);
    let Some(layout) = f.root_layout(root).filter(|it| it.has_float()) else { return false };
    let size = layout.size();
    let start = constant.rem_euclid(size as i64) as u64;
    let is_under =
        |leaf: &Leaf| leaf.offset < start + ty.bytes() && start < leaf.offset + leaf.ty.bytes();
    terms.iter().all(|(_, stride)| stride.is_multiple_of(size))
        && !layout.leaves().iter().any(|leaf| leaf.ty.is_float() && is_under(leaf))
}
