//! Has rustc compile `loops.rs`, and holds the places and words of its errors against the marks there.

use std::path::{Path, PathBuf};
use std::process::Command;

const SOURCE: &str = "tests/rejected/loops.rs";

/// Cargo does not tell a test where its library is. Every build of it is beside the test.
fn newest_library(folder: &Path) -> PathBuf {
    let files = folder.read_dir().unwrap().map(|entry| entry.unwrap().path());
    let libraries = files.filter(|file| {
        let name = file.file_name().unwrap().to_string_lossy();
        name.starts_with("libkerngrad_lattice-") && name.ends_with(".rlib")
    });
    libraries.max_by_key(|file| file.metadata().unwrap().modified().unwrap()).unwrap()
}

/// How each error must start, and the words that it must have.
fn marks(source: &str) -> Vec<(String, &str)> {
    let (mut marks, mut last_code) = (Vec::new(), 0);
    for (number, line) in (1..).zip(source.lines()) {
        match line.split_once("^ ").filter(|(indent, _)| indent.trim() == "//") {
            Some((indent, words)) => {
                marks.push((format!("{SOURCE}:{last_code}:{}:", indent.len() + 1), words))
            }
            None => last_code = number,
        }
    }
    marks
}

#[test]
fn each_error_is_at_the_users_own_tokens() {
    let (test, out) = (std::env::current_exe().unwrap(), tempfile::tempdir().unwrap());
    let folder = test.parent().unwrap();
    let output = Command::new(std::env::var_os("RUSTC").unwrap_or("rustc".into()))
        .args([SOURCE, "--edition=2024", "--crate-type=lib", "--emit=metadata"])
        .args(["--error-format=short", "--allow=warnings"])
        .arg(format!("--extern=kerngrad_lattice={}", newest_library(folder).display()))
        .arg(format!("-Ldependency={}", folder.display()))
        .arg(format!("--out-dir={}", out.path().display()))
        .output()
        .unwrap();
    let log = String::from_utf8_lossy(&output.stderr);
    let errors = Vec::from_iter(log.lines().filter(|line| line.starts_with(SOURCE)));
    let marks = marks(include_str!("loops.rs"));
    for (place, words) in &marks {
        let is_found = errors.iter().any(|error| error.starts_with(place) && error.contains(words));
        assert!(is_found, "no error at {place} says \"{words}\":\n{log}");
    }
    assert_eq!(errors.len(), marks.len(), "{log}");
}
