//! Rules that the source names and clang gives no code for: bare declarations, and templates that
//! nothing instantiates. Left out, they would be ignored without a word.

use std::path::Path;

use kerngrad_ir::{Function, Location, Module, SourceName};

const SUFFIXES: [&str; 2] = ["_pushforward", "_pullback"];

const FAULT: &str = "it has no definition, or is a template that is not instantiated";

/// The name of a rule, in front of a parenthesis.
pub struct Mention {
    name: String,
    file: String,
    line: u32,
}

/// Whether it is worth preprocessing a source that is made of these files and texts.
pub fn may_be_in<'s>(
    paths: impl Iterator<Item = &'s Path>,
    mut texts: impl Iterator<Item = &'s String>,
) -> bool {
    let has_suffix = |text: &str| SUFFIXES.iter().any(|suffix| text.contains(suffix));
    let mut files = paths.filter(|path| path.is_file()).filter_map(|path| std::fs::read(path).ok());
    texts.any(|text| has_suffix(text)) || files.any(|it| has_suffix(&String::from_utf8_lossy(&it)))
}

/// Reads preprocessed source, with its line markers.
pub fn find(preprocessed: &str) -> Vec<Mention> {
    let (mut mentions, mut file, mut line) = (Vec::new(), "", 1);
    for text in preprocessed.lines() {
        if let Some((number, rest)) = text.strip_prefix("# ").and_then(|it| it.split_once(" \"")) {
            (file, line) =
                (rest.rsplit_once('"').map_or(rest, |it| it.0), number.parse().unwrap_or(0));
            continue;
        }
        let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
        let heads = text.split_inclusive('(').filter_map(|head| head.strip_suffix('('));
        let names = heads.filter_map(|head| head.trim_end().rsplit(|it| !is_letter(it)).next());
        let names = names.filter(|name| SUFFIXES.iter().any(|suffix| name.ends_with(suffix)));
        mentions.extend(names.map(|name| Mention { name: name.into(), file: file.into(), line }));
        line += 1;
    }
    mentions
}

/// Adds a function that could not be read for each rule that is missing while its function is not.
pub fn add_missing(module: &mut Module, mentions: Vec<Mention>) {
    for Mention { name, file, line } in mentions {
        let is_defined = |name: &str| {
            module.functions.iter().any(|f| SourceName::parse(f.source_name()).last() == name)
        };
        let mut subjects = SUFFIXES.iter().filter_map(|suffix| name.strip_suffix(suffix));
        if is_defined(&name) || !subjects.any(is_defined) {
            continue;
        }
        let path = file.strip_prefix("./").unwrap_or(&file);
        let known = module.files.iter().position(|it| it.strip_prefix("./").unwrap_or(it) == path);
        let file = known.unwrap_or_else(|| {
            module.files.push(path.into());
            module.files.len() - 1
        });
        let mut rule = Function::new(name, false);
        rule.location = Location { file: file as u32, line, column: 0 };
        rule.origin.fault = Some(FAULT.into());
        module.functions.push(rule);
    }
}
