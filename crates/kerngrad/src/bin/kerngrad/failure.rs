//! Why the command stops, and with which exit status.

use std::process::ExitCode;

use annotate_snippets::{Group, Level, Renderer};
use kerngrad::ErrorKind;

use crate::output;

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

    pub fn report(&self) -> ExitCode {
        let (text, is_wrong_call) = match self {
            Self::Library(error) => (error.to_string(), error.kind() == ErrorKind::Usage),
            Self::Own { is_wrong_call, message, help } => {
                let help = help.as_ref().map(|help| Level::HELP.message(help));
                let report = Group::with_title(Level::ERROR.primary_title(message)).elements(help);
                (Renderer::plain().render(&[report]), *is_wrong_call)
            }
        };
        output::warn(&text);
        ExitCode::from(if is_wrong_call { 2 } else { 1 })
    }
}

impl From<kerngrad::Error> for Failure {
    fn from(error: kerngrad::Error) -> Self {
        Self::Library(error)
    }
}
