//! The channels of an image, and their values on the host and on a device.

use std::fmt;
use std::str::FromStr;

use half::f16;
use kerngrad_opt::images::{Encoding, Format};

use crate::error::quoted;
use crate::{Error, Result, Scalar};

/// Declares an enum with a row of facts for each variant. The first is its name in text.
macro_rules! table {
    ($(#[$doc:meta])* $name:ident: $row:ty { $($(#[$about:meta])* $variant:ident = $facts:expr,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
        #[non_exhaustive]
        pub enum $name { $($(#[$about])* $variant,)* }

        impl $name {
            /// Every one.
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            fn row(self) -> $row {
                match self { $(Self::$variant => $facts,)* }
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(self.row().0)
            }
        }

        /// Reads the name that it displays as, in any letter case.
        impl FromStr for $name {
            type Err = Error;

            fn from_str(text: &str) -> Result<Self> {
                let found = Self::ALL.iter().find(|it| it.row().0.eq_ignore_ascii_case(text));
                found.copied().ok_or_else(|| {
                    let names = quoted(Self::ALL.iter().map(|it| it.row().0));
                    Error::usage(format!("`{text}` is none of {names}"))
                })
            }
        }
    };
}

table! {
    /// The channels of a texel, in the order of memory. A read gives zero for a colour that is
    /// missing, and one for alpha.
    ChannelOrder: (&'static str, &'static str, u32) {
        /// `CL_R`
        R = ("r", "r", 0x10b0),
        /// `CL_A`
        A = ("a", "a", 0x10b1),
        /// `CL_RG`
        Rg = ("rg", "rg", 0x10b2),
        /// `CL_RA`
        Ra = ("ra", "ra", 0x10b3),
        /// `CL_RGB`, with any type of channel and no padding.
        Rgb = ("rgb", "rgb", 0x10b4),
        /// `CL_RGBA`
        Rgba = ("rgba", "rgba", 0x10b5),
        /// `CL_BGRA`
        Bgra = ("bgra", "bgra", 0x10b6),
        /// `CL_ARGB`
        Argb = ("argb", "argb", 0x10b7),
        /// `CL_ABGR`
        Abgr = ("abgr", "abgr", 0x10c3),
        /// `CL_INTENSITY`: one channel for all four components.
        Intensity = ("intensity", "i", 0x10b8),
        /// `CL_LUMINANCE`: one channel for red, green and blue.
        Luminance = ("luminance", "l", 0x10b9),
        /// `CL_DEPTH`
        Depth = ("depth", "r", 0x10bd),
        /// `CL_sRGB`
        Srgb = ("srgb", "rgb", 0x10bf),
        /// `CL_sRGBA`
        Srgba = ("srgba", "rgba", 0x10c1),
        /// `CL_sBGRA`
        Sbgra = ("sbgra", "bgra", 0x10c2),
    }
}

table! {
    /// What one channel holds.
    ChannelType: (&'static str, Scalar, bool, u32) {
        /// `CL_FLOAT`
        Float = ("float", Scalar::F32, false, 0x10de),
        /// `CL_HALF_FLOAT`
        Half = ("half", Scalar::F16, false, 0x10dd),
        /// `CL_UNORM_INT8`: a `uchar` that is read as 0 to 1.
        Unorm8 = ("unorm8", Scalar::U8, false, 0x10d2),
        /// `CL_UNORM_INT16`
        Unorm16 = ("unorm16", Scalar::U16, false, 0x10d3),
        /// `CL_SNORM_INT8`: a `char` that is read as -1 to 1.
        Snorm8 = ("snorm8", Scalar::I8, false, 0x10d0),
        /// `CL_SNORM_INT16`
        Snorm16 = ("snorm16", Scalar::I16, false, 0x10d1),
        /// `CL_SIGNED_INT8`
        Int8 = ("int8", Scalar::I8, true, 0x10d7),
        /// `CL_SIGNED_INT16`
        Int16 = ("int16", Scalar::I16, true, 0x10d8),
        /// `CL_SIGNED_INT32`
        Int32 = ("int32", Scalar::I32, true, 0x10d9),
        /// `CL_UNSIGNED_INT8`
        Uint8 = ("uint8", Scalar::U8, true, 0x10da),
        /// `CL_UNSIGNED_INT16`
        Uint16 = ("uint16", Scalar::U16, true, 0x10db),
        /// `CL_UNSIGNED_INT32`
        Uint32 = ("uint32", Scalar::U32, true, 0x10dc),
    }
}

impl ChannelOrder {
    /// How many channels a texel has.
    pub fn channels(self) -> usize {
        self.row().1.len()
    }

    fn is_srgb(self) -> bool {
        matches!(self, Self::Srgb | Self::Srgba | Self::Sbgra)
    }
}

impl ChannelType {
    /// The type of a channel on the host.
    pub fn scalar(self) -> Scalar {
        self.row().1
    }

    /// Whether a kernel reads it as an integer, which has no derivative.
    pub fn is_integer(self) -> bool {
        self.row().2
    }
}

/// The order and the type of an image's channels.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct ImageFormat {
    order: ChannelOrder,
    channel_type: ChannelType,
}

impl ImageFormat {
    /// Four `float`s.
    pub const RGBA_FLOAT: Self =
        Self { order: ChannelOrder::Rgba, channel_type: ChannelType::Float };

    /// Any pair will do, except that the sRGB orders need [`ChannelType::Unorm8`].
    pub fn new(order: ChannelOrder, channel_type: ChannelType) -> Result<Self> {
        if order.is_srgb() && channel_type != ChannelType::Unorm8 {
            return Err(Error::usage(format!(
                "`{order}` has `unorm8` channels, not `{channel_type}`"
            )));
        }
        Ok(Self { order, channel_type })
    }

    /// The channels of a texel.
    pub fn order(self) -> ChannelOrder {
        self.order
    }

    /// What each holds.
    pub fn channel_type(self) -> ChannelType {
        self.channel_type
    }

    /// Texels of the host as a device holds them: for each channel, the 32-bit number that a kernel
    /// reads.
    pub fn decode(self, host: &[u8]) -> Vec<u8> {
        let Format { encoding, channels, .. } = self.lowered();
        let scalar = self.channel_type.scalar();
        let decode = |(bytes, channel): (&[u8], char)| {
            let number = integer(bytes, matches!(scalar, Scalar::I8 | Scalar::I16));
            let real = match encoding {
                Encoding::Float | Encoding::Integer { .. } => return number.to_le_bytes(),
                Encoding::Half => f16::from_bits(number as u16).to_f32(),
                Encoding::Normalized { levels, .. } => {
                    (number as f32 / f32::from(levels)).max(-1.0)
                }
                Encoding::Srgb if channel == 'a' => number as f32 / 255.0,
                Encoding::Srgb => from_srgb(f64::from(number) / 255.0) as f32,
            };
            real.to_le_bytes()
        };
        host.chunks_exact(scalar.size()).zip(channels.chars().cycle()).flat_map(decode).collect()
    }

    /// The reverse of [`decode`](Self::decode).
    pub fn encode(self, device: &[u8]) -> Vec<u8> {
        let Format { encoding, channels, .. } = self.lowered();
        let encode = |(bytes, channel): (&[u8], char)| {
            let bits = integer(bytes, false);
            let real = f64::from(f32::from_bits(bits as u32));
            let level = |real: f64, least, levels: u16| {
                (real.clamp(least, 1.0) * f64::from(levels)).round_ties_even() as i32
            };
            let number = match encoding {
                Encoding::Float | Encoding::Integer { .. } => bits,
                Encoding::Half => f16::from_f64(real).to_bits().into(),
                Encoding::Normalized { levels, signed: true } => level(real, -1.0, levels),
                Encoding::Normalized { levels, signed: false } => level(real, 0.0, levels),
                Encoding::Srgb => {
                    level(if channel == 'a' { real } else { to_srgb(real) }, 0.0, 255)
                }
            };
            number.to_le_bytes().into_iter().take(self.channel_type.scalar().size())
        };
        device.chunks_exact(4).zip(channels.chars().cycle()).flat_map(encode).collect()
    }

    pub(crate) fn lowered(self) -> Format {
        let (_, channels, order_code) = self.order.row();
        let (_, scalar, is_integer, type_code) = self.channel_type.row();
        let signed = matches!(scalar, Scalar::I8 | Scalar::I16 | Scalar::I32);
        let bits = 8 * scalar.size() as u32;
        let encoding = match scalar {
            Scalar::F32 => Encoding::Float,
            Scalar::F16 => Encoding::Half,
            _ if is_integer => Encoding::Integer { bits, signed },
            _ if self.order.is_srgb() => Encoding::Srgb,
            _ => {
                Encoding::Normalized { levels: u16::MAX >> (16 - bits + u32::from(signed)), signed }
            }
        };
        Format { channels, encoding, rounds: true, order_code, type_code }
    }

    pub(crate) fn from_lowered(format: Format) -> Self {
        let order = ChannelOrder::ALL.iter().find(|it| it.row().2 == format.order_code);
        let channel_type = ChannelType::ALL.iter().find(|it| it.row().3 == format.type_code);
        let (&order, &channel_type) = order.zip(channel_type).expect("the tables have every code");
        Self { order, channel_type }
    }
}

/// As in `rgba,float`.
impl fmt::Display for ImageFormat {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{},{}", self.order, self.channel_type)
    }
}

/// The number in up to four little-endian bytes.
fn integer(bytes: &[u8], signed: bool) -> i32 {
    let is_negative = signed && bytes.last().is_some_and(|&top| top >= 0x80);
    let mut word = [if is_negative { 0xff } else { 0 }; 4];
    word[..bytes.len()].copy_from_slice(bytes);
    i32::from_le_bytes(word)
}

fn from_srgb(c: f64) -> f64 {
    if c <= 0.04045 { c / 12.92 } else { ((c + 0.055) / 1.055).powf(2.4) }
}

fn to_srgb(c: f64) -> f64 {
    if c < 0.003_130_8 { 12.92 * c } else { 1.055 * c.powf(1.0 / 2.4) - 0.055 }
}
