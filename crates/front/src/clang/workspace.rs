//! A temporary folder for what clang must find on disk.

use std::path::{Component, MAIN_SEPARATOR, Path, PathBuf};

use tempfile::TempDir;

use super::with_line_directive;
use crate::{Error, Options};

const INCLUDED_FILES: &str = "included";
/// Alone in its folder, so that quoted includes find nothing beside it.
pub const MAIN_FILE: &str = "main/source";

/// It is deleted when dropped.
pub struct Workspace(TempDir);

impl Workspace {
    /// A workspace that holds the files which `options` include from memory.
    pub fn with(options: &Options) -> Result<Self, Error> {
        let workspace = Self(TempDir::with_prefix("kerngrad-").map_err(unwritable)?);
        for (name, text) in &options.include_files {
            let stays_inside = |part| matches!(part, Component::Normal(_) | Component::CurDir);
            let path = Path::new(name);
            if path.file_name().is_none() || !path.components().all(stays_inside) {
                return Err(Error::BadIncludeName { name: name.clone() });
            }
            workspace
                .write(Path::new(INCLUDED_FILES).join(path), &with_line_directive(name, text))?;
        }
        Ok(workspace)
    }

    pub fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn included_files(&self) -> PathBuf {
        self.path(INCLUDED_FILES)
    }

    pub fn write(&self, name: impl AsRef<Path>, text: &str) -> Result<PathBuf, Error> {
        let path = self.path(name);
        path.parent().map_or(Ok(()), std::fs::create_dir_all).map_err(unwritable)?;
        std::fs::write(&path, text).map_err(unwritable)?;
        Ok(path)
    }

    pub fn holds(&self, path: &Path) -> bool {
        path.starts_with(self.0.path())
    }

    /// `log` with the paths in the workspace made relative to it.
    pub fn hide(&self, log: &str) -> String {
        log.replace(&format!("{}{MAIN_SEPARATOR}", self.0.path().display()), "")
    }
}

fn unwritable(cause: std::io::Error) -> Error {
    Error::NoWorkspace { cause: cause.to_string() }
}
