//! The formats of OpenCL's `printf`.

use crate::Type;

const LETTERS: &str = "aAcdeEfFgGiopsuxX";
const LENGTHS: [&str; 7] = ["", "hh", "h", "hl", "l", "ll", "z"];

/// A format taken apart. Its texts are spelled as in a format, with `%%` for a percent sign.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Format<'f> {
    /// Each conversion, after the text that comes before it.
    pub conversions: Vec<(&'f str, Specifier<'f>)>,
    /// The text after the last conversion.
    pub tail: &'f str,
}

/// How one argument is printed: `%-8.3v4hlf` has all four parts.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Specifier<'f> {
    /// The flags, the width and the precision.
    pub field: &'f str,
    /// The lanes of a vector, which are printed with commas between them; one for a scalar.
    pub lanes: u8,
    /// The length modifier: none, OpenCL's `hh`, `h`, `hl` or `l`, or C's `ll` or `z`.
    pub length: &'f str,
    /// The letter that ends it.
    pub letter: char,
}

impl<'f> Format<'f> {
    /// Fails with the first conversion that is unknown or unfinished, from its `%` on.
    pub fn parse(mut rest: &'f str) -> Result<Self, &'f str> {
        let (mut conversions, mut searched) = (Vec::new(), 0);
        while let Some(found) = rest[searched..].find('%') {
            let (text, from_percent) = rest.split_at(searched + found);
            if from_percent.starts_with("%%") {
                searched += found + 2;
                continue;
            }
            let end = from_percent.find(|it| LETTERS.contains(it)).ok_or(from_percent)?;
            let (spelling, after) = from_percent.split_at(end + 1);
            conversions.push((text, Specifier::parse(spelling).ok_or(spelling)?));
            (rest, searched) = (after, 0);
        }
        Ok(Self { conversions, tail: rest })
    }
}

impl<'f> Specifier<'f> {
    fn parse(spelling: &'f str) -> Option<Self> {
        let (modifiers, letter) = spelling[1..].split_at(spelling.len() - 2);
        let (shape, length) = modifiers.split_at(modifiers.trim_end_matches(['h', 'l', 'z']).len());
        let (field, lanes) = shape.split_once('v').unwrap_or((shape, "1"));
        let lanes = lanes.parse().ok().filter(|&lanes| Type::is_lane_count(lanes))?;
        let is_known =
            LENGTHS.contains(&length) && field.chars().all(|it| "-+ #0123456789.".contains(it));
        is_known.then_some(Self { field, lanes, length, letter: letter.parse().ok()? })
    }

    /// Whether it prints an integer with its sign.
    pub fn is_signed(self) -> bool {
        matches!(self.letter, 'd' | 'i')
    }

    /// Whether it prints an integer as digits.
    pub fn is_integer(self) -> bool {
        self.is_signed() || matches!(self.letter, 'o' | 'u' | 'x' | 'X')
    }

    /// The same for a `printf` without vectors: a conversion of this `length` for each lane.
    pub fn by_lanes(self, length: &str) -> String {
        let lane = Specifier { lanes: 1, length, ..self };
        vec![lane.to_string(); self.lanes.into()].join(",")
    }
}

impl std::fmt::Display for Specifier<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { field, lanes, length, letter } = self;
        match lanes {
            1 => write!(f, "%{field}{length}{letter}"),
            _ => write!(f, "%{field}v{lanes}{length}{letter}"),
        }
    }
}
