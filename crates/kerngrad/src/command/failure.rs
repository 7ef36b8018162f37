//! Why the command stops, and with which exit status.

use std::fmt;

use annotate_snippets::{Group, Level, Renderer};
use kerngrad::ErrorKind;

use crate::command::output;

pub type Result<T, E = Failure> = std::result::Result<T, E>;

#[derive(Debug)]
pub enum Failure {
    Library(kerngrad::Error),
    Own { is_wrong_call: bool, message: String, help: Option<String> },
}

impl Failure {
    pub fn wrong_call(message: impl Into<String>) -> Self {
        Self::Own { is_wrong_call: true, message: message.into(), help: None }
    }

    pub fn refusal(message: impl Into<String>) -> Self {
        Self::Own { is_wrong_call: false, message: message.into(), help: None }
    }

    pub fn with_help(mut self, text: impl Into<String>) -> Self {
        if let Self::Own { help, .. } = &mut self {
            *help = Some(text.into());
        }
        self
    }

    /// Prints it, and gives the exit status.
    pub(super) fn report(&self) -> u8 {
        output::warn(&self.to_string());
        let is_wrong_call = match self {
            Self::Library(error) => error.kind() == ErrorKind::Usage,
            Self::Own { is_wrong_call, .. } => *is_wrong_call,
        };
        if is_wrong_call { 2 } else { 1 }
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Library(error) => error.fmt(f),
            Self::Own { message, help, .. } => {
                let help = help.as_ref().map(|help| Level::HELP.message(help));
                let report = Group::with_title(Level::ERROR.primary_title(message)).elements(help);
                f.write_str(&Renderer::plain().render(&[report]))
            }
        }
    }
}

impl From<kerngrad::Error> for Failure {
    fn from(error: kerngrad::Error) -> Self {
        Self::Library(error)
    }
}
