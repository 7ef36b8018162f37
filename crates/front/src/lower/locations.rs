//! Source positions, from debug information.

use std::path::{Component, Path};

use kerngrad_ir::Location;
use rustc_hash::FxHashMap;

use crate::clang::HEADER_PREFIX;
use crate::llvm::{Metadata, MetadataId, Node, unescape};

pub struct Locations<'a> {
    metadata: &'a Metadata<'a>,
    files: Vec<String>,
    file_of_scope: FxHashMap<MetadataId, u32>,
}

impl<'a> Locations<'a> {
    pub fn new(metadata: &'a Metadata<'a>, main_file: &str) -> Self {
        Self { metadata, files: vec![main_file.into()], file_of_scope: FxHashMap::default() }
    }

    pub fn into_files(self) -> Vec<String> {
        self.files
    }

    /// The position of a `DILocation` or of a declaration.
    pub fn of(&mut self, id: Option<MetadataId>) -> Location {
        id.and_then(|id| self.find(id)).unwrap_or_default()
    }

    fn find(&mut self, id: MetadataId) -> Option<Location> {
        let node = self.metadata.node(id)?;
        let scope = if node.reference("file").is_some() { id } else { node.reference("scope")? };
        let column = node.number("column").unwrap_or(0);
        Some(Location { file: self.file(scope)?, line: node.number("line")?, column })
    }

    fn file(&mut self, scope: MetadataId) -> Option<u32> {
        if let Some(&file) = self.file_of_scope.get(&scope) {
            return Some(file);
        }
        let path = path_of(&self.metadata.child(&self.metadata.node(scope)?, "file")?)?;
        // What our headers do is blamed on the line that calls them.
        if path.starts_with(HEADER_PREFIX) {
            return None;
        }
        let known = self.files.iter().position(|other| components(other).eq(components(&path)));
        let file = known.unwrap_or_else(|| {
            self.files.push(path);
            self.files.len() - 1
        }) as u32;
        self.file_of_scope.insert(scope, file);
        Some(file)
    }
}

fn path_of(file: &Node) -> Option<String> {
    let name = unescape(file.text("filename")?);
    Some(name.strip_prefix("./").map(str::to_owned).unwrap_or(name))
}

fn components(path: &str) -> impl Iterator<Item = Component<'_>> {
    Path::new(path).components().filter(|component| *component != Component::CurDir)
}
