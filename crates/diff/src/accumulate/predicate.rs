//! Conditions on the trips of a loop.

use kerngrad_ir::*;

/// Puts the body of a `For` under a condition, which `condition` builds from the index. A trip for
/// which it is not `truth` leaves the carried values as they are.
pub fn predicate(
    f: &mut Function,
    inst: Inst,
    truth: bool,
    condition: impl FnOnce(&mut Builder, Value) -> Value,
) {
    let (body, location) = (f[inst].regions[0], f[inst].location);
    let RegionData { params, insts, yields } = std::mem::take(&mut f[body]);
    let mut b = Builder { f, region: body, location };
    let condition = condition(&mut b, params[0]);
    let mut arms = [b.region(&[], |_, _| yields), b.region(&[], |_, _| params[1..].to_vec())];
    b.f[arms[0]].insts = insts;
    arms.rotate_left(usize::from(!truth));
    b.f[body].yields = b.branch(condition, arms);
    b.f[body].params = params;
}
