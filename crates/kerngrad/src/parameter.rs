//! The signatures of kernels and derivatives.

use std::fmt;

use kerngrad_ir::{self as ir, Function, ParamKind, Space};

use crate::error::quoted;
use crate::{Error, ImageParameter, Layout, Result};

static SAMPLER_FLAGS: Layout =
    Layout(ir::Layout::Number { scalar: ir::Scalar::I32, lanes: 1, unsigned: true });

/// What a parameter takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ParameterKind {
    /// A [`Buffer`](crate::Buffer) of such elements, in global or constant memory.
    Buffer(Layout),
    /// A [count](crate::Argument::local) of such elements in local memory.
    Local(Layout),
    /// A scalar, vector or struct.
    Value(Layout),
    /// An [`Image`](crate::Image), or a buffer of [decoded](crate::ImageFormat::decode) texels
    /// together with its [extents](Parameter::extent_of).
    Image(ImageParameter),
    /// A [`Sampler`](crate::Sampler).
    Sampler,
}

/// One parameter of a kernel, or one seed or result of a derivative.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    pub(crate) name: String,
    pub(crate) position: usize,
    pub(crate) kind: ParameterKind,
    pub(crate) written: bool,
    pub(crate) width: Option<usize>,
    pub(crate) extent_of: Option<(usize, usize)>,
}

impl Parameter {
    /// The signature of a flattened kernel.
    pub(crate) fn all_of(kernel: &Function) -> Vec<Self> {
        let written = written_buffers(kernel);
        let params = kernel.params.iter().zip(kernel.param_values()).enumerate();
        params
            .map(|(position, (param, &value))| Self {
                name: param.name.clone(),
                position,
                kind: kind_of(&param.kind, kernel.ty(value)),
                written: written.contains(&position),
                width: None,
                extent_of: None,
            })
            .collect()
    }

    /// The signature of a kernel that was made from one with `earlier`, whose images it keeps.
    pub(crate) fn all_like(kernel: &Function, earlier: &[Self]) -> Vec<Self> {
        let mut all = Self::all_of(kernel);
        for (own, earlier) in all.iter_mut().zip(earlier) {
            own.extent_of = earlier.extent_of;
            match earlier.kind.clone() {
                ParameterKind::Image(mut image) => {
                    image.element = own.layout().clone();
                    own.kind = ParameterKind::Image(image);
                }
                ParameterKind::Sampler => own.kind = ParameterKind::Sampler,
                _ => {}
            }
        }
        all
    }

    /// Its name in the source. A seed or result has the name of the parameter that it belongs to.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its place among the kernel's parameters, from zero.
    pub fn position(&self) -> usize {
        self.position
    }

    /// What it takes.
    pub fn kind(&self) -> &ParameterKind {
        &self.kind
    }

    /// Whether it is a buffer or an image that a launch may write.
    pub fn is_written(&self) -> bool {
        self.written
    }

    /// For a seed or result in [vector mode](crate::Request::width), how many it holds.
    pub fn width(&self) -> Option<usize> {
        self.width
    }

    /// The position of an image and one of its axes, if this is its extent along that axis. Such
    /// parameters follow those of the source, and an [`Image`](crate::Image) gives them itself.
    pub fn extent_of(&self) -> Option<(usize, usize)> {
        self.extent_of
    }

    /// The type of its value, or of each of its elements. An image's are its texels on the device.
    pub fn layout(&self) -> &Layout {
        use ParameterKind::*;
        match &self.kind {
            Buffer(layout) | Local(layout) | Value(layout) => layout,
            Image(image) => &image.element,
            Sampler => &SAMPLER_FLAGS,
        }
    }

    /// What a seed for it is laid out as: itself, except that `half`s become `float`s.
    pub fn seed(&self) -> Self {
        let kind = match &self.kind {
            _ if self.is_buffer() => ParameterKind::Buffer(self.layout().derivative()),
            ParameterKind::Value(layout) => ParameterKind::Value(layout.derivative()),
            kind => kind.clone(),
        };
        Self { kind, written: false, ..self.clone() }
    }

    /// This seed or result, laid out for the format that its image has in `signature`, if it is one's.
    pub(crate) fn with_texels_of(&self, signature: &[Self]) -> Self {
        let own = &signature[self.position];
        match own.kind {
            ParameterKind::Image(_) => Self { kind: own.seed().kind, ..self.clone() },
            _ => self.clone(),
        }
    }

    pub(crate) fn is_buffer(&self) -> bool {
        matches!(self.kind, ParameterKind::Buffer(_) | ParameterKind::Image(_))
    }
}

/// Its declaration, more or less as in OpenCL C.
impl fmt::Display for Parameter {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.kind {
            ParameterKind::Buffer(layout) => write!(f, "{layout}* {}", self.name),
            ParameterKind::Local(layout) => write!(f, "local {layout}* {}", self.name),
            ParameterKind::Value(layout) => write!(f, "{layout} {}", self.name),
            ParameterKind::Image(image) => write!(f, "{image} {}", self.name),
            ParameterKind::Sampler => write!(f, "sampler_t {}", self.name),
        }
    }
}

fn kind_of(kind: &ParamKind, ty: ir::Type) -> ParameterKind {
    match kind {
        ParamKind::Buffer { element, .. } if ty.space() == Some(Space::Local) => {
            ParameterKind::Local(Layout(element.clone()))
        }
        ParamKind::Buffer { element, .. } => ParameterKind::Buffer(Layout(element.clone())),
        ParamKind::Struct(layout) => ParameterKind::Value(Layout(layout.clone())),
        &ParamKind::Value { unsigned } => {
            let (scalar, lanes) = (ty.scalar().unwrap_or(ir::Scalar::I64), ty.lanes());
            ParameterKind::Value(Layout(ir::Layout::Number { scalar, lanes, unsigned }))
        }
    }
}

/// A write through a pointer chosen at run time counts for every buffer that is not `const`.
fn written_buffers(kernel: &Function) -> Vec<usize> {
    let insts = kernel.walk(kernel.body).into_iter().map(|inst| &kernel[inst]);
    let writes = insts.filter(|inst| inst.op.accesses_memory() && inst.op.effects().writes);
    let roots: Vec<_> = writes.map(|inst| kernel.root(inst.args[0])).collect();
    let may_be_global = |v| matches!(kernel.ty(v).space(), Some(Space::Global | Space::Generic));
    let any_unknown =
        roots.iter().any(|&root| kernel.root_layout(root).is_none() && may_be_global(root));
    let is_written = |&position: &usize| {
        let value = kernel.param_values()[position];
        let is_mutable =
            matches!(kernel.params[position].kind, ParamKind::Buffer { is_const: false, .. });
        may_be_global(value) && (roots.contains(&value) || (any_unknown && is_mutable))
    };
    (0..kernel.params.len()).filter(is_written).collect()
}

/// A parameter's name or position. A name that is a number is a position too.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Key(String);

impl Key {
    pub(crate) fn find<'a>(&self, signature: &'a [Parameter]) -> Result<&'a Parameter> {
        let by_position = self.0.parse().ok().and_then(|position: usize| signature.get(position));
        by_position.or_else(|| signature.iter().find(|p| p.name == self.0)).ok_or_else(|| {
            let names = quoted(signature.iter().map(Parameter::name));
            Error::usage(format!("the kernel has no parameter `{}`", self.0))
                .with_help(format!("its parameters: {names}"))
        })
    }
}

impl From<usize> for Key {
    fn from(position: usize) -> Self {
        Self(position.to_string())
    }
}

impl From<&str> for Key {
    fn from(name: &str) -> Self {
        Self(name.into())
    }
}

impl From<&String> for Key {
    fn from(name: &String) -> Self {
        Self(name.clone())
    }
}

impl From<String> for Key {
    fn from(name: String) -> Self {
        Self(name)
    }
}
