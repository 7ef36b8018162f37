//! Between the colours that a kernel reads and writes, and the texels in a buffer.
//!
//! Every channel takes 32 bits there, and holds the value that a read gives. So a shadow has the
//! layout of its image, and only a write depends on the type of the channels.

use kerngrad_ir::*;

use super::colour_types;

/// The components of a colour, in the order of its lanes.
const COMPONENTS: &str = "rgba";

/// An image's channel order and data type.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Format {
    /// A letter for each channel: a component, `i` for all four, or `l` for all but alpha.
    pub channels: &'static str,
    /// The same for all channels.
    pub encoding: Encoding,
    /// Whether a write rounds to a value that the encoding has. Finite differences need it not to.
    pub rounds: bool,
    /// What `get_image_channel_order` gives.
    pub order_code: u32,
    /// What `get_image_channel_data_type` gives.
    pub type_code: u32,
}

/// The values that a channel can hold.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Encoding {
    /// Any `f32`.
    Float,
    /// Any `f16`.
    Half,
    /// The multiples of `1 / levels` up to one, from zero or from minus one.
    Normalized {
        /// How many steps lie between zero and one.
        levels: u16,
        /// Whether they start at minus one.
        signed: bool,
    },
    /// As 255 unsigned levels, but on the sRGB curve in all channels but alpha.
    Srgb,
    /// Whole numbers, to which a write saturates.
    Integer {
        /// The width of a channel.
        bits: u32,
        /// Whether it is in two's complement.
        signed: bool,
    },
}

impl Format {
    /// That of an image of which nothing is known: four channels, or one of depth, that hold `float`s,
    /// or `uint`s if the function reads and writes only integers.
    pub fn usual(f: &Function, image: Value) -> Self {
        use ImageShape::{PlaneArrayDepth, PlaneDepth};
        let (channels, order_code) = match f.ty(image) {
            Type::Image(PlaneDepth | PlaneArrayDepth, _) => ("r", 0x10bd),
            _ => (COMPONENTS, 0x10b5),
        };
        let colours = colour_types(f, image);
        let (encoding, type_code) = if colours.is_empty() || colours.iter().any(|ty| ty.is_float())
        {
            (Encoding::Float, 0x10de)
        } else {
            (Encoding::Integer { bits: 32, signed: false }, 0x10dc)
        };
        Self { channels, encoding, rounds: true, order_code, type_code }
    }

    fn is_integer(self) -> bool {
        matches!(self.encoding, Encoding::Integer { .. })
    }

    /// How many accesses a texel takes. A vector of three would be padded, so it takes three.
    pub(super) fn pieces(self) -> usize {
        if self.channels.len() == 3 { 3 } else { 1 }
    }

    /// The type of one piece.
    pub(super) fn stored_type(self) -> Type {
        let channel = if self.is_integer() { Type::I32 } else { Type::F32 };
        channel.with_lanes((self.channels.len() / self.pieces()) as u8)
    }

    pub(super) fn element(self) -> Layout {
        match (Layout::of(self.stored_type()), self.encoding) {
            (Layout::Number { scalar, lanes, .. }, Encoding::Integer { signed, .. }) => {
                Layout::Number { scalar, lanes, unsigned: !signed }
            }
            (layout, _) => layout,
        }
    }

    /// What a read of the texel with these pieces gives.
    pub(super) fn colour(self, b: &mut Builder, pieces: &[Value], colour: Type) -> Value {
        let channels = Vec::from_iter(pieces.iter().flat_map(|&piece| b.lanes(piece)));
        let channel_type = self.stored_type().element();
        let one =
            if self.is_integer() { b.int(channel_type, 1) } else { b.float(channel_type, 1.0) };
        let zero = b.zero(channel_type);
        let component = |name: char| {
            let is_source = |it| it == name || it == 'i' || (it == 'l' && name != 'a');
            let missing = if name == 'a' { one } else { zero };
            self.channels.find(is_source).map_or(missing, |at| channels[at])
        };
        let lanes = Vec::from_iter(COMPONENTS.chars().take(colour.lanes().into()).map(component));
        let read = b.construct(&lanes);
        b.convert(read, colour.scalar().unwrap_or(Scalar::F32))
    }

    /// The pieces of the texel that a write of this colour leaves.
    pub(super) fn texel(self, b: &mut Builder, colour: Value) -> Vec<Value> {
        let colour = b.convert(colour, if self.is_integer() { Scalar::I32 } else { Scalar::F32 });
        let components = b.lanes(colour);
        let channel = |name: char| {
            let component = COMPONENTS.find(name).and_then(|at| components.get(at));
            self.fitted(b, *component.unwrap_or(&components[0]), name)
        };
        let channels = Vec::from_iter(self.channels.chars().map(channel));
        if self.pieces() == 1 { vec![b.construct(&channels)] } else { channels }
    }

    /// The nearest value that a channel holds. Saturation has its own derivative, and rounding that
    /// of the identity.
    fn fitted(self, b: &mut Builder, x: Value, channel: char) -> Value {
        let x = match self.encoding {
            Encoding::Float | Encoding::Half => x,
            Encoding::Normalized { signed, .. } => saturated(b, x, signed),
            Encoding::Srgb => saturated(b, x, false),
            Encoding::Integer { bits, signed } => return narrowed(b, x, bits, signed),
        };
        let rounded = match self.encoding {
            Encoding::Half if self.rounds => {
                let half = b.convert(x, Scalar::F16);
                return b.convert(half, Scalar::F32);
            }
            Encoding::Normalized { levels, .. } if self.rounds => on_level(b, x, levels),
            Encoding::Srgb if self.rounds && channel == 'a' => on_level(b, x, 255),
            Encoding::Srgb if self.rounds => on_srgb_level(b, x),
            _ => return x,
        };
        let (rounded, one) = (b.value(Op::Detach, &[rounded], Type::F32), b.float(Type::F32, 1.0));
        b.value(Op::Slope(None), &[rounded, x, one], Type::F32)
    }
}

/// NaN becomes zero, as in every saturated conversion.
fn saturated(b: &mut Builder, mut x: Value, signed: bool) -> Value {
    let [zero, one, minus_one] = [0.0, 1.0, -1.0].map(|bound| b.float(Type::F32, bound));
    if signed {
        let is_nan = b.math(MathFn::Isnan, &[x]);
        x = b.select(is_nan, zero, x);
    }
    let above = b.math(MathFn::Fmax, &[x, if signed { minus_one } else { zero }]);
    b.math(MathFn::Fmin, &[above, one])
}

fn narrowed(b: &mut Builder, x: Value, bits: u32, signed: bool) -> Value {
    let Some(scalar) = Scalar::int_of(bits).filter(|_| bits < 32) else { return x };
    let reading = if signed { Conversion::SIGNED } else { Conversion::UNSIGNED };
    let narrow = b.convert_with(Conversion { saturate: true, ..reading }, x, scalar);
    b.convert_with(reading, narrow, Scalar::I32)
}

fn on_level(b: &mut Builder, x: Value, levels: u16) -> Value {
    let levels = b.float(Type::F32, levels.into());
    let scaled = b.mul(x, levels);
    let level = b.math(MathFn::Rint, &[scaled]);
    b.div(level, levels)
}

fn on_srgb_level(b: &mut Builder, linear: Value) -> Value {
    let [dark, dark_encoded, slope, gain, lift, gamma, root] =
        [0.003_130_8, 0.04045, 12.92, 1.055, 0.055, 2.4, 1.0 / 2.4]
            .map(|it| b.float(Type::F32, it));
    let (is_dark, straight) = (b.compare(Predicate::Lt, linear, dark), b.mul(linear, slope));
    let curved = b.math(MathFn::Powr, &[linear, root]);
    let curved = b.mul(curved, gain);
    let curved = b.sub(curved, lift);
    let encoded = b.select(is_dark, straight, curved);
    let level = on_level(b, encoded, 255);

    let (is_dark, straight) = (b.compare(Predicate::Le, level, dark_encoded), b.div(level, slope));
    let curved = b.add(level, lift);
    let curved = b.div(curved, gain);
    let curved = b.math(MathFn::Powr, &[curved, gamma]);
    b.select(is_dark, straight, curved)
}
