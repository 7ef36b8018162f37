//! Runs LLVM's `opt` with the user's Enzyme plugin.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::Command;

use kerngrad_ir::{Diagnostic, Location};

use super::write::PLACE;
use super::{USE_OWN, needs_heap};

const PLUGIN: &str = "KERNGRAD_ENZYME";
const OPT: &str = "KERNGRAD_OPT";

const FLAGS: &[&str] = &[
    "-S",
    // The front end reads only blocks that have names.
    "-passes=function(sroa),enzyme,globaldce,function(instnamer)",
    // Preparation has already given every float its type, and refused those that hide in integers.
    "-enzyme-loose-types",
    "-enzyme-strong-zero",
];

/// Enzyme may print whole functions before it comes to the point.
const LONGEST_REASON: usize = 200;

fn setting(name: &str) -> Option<OsString> {
    std::env::var_os(name).filter(|value| !value.is_empty())
}

pub fn run(text: &str, location: Location) -> Result<String, Diagnostic> {
    let fault =
        |message: String, help: &str| Diagnostic::new(Location::default(), message).with_help(help);
    let plugin =
        setting(PLUGIN).map(PathBuf::from).filter(|path| path.is_file()).ok_or_else(|| {
            fault(
                format!("`{PLUGIN}` does not name a file"),
                "set it to Enzyme's plugin, `LLVMEnzyme-VERSION.so`",
            )
        })?;
    let opt = setting(OPT).unwrap_or_else(|| opt_for(&plugin).into());
    let help = format!("set `{OPT}` to the `opt` of the LLVM that the plugin was built for");
    let output = launch(&opt, &plugin, text)
        .map_err(|cause| fault(format!("cannot run `{}`: {cause}", opt.display()), &help))?;
    let log = String::from_utf8_lossy(&output.stderr);
    if output.status.success() && !log.contains("error:") {
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    } else if ["load pass", "load library", "Unknown command line", "unknown pass"]
        .iter()
        .any(|it| log.contains(it))
    {
        Err(fault(format!("`{}` cannot use the plugin: {}", opt.display(), reason(&log)), &help))
    } else if log.contains("size of realloc") {
        Err(needs_heap(location))
    } else {
        let reason = reason(&log);
        let verb = if reason.starts_with("Assertion") { "crashes on" } else { "refuses" };
        let location = place_in(&reason).unwrap_or(location);
        // The context is a line of LLVM text that the user has never seen.
        let reason = reason.split(" at context").next().unwrap_or_default();
        Err(Diagnostic::new(location, format!("Enzyme {verb} this kernel: {reason}"))
            .with_help(USE_OWN))
    }
}

/// Enzyme's build names the plugin after its version of LLVM, as distributions name `opt`.
fn opt_for(plugin: &Path) -> String {
    let stem = plugin.file_stem().unwrap_or_default().to_string_lossy();
    let version = stem.rsplit_once('-').and_then(|(_, version)| version.parse::<u32>().ok());
    version.map_or("opt".into(), |version| format!("opt-{version}"))
}

fn launch(opt: &OsString, plugin: &Path, text: &str) -> std::io::Result<std::process::Output> {
    let input = tempfile::NamedTempFile::new()?;
    std::fs::write(&input, text)?;
    let mut load = OsString::from("-load-pass-plugin=");
    load.push(std::path::absolute(plugin)?);
    let mut command = Command::new(opt);
    command
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .arg(load)
        .args(FLAGS)
        .stdin(input.reopen()?)
        .output()
}

/// The most telling lines of what `opt` said.
fn reason(log: &str) -> String {
    let signs = [
        "No reverse pass",
        "No forward mode",
        "No augmented",
        "Cannot ",
        "cannot ",
        "Illegal ",
        "Assertion",
        "error:",
        "ERROR",
    ];
    let start = signs.iter().find_map(|sign| log.find(sign)).unwrap_or(0);
    let lines = log[start..].lines().map(str::trim).filter(|line| !line.is_empty());
    let telling = lines.take(2).take_while(|line| !line.starts_with("PLEASE"));
    let text = Some(Vec::from_iter(telling).join(" ")).filter(|text| !text.is_empty());
    text.as_deref().unwrap_or("it stopped without a message").chars().take(LONGEST_REASON).collect()
}

fn place_in(text: &str) -> Option<Location> {
    let mut numbers = text.split_once(PLACE)?.1.split('.').map(|number| number.parse().ok());
    Some(Location { file: numbers.next()??, line: numbers.next()??, column: 0 })
        .filter(|it| it.is_known())
}
