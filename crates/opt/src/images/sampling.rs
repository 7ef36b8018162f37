//! A sampled read as fetches of whole texels, after OpenCL C's "Image Addressing and Filtering".
//!
//! A *fetch* is a read at integer coordinates through [`EDGE`] or [`BORDER`]. The code here tests the
//! sampler's flags, and the simplifier removes the tests where they are constant.
//!
//! Where the specification defines no result, a read stays within the image: no addressing, and
//! repetition without normalised coordinates, clamp to the edge, and integers are never filtered.

use kerngrad_ir::*;

use super::extents;

const NORMALIZED: i64 = 1;
const ADDRESSING: i64 = 0xe;
const CLAMP_TO_EDGE: i64 = 2;
const CLAMP: i64 = 4;
const REPEAT: i64 = 6;
const MIRRORED_REPEAT: i64 = 8;
const NEAREST: i64 = 0x10;
const LINEAR: i64 = 0x20;

const EDGE: i64 = CLAMP_TO_EDGE | NEAREST;
const BORDER: i64 = CLAMP | NEAREST;

/// The last `float` below 2³¹, so that a coordinate and the next one both fit in an `int`.
const FARTHEST: f64 = 2_147_483_520.0;

/// Whether a fetch with this sampler gives the border colour outside the image.
pub(super) fn has_border(f: &Function, sampler: Value) -> bool {
    f.as_constant(sampler).is_some_and(|flags| flags.signed() == BORDER)
}

/// Expands a sampled read whose sampler has become its flags.
pub(super) fn expand(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let InstData { op: Op::Image(ImageOp::Sample), args, results, .. } = b.f[inst].clone() else {
        return None;
    };
    let read = Read { image: args[0], flags: args[1], colour: b.ty(results[0]) };
    Some(vec![read.at(b, args[2])])
}

/// Expands a read that a constant sampler filters, so that it has a derivative by its coordinates.
/// The image stays an image.
pub fn expand_filter(b: &mut Builder, inst: Inst) -> Option<Vec<Value>> {
    let InstData { op: Op::Image(ImageOp::Sample), args, results, .. } = b.f[inst].clone() else {
        return None;
    };
    let flags = b.f.as_constant(args[1]).filter(|flags| flags.signed() & LINEAR != 0)?;
    let flags = b.int(Type::I32, flags.signed());
    Some(vec![Read { image: args[0], flags, colour: b.ty(results[0]) }.at(b, args[2])])
}

struct Read {
    image: Value,
    flags: Value,
    colour: Type,
}

/// An axis along which texels are filtered, and a position on it in texels.
#[derive(Clone, Copy)]
struct Axis {
    extent: Value,
    position: Value,
}

impl Read {
    fn at(&self, b: &mut Builder, coordinates: Value) -> Value {
        let Type::Image(shape, _) = b.ty(self.image) else { unreachable!("the IR is verified") };
        let given = b.lanes(coordinates);
        if b.ty(coordinates).is_int() {
            return self.fetch(b, &given[..extents(shape).len()]);
        }
        let (mut axes, mut layer) = (Vec::new(), None);
        for (&query, coordinate) in extents(shape).iter().zip(given) {
            if query == ImageOp::ArraySize {
                let nearest = b.math(MathFn::Rint, &[coordinate]);
                layer = Some(to_index(b, nearest));
            } else {
                let extent = b.value(Op::Image(query), &[self.image], Type::I32);
                axes.push(Axis { extent, position: self.in_texels(b, coordinate, extent) });
            }
        }
        if !self.colour.is_float() {
            return self.nearest(b, &axes, layer);
        }
        let is_linear = self.has(b, LINEAR, LINEAR);
        either(b, is_linear, |b| self.linear(b, &axes, layer), |b| self.nearest(b, &axes, layer))
    }

    fn has(&self, b: &mut Builder, mask: i64, wanted: i64) -> Value {
        let [mask, wanted] = [mask, wanted].map(|bits| b.int(Type::I32, bits));
        let field = b.and(self.flags, mask);
        b.compare(Predicate::Eq, field, wanted)
    }

    /// Whether coordinates are normalised and addressed in this mode.
    fn tiles_by(&self, b: &mut Builder, mode: i64) -> Value {
        self.has(b, NORMALIZED | ADDRESSING, NORMALIZED | mode)
    }

    fn in_texels(&self, b: &mut Builder, s: Value, extent: Value) -> Value {
        let repeated = |b: &mut Builder| {
            let tile = b.math(MathFn::Floor, &[s]);
            b.sub(s, tile)
        };
        let mirrored = |b: &mut Builder| {
            let [half, two] = [0.5, 2.0].map(|number| b.float(b.ty(s), number));
            let pairs = b.mul(half, s);
            let pairs = b.math(MathFn::Rint, &[pairs]);
            let seam = b.mul(two, pairs);
            let offset = b.sub(s, seam);
            b.math(MathFn::Fabs, &[offset])
        };
        let scaled = |b: &mut Builder| {
            let [repeats, mirrors] = [REPEAT, MIRRORED_REPEAT].map(|mode| self.tiles_by(b, mode));
            let s = either(b, repeats, repeated, |b| either(b, mirrors, mirrored, |_| s));
            let extent = b.value(Op::Convert(Conversion::SIGNED), &[extent], b.ty(s));
            b.mul(s, extent)
        };
        let is_normalized = self.has(b, NORMALIZED, NORMALIZED);
        either(b, is_normalized, scaled, |_| s)
    }

    /// Brings an index that is one step outside a repeated image back from the other side.
    /// A mirrored image needs nothing more than its fetch, which clamps.
    fn wrapped(&self, b: &mut Builder, index: Value, extent: Value) -> Value {
        let wrap = |b: &mut Builder| {
            let zero = b.zero(Type::I32);
            let is_before = b.compare(Predicate::Lt, index, zero);
            let is_after = b.compare(Predicate::Le, extent, index);
            let ahead = b.int_op(IntOp::WrappingAdd, &[index, extent]);
            let behind = b.int_op(IntOp::WrappingSub, &[index, extent]);
            let index = b.select(is_after, behind, index);
            b.select(is_before, ahead, index)
        };
        let repeats = self.tiles_by(b, REPEAT);
        either(b, repeats, wrap, |_| index)
    }

    fn nearest(&self, b: &mut Builder, axes: &[Axis], layer: Option<Value>) -> Value {
        let index = |&Axis { extent, position }: &Axis| {
            let whole = b.math(MathFn::Floor, &[position]);
            let index = to_index(b, whole);
            self.wrapped(b, index, extent)
        };
        let place = Vec::from_iter(axes.iter().map(index).chain(layer));
        self.fetch(b, &place)
    }

    fn linear(&self, b: &mut Builder, axes: &[Axis], layer: Option<Value>) -> Value {
        let neighbours = |&Axis { extent, position }: &Axis| {
            let (half, one) = (b.float(b.ty(position), 0.5), b.int(Type::I32, 1));
            let from_centre = b.sub(position, half);
            let whole = b.math(MathFn::Floor, &[from_centre]);
            let (first, weight) = (to_index(b, whole), b.sub(from_centre, whole));
            let pair = [first, b.add(first, one)].map(|index| self.wrapped(b, index, extent));
            let weight = b.convert(weight, self.colour.scalar().unwrap_or(Scalar::F32));
            (pair, b.splat(weight, self.colour.lanes()))
        };
        let spans = Vec::from_iter(axes.iter().map(neighbours));
        self.blend(b, &spans, layer.as_slice())
    }

    /// Interpolates along each of `spans`, at these indices of the slower axes.
    fn blend(&self, b: &mut Builder, spans: &[([Value; 2], Value)], slower: &[Value]) -> Value {
        let Some((&(pair, weight), faster)) = spans.split_last() else {
            return self.fetch(b, slower);
        };
        let [first, second] = pair.map(|index| self.blend(b, faster, &[&[index], slower].concat()));
        b.math(MathFn::Mix, &[first, second, weight])
    }

    fn fetch(&self, b: &mut Builder, place: &[Value]) -> Value {
        let padding = (place.len() == 3).then(|| b.zero(Type::I32));
        let place = b.construct(&[place, padding.as_slice()].concat());
        let through = |flags| {
            move |b: &mut Builder| {
                let sampler = b.int(Type::Sampler, flags);
                b.value(Op::Image(ImageOp::Sample), &[self.image, sampler, place], self.colour)
            }
        };
        let has_border = self.has(b, ADDRESSING, CLAMP);
        either(b, has_border, through(BORDER), through(EDGE))
    }
}

/// A whole float as an `int`. One that is far outside any image, or NaN, stays outside.
fn to_index(b: &mut Builder, whole: Value) -> Value {
    let [least, most] = [-2.0, FARTHEST].map(|bound| b.float(b.ty(whole), bound));
    let bounded = b.math(MathFn::Fmax, &[whole, least]);
    let bounded = b.math(MathFn::Fmin, &[bounded, most]);
    b.convert(bounded, Scalar::I32)
}

fn either(
    b: &mut Builder,
    condition: Value,
    then: impl FnOnce(&mut Builder) -> Value,
    otherwise: impl FnOnce(&mut Builder) -> Value,
) -> Value {
    b.if_else(condition, |b| vec![then(b)], |b| vec![otherwise(b)])[0]
}
