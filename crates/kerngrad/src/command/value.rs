//! The VALUE of `--arg` and `--seed`.

use std::path::Path;

use kerngrad::{Layout, Parameter, ParameterKind};
use npyz::DType;

use crate::command::array::{Array, Slot, is_unsigned};
use crate::command::failure::{Failure, Result};
use crate::command::{image, npy};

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
        let value = match parameter.kind() {
            // In vector mode, the tangents of a by-value argument are a buffer.
            ParameterKind::Buffer(layout) if parameter.width().is_some() && is_list(text) => {
                numbers(layout, parameter.width(), text).map(Self::Buffer)
            }
            ParameterKind::Buffer(layout) => buffer(layout, text, rng).map(Self::Buffer),
            ParameterKind::Value(layout) => by_value(layout, text, rng).map(Self::Direct),
            ParameterKind::Local(_) => match text.strip_prefix("local:") {
                Some(count) => element_count(count).map(Self::Local),
                None => Err("local memory is given as local:N".into()),
            },
            ParameterKind::Image(due) => image::parse(due, text, rng).map(Self::Buffer),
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

fn buffer(layout: &Layout, text: &str, rng: &mut fastrand::Rng) -> Result<Array, String> {
    // A kernel sees an empty buffer as a null pointer.
    let text = if text == "null" { "zeros:0" } else { text };
    if let Some(packet) = layout.packet().filter(|_| !is_file(text)) {
        return pipe(layout, &packet, text, rng);
    }
    if let Some((fill, count)) = generator(text) {
        return generate(layout, fill, Some(element_count(count)?), rng);
    }
    let array = file(layout, text, "a buffer is FILE.npy, zeros:N, ones:N, random:N or null")?;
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

fn by_value(layout: &Layout, text: &str, rng: &mut fastrand::Rng) -> Result<Array, String> {
    if let Some((fill, "1")) = generator(text) {
        return generate(layout, fill, None, rng);
    }
    if !is_file(text) {
        return numbers(layout, None, text);
    }
    let mut array = file(layout, text, "")?;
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

pub fn is_file(text: &str) -> bool {
    let path = Path::new(text);
    path.extension().is_some_and(|ending| ending.eq_ignore_ascii_case("npy"))
        || (text.parse::<f64>().is_err() && path.exists())
}

fn file(layout: &Layout, text: &str, expected: &str) -> Result<Array, String> {
    if !is_file(text) {
        return Err(expected.into());
    }
    let array = npy::read(Path::new(text))?;
    npy::check_dtype(&array, layout).map(|()| array)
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
                    let most = *integer_range(slot).end() as usize;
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
            let value = text.parse().ok().filter(|value| integer_range(slot).contains(value));
            value.inspect(|&value| slot.set_bits(&mut array.bytes, value as u64)).is_some()
        };
        if !is_valid {
            return Err(format!("`{text}` is not a number that `{}` can hold", slot.scalar));
        }
    }
    Ok(array)
}

fn integer_range(slot: Slot) -> std::ops::RangeInclusive<i128> {
    let count = 1_i128 << (8 * slot.scalar.size());
    if is_unsigned(slot.scalar) { 0..=count - 1 } else { -count / 2..=count / 2 - 1 }
}
