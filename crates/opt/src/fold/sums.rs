//! Cancels terms that an integer sum both adds and subtracts.

use kerngrad_ir::{Builder, Function, IntOp, Op, Type, Value};

/// The most operands that are looked at in one sum.
const MAX_OPERANDS: usize = 12;

/// `constant + Σ value * factor`, modulo the width of the type.
#[derive(Default)]
struct Sum {
    terms: Vec<(Value, i64)>,
    constant: i64,
    /// Whether any of its operations may wrap around.
    wraps: bool,
}

pub(super) fn cancel(b: &mut Builder, op: &Op, x: Value, y: Value) -> Option<Value> {
    let (ty, mut sum) = (b.ty(x), Sum::of(b.f, op, x, y));
    let count = sum.terms.len();
    sum.terms.retain(|&(_, factor)| factor != 0);
    sum.terms.sort_by_key(|&(_, factor)| factor < 0);
    // A single operation gives the final value, so it overflows only if the original did.
    let is_single = sum.terms.len() + usize::from(sum.constant != 0) <= 2
        && sum.terms.iter().all(|&(_, factor)| factor == 1);
    // Analyses of 32-bit indices need to know that they do not wrap.
    let is_as_informative = is_single || sum.wraps || ty == Type::I64;
    sum.wraps |= !is_single || i16::try_from(sum.constant).is_err() || ty.bytes() < 4;
    (sum.terms.len() < count && is_as_informative).then(|| sum.build(b, ty))
}

impl Sum {
    fn of(f: &Function, op: &Op, x: Value, y: Value) -> Self {
        let mut sum = Self::default();
        let mut operands = Vec::new();
        sum.expand(f, (op, &[x, y]), 1, &mut operands);
        let mut next = 0;
        while let Some(&(value, factor)) = operands.get(next) {
            next += 1;
            let has_room = operands.len() < MAX_OPERANDS;
            if let Some(constant) = f.as_int(value) {
                sum.constant = sum.constant.wrapping_add(constant.wrapping_mul(factor));
            } else if !(has_room
                && f.definition(value)
                    .is_some_and(|made| sum.expand(f, made, factor, &mut operands)))
            {
                match sum.terms.iter_mut().find(|(term, _)| *term == value) {
                    Some((_, total)) => *total = total.wrapping_add(factor),
                    None => sum.terms.push((value, factor)),
                }
            }
        }
        sum
    }

    /// Adds the operands of a linear operation to `operands`, and says whether it is one.
    fn expand(
        &mut self,
        f: &Function,
        made: (&Op, &[Value]),
        factor: i64,
        operands: &mut Vec<(Value, i64)>,
    ) -> bool {
        let (op, &[x, y]) = made else { return false };
        match (op, f.as_int(y)) {
            (Op::Add | Op::Int(IntOp::WrappingAdd), _) => {
                operands.extend([(x, factor), (y, factor)])
            }
            (Op::Sub | Op::Int(IntOp::WrappingSub), _) => {
                operands.extend([(x, factor), (y, factor.wrapping_neg())])
            }
            (Op::Mul | Op::Int(IntOp::WrappingMul), Some(by)) => {
                operands.push((x, factor.wrapping_mul(by)))
            }
            _ => return false,
        }
        self.wraps |= matches!(op, Op::Int(_));
        true
    }

    fn build(&self, b: &mut Builder, ty: Type) -> Value {
        let add = if self.wraps { Op::Int(IntOp::WrappingAdd) } else { Op::Add };
        let mut total = b.zero(ty);
        for &(value, factor) in &self.terms {
            let size = b.int(ty, factor.wrapping_abs());
            let term = b.int_op(IntOp::WrappingMul, &[value, size]);
            let op = if factor < 0 { Op::Int(IntOp::WrappingSub) } else { add.clone() };
            total = b.value(op, &[total, term], ty);
        }
        let constant = b.int(ty, self.constant);
        b.value(add, &[total, constant], ty)
    }
}
