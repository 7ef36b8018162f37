//! Standard streams, and files that appear whole or not at all.

use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use tempfile::NamedTempFile;

use crate::command::failure::{Failure, Result};

pub fn print(text: &str) -> Result<()> {
    print_code(text.as_bytes())
}

/// Only text goes to a terminal. A reader that has gone away, as `head` does, is no failure.
pub fn print_code(code: &[u8]) -> Result<()> {
    if io::stdout().is_terminal() && code.contains(&0) {
        return Err(Failure::wrong_call("the output is binary, and would go to a terminal")
            .with_help("name a file with -o"));
    }
    let mut stdout = io::stdout().lock();
    match stdout.write_all(code).and_then(|()| stdout.flush()) {
        Err(cause) if cause.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::refusal(format!("cannot write to standard output: {cause}")))
        }
        _ => Ok(()),
    }
}

pub fn print_lines(lines: impl IntoIterator<Item = String>) -> Result<()> {
    print(&lines.into_iter().map(|line| line + "\n").collect::<String>())
}

pub fn warn(text: &str) {
    // There is nowhere left to report that this failed.
    let _ = writeln!(io::stderr(), "{text}");
}

/// Whether the path is a device or a pipe, which is written into and never replaced.
pub fn is_stream(path: &Path) -> bool {
    path.metadata().is_ok_and(|found| !found.is_file() && !found.is_dir())
}

/// Waits until no files are half written, and keeps it so for as long as the guard is held.
pub fn pause_files() -> MutexGuard<'static, ()> {
    static WRITING: Mutex<()> = Mutex::new(());
    WRITING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Writes every file under a temporary name before any takes its own.
pub fn write_files(files: &[(PathBuf, Vec<u8>)]) -> Result<()> {
    let (streams, files): (Vec<_>, Vec<_>) = files.iter().partition(|(path, _)| is_stream(path));
    for (path, bytes) in streams {
        std::fs::write(path, bytes).map_err(|cause| cannot_write(path, &cause))?;
    }
    let _uninterrupted = pause_files();
    let mut staged = Vec::new();
    for (path, bytes) in files {
        staged.push(stage(path, bytes).map_err(|cause| cannot_write(path, &cause))?);
    }
    staged.into_iter().try_for_each(|(file, path)| {
        file.persist(&path).map(drop).map_err(|cause| cannot_write(&path, &cause.error))
    })
}

/// The temporary file, and the path that it is to take once links are followed.
fn stage(path: &Path, bytes: &[u8]) -> io::Result<(NamedTempFile, PathBuf)> {
    let path = path.canonicalize().or_else(|_| std::path::absolute(path))?;
    let folder = path.parent().filter(|_| !path.is_dir()).ok_or(io::ErrorKind::IsADirectory)?;
    // Unlike `tempfile_in`, this leaves the permissions to the umask.
    let mut file =
        tempfile::Builder::new().make_in(folder, |name| std::fs::File::create_new(name))?;
    file.write_all(bytes)?;
    Ok((file, path))
}

pub fn cannot_write(path: &Path, cause: &io::Error) -> Failure {
    Failure::refusal(format!("cannot write `{}`: {cause}", path.display()))
}
