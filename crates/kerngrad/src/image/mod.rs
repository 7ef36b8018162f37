//! Images, which every device holds as buffers of 32-bit channels.

mod format;
mod kernel;
mod sampler;

pub use format::{ChannelOrder, ChannelType, ImageFormat};
pub use kernel::ImageParameter;
pub(crate) use kernel::Original;
use kerngrad_runtime::{self as runtime, Arg};
pub use sampler::{Addressing, Sampler};

use crate::error::from_runtime;
use crate::{Buffer, Element, Error, Parameter, ParameterKind, Queue, Result, Scalar};

#[cfg(doctest)]
#[doc = include_str!("../../../../docs/images.md")]
struct Manual;

/// An image on the device of the [`Queue`] that made it. Clones are the same memory.
///
/// Its extent is its width, then its height, then its depth, as far as it has them. The last of an
/// array's is its number of layers. Texels lie in rows, without padding.
///
/// A seed or result for it is a buffer of a `float` for each of its [channels](Self::channels).
#[derive(Clone, Debug)]
pub struct Image {
    pub(crate) memory: runtime::Buffer,
    extent: Vec<usize>,
    format: ImageFormat,
}

impl Queue {
    /// An image that holds a copy of `texels`, whose numbers have the format's
    /// [type](ChannelType::scalar).
    pub fn upload_image<T: Element>(
        &self,
        extent: impl AsRef<[usize]>,
        format: ImageFormat,
        texels: &[T],
    ) -> Result<Image> {
        let image = self.blank_image(extent, format)?;
        image.write(texels).map(|()| image)
    }

    /// An image whose channels are all zero.
    pub fn blank_image(&self, extent: impl AsRef<[usize]>, format: ImageFormat) -> Result<Image> {
        let channels = texel_count(extent.as_ref())? * format.order().channels();
        Image::on_buffer(&self.zeros::<u32>(channels)?, extent, format)
    }
}

impl Image {
    /// An image that shares a buffer's memory. The buffer holds [decoded](ImageFormat::decode)
    /// texels, which for 32-bit channels are the texels themselves.
    pub fn on_buffer<T: Element>(
        buffer: &Buffer<T>,
        extent: impl AsRef<[usize]>,
        format: ImageFormat,
    ) -> Result<Self> {
        let extent = extent.as_ref().to_vec();
        let due = texel_count(&extent)? as u64 * format.order().channels() as u64 * 4;
        match buffer.memory.bytes() {
            bytes if bytes == due => Ok(Self { memory: buffer.memory.clone(), extent, format }),
            bytes => Err(Error::usage(format!(
                "an image of {extent:?} `{format}` texels takes {due} bytes, not {bytes}"
            ))),
        }
    }

    /// Its width, and so on.
    pub fn extent(&self) -> &[usize] {
        &self.extent
    }

    /// The order and type of its channels.
    pub fn format(&self) -> ImageFormat {
        self.format
    }

    /// The number of channels in all its texels.
    pub fn channels(&self) -> usize {
        self.memory.bytes() as usize / 4
    }

    /// Waits for the queue, and copies the texels to the host.
    pub fn read<T: Element>(&self) -> Result<Vec<T>> {
        let mut texels = vec![T::zeroed(); self.count_of::<T>()?];
        let bytes = self.format.encode(&self.memory.to_vec().map_err(from_runtime)?);
        bytemuck::cast_slice_mut(&mut texels).copy_from_slice(&bytes);
        Ok(texels)
    }

    /// Replaces all the texels, after all earlier work on the queue.
    pub fn write<T: Element>(&self, texels: &[T]) -> Result<()> {
        let (given, due) = (texels.len(), self.count_of::<T>()?);
        if given != due {
            return Err(Error::usage(format!("{given} elements cannot fill an image of {due}")));
        }
        self.memory.write(&self.format.decode(bytemuck::cast_slice(texels))).map_err(from_runtime)
    }

    /// Its form for the runtime, or what it is instead of what the parameter takes.
    pub(crate) fn lower(&self, due: &ImageParameter) -> Result<Arg, String> {
        if self.extent.len() != due.axes() {
            Err(format!("an image of extent {:?}, and takes {} axes", self.extent, due.axes()))
        } else if self.format != due.format() {
            let (given, due) = (self.format, due.format());
            Err(format!("`{given}` texels, and `Kernel::with_image_format` has chosen `{due}`"))
        } else {
            Ok(Arg::Buffer(self.memory.clone()))
        }
    }

    /// How many such elements its texels are on the host.
    fn count_of<T: Element>(&self) -> Result<usize> {
        let scalar = self.format.channel_type().scalar();
        let bytes = self.channels() * scalar.size();
        if T::SCALAR.is_some_and(|own| own != scalar) || !bytes.is_multiple_of(size_of::<T>()) {
            let (format, given) = (self.format, std::any::type_name::<T>());
            return Err(Error::usage(format!("`{format}` texels are not made of `{given}`"))
                .with_help(format!("each channel is a `{scalar}`")));
        }
        Ok(bytes / size_of::<T>())
    }
}

/// An image's accesses are bounded by its extents, so those must be true to its buffer.
pub(crate) fn check_extents(signature: &[Parameter], args: &[Arg]) -> Result<()> {
    for (parameter, arg) in signature.iter().zip(args) {
        let ParameterKind::Image(image) = parameter.kind() else { continue };
        let along = |(other, arg): (&Parameter, &Arg)| {
            other.extent_of.filter(|&(position, _)| position == parameter.position)?;
            let Arg::Value(bytes) = arg else { return None };
            Some(usize::try_from(i32::from_le_bytes(bytes[..].try_into().ok()?)).unwrap_or(0))
        };
        let extent = Vec::from_iter(signature.iter().zip(args).filter_map(along));
        let texel =
            image.format().order().channels() * image.element.scalar().map_or(0, Scalar::size);
        let (due, given) = (texel_count(&extent)? as u64 * texel as u64, arg.bytes());
        if due != given {
            let message =
                format!("`{parameter}` of extent {extent:?} takes {due} bytes, not {given}");
            return Err(Error::usage(message));
        }
    }
    Ok(())
}

/// Kernels number the texels with an `int`.
fn texel_count(extent: &[usize]) -> Result<usize> {
    let count = extent.iter().fold(1, |count: usize, &along| count.saturating_mul(along));
    if (1..=3).contains(&extent.len()) && (1..=i32::MAX as usize).contains(&count) {
        return Ok(count);
    }
    Err(Error::usage(format!("{extent:?} is not the extent of an image"))
        .with_help("it has one to three axes, and from 1 to 2³¹ - 1 texels"))
}
