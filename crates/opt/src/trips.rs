//! The trips of a counted loop, as values.

use kerngrad_ir::{Builder, Counting, IntOp, Predicate, Value};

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
