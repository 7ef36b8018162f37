//! What a launch is given, and its check against a signature.

use std::sync::Arc;

use kerngrad_runtime::{self as runtime, Arg};

use crate::error::quoted;
use crate::{Buffer, Element, Error, Image, ImageFormat, Key, Layout, Parameter, ParameterKind};
use crate::{Result, Sampler, Scalar, image};

/// One argument: a [`Buffer`] or [`Image`] by reference, a [`Sampler`], a [value](Self::value), or
/// [local](Self::local) memory.
#[derive(Clone, Debug)]
pub struct Argument {
    data: Data,
    /// The type of its numbers, where they have one.
    scalar: Option<Scalar>,
    /// The size of its element, where that is all that is known of its type.
    opaque_size: Option<usize>,
}

#[derive(Clone, Debug)]
enum Data {
    Buffer(runtime::Buffer),
    Image(Image),
    Local(usize),
    /// Local memory in bytes, which a kernel need not take.
    SharedBytes(usize),
    Value(Arc<[u8]>),
}

impl Argument {
    /// A scalar, vector or struct by value. Scalars also convert with `From`.
    pub fn value<T: Element>(value: T) -> Self {
        Self::untyped_value(bytemuck::bytes_of(&value)).typed::<T>()
    }

    /// Local memory for so many elements of the parameter's type.
    pub fn local(elements: usize) -> Self {
        Self::untyped(Data::Local(elements))
    }

    /// A buffer whose bytes the kernel takes as its own element type, whatever `T` is.
    pub fn untyped_buffer<T: Element>(buffer: &Buffer<T>) -> Self {
        Self::untyped(Data::Buffer(buffer.memory.clone()))
    }

    /// A by-value argument as the kernel lays it out.
    pub fn untyped_value(bytes: &[u8]) -> Self {
        Self::untyped(Data::Value(bytes.into()))
    }

    fn untyped(data: Data) -> Self {
        Self { data, scalar: None, opaque_size: None }
    }

    /// The same buffer, which only a parameter with elements of that size takes.
    pub(crate) fn of_pipe(self, slot: &Layout) -> Self {
        Self { opaque_size: Some(slot.size()), ..self }
    }

    fn typed<T: Element>(self) -> Self {
        let opaque_size = T::SCALAR.is_none().then_some(size_of::<T>());
        Self { scalar: T::SCALAR, opaque_size, ..self }
    }

    /// The memory of a buffer or an image.
    pub(crate) fn buffer(&self) -> Option<&runtime::Buffer> {
        match &self.data {
            Data::Buffer(memory) | Data::Image(Image { memory, .. }) => Some(memory),
            _ => None,
        }
    }

    /// Whether both are clones of one by-value argument.
    pub(crate) fn is(&self, other: &Self) -> bool {
        matches!((&self.data, &other.data), (Data::Value(a), Data::Value(b)) if Arc::ptr_eq(a, b))
    }

    /// The same, but a by-value argument [is](Self::is) none of its earlier clones.
    pub(crate) fn renewed(self) -> Self {
        match &self.data {
            Data::Value(bytes) => Self { data: Data::Value(bytes[..].into()), ..self },
            _ => self,
        }
    }

    pub(crate) fn image_format(&self) -> Option<ImageFormat> {
        self.image().map(Image::format)
    }

    pub(crate) fn image(&self) -> Option<&Image> {
        if let Data::Image(image) = &self.data { Some(image) } else { None }
    }

    /// Its value, if that could be a sampler's flags.
    pub(crate) fn flags(&self) -> Option<u32> {
        let Data::Value(bytes) = &self.data else { return None };
        Some(u32::from_le_bytes(bytes[..].try_into().ok()?))
    }

    /// Its form for the runtime, or what it is instead of what the parameter takes.
    pub(crate) fn lower(&self, parameter: &Parameter) -> Result<Arg, String> {
        let (layout, size) = (parameter.layout(), parameter.layout().size() as u64);
        let arg = match (&self.data, &parameter.kind) {
            (Data::Buffer(buffer), _) if parameter.is_buffer() => Arg::Buffer(buffer.clone()),
            (Data::Image(image), ParameterKind::Image(due)) => image.lower(due)?,
            (Data::Value(bytes), ParameterKind::Value(_) | ParameterKind::Sampler) => {
                Arg::Value(bytes.to_vec())
            }
            (Data::Local(0), ParameterKind::Local(_)) => return Err("no elements".into()),
            (&Data::Local(elements), ParameterKind::Local(_)) => {
                Arg::Local((elements as u64).saturating_mul(size))
            }
            (&Data::SharedBytes(bytes), ParameterKind::Local(_)) => {
                Arg::Local((bytes as u64).div_ceil(size.max(1)).max(1).saturating_mul(size))
            }
            (Data::Buffer(_), _) => return Err("a buffer".into()),
            (Data::Image(_), _) => return Err("an image".into()),
            (Data::Value(_), _) => return Err("a value".into()),
            (Data::Local(_) | Data::SharedBytes(_), _) => return Err("local memory".into()),
        };
        self.check_type(layout)?;
        let bytes = arg.bytes();
        match arg {
            Arg::Value(_) if bytes != size => Err(format!("{bytes} bytes and not {size}")),
            Arg::Buffer(_) if !bytes.is_multiple_of(size.max(1)) => {
                Err(format!("{bytes} bytes, which is no multiple of {size}"))
            }
            Arg::Buffer(buffer) if !buffer.is_aligned_to(layout.0.align()) => {
                Err(format!("memory that is not aligned to {} bytes", layout.0.align()))
            }
            _ => Ok(arg),
        }
    }

    fn check_type(&self, layout: &Layout) -> Result<(), String> {
        match (self.scalar, self.opaque_size) {
            (Some(scalar), _) if !layout.admits(scalar) => Err(format!("`{scalar}` data")),
            (_, Some(size)) if layout.scalar().is_none() && size != layout.size() => {
                Err(format!("a struct of {size} bytes and not {}", layout.size()))
            }
            _ => Ok(()),
        }
    }
}

impl<T: Element> From<&Buffer<T>> for Argument {
    fn from(buffer: &Buffer<T>) -> Self {
        Self::untyped_buffer(buffer).typed::<T>()
    }
}

impl From<&Image> for Argument {
    fn from(image: &Image) -> Self {
        Self::untyped(Data::Image(image.clone()))
    }
}

impl From<Sampler> for Argument {
    fn from(sampler: Sampler) -> Self {
        Self::value(sampler.flags())
    }
}

impl From<&Self> for Argument {
    fn from(argument: &Self) -> Self {
        argument.clone()
    }
}

macro_rules! by_value {
    ($($ty:ty),*) => {$(
        impl From<$ty> for Argument {
            fn from(value: $ty) -> Self {
                Self::value(value)
            }
        }
    )*};
}

by_value!(i8, u8, i16, u16, i32, u32, i64, u64, half::f16, f32, f64);

/// The arguments of a launch, with the seeds and results of a derivative.
///
/// Each is given under the name or position of a parameter of the kernel, and checked against the
/// signature at launch. A later one replaces an earlier one for the same parameter.
///
/// ```
/// use kerngrad::{Argument, Arguments, Queue};
///
/// let x = Queue::preferred()?.upload(&[1.0_f32, 2.0])?;
/// let arguments = Arguments::new().arg("x", &x).arg(1, 0.5_f32).arg("tile", Argument::local(64));
/// # Ok::<(), kerngrad::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct Arguments {
    pub(crate) args: Given,
    pub(crate) seeds: Given,
    pub(crate) results: Given,
    pub(crate) tangents: Given,
    pub(crate) gradients: Given,
}

impl Arguments {
    /// None yet.
    pub fn new() -> Self {
        Self::default()
    }

    /// Gives one of the kernel's own arguments.
    #[must_use]
    pub fn arg(mut self, parameter: impl Into<Key>, argument: impl Into<Argument>) -> Self {
        self.args.0.push((parameter.into(), argument.into()));
        self
    }

    /// Gives the size of CUDA's dynamic shared memory. A kernel that uses none ignores it.
    #[must_use]
    pub fn shared_bytes(self, bytes: usize) -> Self {
        self.arg(kerngrad_front::DYNAMIC_SHARED, Argument::untyped(Data::SharedBytes(bytes)))
    }

    /// Gives one of the [seeds](crate::Derivative::seeds) of a derivative.
    #[must_use]
    pub fn seed(mut self, parameter: impl Into<Key>, seed: impl Into<Argument>) -> Self {
        self.seeds.0.push((parameter.into(), seed.into()));
        self
    }

    /// Gives the buffer for one of the [results](crate::Derivative::results) of a derivative.
    #[must_use]
    pub fn result(mut self, parameter: impl Into<Key>, buffer: impl Into<Argument>) -> Self {
        self.results.0.push((parameter.into(), buffer.into()));
        self
    }

    /// Gives one of the [tangents](crate::Derivative::tangents) that a Hessian multiplies.
    #[must_use]
    pub fn tangent(mut self, parameter: impl Into<Key>, tangent: impl Into<Argument>) -> Self {
        self.tangents.0.push((parameter.into(), tangent.into()));
        self
    }

    /// Gives the buffer for one of the [gradients](crate::Derivative::gradients) that come with a
    /// Hessian's product.
    #[must_use]
    pub fn gradient(mut self, parameter: impl Into<Key>, buffer: impl Into<Argument>) -> Self {
        self.gradients.0.push((parameter.into(), buffer.into()));
        self
    }
}

/// The arguments in one role.
#[derive(Clone, Debug, Default)]
pub(crate) struct Given(Vec<(Key, Argument)>);

impl Given {
    /// What was given last for each parameter of `signature`.
    pub fn latest(&self, signature: &[Parameter]) -> Result<Vec<Option<&Argument>>> {
        let mut latest = vec![None; signature.len()];
        for (key, argument) in &self.0 {
            match key.find(signature) {
                Err(_) if matches!(argument.data, Data::SharedBytes(_)) => {}
                parameter => latest[parameter?.position] = Some(argument),
            }
        }
        Ok(latest)
    }

    /// What is given for each parameter of `signature`, checked against the one in `expected`.
    pub fn lower(
        &self,
        role: &str,
        signature: &[Parameter],
        expected: &[Parameter],
    ) -> Result<Vec<Option<Arg>>> {
        let lower = |(own, argument): (&Parameter, &Argument)| {
            let Some(parameter) = expected.iter().find(|other| other.position == own.position)
            else {
                let help = match expected {
                    [] => "no argument of this derivative does".into(),
                    _ => format!(
                        "those that take one: {}",
                        quoted(expected.iter().map(Parameter::name))
                    ),
                };
                return Err(Error::usage(format!("`{}` takes no {role}", own.name)).with_help(help));
            };
            argument.lower(parameter).map_err(|given| {
                Error::usage(format!("the {role} `{parameter}` was given {given}"))
            })
        };
        let pairs = signature.iter().zip(self.latest(signature)?);
        pairs.map(|(own, argument)| argument.map(|it| lower((own, it))).transpose()).collect()
    }

    /// One argument for each parameter of `signature`.
    pub fn lower_all(&self, signature: &[Parameter]) -> Result<Vec<Arg>> {
        let given = self.latest(signature)?;
        let extent = |parameter: &Parameter| {
            let (image, axis) = parameter.extent_of?;
            let extent = given[image]?.image()?.extent()[axis];
            Some(Arg::Value((extent as i32).to_le_bytes().into()))
        };
        let complete = |(arg, parameter): (Option<Arg>, _)| {
            extent(parameter).or(arg).ok_or_else(|| missing("argument", parameter))
        };
        let args = self.lower("argument", signature, signature)?.into_iter().zip(signature);
        let args = args.map(complete).collect::<Result<Vec<_>>>()?;
        image::check_extents(signature, &args)?;
        check_overlaps(signature, &args).map(|()| args)
    }
}

/// Borrowed memory may overlap in part, which neither one variable nor two would describe.
fn check_overlaps(signature: &[Parameter], args: &[Arg]) -> Result<()> {
    let buffers =
        || signature.iter().zip(args).filter_map(|(it, arg)| Some((it, arg.as_buffer()?)));
    for (written, buffer) in buffers().filter(|(parameter, _)| parameter.written) {
        if let Some((other, _)) = buffers().find(|&(_, it)| it != buffer && it.overlaps(buffer)) {
            let (written, other) = (written.name(), other.name());
            let message =
                format!("`{written}`, which the kernel writes, overlaps `{other}` in part");
            return Err(Error::usage(message).with_help("pass the very same memory, or a copy"));
        }
        if written.layout().packet().is_some() && buffers().filter(|it| it.1 == buffer).count() > 1
        {
            let message = format!("the pipe `{}` is passed twice", written.name());
            return Err(
                Error::usage(message).with_help("write it in one launch, and read it in another")
            );
        }
    }
    Ok(())
}

pub(crate) fn missing(role: &str, parameter: &Parameter) -> Error {
    Error::usage(format!("the {role} `{parameter}` is missing"))
}
