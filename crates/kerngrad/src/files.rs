//! From the IR's locations to the user's lines.

use std::path::Path;

use kerngrad_front::Source;

use crate::{Error, ErrorKind};

/// The files that the IR's locations refer to.
#[derive(Clone, Copy)]
pub(crate) struct Files<'a> {
    pub paths: &'a [String],
    pub main_text: &'a str,
    /// The name and text of those that were included from memory.
    pub include_files: &'a [(String, String)],
}

impl Files<'_> {
    pub fn locate(self, location: kerngrad_ir::Location) -> Option<crate::Location> {
        let file = self.paths.get(location.file as usize).filter(|_| location.is_known())?;
        let line_of = |text: &str| text.lines().nth(location.line as usize - 1).map(str::to_owned);
        let text = if location.file == 0 {
            line_of(self.main_text)
        } else if let Some((_, text)) = self.include_files.iter().find(|(name, _)| name == file) {
            line_of(text)
        } else {
            // `#line` can name anything, and only a plain file is sure to end.
            let bytes = Path::new(file).is_file().then(|| std::fs::read(file).ok()).flatten();
            bytes.and_then(|bytes| line_of(Source::from_bytes(file, &bytes).text()))
        };
        let kerngrad_ir::Location { line, column, .. } = location;
        Some(crate::Location { file: file.clone(), line, column, text })
    }

    pub fn refusal(self, diagnostic: kerngrad_ir::Diagnostic) -> Error {
        let kerngrad_ir::Diagnostic { location, message, help } = diagnostic;
        let error = Error::new(ErrorKind::Refused, message).at(self.locate(location));
        help.into_iter().fold(error, Error::with_help)
    }
}
