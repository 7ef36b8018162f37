//! Fetches, writes and queries of an image, on the buffer that holds its texels.
//!
//! None leaves the buffer. Outside the image, where OpenCL defines no result and hardware does not
//! fault, a read without a sampler gives the border colour and a write does nothing.

use kerngrad_ir::*;

use super::sampling::has_border;
use super::{Format, extents};

pub(super) struct Texels {
    buffer: Value,
    format: Format,
    /// Each axis's query, and the parameter that answers it.
    extents: Vec<(ImageOp, Value)>,
}

impl Texels {
    /// Makes the image parameter at `position` a buffer, and adds parameters for its extents.
    pub fn declare(
        f: &mut Function,
        position: usize,
        shape: ImageShape,
        access: ImageAccess,
        format: Format,
    ) -> Self {
        let buffer = f.param_values()[position];
        let (element, is_const) = (format.element(), access == ImageAccess::Read);
        f[buffer].ty = Type::Pointer(Space::Global);
        f.params[position].kind = ParamKind::Buffer { element, is_const, restrict: false };
        let add_extent = |&query: &ImageOp| {
            let mut name = format!("{}_{query}", f.params[position].name);
            while f.params.iter().any(|param| param.name == name) {
                name.push('_');
            }
            let kind = ParamKind::Value { unsigned: false };
            (query, f.add_param(Param { name, kind }, Type::I32))
        };
        Self { buffer, format, extents: extents(shape).iter().map(add_extent).collect() }
    }

    pub fn lower(&self, b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
        let InstData { op: Op::Image(op), args, results, .. } = b.f[inst].clone() else {
            return None;
        };
        Some(vec![match op {
            ImageOp::Write => {
                self.write(b, args[1], args[2]);
                return Some(Vec::new());
            }
            ImageOp::Read => {
                let place = b.lanes(args[1]);
                self.read_or_border(b, &place, b.ty(results[0]))
            }
            ImageOp::Sample => self.fetch(b, has_border(b.f, args[1]), args[2], b.ty(results[0])),
            ImageOp::ChannelOrder => b.int(Type::I32, self.format.order_code.into()),
            ImageOp::ChannelType => b.int(Type::I32, self.format.type_code.into()),
            _ => match self.extents.iter().find(|(query, _)| *query == op) {
                Some(&(_, extent)) => extent,
                None => b.zero(Type::I32),
            },
        }])
    }

    /// A layer of an array is clamped under every sampler.
    fn fetch(&self, b: &mut Builder, has_border: bool, coordinates: Value, colour: Type) -> Value {
        let mut place = b.lanes(coordinates);
        for (index, &(query, extent)) in place.iter_mut().zip(&self.extents) {
            if !has_border || query == ImageOp::ArraySize {
                let (zero, one) = (b.zero(Type::I32), b.int(Type::I32, 1));
                let (last, positive) = (b.sub(extent, one), b.int_op(IntOp::SMax, &[*index, zero]));
                *index = b.int_op(IntOp::SMin, &[positive, last]);
            }
        }
        if has_border {
            return self.read_or_border(b, &place, colour);
        }
        let channels = self.load(b, &place);
        self.format.colour(b, &channels, colour)
    }

    /// The border colour is that of a texel of zeros.
    fn read_or_border(&self, b: &mut Builder, place: &[Value], colour: Type) -> Value {
        let is_inside = self.contains(b, place);
        let (stored, count) = (self.format.stored_type(), self.format.pieces());
        let load = |b: &mut Builder| self.load(b, place);
        let pieces = b.if_else(is_inside, load, |b| vec![b.zero(stored); count]);
        self.format.colour(b, &pieces, colour)
    }

    fn load(&self, b: &mut Builder, place: &[Value]) -> Vec<Value> {
        let stored = self.format.stored_type();
        self.addresses(b, place).into_iter().map(|address| b.load(address, stored)).collect()
    }

    fn write(&self, b: &mut Builder, coordinates: Value, colour: Value) {
        let place = b.lanes(coordinates);
        let is_inside = self.contains(b, &place);
        b.when(is_inside, |b| {
            let pieces = self.format.texel(b, colour);
            for (address, piece) in self.addresses(b, &place).into_iter().zip(pieces) {
                b.store(address, piece);
            }
        });
    }

    fn contains(&self, b: &mut Builder, place: &[Value]) -> Value {
        let zero = b.zero(Type::I32);
        place.iter().zip(&self.extents).fold(b.bool(true), |all, (&index, &(_, extent))| {
            let is_positive = b.compare(Predicate::Le, zero, index);
            let is_below = b.compare(Predicate::Lt, index, extent);
            let is_within = b.and(is_positive, is_below);
            b.and(all, is_within)
        })
    }

    /// Where each of a texel's [pieces](Format::pieces) is.
    fn addresses(&self, b: &mut Builder, place: &[Value]) -> Vec<Value> {
        let axes = place.iter().zip(&self.extents).rev();
        let index = axes.fold(b.zero(Type::I32), |slower, (&index, &(_, extent))| {
            let start = b.mul(slower, extent);
            b.add(start, index)
        });
        let (size, count) = (self.format.stored_type().bytes(), self.format.pieces() as u64);
        let texel = b.offset(self.buffer, index, size * count);
        (0..count).map(|piece| b.offset_bytes(texel, (piece * size) as i64)).collect()
    }
}
