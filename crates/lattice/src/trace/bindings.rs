//! How fields, captured values and run-time checks enter a trace.

use std::panic::Location;

use kerngrad_ir::Constant;

use super::graph::{Named, Operation};
use super::{Handle, Term, Trace, with};
use crate::element::Shape;
use crate::field::RawField;
use crate::history::Origin;
use crate::site::Offset;
use crate::{Element, Result};

/// The value of an argument.
#[derive(Clone, PartialEq)]
pub(crate) struct Captured {
    pub bits: Vec<u64>,
    /// A [`Scalar`](crate::Scalar) has one, and so can have a derivative.
    pub origin: Option<Origin>,
}

/// The bits of each component.
pub(crate) fn bits_of<T: Element>(value: &T) -> Vec<u64> {
    let components = bytemuck::bytes_of(value).chunks(size_of::<T::Real>());
    let bits = |bytes: &[u8]| match bytes.len() {
        4 => bytemuck::pod_read_unaligned::<u32>(bytes).into(),
        _ => bytemuck::pod_read_unaligned(bytes),
    };
    components.map(bits).collect()
}

pub(crate) fn from_bits<T: Element>(bits: &[u64]) -> T {
    let narrow = Vec::from_iter(bits.iter().map(|&bits| bits as u32));
    bytemuck::pod_read_unaligned(match size_of::<T::Real>() {
        4 => bytemuck::cast_slice(&narrow),
        _ => bytemuck::cast_slice(bits),
    })
}

impl Term {
    fn bound(shape: Shape, operation: impl FnOnce(&mut Trace) -> Result<Operation>) -> Self {
        let handle = with(|trace| operation(trace).and_then(|it| trace.push(it, &[], shape)));
        Self { handle: handle.unwrap_or(Handle::NONE), shape }
    }

    #[track_caller]
    pub(crate) fn read(field: &RawField, offset: Offset) -> Self {
        let caller = Location::caller();
        Self::bound(field.shape(), |trace| {
            let field = trace.field(field);
            if offset != [0; 4] && trace.shifted.iter().all(|&(known, _)| known != field) {
                trace.shifted.push((field, caller));
            }
            Ok(Operation::Read { field, offset })
        })
    }

    pub(crate) fn write(self, field: &mut RawField) {
        with(|trace| {
            let field = trace.field(field);
            trace.push(Operation::Write { field }, &[self], Self::BOOL)
        });
    }

    /// Writes it to a new field of the loop's own, which is then its last.
    pub(crate) fn write_own(self, name: &'static str) {
        with(|trace| {
            let field = trace.add_field(name, self.shape, None);
            trace.push(Operation::Write { field }, &[self], Self::BOOL)
        });
    }

    /// Reads a new field of the loop's own.
    pub(crate) fn read_own(name: &'static str, shape: Shape) -> Self {
        Self::bound(shape, |trace| {
            Ok(Operation::Read { field: trace.add_field(name, shape, None), offset: [0; 4] })
        })
    }

    /// A value from the host. It is an argument, unless the source spells it out or it is a tensor
    /// of zeros and ones. The graph holds a constant's value, so either way is right.
    pub(crate) fn captured(shape: Shape, captured: Captured) -> Self {
        Self::bound(shape, |trace| {
            let is_fixed = |&bits: &u64| {
                let constant = Constant { ty: shape.scalar.into(), bits };
                let size = constant.real().unwrap_or(constant.signed() as f64).abs();
                let is_narrow = shape.scalar.bytes() == 4 && shape.scalar.is_float();
                let spells = |&it: &f64| size == if is_narrow { (it as f32).into() } else { it };
                trace.literals.iter().any(spells)
                    || shape.components() > 1 && [0.0, 1.0].contains(&size)
            };
            if captured.origin.is_none() && captured.bits.iter().all(is_fixed) {
                return Ok(Operation::Constant(captured.bits));
            }
            Ok(Operation::Argument(trace.argument(shape, captured)))
        })
    }
}

impl Trace {
    fn field(&mut self, field: &RawField) -> usize {
        let name = self.next_name.take().unwrap_or("field");
        let is_same = |known: &RawField| known.stamp.id() == field.stamp.id();
        let known = self.fields.iter().position(|known| known.as_ref().is_some_and(is_same));
        let position =
            known.unwrap_or_else(|| self.add_field(name, field.shape(), Some(field.alias())));
        if self.graph.fields[position].name == "field" {
            self.graph.fields[position].name = name;
        }
        position
    }

    pub(super) fn add_field(
        &mut self,
        name: &'static str,
        shape: Shape,
        field: Option<RawField>,
    ) -> usize {
        self.graph.fields.push(Named { name, shape });
        self.fields.push(field);
        self.fields.len() - 1
    }

    /// An unrolled loop captures one value many times, and drivers limit a kernel's parameters.
    fn argument(&mut self, shape: Shape, captured: Captured) -> usize {
        let name = self.next_name.take().unwrap_or("value");
        let mut known = self.arguments.iter().zip(&self.graph.arguments);
        known.position(|(known, named)| *known == captured && named.shape == shape).unwrap_or_else(
            || {
                self.graph.arguments.push(Named { name, shape });
                self.arguments.push(captured);
                self.arguments.len() - 1
            },
        )
    }
}
