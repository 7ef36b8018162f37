//! The parameters that a kernel may have, and their contents.

use fastrand::Rng;
use half::f16;

use crate::case::{Precision, Sizes};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Element {
    Real,
    Real4,
    Half,
    Int,
    /// A real, an integer of the same width, and another real.
    Record,
}

#[derive(Clone, Copy)]
pub enum Kind {
    /// A buffer with this many elements.
    Input(fn(&Sizes) -> usize),
    Output(fn(&Sizes) -> usize),
    /// One element for each item, which is in neither `wrt` nor `of`.
    Scratch,
    /// One element for each work-item of a group.
    Local,
    Value,
    Size(fn(&Sizes) -> usize),
}

pub struct Parameter {
    pub name: &'static str,
    pub element: Element,
    pub kind: Kind,
}

/// Pairs `(later, first)` of parameters that may be one buffer.
pub const ALIASES: [(&str, &str); 2] = [("twin", "x"), ("same_y", "y")];

pub const PARAMETERS: &[Parameter] = {
    use {Element::*, Kind::*};
    const fn parameter(name: &'static str, element: Element, kind: Kind) -> Parameter {
        Parameter { name, element, kind }
    }
    &[
        parameter("x", Real, Input(|sizes| sizes.items + 3)),
        parameter("twin", Real, Input(|sizes| sizes.items + 3)),
        parameter("field", Real, Input(|sizes| 5 * sizes.items + 8)),
        parameter("weights", Real, Input(|_| 8)),
        parameter("rows", Real, Input(|sizes| sizes.items * sizes.pitch.max(4) + 3)),
        parameter("xv", Real4, Input(|sizes| sizes.items)),
        parameter("hx", Half, Input(|sizes| sizes.items)),
        parameter("records", Record, Input(|sizes| sizes.items)),
        parameter("index", Int, Input(|sizes| sizes.items)),
        parameter("y", Real, Output(|sizes| sizes.items)),
        parameter("same_y", Real, Output(|sizes| sizes.items)),
        parameter("z", Real, Output(|sizes| 4 * sizes.items)),
        parameter("planes", Real, Output(|sizes| 4 * sizes.items)),
        parameter("yv", Real4, Output(|sizes| sizes.items)),
        parameter("hy", Half, Output(|sizes| sizes.items)),
        parameter("results", Record, Output(|sizes| sizes.items)),
        parameter("repeated", Real, Output(|sizes| sizes.items / 3 + 1)),
        parameter("bins", Real, Output(|_| 4)),
        parameter("sums", Real, Output(|_| 4)),
        parameter("peaks", Real, Output(|_| 4)),
        parameter("counts", Int, Output(|sizes| sizes.items)),
        parameter("total", Int, Output(|_| 1)),
        parameter("scratch", Real, Scratch),
        parameter("workspace", Real, Local),
        parameter("gain", Real, Value),
        parameter("tint", Real4, Value),
        parameter("options", Record, Value),
        parameter("n", Int, Size(|sizes| sizes.items)),
        parameter("steps", Int, Size(|sizes| sizes.steps)),
        parameter("pitch", Int, Size(|sizes| sizes.pitch)),
        parameter("width", Int, Size(|sizes| sizes.width)),
        parameter("height", Int, Size(|sizes| sizes.items / sizes.width)),
    ]
};

/// How numbers are stored.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Storage {
    Argument(Precision),
    /// As the argument, but with `float` for `half`.
    Shadow(Precision),
    Reference,
}

#[derive(Clone, Copy)]
enum Number {
    F16,
    F32,
    F64,
    I32,
    I64,
}

impl Parameter {
    pub fn is_buffer(&self) -> bool {
        matches!(self.kind, Kind::Input(_) | Kind::Output(_) | Kind::Scratch)
    }

    /// Whether the number at this position is a float.
    pub fn is_real(&self, position: usize) -> bool {
        self.element != Element::Int && !(self.element == Element::Record && position % 3 == 1)
    }

    pub fn declaration(&self, restrict: bool) -> String {
        let (ty, _) = self.spelling_and_lanes();
        let (name, restrict) = (self.name, if restrict { " restrict" } else { "" });
        match self.kind {
            Kind::Input(_) => format!("global const {ty}*{restrict} {name}"),
            Kind::Output(_) | Kind::Scratch => format!("global {ty}*{restrict} {name}"),
            Kind::Local => format!("local {ty}* {name}"),
            Kind::Value | Kind::Size(_) => format!("{ty} {name}"),
        }
    }

    pub fn shadow_declaration(&self) -> String {
        format!("global {}* d_{}", self.spelling_and_lanes().0, self.name)
    }

    fn spelling_and_lanes(&self) -> (&'static str, usize) {
        match self.element {
            Element::Real => ("float", 1),
            Element::Real4 => ("float4", 4),
            Element::Half => ("half", 1),
            Element::Int => ("int", 1),
            Element::Record => ("Record", 3),
        }
    }

    /// Reals between -1 and 1 that every storage holds exactly, and indices of items.
    pub fn draw(&self, sizes: &Sizes, rng: &mut Rng) -> Vec<f64> {
        let elements = match self.kind {
            Kind::Input(length) | Kind::Output(length) => length(sizes),
            Kind::Scratch => sizes.items,
            Kind::Local => 0,
            Kind::Value => 1,
            Kind::Size(size) => return vec![size(sizes) as f64],
        };
        let number = |position| match (self.is_real(position), self.element) {
            (false, _) => rng.usize(..sizes.items) as f64,
            (true, Element::Half) => f16::from_f32(2.0 * rng.f32() - 1.0).into(),
            (true, _) => (2.0 * rng.f32() - 1.0).into(),
        };
        (0..elements * self.spelling_and_lanes().1).map(number).collect()
    }

    fn number(&self, position: usize, storage: Storage) -> Number {
        use Precision::Single;
        let is_single = matches!(storage, Storage::Argument(Single) | Storage::Shadow(Single));
        match (self.element, self.is_real(position), is_single) {
            (Element::Half, ..) if storage == Storage::Argument(Single) => Number::F16,
            (Element::Int, ..) | (_, false, true) => Number::I32,
            (_, false, false) => Number::I64,
            (_, true, true) => Number::F32,
            (_, true, false) => Number::F64,
        }
    }

    pub fn encode(&self, values: &[f64], storage: Storage) -> Vec<u8> {
        let bytes = |(position, &value): (usize, &f64)| match self.number(position, storage) {
            Number::F16 => f16::from_f64(value).to_ne_bytes().to_vec(),
            Number::F32 => (value as f32).to_ne_bytes().to_vec(),
            Number::F64 => value.to_ne_bytes().to_vec(),
            Number::I32 => (value as i32).to_ne_bytes().to_vec(),
            Number::I64 => (value as i64).to_ne_bytes().to_vec(),
        };
        values.iter().enumerate().flat_map(bytes).collect()
    }

    pub fn decode(&self, mut bytes: &[u8], storage: Storage) -> Vec<f64> {
        fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
            bytes.split_off(..N)?.try_into().ok()
        }
        let value = |position| {
            Some(match self.number(position, storage) {
                Number::F16 => f16::from_ne_bytes(take(&mut bytes)?).into(),
                Number::F32 => f32::from_ne_bytes(take(&mut bytes)?).into(),
                Number::F64 => f64::from_ne_bytes(take(&mut bytes)?),
                Number::I32 => i32::from_ne_bytes(take(&mut bytes)?).into(),
                Number::I64 => i64::from_ne_bytes(take(&mut bytes)?) as f64,
            })
        };
        (0..).map_while(value).collect()
    }
}
