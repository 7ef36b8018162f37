//! The VALUE of `--arg` and `--seed`.

use kerngrad::{Layout, Parameter, ParameterKind};
use npyz::DType;

use crate::command::array::{Array, Slot, integer_range};
use crate::command::failure::{Failure, Result};
use crate::command::image;
use crate::command::npy::{self, is_file};

#[derive(Clone, Debug)]
pub enum Value {
    Buffer(Array),
    /// Passed by value.
    Direct(Array),
    Local(usize),
}

impl Value {
    /// Reads `text` as what `parameter` takes. `option` is for messages, and makes an argument's
    /// random numbers differ from its seed's.
    pub fn parse(option: &str, parameter: &Parameter, text: &str) -> Result<Self> {
        let stream = option.bytes().map(u64::from).sum::<u64>() << 32 | parameter.position() as u64;
        let rng = &mut fastrand::Rng::with_seed(stream);
        let given = Given { option, name: parameter.name(), text };
        let value = match parameter.kind() {
            // In vector mode, the tangents of a by-value argument are a buffer.
            ParameterKind::Buffer(layout) if parameter.width().is_some() && is_list(text) => {
                numbers(layout, parameter.width(), text).map(Self::Buffer)
            }
            ParameterKind::Buffer(layout) => buffer(layout, given, rng).map(Self::Buffer),
            ParameterKind::Value(layout) => by_value(layout, given, rng).map(Self::Direct),
            ParameterKind::Local(_) => match text.strip_prefix("local:") {
                Some(count) => element_count(count).map(Self::Local),
                None => Err("local memory is given as local:N".into()),
            },
            ParameterKind::Image(due) => image::parse(due, given, rng).map(Self::Buffer),
            ParameterKind::Sampler => image::sampler(text).map(Self::Direct),
        };
        value.map_err(|cause| {
            Failure::wrong_call(format!("{option} for `{parameter}` cannot be `{text}`: {cause}"))
        })
    }

    pub fn array(&self) -> Option<&Array> {
        match self {
            Self::Buffer(array) | Self::Direct(array) => Some(array),
            Self::Local(_) => None,
        }
    }
}

fn buffer(layout: &Layout, given: Given, rng: &mut fastrand::Rng) -> Result<Array, String> {
    // A kernel sees an empty buffer as a null pointer.
    let text = if given.text == "null" { "zeros:0" } else { given.text };
    if let Some(packet) = layout.packet().filter(|_| !is_file(text)) {
        return pipe(layout, &packet, text, rng);
    }
    if let Some((fill, count)) = generator(text) {
        return generate(layout, fill, Some(element_count(count)?), rng);
    }
    if !is_file(text) {
        return Err("a buffer is FILE.npy, FILE.npz, zeros:N, ones:N, random:N or null".into());
    }
    let array = given.fit(given.read()?, layout)?;
    let is_padded = layout.scalar().is_some() && layout.numbers().count() == 3;
    if is_padded && matches!(array.dtype, DType::Plain(_)) && array.shape.last() == Some(&3) {
        return Err(format!("each `{layout}` takes the room of four numbers; pad the last axis"));
    }
    if !array.bytes.len().is_multiple_of(layout.size().max(1)) {
        return Err(format!("its shape {:?} is no whole number of `{layout}`", array.shape));
    }
    Ok(array)
}

/// An empty pipe, or one that is full of generated packets.
fn pipe(
    slot: &Layout,
    packet: &Layout,
    text: &str,
    rng: &mut fastrand::Rng,
) -> Result<Array, String> {
    let (capacity, packets) = match (text.strip_prefix("pipe:"), generator(text)) {
        (Some(capacity), _) => (element_count(capacity)?, Vec::new()),
        (_, Some((fill, count))) => {
            let count = element_count(count)?;
            (count, generate(packet, fill, Some(count), rng)?.bytes)
        }
        _ => return Err("a pipe is pipe:N, zeros:N, ones:N, random:N or FILE.npy".into()),
    };
    let bytes = slot.pipe_contents(capacity, &packets).map_err(|it| it.message().to_owned())?;
    let slots = Array::zeros(slot, Some(bytes.len() / slot.size()));
    Ok(Array { bytes, ..slots.ok_or("it does not fit in memory")? })
}

fn by_value(layout: &Layout, given: Given, rng: &mut fastrand::Rng) -> Result<Array, String> {
    let text = given.text;
    if let Some((fill, "1")) = generator(text) {
        return generate(layout, fill, None, rng);
    }
    if !is_file(text) {
        return numbers(layout, None, text);
    }
    let mut array = given.fit(given.read()?, layout)?;
    let unpadded = layout.numbers().last().map_or(0, |(offset, scalar)| offset + scalar.size());
    if !(unpadded..=layout.size()).contains(&array.bytes.len()) {
        return Err(format!("its shape {:?} is not that of one `{layout}`", array.shape));
    }
    array.bytes.resize(layout.size(), 0);
    Ok(array)
}

fn is_list(text: &str) -> bool {
    text.split(',').all(|number| number.trim().parse::<f64>().is_ok())
}

/// A VALUE, and what it is given for.
#[derive(Clone, Copy)]
pub struct Given<'a> {
    pub option: &'a str,
    pub name: &'a str,
    pub text: &'a str,
}

impl Given<'_> {
    /// The file's array as it was saved. In an archive, a derivative is `d_NAME` before `NAME`.
    pub fn read(self) -> Result<Array, String> {
        let shadow = (self.option != "--arg").then(|| format!("d_{}", self.name));
        npy::read(self.text, &Vec::from_iter(shadow.into_iter().chain([self.name.into()])))
    }

    pub fn fit(self, array: Array, layout: &Layout) -> Result<Array, String> {
        npy::fit(array, layout, &format!("{} {}={}", self.option, self.name, self.text))
    }
}

#[derive(Clone, Copy)]
pub enum Fill {
    Zeros,
    Ones,
    Random,
}

pub fn generator(text: &str) -> Option<(Fill, &str)> {
    match text.split_once(':')? {
        ("zeros", count) => Some((Fill::Zeros, count)),
        ("ones", count) => Some((Fill::Ones, count)),
        ("random", count) => Some((Fill::Random, count)),
        _ => None,
    }
}

/// A number, or the extents of an image, such as `640x480`.
pub fn extents(text: &str) -> Result<Vec<usize>, String> {
    let extents = text.split('x').map(str::parse).collect::<Result<_, _>>();
    extents.map_err(|_| format!("`{text}` is not a number of elements"))
}

fn element_count(text: &str) -> Result<usize, String> {
    Ok(extents(text)?.into_iter().fold(1, usize::saturating_mul))
}

/// Random floats lie in (0, 1]. Random integers lie below the count, so they can index the buffer.
pub fn generate(
    layout: &Layout,
    fill: Fill,
    count: Option<usize>,
    rng: &mut fastrand::Rng,
) -> Result<Array, String> {
    let mut array = Array::zeros(layout, count).ok_or("it does not fit in memory")?;
    let numbers: Vec<Slot> =
        layout.numbers().map(|(offset, scalar)| Slot { offset, scalar }).collect();
    for element in array.bytes.chunks_mut(layout.size().max(1)) {
        for &slot in &numbers {
            let value = match fill {
                Fill::Zeros => return Ok(array),
                Fill::Ones => 1.0,
                Fill::Random if slot.scalar.is_float() => 1.0 - rng.f64(),
                Fill::Random => {
                    let most = *integer_range(slot.scalar).end() as usize;
                    rng.usize(..=most.min(count.unwrap_or(1) - 1)) as f64
                }
            };
            slot.set(element, value);
        }
    }
    Ok(array)
}

/// One number for all the lanes or fields, or one for each.
fn numbers(layout: &Layout, count: Option<usize>, text: &str) -> Result<Array, String> {
    let mut array = Array::zeros(layout, count).ok_or("it does not fit in memory")?;
    let (slots, texts) = (array.slots(layout), Vec::from_iter(text.split(',').map(str::trim)));
    if texts.len() != 1 && texts.len() != slots.len() {
        return Err(format!("it has {} numbers and not {}", texts.len(), slots.len()));
    }
    for (slot, text) in slots.into_iter().zip(texts.into_iter().cycle()) {
        let is_valid = if slot.scalar.is_float() {
            text.parse::<f64>().is_ok_and(|value| {
                slot.set(&mut array.bytes, value);
                slot.get(&array.bytes).is_finite() == value.is_finite()
            })
        } else {
            let value =
                text.parse().ok().filter(|value| integer_range(slot.scalar).contains(value));
            value.inspect(|&value| slot.set_bits(&mut array.bytes, value as u64)).is_some()
        };
        if !is_valid {
            return Err(format!("`{text}` is not a number that `{}` can hold", slot.scalar));
        }
    }
    Ok(array)
}
