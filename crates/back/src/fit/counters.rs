//! PoCL 3.1 takes a counter that starts at a constant to be the same in all work-items, even if they
//! leave its loop at different times, and keeps only one of them across a barrier.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::{Builder, Function, IntOp, LaunchQuery, Op, Type, Value};

use super::convert::convert;

/// Starts the counters of such loops from a zero that depends on the work-item.
pub fn mark_as_varying(f: &mut Function) {
    if !f.walk(f.body).into_iter().any(|inst| f[inst].op.effects().convergent) {
        return;
    }
    let uniformity = Uniformity::of(f);
    let varies = |&value: &Value| uniformity.value(value) < Level::WorkGroup;
    f.rewrite(|b, inst| {
        let args = b.f[inst].args.clone();
        let (exits_apart, bounds) = match b.f[inst].op {
            Op::For(_) => (args[..3].iter().any(varies), 1..3),
            Op::Loop => (varies(&b.f[b.f[inst].regions[0]].yields[0]), 0..0),
            _ => return None,
        };
        if exits_apart && !b.f[inst].results.is_empty() {
            for (position, start) in args.into_iter().enumerate() {
                let is_counter = b.ty(start).is_int() && !b.ty(start).is_vector();
                if is_counter && !bounds.contains(&position) && !varies(&start) {
                    b.f[inst].args[position] = varying(b, start);
                }
            }
        }
        None
    });
}

fn varying(b: &mut Builder, start: Value) -> Value {
    let (id, past_any_group) = (b.launch(LaunchQuery::LocalId, 0), b.int(Type::I64, 30));
    let zero = b.int_op(IntOp::UShr, &[id, past_any_group]);
    let zero = convert(b, zero, b.ty(start));
    let zero = b.named("varying_zero", zero);
    if b.f.as_int(start) == Some(0) { zero } else { b.add(start, zero) }
}
