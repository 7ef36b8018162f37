//! Winners on disk, one small JSON file for each key. Whatever cannot be read is tuned again, and
//! whatever cannot be written is forgotten.

use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use kerngrad_runtime::cache::folder;
use serde::{Deserialize, Serialize};
use tempfile::NamedTempFile;

use super::{Switched, Tuning};

const VERSION: u32 = 1;
const LARGEST_FILE: u64 = 1 << 16;

#[derive(Serialize, Deserialize)]
struct Entry {
    version: u32,
    switched: Switched,
    usual: Duration,
    fastest: Duration,
    variants: usize,
}

/// Has no folder if the user wants none, or has no home.
pub(super) struct Cache(Option<PathBuf>);

impl Cache {
    pub fn of_user() -> Self {
        Self(folder::named("tuning"))
    }

    pub fn load(&self, key: u64) -> Option<Tuning> {
        let file = folder::open_own(&file(self.0.as_ref()?, key))?;
        let reader = io::BufReader::new(file.take(LARGEST_FILE));
        let Entry { version, switched, usual, fastest, variants } =
            serde_json::from_reader(reader).ok()?;
        let tuning = Tuning { switched, usual, fastest, variants, ..Tuning::default() };
        (version == VERSION).then_some(Tuning { is_from_disk: true, ..tuning })
    }

    /// The file appears whole, so that processes may share the folder.
    pub fn store(&self, key: u64, tuning: &Tuning) -> io::Result<()> {
        let Some(folder) = &self.0 else { return Ok(()) };
        let Tuning { switched, usual, fastest, variants, .. } = tuning.clone();
        let entry = Entry { version: VERSION, switched, usual, fastest, variants };
        folder::create(folder)?;
        let mut draft = NamedTempFile::new_in(folder)?;
        draft.write_all(&serde_json::to_vec(&entry)?)?;
        draft.persist(file(folder, key))?;
        Ok(())
    }
}

fn file(folder: &Path, key: u64) -> PathBuf {
    folder.join(format!("{key:016x}.json"))
}
