//! What the tests of several crates share.

#![warn(missing_docs)]

use std::fmt::Display;
use std::io::Write;

/// Says why a test, or a part of one, does not run. The harness hides what a passing test prints
/// with `eprintln!`, so this writes past it, and in one piece since tests run side by side.
pub fn skip(why: impl Display) {
    let notice = format!("skipped: {why}\n");
    std::io::stderr().write_all(notice.as_bytes()).expect("the standard error stream is open");
}
