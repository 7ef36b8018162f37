//! Runs the manual's examples. A page's blocks run in order, in a folder with `examples` and `crates`.
//!
//! | opening fence | the block |
//! |---|---|
//! | `c file:NAME` | is saved under this name, and compiled, under any `std:`, unless it is C for the host |
//! | `c from:PATH` | has only lines of this file, which another test runs |
//! | `sh` | must succeed; with `needs:X`, only where this variable, device or program exists |
//! | `console` | has commands after `$ `, and what they print; `…` is any lines |
//! | `rust`, `python` | is run by `cargo test --doc` or by pytest, so its page must be named there |
//! | `text`, `json` | is no example |

use std::process::Command;

use super::page::{Block, Page, root};
use crate::sandbox::{Ran, Sandbox};
use crate::skip;

/// Commands that build or install the project, as the one that runs this test did.
const BUILDERS: [&str; 4] = ["make ", "cargo ", "pip ", "maturin "];

#[test]
fn every_example_does_what_its_page_says() {
    let fails = |page: &Page| std::panic::catch_unwind(|| run_page(page)).is_err();
    let failed = Vec::from_iter(Page::all().into_iter().filter(fails).map(|page| page.name));
    assert!(failed.is_empty(), "{failed:?}");
}

fn run_page(page: &Page) {
    let sandbox = Sandbox::new();
    std::fs::remove_file(sandbox.path("scale.cl")).unwrap();
    shell(&sandbox, &format!("ln -s '{0}/examples' '{0}/crates' .", root().display()));
    for block in page.blocks() {
        println!("{}:\n{}", page.name, block.text);
        run(page, &block, &sandbox);
    }
}

fn run(page: &Page, block: &Block, sandbox: &Sandbox) {
    if let Some(name) = block.mark("file") {
        sandbox.write(name, format!("{}\n", block.text));
        if !name.ends_with(".c") {
            let standard = block.mark("std").map(|it| format!("--std {it}")).unwrap_or_default();
            sandbox.ok(&format!("compile {name} {standard}"));
        }
    } else if let Some(path) = block.mark("from") {
        let whole = std::fs::read_to_string(root().join(path)).unwrap();
        block.text.lines().for_each(|line| assert!(whole.contains(line.trim()), "{line}"));
    } else if let Some(why) = obstacle(block) {
        skip(format!("an example in {} {why}", page.name));
    } else {
        match block.language {
            "sh" => drop(shell(sandbox, block.text)),
            "console" => replay(sandbox, block.text),
            "rust" => assert!(!block.marks.contains(&"ignore") && is_named(page, "crates", "rs")),
            "python" => assert!(is_named(page, "python/tests", "py")),
            "text" | "json" => {}
            other => panic!("nothing runs this block of `{other}`"),
        }
    }
}

fn obstacle(block: &Block) -> Option<String> {
    let builds = |line: &str| {
        BUILDERS.iter().any(|it| line.starts_with(it) || line.contains(&format!("\" {it}")))
    };
    if block.language == "sh" && block.text.lines().any(builds) {
        return Some("builds the project".into());
    }
    let needed = block.mark("needs")?;
    let exists = std::env::var_os(needed).is_some()
        || kerngrad::Queue::open(needed).is_ok()
        || Command::new(needed).arg("--version").output().is_ok();
    (!exists).then(|| format!("needs {needed}"))
}

fn is_named(page: &Page, folder: &str, ending: &str) -> bool {
    let mut grep = Command::new("grep");
    let file = page.name.rsplit('/').next().unwrap();
    grep.args(["-rqF", &format!("--include=*.{ending}"), &format!("{file}\"")]);
    grep.arg(root().join(folder)).status().unwrap().success()
}

#[track_caller]
fn shell(sandbox: &Sandbox, script: &str) -> String {
    let ran = Ran::of(&mut sandbox.shell(script));
    assert_eq!(ran.status, Some(0), "{}{}", ran.out, ran.log);
    ran.out
}

/// A command may fail here, if it shows its error.
fn replay(sandbox: &Sandbox, transcript: &str) {
    let transcript = format!("\n{}\n", transcript.replace("\\\n", ""));
    for exchange in transcript.split("\n$ ").skip(1) {
        let (command, shown) = exchange.split_once('\n').unwrap_or((exchange, ""));
        let ran = Ran::of(&mut sandbox.shell(&format!("exec 2>&1; {command}")));
        let [shown_lines, lines] =
            [shown, &ran.out].map(|it| Vec::from_iter(it.trim_end().lines()));
        assert!(matches(&shown_lines, &lines), "`{command}` printed:\n{}", ran.out);
        assert_eq!(ran.status == Some(0), !shown.starts_with("error"), "{ran:#?}");
    }
}

fn matches(shown: &[&str], printed: &[&str]) -> bool {
    match (shown, printed) {
        ([gap, rest @ ..], _) if gap.trim() == "…" => {
            (0..=printed.len()).any(|skipped| matches(rest, &printed[skipped..]))
        }
        ([line, shown @ ..], [own, printed @ ..]) => agree(line, own) && matches(shown, printed),
        _ => shown.is_empty() && printed.is_empty(),
    }
}

/// Devices differ in the last digits. A line may be cut short with `…`.
fn agree(shown: &str, printed: &str) -> bool {
    let words = |line| str::split(line, [' ', ',', '[', ']', '%']).filter(|it| !it.is_empty());
    let (shown, mut printed) = (words(shown), words(printed));
    for word in shown {
        let is_same = |own: &str| match (word.parse::<f64>(), own.parse::<f64>()) {
            (Ok(x), Ok(y)) => (x - y).abs() <= 1e-2 * x.abs(),
            _ => word == own,
        };
        if word == "…" || !printed.next().is_some_and(is_same) {
            return word == "…";
        }
    }
    printed.next().is_none()
}
