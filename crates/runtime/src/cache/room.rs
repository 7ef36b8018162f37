//! Keeps the cache within its size, by removing what has gone unused for longest.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;
use std::time::{Duration, SystemTime};

use super::entry::ENDING;
use crate::driver::lock;

/// The ending of an entry that is still being written.
pub const DRAFT: &str = ".draft";
/// A draft of this age was left by a process that was killed.
const ABANDONED: Duration = Duration::from_secs(600);
/// Entries count as at least this large, which bounds their number, and so the time of a survey.
const SMALLEST_ENTRY: u64 = 32 << 10;

pub struct Room {
    pub limit: u64,
    /// The bytes that this process may still add before it surveys the folder again.
    allowance: Mutex<u64>,
}

struct Resident {
    used: SystemTime,
    bytes: u64,
    path: PathBuf,
}

impl Room {
    pub fn new(limit: u64) -> Self {
        Self { limit, allowance: Mutex::new(0) }
    }

    /// Makes room for an entry, and says whether there is any.
    pub fn make(&self, folder: &Path, bytes: u64) -> io::Result<bool> {
        let bytes = bytes.max(SMALLEST_ENTRY);
        if bytes > self.limit / 2 {
            return Ok(false);
        }
        let mut allowance = lock(&self.allowance);
        if bytes > *allowance {
            // Small, because other processes are spending theirs too.
            let wanted = bytes.max(self.limit / 256);
            shrink(folder, self.limit - wanted)?;
            *allowance = wanted;
        }
        *allowance -= bytes;
        Ok(true)
    }
}

fn shrink(folder: &Path, limit: u64) -> io::Result<()> {
    let mut residents = survey(folder)?;
    let mut total: u64 = residents.iter().map(|resident| resident.bytes).sum();
    residents.sort_by_key(|resident| resident.used);
    for resident in residents {
        if total <= limit {
            break;
        }
        // Another process may have been quicker.
        let _ = std::fs::remove_file(resident.path);
        total -= resident.bytes;
    }
    Ok(())
}

/// The cache's own files, once abandoned drafts are removed.
fn survey(folder: &Path) -> io::Result<Vec<Resident>> {
    let resident = |entry: std::fs::DirEntry| {
        let (name, metadata) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
        let (used, is_draft) = (metadata.modified().ok()?, name.ends_with(DRAFT));
        if is_draft && used.elapsed().is_ok_and(|age| age > ABANDONED) {
            let _ = std::fs::remove_file(entry.path());
            return None;
        }
        let bytes = metadata.len().max(SMALLEST_ENTRY);
        (is_draft || name.ends_with(ENDING)).then(|| Resident { used, bytes, path: entry.path() })
    };
    Ok(folder.read_dir()?.flatten().filter_map(resident).collect())
}
