//! Names this build of kerngrad by its sources, so that the compile cache can tell apart two builds
//! of one version. A release has no sibling folders, and its version pins those crates.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::path::Path;

/// What has no part in the library's output.
const LEFT_OUT: [&str; 5] = ["tests", "examples", "bin", "command", "target"];

fn main() -> io::Result<()> {
    let manifest = std::fs::read_to_string("Cargo.toml")?;
    let siblings =
        manifest.lines().filter_map(|line| line.strip_prefix("kerngrad-")?.split('.').next());
    let mut hasher = DefaultHasher::new();
    for folder in siblings.map(|name| Path::new("..").join(name)).chain([".".into()]) {
        for part in children(&folder)? {
            println!("cargo::rerun-if-changed={}", part.display());
            digest(&part, &mut hasher)?;
        }
    }
    println!("cargo::rustc-env=KERNGRAD_BUILD={:016x}", hasher.finish());
    Ok(())
}

fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    path.hash(hasher);
    if path.is_file() {
        std::fs::read(path)?.hash(hasher);
    }
    children(path)?.iter().try_for_each(|child| digest(child, hasher))
}

/// In order. What is not a folder has none.
fn children(path: &Path) -> io::Result<Vec<std::path::PathBuf>> {
    if !path.is_dir() {
        return Ok(Vec::new());
    }
    let paths = path.read_dir()?.map(|entry| Ok(entry?.path()));
    let mut paths = paths.collect::<io::Result<Vec<_>>>()?;
    paths.retain(|path| !LEFT_OUT.iter().any(|name| path.ends_with(name)));
    paths.sort();
    Ok(paths)
}
