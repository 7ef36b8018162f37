//! Build options as applications already spell them for their drivers.

use crate::{Error, Result, Source, Standard};

/// These permit what kerngrad need not do, so the exact result that it gives instead is right.
const PERMISSIONS: &[&str] = &[
    "-cl-denorms-are-zero",
    "-cl-fast-relaxed-math",
    "-cl-finite-math-only",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-uniform-work-group-size",
    "-cl-unsafe-math-optimizations",
    "--use_fast_math",
    "-use_fast_math",
    "-ffast-math",
    "-O0",
    "-O1",
    "-O2",
    "-O3",
    "-g",
    "-w",
];

impl Source {
    /// Applies options as `clBuildProgram` takes them: `-D`, `-I` and `-cl-std=`, parted by spaces
    /// outside double quotes. Those that only allow a faster or less exact result, such as
    /// `-cl-fast-relaxed-math` and `-O3`, have no effect. Any other is an error.
    pub fn options(mut self, options: &str) -> Result<Self> {
        let mut words = words(options)?.into_iter();
        while let Some(word) = words.next() {
            let mut operand = |joined: &str| match joined {
                "" => words.next().ok_or_else(|| Error::usage(format!("`{word}` needs a value"))),
                _ => Ok(joined.to_owned()),
            };
            if let Some(joined) = word.strip_prefix("-D") {
                let definition = operand(joined)?;
                let (name, value) = definition.split_once('=').unwrap_or((&definition, "1"));
                self = self.define(name, value);
            } else if let Some(joined) = word.strip_prefix("-I") {
                self = self.include_dir(operand(joined)?);
            } else if let Some(standard) = word.strip_prefix("-cl-std=").and_then(Standard::named) {
                self = self.standard(standard);
            } else if !PERMISSIONS.contains(&word.as_str()) {
                return Err(Error::usage(format!("the build option `{word}` is not known"))
                    .with_help("kerngrad takes -D, -I, and -cl-std= with CL1.2, CL2.0 or CL3.0"));
            }
        }
        Ok(self)
    }
}

/// `\"` is a quote that stays in the word.
fn words(line: &str) -> Result<Vec<String>> {
    let (mut words, mut is_quoted) = (vec![String::new()], false);
    let mut characters = line.chars().peekable();
    while let Some(character) = characters.next() {
        let last = words.len() - 1;
        match character {
            '\\' => words[last].push(characters.next_if_eq(&'"').unwrap_or('\\')),
            '"' => is_quoted = !is_quoted,
            _ if character.is_whitespace() && !is_quoted => words.push(String::new()),
            _ => words[last].push(character),
        }
    }
    if is_quoted {
        return Err(Error::usage(format!("a quote is not closed in the options `{line}`")));
    }
    words.retain(|word| !word.is_empty());
    Ok(words)
}
