//! Which outputs are to be bounded, and under which model.

use std::fmt;
use std::sync::Arc;

use kerngrad_diff::{self as diff, rounding};

use crate::files::Files;
use crate::{Kernel, Key, Location, Mode, Request, Result, Scalar};

/// An operation may be off by `relative × |value| + absolute`.
///
/// The value is the result, or the sum of the magnitudes of its terms where those may cancel, as in
/// `dot`.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Roundoff {
    /// The share of the value.
    pub relative: f64,
    /// What is added whatever the value.
    pub absolute: f64,
}

/// An operation of the kernel whose result may be inexact, as an error model sees it.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Operation {
    /// A built-in as OpenCL C spells it, or one of `add`, `sub`, `mul`, `div`, `convert`,
    /// `atomic_add`, `group_add`, `group_mul`, `rule` and `input`.
    pub name: String,
    /// The type that it rounds to.
    pub scalar: Scalar,
    /// Its place in the source.
    pub location: Option<Location>,
    /// The variable or buffer that its expression is assigned to.
    pub variable: Option<String>,
    /// What the OpenCL C specification allows it, which is the default model.
    pub documented: Roundoff,
}

type Model = dyn Fn(&Operation) -> Roundoff + Send + Sync;

/// What to ask of [`Kernel::error_analysis`].
///
/// ```
/// use kerngrad::{ErrorRequest, Roundoff};
///
/// // A device whose division is correctly rounded.
/// let request = ErrorRequest::new().of(["y"]).model(|operation| match &*operation.name {
///     "div" => Roundoff { relative: 2f64.powi(-24), absolute: 0.0 },
///     _ => operation.documented,
/// });
/// ```
#[derive(Clone)]
pub struct ErrorRequest {
    pub(crate) request: Request,
    model: Arc<Model>,
}

impl ErrorRequest {
    /// Bounds for every floating-point buffer that the kernel writes, from exact inputs.
    pub fn new() -> Self {
        let model = Arc::new(|operation: &Operation| operation.documented);
        Self { request: Request::new(Mode::Reverse), model }
    }

    /// Names the outputs: buffers that hold floats.
    #[must_use]
    pub fn of(self, outputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { request: self.request.of(outputs), ..self }
    }

    /// Names the inputs that were rounded before the launch. Each read of one is an operation
    /// called `input`.
    #[must_use]
    pub fn inexact(self, inputs: impl IntoIterator<Item = impl Into<Key>>) -> Self {
        Self { request: self.request.wrt(inputs), ..self }
    }

    /// Replaces the model, which is asked about each operation when code is generated.
    #[must_use]
    pub fn model(self, model: impl Fn(&Operation) -> Roundoff + Send + Sync + 'static) -> Self {
        Self { model: Arc::new(model), ..self }
    }

    /// As [`Request::memory_budget`].
    #[must_use]
    pub fn memory_budget(self, bytes: u64) -> Self {
        Self { request: self.request.memory_budget(bytes), ..self }
    }

    /// As [`Request::group_size`].
    #[must_use]
    pub fn group_size(self, local: impl AsRef<[usize]>) -> Self {
        Self { request: self.request.group_size(local), ..self }
    }

    /// As [`Request::disable`].
    #[must_use]
    pub fn disable(self, pass: &str) -> Self {
        Self { request: self.request.disable(pass), ..self }
    }

    pub(super) fn resolve(&self, kernel: &Kernel) -> Result<diff::Request> {
        let buffers = kernel.parameters().iter().filter(|it| it.is_buffer());
        let any = buffers.filter(|it| it.layout().has_float()).map(|it| it.position).next();
        match any.filter(|_| self.request.wrt.is_none()) {
            // A kernel that reads no buffer still rounds.
            Some(any) => {
                let request = self.request.clone().wrt([any]).resolve(kernel)?;
                Ok(diff::Request { wrt: Vec::new(), ..request })
            }
            None => self.request.resolve(kernel),
        }
    }

    pub(crate) fn roundoff(&self, it: &rounding::Operation, files: Files) -> rounding::Roundoff {
        let rounding::Roundoff { relative, absolute } = it.documented;
        let Roundoff { relative, absolute } = (self.model)(&Operation {
            name: it.name.clone(),
            scalar: Scalar::from_ir(it.scalar, false),
            location: files.locate(it.location),
            variable: it.variable.map(String::from),
            documented: Roundoff { relative, absolute },
        });
        rounding::Roundoff { relative, absolute }
    }
}

impl Default for ErrorRequest {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for ErrorRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ErrorRequest").field("request", &self.request).finish_non_exhaustive()
    }
}
