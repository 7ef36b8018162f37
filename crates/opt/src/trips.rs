//! The trips of a counted loop.

use kerngrad_ir::{Builder, Counting, Function, Inst, IntOp, Op, Predicate, Value, ValueMap};

/// How often a loop with the operands `(start, end, step, …)` runs, as an unsigned number.
pub fn count(b: &mut Builder, counting: Counting, args: &[Value]) -> Value {
    let (start, end, ty) = (args[0], args[1], b.ty(args[0]));
    let (zero, one) = (b.zero(ty), b.int(ty, 1));
    let runs =
        b.compare(if counting.unsigned { Predicate::ULt } else { Predicate::Lt }, start, end);
    let mut trips = if start == zero { end } else { b.int_op(IntOp::WrappingSub, &[end, start]) };
    if args[2] != one {
        // The step of a loop that does not run may be zero.
        let step =
            if b.f.as_constant(args[2]).is_some() { args[2] } else { b.select(runs, args[2], one) };
        let last = b.int_op(IntOp::WrappingSub, &[trips, one]);
        let steps = b.int_op(IntOp::UDiv, &[last, step]);
        trips = b.int_op(IntOp::WrappingAdd, &[steps, one]);
    }
    let trips = b.select(runs, trips, zero);
    b.named("trips", trips)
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
