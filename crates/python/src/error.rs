//! Failures, and the exceptions that they become.

use std::fmt;

use kerngrad::ErrorKind;
use pyo3::prelude::*;

pub type Result<T, E = Error> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Error {
    Library(kerngrad::Error),
    Own(ErrorKind, String),
}

impl Error {
    pub fn usage(message: impl fmt::Display, help: impl fmt::Display) -> Self {
        Self::Own(ErrorKind::Usage, format!("{message}\n  = help: {help}"))
    }

    pub fn internal(cause: impl fmt::Display) -> Self {
        Self::Own(ErrorKind::Refused, format!("internal error, a bug in kerngrad: {cause}"))
    }

    /// Makes an access out of bounds the caller's mistake.
    pub fn blame_shapes(self) -> Self {
        let report = self.to_string();
        if !report.lines().next().is_some_and(|cause| cause.contains("is out of bounds")) {
            return self;
        }
        Self::usage(
            report.trim_end().replace("\n\n", "\n"),
            "pass arrays of the shapes that the kernel and its launch need",
        )
    }

    pub fn kind(&self) -> ErrorKind {
        match self {
            Self::Library(error) => error.kind(),
            Self::Own(kind, _) => *kind,
        }
    }

    fn exception<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let class = match self.kind() {
            ErrorKind::Usage => "ArgumentError",
            ErrorKind::Build => "BuildError",
            ErrorKind::Device => "DeviceError",
            _ => "RefusedError",
        };
        let exception = py.import("kerngrad._errors")?.call_method1(class, (self.to_string(),))?;
        if let Self::Library(error) = self
            && let Some(location) = error.location()
        {
            exception.setattr("file", location.file())?;
            exception.setattr("line", location.line())?;
        }
        Ok(exception)
    }
}

/// Without the word `error`, for which Python has the exception's class.
impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let report = match self {
            Self::Library(error) => &error.to_string(),
            Self::Own(_, report) => report,
        };
        f.write_str(report.strip_prefix("error: ").unwrap_or(report))
    }
}

impl From<kerngrad::Error> for Error {
    fn from(error: kerngrad::Error) -> Self {
        Self::Library(error)
    }
}

impl From<kerngrad::command::Failure> for Error {
    fn from(failure: kerngrad::command::Failure) -> Self {
        match failure {
            kerngrad::command::Failure::Library(error) => Self::Library(error),
            own => Self::Own(ErrorKind::Usage, own.to_string()),
        }
    }
}

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        Python::attach(|py| error.exception(py).map_or_else(|failure| failure, Self::from_value))
    }
}
