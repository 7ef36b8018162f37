//! `.npz`: a zip archive of `.npy` files.

use std::io::{Cursor, Read};
use std::path::Path;

use zip::ZipArchive;

const ENDING: &str = ".npz";

/// The file and the key of `FILE.npz:KEY`. Any other text is a file alone.
pub fn split(text: &str) -> (&Path, Option<&str>) {
    let start = text.to_ascii_lowercase().rfind(&format!("{ENDING}:"));
    match start.filter(|_| !Path::new(text).exists()).map(|start| start + ENDING.len()) {
        Some(colon) => (Path::new(&text[..colon]), Some(&text[colon + 1..])),
        None => (Path::new(text), None),
    }
}

pub fn is_archive(file: &[u8]) -> bool {
    file.starts_with(b"PK")
}

/// The `.npy` file under `key`. Without one, that under the first of `usual`, or the only one.
pub fn extract(file: &[u8], key: Option<&str>, usual: &[String]) -> Result<Vec<u8>, String> {
    let damaged = |cause: &dyn std::error::Error| format!("it is not a whole .npz file: {cause}");
    let mut archive = ZipArchive::new(Cursor::new(file)).map_err(|cause| damaged(&cause))?;
    let names = archive.file_names().collect::<Result<Vec<_>, _>>().map_err(|it| damaged(&it))?;
    let keys = Vec::from_iter(names.iter().map(|name| name.strip_suffix(".npy").unwrap_or(name)));
    let position = |key: &str| keys.iter().position(|&other| other == key);
    let index = match key {
        Some(key) => position(key),
        None => usual.iter().find_map(|key| position(key)).or((keys.len() == 1).then_some(0)),
    };
    let index = index.ok_or_else(|| {
        let wanted = key.or(usual.last().map(String::as_str)).unwrap_or_default();
        format!("it has no array `{wanted}`; write FILE.npz:KEY with one of [{}]", keys.join(", "))
    })?;
    let mut bytes = Vec::new();
    let mut member = archive.by_index(index).map_err(|cause| damaged(&cause))?;
    member.read_to_end(&mut bytes).map_err(|cause| damaged(&cause))?;
    Ok(bytes)
}
