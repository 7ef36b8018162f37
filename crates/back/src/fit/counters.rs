//! PoCL 3.1 takes a value that a loop computes from constants to be the same in all work-items, even
//! if they leave the loop at different times, and keeps only one of them across a barrier.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;

use super::convert::convert;

/// Makes what such loops start from seem to depend on the work-item.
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
                // PoCL's guess is hopeful round a cycle, so a start that does vary may need it too.
                if b.ty(start).scalar().is_some() && !bounds.contains(&position) {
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
    let ty = b.ty(start);
    if ty.is_int() && !ty.is_vector() {
        let zero = convert(b, zero, ty);
        let zero = b.named("varying_zero", zero);
        return if b.f.as_int(start) == Some(0) { zero } else { b.add(start, zero) };
    }
    let nothing = b.zero(Type::I64);
    let always = b.compare(Predicate::Eq, zero, nothing);
    let always = b.named("varying_true", always);
    let other = match b.f.as_constant(start) {
        Some(constant) => b.f.constant(Constant { bits: constant.bits ^ 1, ..constant }),
        None => b.zero(ty),
    };
    b.select(always, start, other)
}
