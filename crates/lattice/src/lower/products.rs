//! Products of real and complex tensors.

use kerngrad_ir::{Builder, IntOp, Op, Value};

use crate::element::Shape;

pub(super) fn negated(b: &mut Builder, x: Value) -> Value {
    if b.ty(x).is_float() {
        return b.neg(x);
    }
    let zero = b.zero(b.ty(x));
    b.int_op(IntOp::WrappingSub, &[zero, x])
}

/// Each component is one chain of sums of products, which devices fuse.
pub(super) fn product(
    b: &mut Builder,
    (left, left_shape): (&[Value], Shape),
    (right, right_shape): (&[Value], Shape),
    shape: Shape,
) -> Vec<Value> {
    let (left_width, right_width) = (left_shape.width(), right_shape.width());
    // The constant zeros of a tensor, such as a gamma matrix, cost nothing.
    // A factor that is all zero stays, so that a sum still depends on the other when a coupling is off.
    let vanishes = [left, right].iter().any(|all| all.iter().all(|&it| is_zero(b, it)));
    let is_sparse = (left.len() > 1 || right.len() > 1) && !vanishes;
    let component = |at: usize| {
        let (entry, part) = (at / shape.width(), at % shape.width());
        let (row, col) = (entry / shape.cols, entry % shape.cols);
        let pairs = match (left_shape.is_number(), right_shape.is_number()) {
            (true, _) => vec![(0, entry)],
            (_, true) => vec![(entry, 0)],
            _ => (0..left_shape.cols)
                .map(|k| (row * left_shape.cols + k, k * shape.cols + col))
                .collect(),
        };
        let mut total = None;
        for (i, j) in pairs {
            let parts = (0..left_width).map(|p| (p, p ^ part)).filter(|&(_, q)| q < right_width);
            for (p, q) in parts {
                let factors = [left[i * left_width + p], right[j * right_width + q]];
                if !(is_sparse && factors.iter().any(|&factor| is_zero(b, factor))) {
                    total = Some(add_product(b, total, factors, p + q == 2));
                }
            }
        }
        total.unwrap_or_else(|| b.zero(shape.scalar.into()))
    };
    (0..shape.components()).map(component).collect()
}

fn is_zero(b: &Builder, value: Value) -> bool {
    b.f.as_constant(value)
        .is_some_and(|constant| constant.bits == 0 || constant.real() == Some(0.0))
}

fn add_product(
    b: &mut Builder,
    total: Option<Value>,
    mut factors: [Value; 2],
    mut subtracts: bool,
) -> Value {
    if !b.ty(factors[0]).is_float() {
        let term = b.int_op(IntOp::WrappingMul, &factors);
        return total.map_or(term, |total| b.int_op(IntOp::WrappingAdd, &[total, term]));
    }
    // A conjugate then costs nothing either.
    for factor in &mut factors {
        while let Some((Op::Neg, &[positive])) = b.f.definition(*factor) {
            (*factor, subtracts) = (positive, !subtracts);
        }
    }
    let term = b.mul(factors[0], factors[1]);
    match (total, subtracts) {
        (None, false) => term,
        (None, true) => b.neg(term),
        (Some(total), false) => b.add(total, term),
        (Some(total), true) => b.sub(total, term),
    }
}
