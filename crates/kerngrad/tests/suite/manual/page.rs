//! The pages of the manual, and the fenced blocks in them.

use std::path::{Path, PathBuf};

pub struct Page {
    /// Relative to the repository.
    pub name: String,
    pub text: String,
}

pub struct Block<'a> {
    pub language: &'a str,
    /// The further words of the opening fence.
    pub marks: Vec<&'a str>,
    pub text: &'a str,
}

pub fn root() -> PathBuf {
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR")).join("../..");
    if built_in.is_dir() { built_in } else { PathBuf::from(".") }.canonicalize().unwrap()
}

impl Page {
    pub fn all() -> Vec<Self> {
        let files = std::fs::read_dir(root().join("docs")).unwrap();
        let names = files.map(|file| format!("docs/{}", file.unwrap().file_name().display()));
        let mut names = Vec::from_iter(names.filter(|name| name.ends_with(".md")));
        names.push("README.md".into());
        names.sort();
        names.into_iter().map(Self::read).collect()
    }

    pub fn read(name: String) -> Self {
        Self { text: std::fs::read_to_string(root().join(&name)).unwrap(), name }
    }

    pub fn blocks(&self) -> impl Iterator<Item = Block<'_>> {
        self.text.split("\n```").skip(1).step_by(2).map(|fenced| {
            let (fence, text) = fenced.split_once('\n').unwrap();
            let mut words = fence.split([' ', ',']);
            Block { language: words.next().unwrap(), marks: words.collect(), text }
        })
    }

    /// The lines outside the blocks.
    pub fn prose(&self) -> impl Iterator<Item = &str> {
        self.text.split("\n```").step_by(2).flat_map(str::lines)
    }
}

impl Block<'_> {
    /// The value of a mark `key:value`.
    pub fn mark(&self, key: &str) -> Option<&str> {
        self.marks.iter().find_map(|mark| mark.strip_prefix(key)?.strip_prefix(':'))
    }
}
