//! Addresses in a form that tells when two are the same or apart.

use std::rc::Rc;

use kerngrad_ir::{Function, Type, Value};

use crate::query::Displaced;

/// The bytes that a load or store touches.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Place {
    pub root: Value,
    offset: i64,
    ty: Type,
    terms: Rc<[(Value, u64)]>,
}

impl Place {
    pub fn new(f: &Function, pointer: Value, ty: Type) -> Self {
        let mut address = f.address(pointer);
        for (index, stride) in &mut address.terms {
            let exact = |sum: &Displaced| !sum.wraps || f.ty(sum.base) == Type::I64;
            if let Some(Displaced { base, by, .. }) = Displaced::of(f, *index).filter(exact) {
                address.constant = address.constant.wrapping_add(by.wrapping_mul(*stride as i64));
                *index = base;
            }
        }
        address.terms.sort_unstable();
        Self { root: address.root, offset: address.constant, ty, terms: address.terms.into() }
    }

    pub fn may_overlap(&self, f: &Function, other: &Self) -> bool {
        if self.root != other.root {
            return f.roots_may_alias(self.root, other.root);
        }
        let starts_in =
            |a: &Self, b: &Self| (a.offset.wrapping_sub(b.offset) as u64) < b.ty.bytes();
        self.terms != other.terms || starts_in(self, other) || starts_in(other, self)
    }
}
