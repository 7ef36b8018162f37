//! What a compilation learnt from the file system: the files that clang read, and the places where
//! it may have looked, since a new file in one of those would be included instead.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use kerngrad_runtime::cache::checksum;
use serde::{Deserialize, Serialize};

use crate::Source;

/// Lists of further folders in which clang looks for included files.
const SEARCH_PATHS: [&str; 3] = ["CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH"];
/// A source that names one of these differs from one compilation to the next.
const CLOCKS: [&str; 3] = ["__DATE__", "__TIME__", "__TIMESTAMP__"];
const DIRECTIVES: [&str; 4] = ["include_next", "include", "import", "embed"];

/// The variables that change what clang does.
pub(super) fn environment() -> Vec<Option<OsString>> {
    SEARCH_PATHS.iter().chain(&["CCC_OVERRIDE_OPTIONS"]).map(std::env::var_os).collect()
}

#[derive(Serialize, Deserialize)]
pub(super) struct Footprint {
    /// Each with the checksum of its contents.
    main: Option<(PathBuf, u64)>,
    included: Vec<(PathBuf, u64)>,
    /// Each with whether it is a file.
    places: Vec<(PathBuf, bool)>,
}

impl Footprint {
    /// `None` if the result of a compilation that began at `start` cannot be reused.
    pub fn of(source: &Source, included: &[PathBuf], start: SystemTime) -> Option<Self> {
        let mut search = Search::new(source);
        let mut read = |path: &PathBuf| {
            let bytes = contents(path)?;
            search.scan(decoded(&bytes).text(), path.parent())?;
            // Clang may have seen an earlier text.
            let is_settled = path.metadata().ok()?.modified().ok()? < start;
            is_settled.then(|| (path.clone(), checksum(&bytes)))
        };
        let included = included.iter().map(&mut read).collect::<Option<_>>()?;
        let main = match &source.path {
            Some(path) => Some(read(path)?),
            None => search.scan(decoded(&source.bytes).text(), None).map(|()| None)?,
        };
        let options = &source.options;
        let mut texts = options.include_files.iter().map(|(_, text)| text).chain(&options.defines);
        texts.try_for_each(|text| search.scan(text, None))?;
        let places = search.places.into_iter().map(|path| (path.clone(), path.is_file()));
        Some(Self { main, included, places: places.collect() })
    }

    pub fn included_if_unchanged(self) -> Option<Vec<PathBuf>> {
        let is_same = |(path, sum): &(PathBuf, u64)| contents(path).map(checksum) == Some(*sum);
        let is_unchanged = self.places.iter().all(|(path, was_file)| path.is_file() == *was_file)
            && self.main.iter().chain(&self.included).all(is_same);
        is_unchanged.then(|| self.included.into_iter().map(|(path, _)| path).collect())
    }
}

fn decoded(bytes: &[u8]) -> kerngrad_front::Source {
    kerngrad_front::Source::from_bytes("", bytes)
}

/// Only a plain file is sure to end.
fn contents(path: &Path) -> Option<Vec<u8>> {
    path.is_file().then(|| std::fs::read(path).ok())?
}

/// Finds more places than clang tries, which costs little: it follows no `#if`, and stops at no hit.
struct Search {
    folders: Vec<PathBuf>,
    places: BTreeSet<PathBuf>,
}

impl Search {
    fn new(source: &Source) -> Self {
        let lists = Vec::from_iter(SEARCH_PATHS.iter().filter_map(std::env::var_os));
        let mut folders = source.options.include_dirs.clone();
        // What any file includes may be looked for beside the source, or in the current folder.
        folders.push(source.path.as_deref().and_then(Path::parent).unwrap_or(Path::new("")).into());
        folders.extend(lists.iter().flat_map(std::env::split_paths));
        Self { folders, places: BTreeSet::new() }
    }

    /// Adds the places for a text in the folder `beside`.
    fn scan(&mut self, text: &str, beside: Option<&Path>) -> Option<()> {
        if CLOCKS.iter().any(|name| text.contains(name)) {
            return None;
        }
        for name in included_names(text)? {
            let folders = self.folders.iter().map(PathBuf::as_path).chain(beside);
            self.places.extend(folders.map(|folder| folder.join(name)));
        }
        Some(())
    }
}

/// The files that `text` includes or asks about, unless a macro gives the name of one.
fn included_names(text: &str) -> Option<Vec<&str>> {
    fn after_directive(rest: &str) -> Option<&str> {
        let rest = DIRECTIVES.iter().find_map(|word| rest.strip_prefix(word))?;
        Some(rest)
            .filter(|rest| !rest.starts_with(|next: char| next.is_alphanumeric() || next == '_'))
    }
    let directives = text.split('#').skip(1).filter_map(|rest| after_directive(rest.trim_start()));
    let questions = text.split("__has_").skip(1).filter_map(after_directive);
    let operands =
        directives.chain(questions.filter_map(|rest| rest.trim_start().strip_prefix('(')));
    let names = operands.map(|operand| {
        let name = operand.trim_start().strip_prefix(['"', '<'])?;
        Some(name.split_once(['"', '>'])?.0)
    });
    names.collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_come_from_directives_and_questions() {
        let text = "#include \"a.h\"\n # include_next<b/c.h>\n#define S(included) #included\n\
                    #if defined(__has_include) && __has_include ( \"d.h\" )";
        assert_eq!(included_names(text), Some(vec!["a.h", "b/c.h", "d.h"]));
        assert_eq!(included_names("#include HEADER"), None);
        assert_eq!(included_names("#if __has_include(HEADER)"), None);
    }
}
