//! Kernels that take images. Each is lowered to buffers, once for every set of formats and samplers.

use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_ir::{Function, ImageAccess, ImageShape, Type};
use kerngrad_opt::images::{self, Format, Known};

use super::ImageFormat;
use crate::{Arguments, Bundle, Error, Kernel, Key, Layout, Parameter, ParameterKind};
use crate::{Result, Target};

/// What an image parameter takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ImageParameter {
    shape: ImageShape,
    access: ImageAccess,
    format: ImageFormat,
    /// An element of the buffer that holds the texels.
    pub(crate) element: Layout,
}

impl ImageParameter {
    /// The number of axes in its [extent](crate::Image::extent).
    pub fn axes(&self) -> usize {
        images::extents(self.shape).len()
    }

    /// The format that the kernel's code is [written for](Kernel::with_image_format).
    pub fn format(&self) -> ImageFormat {
        self.format
    }
}

/// Its type in OpenCL C.
impl fmt::Display for ImageParameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}_t", self.access, self.shape)
    }
}

/// A kernel as it was before its images were lowered.
pub(crate) struct Original {
    function: Arc<Function>,
    known: Known,
    twins: Mutex<Vec<(Known, Kernel)>>,
}

impl Kernel {
    /// The kernel that a source has for this flattened function.
    pub(crate) fn translated(bundle: Bundle, function: Function) -> Result<Self> {
        if !images::takes_images(&function) {
            return Ok(Self::new(bundle, function));
        }
        Self::lowered(bundle, Arc::new(function), Known::default())
    }

    /// The same kernel, for images of this format in one parameter.
    ///
    /// Launches of kernels and derivatives suit themselves to their images. This is for source that
    /// is written out, and for [error analysis](Self::error_analysis). Without it, an image has four
    /// channels of `float`, or of `uint` if the kernel reads and writes only integers.
    pub fn with_image_format(&self, image: impl Into<Key>, format: ImageFormat) -> Result<Self> {
        let parameter = self.parameter(image)?;
        let (Some(original), ParameterKind::Image(_)) = (self.original(), parameter.kind()) else {
            return Err(Error::usage(format!("`{parameter}` is not an image")));
        };
        let mut known = original.known.clone();
        known.formats.insert(parameter.position, original.admit(parameter, format)?);
        self.twin(original, known)
    }

    /// The same kernel, for the formats and samplers among these arguments.
    pub(crate) fn suited_to(&self, arguments: &Arguments) -> Result<Self> {
        let Some(original) = self.original() else { return Ok(self.clone()) };
        let mut known = original.known.clone();
        let given = arguments.args.latest(self.parameters())?;
        for (parameter, argument) in self.parameters().iter().zip(given) {
            match (parameter.kind(), argument) {
                (ParameterKind::Image(own), Some(argument)) => {
                    if let Some(format) = argument.image_format().filter(|&it| it != own.format) {
                        let format = original.admit(parameter, format)?;
                        known.formats.insert(parameter.position, format);
                    }
                }
                (ParameterKind::Sampler, Some(argument)) => {
                    known.samplers.extend(argument.flags().map(|it| (parameter.position, it)));
                }
                _ => {}
            }
        }
        self.twin(original, known)
    }

    /// The same kernel, but writing to images without rounding, as its derivatives take it to.
    pub(crate) fn unrounded(&self) -> Result<Self> {
        let Some(original) = self.original() else { return Ok(self.clone()) };
        let mut known = original.known.clone();
        known.formats.values_mut().for_each(|format| format.rounds = false);
        self.twin(original, known)
    }

    /// The function to write out with its images as they are, unless a format has been chosen.
    pub(crate) fn with_own_images(&self, target: Target) -> Option<&Function> {
        let has_images = matches!(target, Target::OpenCl | Target::SpirV | Target::Ir);
        let original = self.original().filter(|it| has_images && it.known == Known::default());
        original.map(|original| &*original.function)
    }

    fn twin(&self, original: &Original, known: Known) -> Result<Self> {
        if known == original.known {
            return Ok(self.clone());
        }
        let mut twins = original.twins.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, twin)) = twins.iter().find(|(other, _)| *other == known) {
            return Ok(twin.clone());
        }
        let twin = Self::lowered(self.bundle().clone(), original.function.clone(), known.clone())?;
        twins.push((known, twin.clone()));
        Ok(twin)
    }

    fn lowered(bundle: Bundle, function: Arc<Function>, known: Known) -> Result<Self> {
        let lowered = images::lower(&function, &known).map_err(|it| bundle.files().refusal(it))?;
        let original = Original { function, known, twins: Mutex::default() };
        let parameters = original.describe(Parameter::all_of(&lowered));
        Ok(Self::assemble(bundle, lowered, parameters, Some(original)))
    }
}

impl Original {
    /// Says in the lowered kernel's signature what its images and samplers were.
    fn describe(&self, mut parameters: Vec<Parameter>) -> Vec<Parameter> {
        let (f, mut extents) = (&*self.function, Vec::new());
        for (parameter, &value) in parameters.iter_mut().zip(f.param_values()) {
            parameter.kind = match f.ty(value) {
                Type::Sampler => ParameterKind::Sampler,
                Type::Image(shape, access) => {
                    let known = self.known.formats.get(&parameter.position).copied();
                    let format = known.unwrap_or_else(|| Format::usual(f, value));
                    let (format, element) = (ImageFormat::from_lowered(format), parameter.layout());
                    let image = ImageParameter { shape, access, format, element: element.clone() };
                    extents.extend((0..image.axes()).map(|axis| (parameter.position, axis)));
                    ParameterKind::Image(image)
                }
                _ => continue,
            };
        }
        let added = parameters[f.params.len()..].iter_mut();
        added.zip(extents).for_each(|(parameter, extent)| parameter.extent_of = Some(extent));
        parameters
    }

    /// Refuses a format for which OpenCL defines none of the kernel's reads and writes.
    fn admit(&self, parameter: &Parameter, format: ImageFormat) -> Result<Format> {
        let image = self.function.param_values()[parameter.position];
        let colours = images::colour_types(&self.function, image);
        let is_integer = format.channel_type().is_integer();
        let is_depth = matches!(
            self.function.ty(image),
            Type::Image(ImageShape::PlaneDepth | ImageShape::PlaneArrayDepth, _)
        );
        let needed = if is_depth && format.order().channels() != 1 {
            "one channel"
        } else if colours.is_empty() || colours.iter().any(|ty| ty.is_int() == is_integer) {
            return Ok(format.lowered());
        } else if is_integer {
            "floating-point or normalised channels"
        } else {
            "integer channels"
        };
        Err(Error::usage(format!("`{parameter}` needs {needed}, and was given `{format}`")))
    }
}
