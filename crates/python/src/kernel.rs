//! Built source, its kernels and their signatures.

use std::path::PathBuf;

use kerngrad::{ChannelOrder, ChannelType, ImageFormat, Language, ParameterKind, Source, Target};
use pyo3::prelude::*;

use crate::error::{Error, Result};
use crate::guard::compile;
use crate::request::{Derivative, Request};
use crate::value::dtype;

/// The value of this name, or an error that lists them all.
pub fn choose<T: Copy>(what: &str, name: &str, choices: &[(&str, T)]) -> Result<T> {
    choices.iter().find(|it| it.0 == name).map(|it| it.1).ok_or_else(|| {
        let names = Vec::from_iter(choices.iter().map(|it| format!("\"{}\"", it.0))).join(", ");
        Error::usage(format!("there is no {what} \"{name}\""), format!("choose one of {names}"))
    })
}

pub fn target(name: &str) -> Result<Target> {
    use Target::*;
    choose(
        "target",
        name,
        &[("opencl", OpenCl), ("cuda", Cuda), ("sycl", Sycl), ("c", C), ("ir", Ir)],
    )
}

fn language(name: &str) -> Result<Language> {
    use Language::*;
    choose(
        "language",
        name,
        &[("opencl", OpenCl), ("cuda", Cuda), ("sycl", Sycl), ("spirv", SpirV)],
    )
}

#[derive(FromPyObject)]
enum Contents {
    Memory(pyo3::pybacked::PyBackedBytes),
    File(PathBuf),
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Bundle(kerngrad::Bundle);

#[pymethods]
impl Bundle {
    #[new]
    fn new(
        py: Python<'_>,
        contents: Contents,
        language_name: Option<&str>,
        defines: Vec<(String, String)>,
        include_dirs: Vec<PathBuf>,
        options: &str,
        registered: Option<String>,
    ) -> Result<Self> {
        let mut source = match (contents, language_name.map(language).transpose()?) {
            (Contents::Memory(bytes), it) => Source::new(it.unwrap_or(Language::OpenCl), &*bytes),
            (Contents::File(path), Some(language)) => Source::file_in(language, path)?,
            (Contents::File(path), None) => Source::file(path)?,
        };
        source = defines.iter().fold(source, |source, (name, value)| source.define(name, value));
        source = include_dirs.into_iter().fold(source, Source::include_dir).options(options)?;
        source = registered.into_iter().fold(source, Source::register);
        compile(py, || Ok(Self(source.build()?)))
    }

    #[getter]
    fn kernel_names(&self) -> Vec<&str> {
        self.0.kernel_names().collect()
    }

    fn kernel(&self, py: Python<'_>, name: &str) -> Result<Kernel> {
        compile(py, || Ok(Kernel(self.0.kernel(name)?)))
    }
}

#[pyclass(frozen, module = "kerngrad._native")]
pub struct Kernel(pub kerngrad::Kernel);

#[pymethods]
impl Kernel {
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }

    #[getter]
    fn parameters(&self) -> Vec<Parameter> {
        self.0.parameters().iter().map(|it| Parameter::new(&self.0, it)).collect()
    }

    #[getter]
    fn prints(&self) -> bool {
        self.0.prints()
    }

    fn is_repeatable(&self, py: Python<'_>) -> Result<bool> {
        compile(py, || Ok(self.0.is_repeatable()))
    }

    fn reads(&self, py: Python<'_>, position: usize) -> Result<bool> {
        compile(py, || Ok(self.0.reads(position)?))
    }

    fn source(&self, py: Python<'_>, target_name: &str) -> Result<String> {
        compile(py, || Ok(self.0.emit(target(target_name)?)?))
    }

    fn derivative(&self, py: Python<'_>, request: &Request) -> Result<Derivative> {
        compile(py, || Ok(Derivative(self.0.derivative(&request.0)?)))
    }

    fn with_value_in_buffer(&self, py: Python<'_>, position: usize) -> Result<Self> {
        compile(py, || Ok(Self(self.0.with_value_in_buffer(position)?)))
    }

    /// The same kernel, for an image with so many channels of 32 bits.
    fn with_image(
        &self,
        py: Python<'_>,
        position: usize,
        channels: usize,
        dtype: &str,
    ) -> Result<Self> {
        use ChannelOrder::*;
        let order = [R, Rg, Rgb, Rgba].into_iter().find(|it| it.channels() == channels);
        let channel_type = ChannelType::ALL.iter().find(|it| self::dtype(it.scalar()) == dtype);
        let (order, &channel_type) =
            order.zip(channel_type).ok_or_else(|| Error::internal(dtype))?;
        let format = ImageFormat::new(order, channel_type)?;
        compile(py, || Ok(Self(self.0.with_image_format(position, format)?)))
    }
}

#[pyclass(frozen, get_all, module = "kerngrad._native")]
pub struct Parameter {
    name: String,
    position: usize,
    declaration: String,
    kind: &'static str,
    /// The bytes of one element.
    size: usize,
    /// The offset and the dtype of each number in an element.
    numbers: Vec<(usize, &'static str)>,
    is_struct: bool,
    is_written: bool,
    image_axes: usize,
    extent_of: Option<(usize, usize)>,
    initial_value: Option<Vec<u8>>,
}

impl Parameter {
    fn new(kernel: &kerngrad::Kernel, own: &kerngrad::Parameter) -> Self {
        let (kind, image_axes) = match own.kind() {
            ParameterKind::Buffer(_) => ("buffer", 0),
            ParameterKind::Image(image) => ("image", image.axes()),
            ParameterKind::Local(_) if kernel.dynamic_shared() == Some(own) => ("shared", 0),
            ParameterKind::Local(_) => ("local", 0),
            ParameterKind::Sampler => ("sampler", 0),
            _ => ("value", 0),
        };
        let layout = own.layout();
        Self {
            name: own.name().into(),
            position: own.position(),
            declaration: own.to_string(),
            kind,
            size: layout.size(),
            numbers: layout.numbers().map(|(offset, scalar)| (offset, dtype(scalar))).collect(),
            is_struct: layout.scalar().is_none(),
            is_written: own.is_written(),
            image_axes,
            extent_of: own.extent_of(),
            initial_value: kernel.initial_value(own),
        }
    }
}
