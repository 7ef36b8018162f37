//! The trips of a counted loop.

use kerngrad_ir::{
    Builder, Counting, Function, Inst, IntOp, Op, Predicate, RegionData, Value, ValueMap,
};

/// How often a loop with the operands `(start, end, step, …)` runs, as an unsigned number.
pub fn count(b: &mut Builder, counting: Counting, args: &[Value]) -> Value {
    let (start, end, ty) = (args[0], args[1], b.ty(args[0]));
    let (zero, one) = (b.zero(ty), b.int(ty, 1));
    let (later, below) = if counting.unsigned {
        (IntOp::UMax, Predicate::ULt)
    } else {
        (IntOp::SMax, Predicate::Lt)
    };
    let since_start = |b: &mut Builder, index| {
        if start == zero { index } else { b.int_op(IntOp::WrappingSub, &[index, start]) }
    };
    if args[2] == one {
        let last = b.int_op(later, &[end, start]);
        return since_start(b, last);
    }
    let (runs, length) = (b.compare(below, start, end), since_start(b, end));
    // The step of a loop that does not run may be zero.
    let step =
        if b.f.as_constant(args[2]).is_some() { args[2] } else { b.select(runs, args[2], one) };
    let reach = b.int_op(IntOp::WrappingSub, &[length, one]);
    let further = b.int_op(IntOp::UDiv, &[reach, step]);
    let trips = b.int_op(IntOp::WrappingAdd, &[further, one]);
    b.select(runs, trips, zero)
}

/// The index of such a loop on a trip that is counted upwards.
pub fn index(b: &mut Builder, args: &[Value], trip: Value) -> Value {
    let (start, step) = (args[0], args[2]);
    let distance = if b.f.as_int(step) == Some(1) {
        trip
    } else {
        b.int_op(IntOp::WrappingMul, &[trip, step])
    };
    if b.f.as_int(start) == Some(0) {
        distance
    } else {
        b.int_op(IntOp::WrappingAdd, &[start, distance])
    }
}

/// How often a `For` with constant bounds runs.
pub fn constant(f: &Function, inst: Inst) -> Option<u64> {
    let Op::For(counting) = f[inst].op else { return None };
    let bound = |i: usize| {
        let constant = f.as_constant(f[inst].args[i])?;
        Some(if counting.unsigned { i128::from(constant.bits) } else { constant.signed().into() })
    };
    let length = u64::try_from(bound(1)? - bound(0)?).unwrap_or(0);
    let step = u64::try_from(bound(2)?).ok().filter(|&step| step > 0)?;
    Some(length.div_ceil(step))
}

/// Appends a copy of the body for each trip of a loop that has a [`constant`] number of them.
/// Returns what stands for its results.
pub fn unroll(b: &mut Builder, inst: Inst) -> Vec<Value> {
    let (body, args) = (b.f[inst].regions[0], b.f[inst].args.clone());
    let [start, step] = [args[0], args[2]].map(|bound| b.f.as_int(bound).unwrap_or(0));
    let trips = constant(b.f, inst).unwrap_or(0) as i64;
    let descending = matches!(b.f[inst].op, Op::For(counting) if counting.descending);
    (0..trips).fold(args[3..].to_vec(), |carried, trip| {
        let nth = if descending { trips - 1 - trip } else { trip };
        let index = b.int(b.ty(args[0]), start.wrapping_add(nth.wrapping_mul(step)));
        let mut map = ValueMap::default();
        map.insert_all(&b.f[body].params, &[vec![index], carried].concat());
        b.copy_contents(body, &mut map)
    })
}

/// Puts the body of a `For` under a condition, which `condition` builds from the index. A trip for
/// which it is not `truth` leaves the carried values as they are.
pub fn guard(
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
