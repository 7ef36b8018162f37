//! Errors, with their place and the way out.

use std::fmt;
use std::panic::Location;

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: fields of different lattices, or a grid that does not divide the lattice.
    Usage,
    /// The loop cannot run on this device, or lacks the derivative that was asked for.
    Refused,
    /// A device is missing, or its driver or compiler failed.
    Device,
    /// A file cannot be read or written, or is damaged.
    File,
    /// Another rank has stopped or is doing something else, or MPI cannot start.
    Ranks,
}

/// A cause, with the user's line and the way out where they are known.
///
/// It displays as a complete report, in the manner of rustc.
#[derive(Clone)]
pub struct Error(Box<Details>);

#[derive(Clone)]
struct Details {
    kind: ErrorKind,
    message: String,
    location: Option<&'static Location<'static>>,
    help: Option<String>,
    log: Option<String>,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let message = message.into();
        Self(Box::new(Details { kind, message, location: None, help: None, log: None }))
    }

    pub(crate) fn usage(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Usage, message)
    }

    pub(crate) fn refused(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Refused, message)
    }

    /// Sets the place, unless a nearer one is known.
    pub(crate) fn at(mut self, location: &'static Location<'static>) -> Self {
        self.0.location.get_or_insert(location);
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    /// The class of the error.
    pub fn kind(&self) -> ErrorKind {
        self.0.kind
    }

    /// The cause alone.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// The place in the program that is at fault.
    pub fn location(&self) -> Option<&'static Location<'static>> {
        self.0.location
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }
}

impl From<kerngrad::Error> for Error {
    fn from(error: kerngrad::Error) -> Self {
        let kind = match error.kind() {
            kerngrad::ErrorKind::Usage => ErrorKind::Usage,
            kerngrad::ErrorKind::Refused => ErrorKind::Refused,
            _ => ErrorKind::Device,
        };
        let mut own = Self::new(kind, error.message());
        (own.0.help, own.0.log) = (error.help().map(Into::into), error.log().map(Into::into));
        own
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "error: {}", self.message())?;
        self.location().map_or(Ok(()), |location| write!(f, "\n --> {location}"))?;
        self.help().map_or(Ok(()), |help| write!(f, "\n  = help: {help}"))?;
        self.0.log.as_ref().map_or(Ok(()), |log| write!(f, "\n\n{}", log.trim_end()))
    }
}

/// The report again, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}\n{self}", self.kind())
    }
}

impl std::error::Error for Error {}
