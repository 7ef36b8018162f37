//! The identity of a compiler, for keys.

use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// What tells one version of a file from another, without reading it.
#[derive(Hash)]
pub struct Stamp(PathBuf, Option<(u64, Option<SystemTime>)>);

impl Stamp {
    /// The file's real path, size and time of change. A missing file has a stamp too.
    pub fn of(path: &Path) -> Self {
        let facts = path.metadata().ok().map(|file| (file.len(), file.modified().ok()));
        Self(path.canonicalize().unwrap_or_else(|_| path.into()), facts)
    }
}

/// The file that a path or, on `PATH`, a bare name stands for.
pub fn find_program(name: &Path) -> Option<PathBuf> {
    let folders = std::env::var_os("PATH").unwrap_or_default();
    let found = match name.components().count() {
        1 => {
            std::env::split_paths(&folders).map(|folder| folder.join(name)).find(|it| it.is_file())
        }
        _ => name.is_file().then(|| name.into()),
    };
    std::path::absolute(found?).ok()
}
