//! Images and samplers on the command line.
//!
//! An image's array has its slowest axis first, and then its channels, unless there is only one.
//! Between reading and saving, the command holds it decoded, as the device does.

use kerngrad::{ChannelOrder, ChannelType, ImageFormat, ImageParameter, Kernel, Layout};
use kerngrad::{Parameter, ParameterKind, Sampler, Scalar};

use crate::command::array::Array;
use crate::command::failure::{Failure, Result};
use crate::command::npy;
use crate::command::options::Assignment;
use crate::command::value::{self, Fill, Given, Value};

/// The orders that one to four channels stand for.
const ORDERS: [ChannelOrder; 4] =
    [ChannelOrder::R, ChannelOrder::Rg, ChannelOrder::Rgb, ChannelOrder::Rgba];

/// The kernel for the formats that `--image` names, or else that the files of `--arg` have.
pub fn formatted(mut kernel: Kernel, named: &[Assignment], args: &[Assignment]) -> Result<Kernel> {
    for Assignment { name, .. } in named {
        let parameter = kernel.parameter(name)?;
        if !matches!(parameter.kind(), ParameterKind::Image(_)) {
            return Err(Failure::wrong_call(format!("`{parameter}` takes no --image")));
        }
    }
    for parameter in kernel.parameters().to_vec() {
        let ParameterKind::Image(image) = parameter.kind() else { continue };
        let texts = |given: &[Assignment]| {
            let is_own = |it: &&Assignment| {
                kernel.parameter(&it.name).is_ok_and(|it| it.position() == parameter.position())
            };
            Vec::from_iter(given.iter().filter(is_own).map(|it| it.value.clone()))
        };
        // A file that does not fit is reported when it is read as an argument.
        let read = |text: String| {
            Given { option: "--arg", name: parameter.name(), text: &text }.read().ok()
        };
        let file = texts(args).pop().and_then(read);
        let (implied, words) = (file.and_then(|file| implied(image, &file)), texts(named));
        if implied.is_some() || !words.is_empty() {
            let format = amended(implied.unwrap_or(image.format()), &words.join(","))?;
            kernel = kernel.with_image_format(parameter.position(), format)?;
        }
    }
    Ok(kernel)
}

/// Integers are normalised unless the kernel reads and writes the image as integers.
fn implied(image: &ImageParameter, file: &Array) -> Option<ImageFormat> {
    let usual = image.format();
    let scalar = match npy::item_scalar(file)? {
        Scalar::F64 => Scalar::F32,
        wide if wide.size() == 8 => usual.channel_type().scalar(),
        scalar => scalar,
    };
    let candidates = ChannelType::ALL.iter().filter(|it| it.scalar() == scalar);
    let channel_type =
        *candidates.min_by_key(|it| it.is_integer() != usual.channel_type().is_integer())?;
    let channels = channels_of(image, file)?;
    let order = [usual.order()].into_iter().chain(ORDERS).find(|it| it.channels() == channels)?;
    ImageFormat::new(order, channel_type).ok()
}

fn amended(format: ImageFormat, words: &str) -> Result<ImageFormat> {
    let (mut order, mut channel_type) = (format.order(), format.channel_type());
    for word in words.split(',').filter(|word| !word.is_empty()) {
        match (word.parse(), word.parse()) {
            (Ok(named), _) => order = named,
            (_, Ok(named)) => channel_type = named,
            _ => {
                let help =
                    format!("orders: {}; types: {}", all(ChannelOrder::ALL), all(ChannelType::ALL));
                let message = format!("`{word}` is neither a channel order nor a channel type");
                return Err(Failure::wrong_call(message).with_help(help));
            }
        }
    }
    Ok(ImageFormat::new(order, channel_type)?)
}

fn all(names: &[impl ToString]) -> String {
    Vec::from_iter(names.iter().map(ToString::to_string)).join(", ")
}

fn channels_of(image: &ImageParameter, array: &Array) -> Option<usize> {
    match array.shape.get(image.axes()..)? {
        [] => Some(1),
        &[channels] => Some(channels as usize),
        _ => None,
    }
}

/// The decoded texels that a VALUE stands for.
pub fn parse(
    image: &ImageParameter,
    given: Given,
    rng: &mut fastrand::Rng,
) -> Result<Array, String> {
    let format = image.format();
    let extent = ["W", "WxH", "WxHxD"][image.axes() - 1];
    let (channels, scalar) = (format.order().channels(), format.channel_type().scalar());
    let (shape, bytes) = match value::generator(given.text) {
        Some((fill, text)) => {
            let mut shape = Vec::from_iter(value::extents(text)?.into_iter().rev());
            if shape.len() != image.axes() {
                return Err(format!("its extent is written {extent}"));
            }
            shape.extend((channels > 1).then_some(channels));
            let count = shape.iter().copied().fold(1, usize::saturating_mul);
            (shape, generated(format, fill, count, rng)?)
        }
        None if npy::is_file(given.text) => {
            let mut file = given.read()?;
            if channels_of(image, &file) != Some(channels) {
                let (shape, axes) = (&file.shape, image.axes());
                return Err(format!(
                    "its shape {shape:?} is not {axes} axes and then the {channels} channels of `{format}`"
                ));
            }
            // No channel has 64 bits. Any other type says how the numbers are to be read.
            if npy::item_scalar(&file).is_some_and(|own| own.size() == 8) {
                file = given.fit(file, &scalar.into())?;
            }
            if npy::item_scalar(&file) != Some(scalar) {
                let dtype = npy::describe(&file.dtype);
                return Err(format!("its dtype is {dtype}, and `{format}` needs `{scalar}`"));
            }
            (Vec::from_iter(file.shape.iter().map(|&it| it as usize)), format.decode(&file.bytes))
        }
        None => {
            return Err(format!(
                "an image is FILE.npy, zeros:{extent}, ones:{extent} or random:{extent}"
            ));
        }
    };
    Ok(Array::plain(decoded_scalar(format), &shape, bytes))
}

fn decoded_scalar(format: ImageFormat) -> Scalar {
    if format.channel_type().is_integer() { Scalar::I32 } else { Scalar::F32 }
}

/// Channels are drawn as a kernel reads them, and rounded to what the format holds.
fn generated(
    format: ImageFormat,
    fill: Fill,
    count: usize,
    rng: &mut fastrand::Rng,
) -> Result<Vec<u8>, String> {
    let drawn = value::generate(&decoded_scalar(format).into(), fill, Some(count), rng)?;
    Ok(format.decode(&format.encode(&drawn.bytes)))
}

pub fn sampler(text: &str) -> Result<Array, String> {
    let sampler: Sampler = text.parse().map_err(|error: kerngrad::Error| {
        [error.message()].into_iter().chain(error.help()).collect::<Vec<_>>().join("; ")
    })?;
    Ok(Array::plain(Scalar::U32, &[], sampler.flags().to_le_bytes().into()))
}

/// Gives the extents among `parameters` the values that their images' shapes have.
pub fn add_extents(parameters: &[Parameter], values: &mut [Option<Value>]) -> Result<()> {
    for (index, parameter) in parameters.iter().enumerate() {
        let Some((image, axis)) = parameter.extent_of() else { continue };
        if values[index].is_some() {
            let (name, image) = (parameter.name(), parameters[image].name());
            return Err(Failure::wrong_call(format!("`{name}` comes from the shape of `{image}`")));
        }
        if let (ParameterKind::Image(due), Some(Value::Buffer(array))) =
            (parameters[image].kind(), &values[image])
        {
            let extent = i32::try_from(array.shape[due.axes() - 1 - axis]).unwrap_or(0);
            let bytes = extent.to_le_bytes().into();
            values[index] = Some(Value::Direct(Array::plain(Scalar::I32, &[], bytes)));
        }
    }
    Ok(())
}

/// Decoded texels in the type of their file.
pub fn encoded(format: ImageFormat, decoded: &Array) -> (Layout, Array) {
    let scalar = format.channel_type().scalar();
    let shape = Vec::from_iter(decoded.shape.iter().map(|&it| it as usize));
    (scalar.into(), Array::plain(scalar, &shape, format.encode(&decoded.bytes)))
}
