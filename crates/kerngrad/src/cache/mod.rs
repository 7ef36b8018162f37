//! What the library keeps in the compile cache: clang's work, and derivatives. The runtime keeps
//! the drivers' binaries there itself.

mod derivative;
mod footprint;

use std::path::PathBuf;
use std::time::SystemTime;

pub(crate) use derivative::differentiate;
use footprint::Footprint;
use kerngrad_runtime::cache::{self, Stamp, find_program};

use crate::bundle::Contents;
use crate::{Language, Result, Source};

/// Differs between any two builds of kerngrad whose output may differ.
const BUILD: (&str, &str) = (env!("CARGO_PKG_VERSION"), env!("KERNGRAD_BUILD"));

/// What `compile` gives for `source`, from the cache if no file that it rests on has changed.
pub(crate) fn source(
    source: &Source,
    compile: impl FnOnce() -> Result<Contents>,
) -> Result<Contents> {
    let clang = (source.language != Language::SpirV).then(clang).flatten();
    let Some(clang) = clang else { return compile() };
    let key = ("source", BUILD, source, Stamp::of(&clang), footprint::environment());
    let start = SystemTime::now();
    let encode = |contents: &Contents| {
        let footprint = Footprint::of(source, &contents.reading.included, start)?;
        Some([serde_json::to_vec(&footprint).ok()?, contents.to_bytes()].join(&b'\n'))
    };
    cache::recall_or(key, decode, compile, encode)
}

/// The file that would be run. Asking one that the user names for its version would cost more than
/// the rest of a hit.
fn clang() -> Option<PathBuf> {
    let named = std::env::var_os("KERNGRAD_CLANG")
        .map(PathBuf::from)
        .filter(|it| !it.as_os_str().is_empty());
    let Some(name) = named else { return kerngrad_front::clang_path().ok().map(PathBuf::from) };
    find_program(&name)
}

fn decode(entry: &[u8]) -> Option<Contents> {
    let mut parts = entry.splitn(2, |&byte| byte == b'\n');
    let footprint: Footprint = serde_json::from_slice(parts.next()?).ok()?;
    let included = footprint.included_if_unchanged()?;
    let mut contents = Contents::from_bytes(parts.next()?).ok()?;
    contents.reading.included = included;
    Some(contents)
}
