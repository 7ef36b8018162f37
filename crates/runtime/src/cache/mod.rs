//! The compile cache on disk. It is only ever a short cut: whatever cannot be read is built again,
//! and whatever cannot be written is forgotten.
//!
//! An entry is one file, which appears whole by a rename, so processes need no lock. It holds its
//! whole key and a checksum, so neither a clash of names nor damage can give a wrong value.

mod entry;
pub mod folder;
mod room;
mod stamp;

use std::fs::File;
use std::hash::Hash;
use std::io::{self, Read, Write};
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::SystemTime;

use entry::Key;
pub use entry::checksum;
use room::Room;
pub use stamp::{Stamp, find_program};

/// The most mebibytes that entries may fill.
const SIZE_VARIABLE: &str = "KERNGRAD_CACHE_MIB";
const DEFAULT_MIB: u64 = 256;

/// The value for `key`: one that `decode` accepts from the user's cache, or else one from `make`,
/// which is kept if `encode` gives bytes for it. `key` must cover all that `make` depends on.
pub fn recall_or<T, E>(
    key: impl Hash,
    decode: impl FnOnce(&[u8]) -> Option<T>,
    make: impl FnOnce() -> Result<T, E>,
    encode: impl FnOnce(&T) -> Option<Vec<u8>>,
) -> Result<T, E> {
    let Some(cache) = Cache::of_user() else { return make() };
    let key = Key::of(key);
    if let Some(value) = cache.load(&key).and_then(|bytes| decode(&bytes)) {
        return Ok(value);
    }
    let value = make()?;
    if let Some(bytes) = encode(&value) {
        let _ = cache.store(&key, &bytes);
    }
    Ok(value)
}

/// As [`recall_or`], for a value that is bytes already.
pub(crate) fn recall_bytes_or<E>(
    key: impl Hash,
    make: impl FnOnce() -> Result<Vec<u8>, E>,
) -> Result<Vec<u8>, E> {
    recall_or(key, |bytes| Some(bytes.into()), make, |bytes| Some(bytes.clone()))
}

/// Whether anything may be kept, so that a costly key is worth making.
pub fn is_on() -> bool {
    Cache::of_user().is_some()
}

struct Cache {
    folder: PathBuf,
    room: Room,
}

impl Cache {
    fn of_user() -> Option<&'static Self> {
        static CACHE: OnceLock<Option<Cache>> = OnceLock::new();
        let open = || {
            let size = std::env::var(SIZE_VARIABLE).ok().and_then(|text| text.trim().parse().ok());
            let limit = size.unwrap_or(DEFAULT_MIB).saturating_mul(1 << 20);
            let folder = folder::named("compiled").filter(|_| limit > 0)?;
            Some(Self { folder, room: Room::new(limit) })
        };
        CACHE.get_or_init(open).as_ref()
    }

    fn load(&self, key: &Key) -> Option<Vec<u8>> {
        let file = folder::open_own(&self.folder.join(key.file_name()))?;
        let mut bytes = Vec::new();
        (&file).take(self.room.limit).read_to_end(&mut bytes).ok()?;
        let value = key.unwrap(bytes)?;
        mark_as_used(&file);
        Some(value)
    }

    fn store(&self, key: &Key, value: &[u8]) -> io::Result<()> {
        let bytes = key.wrap(value);
        folder::create(&self.folder)?;
        if self.room.make(&self.folder, bytes.len() as u64)? {
            let mut draft =
                tempfile::Builder::new().suffix(room::DRAFT).tempfile_in(&self.folder)?;
            draft.write_all(&bytes)?;
            draft.persist(self.folder.join(key.file_name()))?;
        }
        Ok(())
    }
}

fn mark_as_used(file: &File) {
    let _ = file.set_modified(SystemTime::now());
}

#[cfg(test)]
mod tests;
