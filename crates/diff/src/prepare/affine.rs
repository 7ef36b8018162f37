//! Addresses with the constants taken out of their indices, which are taken not to wrap.

use kerngrad_ir::{Function, IntOp, Op, Type, Value};

/// `index * stride + constant` bytes.
#[derive(Clone, Copy)]
pub struct Scaled {
    pub index: Value,
    pub stride: i64,
    pub constant: i64,
}

impl Scaled {
    /// One term of an address, with the constants taken out of its index.
    pub fn of(f: &Function, index: Value, stride: u64) -> Self {
        let whole = Self { index, stride: stride as i64, constant: 0 };
        std::iter::successors(Some(whole), |term| term.peeled(f)).last().unwrap_or(whole)
    }

    fn peeled(self, f: &Function) -> Option<Self> {
        let (op, args) = f.definition(self.index)?;
        let (index, operand) = (*args.first()?, f.as_int(*args.last()?));
        let (factor, term) = match op {
            Op::Convert(_) if f.ty(index) == Type::I32 && f.ty(self.index) == Type::I64 => (1, 0),
            Op::Add | Op::Int(IntOp::WrappingAdd) => (1, operand?),
            Op::Mul | Op::Int(IntOp::WrappingMul) => (operand?, 0),
            Op::Int(IntOp::Shl) => (1_i64.checked_shl(operand?.try_into().ok()?)?, 0),
            _ => return None,
        };
        let constant = self.constant.checked_add(self.stride.checked_mul(term)?)?;
        Some(Self { index, stride: self.stride.checked_mul(factor)?, constant })
    }
}

/// The bytes from one pointer to another, if that is a constant.
pub fn distance(f: &Function, from: Value, to: Value) -> Option<i64> {
    let [from, to] = [from, to].map(|pointer| Affine::of(f, pointer));
    (from.root == to.root && from.terms == to.terms)
        .then(|| to.constant.wrapping_sub(from.constant))
}

/// `root + constant + Σ index * stride`.
pub struct Affine {
    pub root: Value,
    pub terms: Vec<(Value, i64)>,
    pub constant: i64,
}

impl Affine {
    pub fn of(f: &Function, pointer: Value) -> Self {
        let address = f.address(pointer);
        let mut affine = Self { root: address.root, terms: Vec::new(), constant: address.constant };
        for (index, stride) in address.terms {
            let term = Scaled::of(f, index, stride);
            affine.terms.push((term.index, term.stride));
            affine.constant = affine.constant.wrapping_add(term.constant);
        }
        affine
    }
}
