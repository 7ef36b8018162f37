//! Source positions, and refusals that point at them.

/// A position in the user's source. Line zero means that none is known.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    /// An index into [`Module::files`](crate::Module::files).
    pub file: u32,
    /// Counts from one.
    pub line: u32,
    /// Counts bytes from one. Zero means the whole line.
    pub column: u32,
}

impl Location {
    /// Whether it has a line.
    pub fn is_known(self) -> bool {
        self.line != 0
    }
}

/// Why a kernel is refused: the place, the cause and the way out.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Diagnostic {
    /// The place.
    pub location: Location,
    /// The cause, as a phrase in lower case with no full stop.
    pub message: String,
    /// The way out, in the same manner.
    pub help: Option<String>,
}

impl Diagnostic {
    /// A diagnostic with no way out yet.
    pub fn new(location: Location, message: impl Into<String>) -> Self {
        Self { location, message: message.into(), help: None }
    }

    /// Sets the way out, in place of any that it had.
    #[must_use]
    pub fn with_help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

impl std::fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        if self.location.is_known() {
            write!(f, "line {}: ", self.location.line)?;
        }
        f.write_str(&self.message)
    }
}

impl std::error::Error for Diagnostic {}
