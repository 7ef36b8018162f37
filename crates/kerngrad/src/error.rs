//! Errors, and their rendering at the user's line.

use std::fmt;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};

/// The result of anything that can fail in this crate.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// What went wrong, broadly.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The call is wrong: an unknown name, a missing argument, a buffer of the wrong type or size.
    Usage,
    /// The source does not compile, or the compiler could not be run.
    Build,
    /// The kernel cannot be translated, or lacks the derivative that was asked for.
    Refused,
    /// A device is missing, or its driver failed.
    Device,
}

/// A place in the user's source.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Location {
    pub(crate) file: String,
    pub(crate) line: u32,
    pub(crate) column: u32,
    pub(crate) text: Option<String>,
}

impl Location {
    /// The name of the source, or the path of an included file.
    pub fn file(&self) -> &str {
        &self.file
    }

    /// The line, counted from one.
    pub fn line(&self) -> u32 {
        self.line
    }

    /// The text of the line, if its file could be read.
    pub fn text(&self) -> Option<&str> {
        self.text.as_deref()
    }

    /// The bytes of `text` to underline: the word at the column, or else the whole line.
    fn span(&self, text: &str) -> std::ops::Range<usize> {
        let start = (self.column as usize).wrapping_sub(1);
        let Some(first) = text.get(start..).and_then(|rest| rest.chars().next()) else {
            let indent = text.len() - text.trim_start().len();
            return indent..text.len();
        };
        let rest = &text[start..];
        let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
        start..start + word.max(first.len_utf8())
    }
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
    location: Option<Location>,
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

    /// Takes apart a report of a cause on one line, then any log, then any line of help.
    pub(crate) fn from_report(kind: ErrorKind, report: &str) -> Self {
        let (report, help) = match report.rsplit_once("\nhelp: ") {
            Some((report, help)) => (report, Some(help)),
            None => (report, None),
        };
        let (message, log) = report.split_once('\n').unwrap_or((report, ""));
        help.into_iter().fold(Self::new(kind, message).with_log(log), Self::with_help)
    }

    pub(crate) fn at(mut self, location: Option<Location>) -> Self {
        self.0.location = location;
        self
    }

    pub(crate) fn with_help(mut self, help: impl Into<String>) -> Self {
        self.0.help = Some(help.into());
        self
    }

    pub(crate) fn with_log(mut self, log: impl Into<String>) -> Self {
        self.0.log = Some(log.into()).filter(|log| !log.trim().is_empty());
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

    /// The place in the source that is at fault.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    /// What to do about it.
    pub fn help(&self) -> Option<&str> {
        self.0.help.as_deref()
    }

    /// What clang or the driver's compiler printed.
    pub fn log(&self) -> Option<&str> {
        self.0.log.as_deref()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut report = Group::with_title(Level::ERROR.primary_title(self.message()));
        if let Some(location) = self.location() {
            let line = location.line as usize;
            report = match location.text() {
                Some(text) => {
                    let mark = AnnotationKind::Primary.span(location.span(text));
                    let snippet = Snippet::source(text).path(location.file()).line_start(line);
                    report.element(snippet.annotation(mark))
                }
                None => report.element(Origin::path(location.file()).line(line)),
            };
        }
        let report = report.elements(self.help().map(|help| Level::HELP.message(help)));
        f.write_str(&Renderer::plain().render(&[report]))?;
        let Some(log) = self.log() else { return Ok(()) };
        let gap = if log.starts_with(" --> ") { "\n" } else { "\n\n" };
        write!(f, "{gap}{}", log.trim_end())
    }
}

/// The report again, since this is what `unwrap` and a failing `main` print.
impl fmt::Debug for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}\n{self}", self.kind())
    }
}

impl std::error::Error for Error {}

/// Brings an internal error across. A `From` would make the runtime's types part of the API.
pub(crate) fn from_runtime(error: kerngrad_runtime::Error) -> Error {
    use kerngrad_runtime::Error::*;
    let kind = match error {
        Invalid(_) => ErrorKind::Usage,
        Refused(_) => ErrorKind::Refused,
        _ => ErrorKind::Device,
    };
    Error::from_report(kind, &error.to_string())
}

/// Names in backquotes, for a message.
pub(crate) fn quoted<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let names: Vec<_> = names.into_iter().map(|name| format!("`{name}`")).collect();
    if names.is_empty() { "none".into() } else { names.join(", ") }
}
