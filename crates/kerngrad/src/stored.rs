//! Bundles as bytes, for programs that ship without clang.
//!
//! The format is a line `kerngrad-bundle VERSION CHECKSUM` and then JSON, with the module as IR
//! text. Later releases must open it: add only fields that have a default, or raise the version and
//! keep reading the older ones.

use std::path::{Path, PathBuf};

use kerngrad_front::{DeviceVariable, Reading};
use kerngrad_ir::{Diagnostic, Location};
use serde::{Deserialize, Serialize};

use crate::bundle::Contents;
use crate::{Bundle, Error, ErrorKind, Result, Source};

const SIGNATURE: &str = "kerngrad-bundle";
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Stored {
    module: String,
    refused: Vec<Refusal>,
    names: Vec<(String, String)>,
    /// The kernel, position, symbol and size of each.
    #[serde(default)]
    device_variables: Vec<(String, usize, String, u64)>,
    #[serde(default)]
    has_partial_groups: bool,
    log: String,
    text: String,
    include_files: Vec<(String, String)>,
}

#[derive(Serialize, Deserialize)]
struct Refusal {
    kernel: String,
    /// The file, line and column.
    location: [u32; 3],
    message: String,
    help: Option<String>,
}

impl Contents {
    pub fn to_bytes(&self) -> Vec<u8> {
        let Self { reading, text, include_files } = self;
        let Reading {
            module,
            refused,
            names,
            device_variables,
            has_partial_groups,
            log,
            included: _,
        } = reading;
        let variable = |it: DeviceVariable| (it.kernel, it.position, it.symbol, it.bytes);
        let refusal = |(kernel, diagnostic): (String, Diagnostic)| {
            let Diagnostic { location: Location { file, line, column }, message, help } =
                diagnostic;
            Refusal { kernel, location: [file, line, column], message, help }
        };
        let stored = Stored {
            module: format!("{module:#}"),
            refused: refused.iter().cloned().map(refusal).collect(),
            names: names.clone(),
            device_variables: device_variables.iter().cloned().map(variable).collect(),
            has_partial_groups: *has_partial_groups,
            log: log.clone(),
            text: text.clone(),
            include_files: include_files.clone(),
        };
        let body = serde_json::to_string(&stored).expect("a bundle has no maps");
        format!("{SIGNATURE} {VERSION} {}\n{body}", checksum(&body)).into()
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let Stored {
            module,
            refused,
            names,
            device_variables,
            has_partial_groups,
            log,
            text,
            include_files,
        } = serde_json::from_str(body(bytes)?).map_err(unreadable)?;
        let refusal = |Refusal { kernel, location: [file, line, column], message, help }| {
            (kernel, Diagnostic { location: Location { file, line, column }, message, help })
        };
        let (module, refused) =
            (module.parse().map_err(unreadable)?, refused.into_iter().map(refusal));
        let variable =
            |(kernel, position, symbol, bytes)| DeviceVariable { kernel, position, symbol, bytes };
        let device_variables = device_variables.into_iter().map(variable).collect();
        let reading = Reading {
            module,
            refused: refused.collect(),
            names,
            device_variables,
            has_partial_groups,
            log,
            included: Vec::new(),
        };
        Ok(Self { reading, text, include_files })
    }
}

fn body(bytes: &[u8]) -> Result<&str> {
    let rest = bytes.strip_prefix(SIGNATURE.as_bytes());
    let rest = rest.ok_or_else(|| unreadable("it does not start as one does"))?;
    let damaged = || unreadable("it is damaged or cut short");
    let mut parts = rest.splitn(2, |&byte| byte == b'\n').map(|part| str::from_utf8(part).ok());
    let mut header = parts.next().flatten().ok_or_else(damaged)?.split_whitespace();
    match header.next().and_then(|version| version.parse().ok()).ok_or_else(damaged)? {
        VERSION => {}
        other => {
            return Err(unreadable(format!(
                "it has format {other}, and this kerngrad reads {VERSION}"
            )));
        }
    }
    parts.next().flatten().filter(|body| header.eq([checksum(body)])).ok_or_else(damaged)
}

/// 64-bit FNV-1a: the standard library's hash may change between releases.
fn checksum(text: &str) -> String {
    let step = |hash: u64, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    format!("{:016x}", text.bytes().fold(0xcbf2_9ce4_8422_2325, step))
}

fn unreadable(cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorKind::Build, format!("this is no bundle that kerngrad can load: {cause}"))
        .with_help("store it again with this version of kerngrad")
}

impl Bundle {
    /// The bundle in a form that this and later versions [load](Self::from_bytes) without clang. It
    /// holds the source text too, for messages.
    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.to_bytes()
    }

    /// Loads a [stored](Self::to_bytes) bundle.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Contents::from_bytes(bytes).map(Self::new)
    }
}

impl Source {
    /// For a build script: builds the bundle, and stores it for
    /// [`include_bundle!`](crate::include_bundle) under `name`. Cargo is told of the warnings, and
    /// to run the script again when the source or a file that it includes changes.
    ///
    /// ```no_run
    /// kerngrad::Source::file("kernels/wave.cl")?.build_ahead("wave")?;
    /// # Ok::<(), kerngrad::Error>(())
    /// ```
    pub fn build_ahead(&self, name: &str) -> Result<Bundle> {
        let folder = std::env::var_os("OUT_DIR").map(PathBuf::from).ok_or_else(|| {
            Error::usage("`build_ahead` is for build scripts, where Cargo sets OUT_DIR")
                .with_help("elsewhere, save what `Bundle::to_bytes` gives")
        })?;
        let watch = |path: &Path| println!("cargo::rerun-if-changed={}", path.display());
        self.path.as_deref().map(watch);
        let bundle = self.build()?;
        bundle.0.reading.included.iter().for_each(|path| watch(path));
        bundle.log().lines().for_each(|line| println!("cargo::warning={line}"));
        let path = folder.join(format!("{name}.kerngrad"));
        std::fs::write(&path, bundle.to_bytes()).map_err(|cause| {
            Error::new(ErrorKind::Build, format!("cannot write `{}`: {cause}", path.display()))
        })?;
        Ok(bundle)
    }
}

/// Embeds the bundle that the build script [stored](crate::Source::build_ahead) under this name,
/// and loads it, giving a `Result<Bundle>`.
#[macro_export]
macro_rules! include_bundle {
    ($name:literal) => {
        $crate::Bundle::from_bytes(include_bytes!(concat!(
            env!("OUT_DIR"),
            "/",
            $name,
            ".kerngrad"
        )))
    };
}
