//! Two compilers take a value that a loop computes from constants to be the same in all work-items
//! when it is not. Both are set right by making the loop start from what seems to vary.

use kerngrad_ir::analysis::{Level, Uniformity};
use kerngrad_ir::*;

use super::convert::convert;

/// PoCL 3.1 does so even if work-items leave the loop at different times, and keeps only one of
/// their values across a barrier.
pub fn vary_for_pocl(f: &mut Function) {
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
                    let zero = high_bits_of_id(b);
                    b.f[inst].args[position] = varying(b, start, zero);
                }
            }
        }
        None
    });
}

/// NVIDIA's assembler does so where the arms of a divergent branch each go back to the loop's head,
/// and keeps the value in a register that the warp shares.
pub fn vary_for_nvidia(f: &mut Function) {
    let uniformity = Uniformity::of(f);
    let varies = |value: Value| uniformity.value(value) < Level::SubGroup;
    let parts_ways = |inst: Inst| f[inst].op == Op::If && varies(f[inst].args[0]);
    let mut starts = Vec::new();
    for inst in f.walk(f.body).into_iter().filter(|&inst| f[inst].op == Op::Loop) {
        if f.walk_from(&[inst]).into_iter().any(parts_ways) {
            let carried = f.carried(inst).into_iter().enumerate();
            let misread = carried.filter(|(_, it)| varies(it.param) && !varies(it.initial));
            starts.extend(misread.map(|(position, _)| (inst, position)));
        }
    }
    f.rewrite(|b, inst| {
        for &(_, position) in starts.iter().filter(|start| start.0 == inst) {
            let start = b.f[inst].args[position];
            if b.ty(start).scalar().is_some() {
                let zero = square_modulo_three(b);
                b.f[inst].args[position] = varying(b, start, zero);
            }
        }
        None
    });
}

fn high_bits_of_id(b: &mut Builder) -> Value {
    let (id, past_any_group) = (b.launch(LaunchQuery::LocalId, 0), b.int(Type::I64, 30));
    b.int_op(IntOp::UShr, &[id, past_any_group])
}

/// Zero, since no square leaves a remainder of two. NVIDIA's compilers know the ranges of ids.
fn square_modulo_three(b: &mut Builder) -> Value {
    let [one, three] = [1, 3].map(|number| b.int(Type::I32, number));
    let lane = b.member(Scope::SubGroup);
    let square = b.mul(lane, lane);
    let remainder = b.int_op(IntOp::URem, &[square, three]);
    b.int_op(IntOp::UShr, &[remainder, one])
}

/// `start`, by way of a `zero` that the compiler cannot see to be one.
fn varying(b: &mut Builder, start: Value, zero: Value) -> Value {
    let ty = b.ty(start);
    if ty.is_int() && !ty.is_vector() {
        let zero = convert(b, zero, ty);
        let zero = b.named("varying_zero", zero);
        return if b.f.as_int(start) == Some(0) { zero } else { b.add(start, zero) };
    }
    let nothing = b.zero(b.ty(zero));
    let always = b.compare(Predicate::Eq, zero, nothing);
    let always = b.named("varying_true", always);
    let other = match b.f.as_constant(start) {
        Some(constant) => b.f.constant(Constant { bits: constant.bits ^ 1, ..constant }),
        None => b.zero(ty),
    };
    b.select(always, start, other)
}
