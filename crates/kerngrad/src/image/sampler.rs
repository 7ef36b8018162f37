//! How a kernel reads between and beyond an image's texels.

use std::str::FromStr;

use crate::{Error, Result};

/// What a read outside the image gives.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Addressing {
    /// The kernel promises to make none.
    #[default]
    None = 0,
    /// The nearest texel.
    ClampToEdge = 2,
    /// The border colour: that of a texel of zeros.
    Clamp = 4,
    /// The image tiles the plane. It needs normalised coordinates, as does the next.
    Repeat = 6,
    /// Every other tile is flipped.
    MirroredRepeat = 8,
}

/// The argument for a `sampler_t`.
///
/// ```
/// use kerngrad::{Addressing, Sampler};
///
/// let smooth = Sampler::new(Addressing::ClampToEdge).linear(true);
/// assert_eq!(smooth, "CLK_ADDRESS_CLAMP_TO_EDGE | CLK_FILTER_LINEAR".parse()?);
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Sampler {
    addressing: Addressing,
    is_normalized: bool,
    is_linear: bool,
}

impl Sampler {
    /// One that reads the nearest texel, at coordinates that count texels.
    pub fn new(addressing: Addressing) -> Self {
        Self { addressing, ..Self::default() }
    }

    /// Whether coordinates run from zero to one across the image.
    #[must_use]
    pub fn normalized(self, is_normalized: bool) -> Self {
        Self { is_normalized, ..self }
    }

    /// Whether a read interpolates between texels, and so has a derivative by its coordinates.
    #[must_use]
    pub fn linear(self, is_linear: bool) -> Self {
        Self { is_linear, ..self }
    }

    /// Its `CLK_` flags, which is what a kernel on buffers takes.
    pub fn flags(self) -> u32 {
        let filter = if self.is_linear { 0x20 } else { 0x10 };
        u32::from(self.is_normalized) | self.addressing as u32 | filter
    }
}

/// Reads flag names, separated by `|`, `,`, `+` or spaces, in any letter case. A name may lack the
/// start that it shares with others: `CLK_FILTER_LINEAR`, `filter_linear` and `linear` are one.
impl FromStr for Sampler {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let (mut addressing, mut is_normalized, mut is_linear) = (None, None, None);
        for word in text.split(['|', ',', '+', ' ']).filter(|word| !word.is_empty()) {
            let lower = word.to_ascii_lowercase().replace('-', "_");
            let starts = ["clk_", "cl_", "address_", "filter_"];
            let name =
                starts.iter().fold(&*lower, |name, it| name.strip_prefix(it).unwrap_or(name));
            let is_repeated = match name {
                "none" => addressing.replace(Addressing::None).is_some(),
                "clamp_to_edge" => addressing.replace(Addressing::ClampToEdge).is_some(),
                "clamp" => addressing.replace(Addressing::Clamp).is_some(),
                "repeat" => addressing.replace(Addressing::Repeat).is_some(),
                "mirrored_repeat" => addressing.replace(Addressing::MirroredRepeat).is_some(),
                "normalized_coords_true" | "normalized" => is_normalized.replace(true).is_some(),
                "normalized_coords_false" => is_normalized.replace(false).is_some(),
                "nearest" | "linear" => is_linear.replace(name == "linear").is_some(),
                _ => {
                    return Err(Error::usage(format!("`{word}` is not a flag of a sampler"))
                        .with_help("write one such as CLK_ADDRESS_CLAMP|CLK_FILTER_LINEAR"));
                }
            };
            if is_repeated {
                return Err(Error::usage(format!("`{word}` sets what an earlier flag has set")));
            }
        }
        Ok(Self {
            addressing: addressing.unwrap_or_default(),
            is_normalized: is_normalized.unwrap_or_default(),
            is_linear: is_linear.unwrap_or_default(),
        })
    }
}
