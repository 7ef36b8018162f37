//! The bytes of an entry: a signature, a checksum of the rest, the key's length, the key, the value.

use std::hash::{DefaultHasher, Hash, Hasher};

/// The last byte is the version of this layout.
const SIGNATURE: &[u8] = b"kerngrad cache\n\x01";
pub const ENDING: &str = ".entry";

/// The same in every process of one build.
pub fn checksum(value: impl Hash) -> u64 {
    let mut hasher = DefaultHasher::new();
    value.hash(&mut hasher);
    hasher.finish()
}

/// All the bytes that a value feeds to a hasher.
pub struct Key(Vec<u8>);

impl Hasher for Key {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        checksum(&self.0)
    }
}

impl Key {
    pub fn of(value: impl Hash) -> Self {
        let mut key = Self(Vec::new());
        (env!("CARGO_PKG_VERSION"), value).hash(&mut key);
        key
    }

    pub fn file_name(&self) -> String {
        format!("{:016x}{ENDING}", self.finish())
    }

    pub fn wrap(&self, value: &[u8]) -> Vec<u8> {
        let body = [&self.length(), &self.0[..], value].concat();
        [SIGNATURE, &checksum(&body).to_le_bytes(), &body].concat()
    }

    /// The value of an entry, if it is whole and this key's.
    pub fn unwrap(&self, mut entry: Vec<u8>) -> Option<Vec<u8>> {
        let (sum, body) = entry.strip_prefix(SIGNATURE)?.split_first_chunk()?;
        let value = body.strip_prefix(&self.length())?.strip_prefix(&self.0[..])?;
        let start = entry.len() - value.len();
        (u64::from_le_bytes(*sum) == checksum(body)).then(|| entry.split_off(start))
    }

    fn length(&self) -> [u8; 8] {
        (self.0.len() as u64).to_le_bytes()
    }
}
