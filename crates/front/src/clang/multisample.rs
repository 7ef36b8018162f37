//! Multisample images. Their extension is hidden, so clang knows their types no better than a typo.

use kerngrad_ir::{Diagnostic, Location};

use crate::Error;

/// A refusal by name, if clang's first error is on a line that has such a type.
pub fn refusal(main_file: &str, log: &str) -> Option<Error> {
    let mut lines = log.lines().skip_while(|line| !line.contains(": error: "));
    let (place, _) = lines.next()?.split_once(": error: ")?;
    let mut words = lines.next()?.split(|c: char| !c.is_alphanumeric() && c != '_');
    let name = words.find(|word| word.starts_with("image2d") && word.contains("_msaa_"))?;
    let mut parts = place.rsplitn(3, ':');
    let (column, line, file) = (parts.next()?, parts.next()?, parts.next()?);
    let mut files = vec![main_file.to_owned(), file.to_owned()];
    files.dedup();
    let (line, column) = (line.parse().ok()?, column.parse().ok()?);
    let location = Location { file: files.len() as u32 - 1, line, column };
    let message = format!("`{name}` is a multisample image, which needs an OpenGL context");
    let help = "resolve it into a plain image, or pass its samples as the layers of an array";
    Some(Error::Refused { diagnostic: Diagnostic::new(location, message).with_help(help), files })
}
