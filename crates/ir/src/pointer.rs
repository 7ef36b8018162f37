//! What pointers point into.

use crate::{Builder, Function, Layout, Op, ParamKind, Scalar, Space, Type, Value};

/// A pointer taken apart: `root + constant + Σ index * stride`, in bytes.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Address {
    /// A parameter or variable, unless the pointer is chosen at run time.
    pub root: Value,
    /// The sum of the offsets by constant indices, wrapping.
    pub constant: i64,
    /// Each index with its stride, from the root outwards.
    pub terms: Vec<(Value, u64)>,
}

impl Function {
    /// Follows the chain of [`Op::Offset`] that gives `pointer` back to where it starts.
    pub fn address(&self, pointer: Value) -> Address {
        let mut address = Address { root: pointer, constant: 0, terms: Vec::new() };
        while let Some((&Op::Offset { stride }, &[base, index])) = self.definition(address.root) {
            match self.as_int(index) {
                Some(index) => {
                    address.constant =
                        address.constant.wrapping_add(index.wrapping_mul(stride as i64))
                }
                None => address.terms.insert(0, (index, stride)),
            }
            address.root = base;
        }
        address
    }

    /// The pointer that `pointer` is an offset from.
    pub fn root(&self, mut pointer: Value) -> Value {
        while let Some((Op::Offset { .. }, args)) = self.definition(pointer) {
            pointer = args[0];
        }
        pointer
    }

    /// The declared layout of a variable or struct parameter, or of one element of a buffer.
    pub fn root_layout(&self, root: Value) -> Option<&Layout> {
        match self.param_index(root).map(|index| &self.params[index].kind) {
            Some(ParamKind::Buffer { element: layout, .. } | ParamKind::Struct(layout)) => {
                Some(layout)
            }
            _ => self.as_variable(root).map(|variable| &variable.layout),
        }
    }

    /// Whether a write through one root can be seen through the other.
    pub fn roots_may_alias(&self, a: Value, b: Value) -> bool {
        if a == b {
            return true;
        }
        // Null, which optional arguments are compared with, reaches nothing.
        if [a, b].iter().any(|&root| self.as_constant(root).is_some_and(|it| it.bits == 0)) {
            return false;
        }
        let spaces = [a, b].map(|root| self.ty(root).space());
        if spaces[0] != spaces[1] && !spaces.contains(&Some(Space::Generic)) {
            return false;
        }
        let known = |root| self.root_layout(root).is_some();
        !(known(a) && known(b) && (self.is_exclusive(a) || self.is_exclusive(b)))
    }

    /// Whether no other parameter or variable reaches this root's memory.
    pub(crate) fn is_exclusive(&self, root: Value) -> bool {
        match self.param_index(root).map(|index| &self.params[index].kind) {
            Some(&ParamKind::Buffer { restrict, .. }) => {
                restrict || (self.is_kernel && self.ty(root).space() == Some(Space::Local))
            }
            Some(_) => true,
            None => self.is_kernel || self.ty(root).space() == Some(Space::Private),
        }
    }
}

impl Builder<'_> {
    /// How many bytes `pointer` is into its root, as `i64`.
    pub fn byte_offset(&mut self, pointer: Value) -> Value {
        let Address { constant, terms, .. } = self.f.address(pointer);
        terms.into_iter().fold(self.int(Type::I64, constant), |sum, (index, stride)| {
            let (index, stride) =
                (self.convert(index, Scalar::I64), self.int(Type::I64, stride as i64));
            let bytes = self.mul(index, stride);
            self.add(sum, bytes)
        })
    }

    /// The address as far into `root` as `pointer` is into its own root, with strides times `widen`.
    pub fn rebase(&mut self, pointer: Value, root: Value, widen: u64) -> Value {
        match self.f.definition(pointer) {
            Some((&Op::Offset { stride }, &[base, index])) => {
                let base = self.rebase(base, root, widen);
                self.offset(base, index, stride * widen)
            }
            _ => root,
        }
    }
}
