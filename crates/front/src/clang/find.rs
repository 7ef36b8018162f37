//! Finds the clang to run.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use super::{OLDEST_VERSION, process};
use crate::Error;

/// `KERNGRAD_CLANG`, or else the newest clang on `PATH`. The answer is kept for the process.
pub fn clang() -> Result<&'static Path, Error> {
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = FOUND.get() {
        return Ok(path);
    }
    let (version, path) = match std::env::var_os("KERNGRAD_CLANG").filter(|path| !path.is_empty()) {
        Some(path) => (ask_version(path.as_ref())?, path.into()),
        None => newest_on_path().ok_or(Error::ClangMissing)?,
    };
    if version < OLDEST_VERSION {
        return Err(Error::ClangTooOld { path, version });
    }
    Ok(FOUND.get_or_init(|| path))
}

fn newest_on_path() -> Option<(u32, PathBuf)> {
    let search_path = std::env::var_os("PATH")?;
    let candidates: Vec<(u32, PathBuf)> = std::env::split_paths(&search_path)
        .filter_map(|folder| folder.read_dir().ok())
        .flatten()
        .filter_map(Result::ok)
        .filter(|entry| entry.file_name().as_encoded_bytes().starts_with(b"clang"))
        .filter_map(|entry| Some((version_of(&entry.path())?, entry.path())))
        .collect();
    // Of equals the last wins, and the first on PATH should.
    candidates.into_iter().rev().max_by_key(|&(version, _)| version)
}

/// Starting clang costs as much as compiling a kernel, so a version in a file name is trusted.
fn version_of(path: &Path) -> Option<u32> {
    let target = path.canonicalize().ok()?;
    if program_name(path)? == "clang" {
        version_in_name(&target).or_else(|| ask_version(path).ok())
    } else {
        version_in_name(path)
    }
}

fn program_name(path: &Path) -> Option<&str> {
    path.file_name()?.to_str()?.strip_suffix(std::env::consts::EXE_SUFFIX)
}

fn version_in_name(path: &Path) -> Option<u32> {
    program_name(path)?.strip_prefix("clang-")?.parse().ok()
}

fn ask_version(path: &Path) -> Result<u32, Error> {
    let output = process::run(Command::new(path).arg("--version"), Vec::new())?;
    version_in_banner(&output.stdout).ok_or_else(|| Error::ClangUnusable {
        path: path.to_owned(),
        cause: "`--version` does not give a version of clang".into(),
    })
}

fn version_in_banner(banner: &str) -> Option<u32> {
    banner.split_once("clang version ")?.1.split('.').next()?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn versions_come_from_names_and_banners() {
        let name =
            |name| version_in_name(format!("{name}{}", std::env::consts::EXE_SUFFIX).as_ref());
        assert_eq!(name("bin/clang-19"), Some(19));
        assert_eq!(name("bin/clang-tidy-19"), None);
        assert_eq!(version_in_banner("Debian clang version 16.0.6 (15)\nTarget"), Some(16));
        assert_eq!(version_in_banner("gcc (GCC) 12.2.0"), None);
    }
}
