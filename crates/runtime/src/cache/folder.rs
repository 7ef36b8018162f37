//! Where the caches are, and that they are their user's alone: what they hold gets run.

use std::fs::{DirBuilder, File, Metadata};
use std::io;
use std::path::{Path, PathBuf};

/// The folder of this name in the user's cache, unless the user wants none, or has no home.
pub fn named(name: &str) -> Option<PathBuf> {
    let variable = |name| std::env::var_os(name).map(PathBuf::from);
    let absolute = |name| variable(name).filter(|path| path.is_absolute());
    let root = match variable("KERNGRAD_CACHE_DIR") {
        // An empty path has no absolute form.
        Some(root) => std::path::absolute(root).ok()?,
        None => (absolute("XDG_CACHE_HOME").or_else(|| absolute("LOCALAPPDATA")))
            .or_else(|| Some(absolute("HOME")?.join(".cache")))?
            .join("kerngrad"),
    };
    Some(root.join(name))
}

/// Makes sure of a folder that only this user can enter.
pub fn create(folder: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
    builder.recursive(true).create(folder)?;
    let metadata = folder.metadata()?;
    if !is_own(&metadata) {
        return Err(io::ErrorKind::PermissionDenied.into());
    }
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o077 != 0 {
        std::fs::set_permissions(folder, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

/// Opens a plain file that no other user can have written.
pub fn open_own(path: &Path) -> Option<File> {
    // Opening a pipe would wait.
    let file = path.symlink_metadata().ok()?.is_file().then(|| File::open(path))?.ok()?;
    let metadata = file.metadata().ok()?;
    #[cfg(unix)]
    if std::os::unix::fs::MetadataExt::mode(&metadata) & 0o022 != 0 {
        return None;
    }
    is_own(&metadata).then_some(file)
}

#[cfg(unix)]
#[expect(unsafe_code, reason = "the standard library does not tell who the user is")]
fn is_own(metadata: &Metadata) -> bool {
    // SAFETY: `geteuid` takes nothing and cannot fail.
    std::os::unix::fs::MetadataExt::uid(metadata) == unsafe { libc::geteuid() }
}

/// Elsewhere a user's folders are private by inheritance.
#[cfg(not(unix))]
fn is_own(_: &Metadata) -> bool {
    true
}
