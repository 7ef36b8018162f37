//! The command, run in a folder of its own.

use std::path::{Path, PathBuf};
use std::process::Command;

use npyz::WriterBuilder;

use crate::devices;

/// What `run` and `check` need for [`SCALE`].
pub const LAUNCH: &str = "scale.cl --global 4 --arg x=ones:4 --arg a=3 --arg y=zeros:4";

const SCALE: &str = "kernel void scale(global const float* x, float a, global float* y) {
  size_t i = get_global_id(0);
  y[i] = a * x[i] * x[i];
}
";

pub struct Sandbox(tempfile::TempDir);

#[derive(Debug)]
pub struct Ran {
    pub status: Option<i32>,
    pub out: String,
    pub log: String,
}

impl Sandbox {
    /// Starts with the file `scale.cl`.
    pub fn new() -> Self {
        let sandbox = Self(tempfile::tempdir().unwrap());
        sandbox.write("scale.cl", SCALE);
        sandbox
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    pub fn files(&self) -> Vec<String> {
        let entries = std::fs::read_dir(self.0.path()).unwrap();
        let mut names =
            Vec::from_iter(entries.map(|it| it.unwrap().file_name().into_string().unwrap()));
        names.sort();
        names
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::write(self.path(name), contents).unwrap();
    }

    pub fn read(&self, name: &str) -> String {
        std::fs::read_to_string(self.path(name)).unwrap()
    }

    pub fn save<T: npyz::AutoSerialize + Copy>(&self, name: &str, shape: &[u64], values: &[T]) {
        let file = std::fs::File::create(self.path(name)).unwrap();
        let options = npyz::WriteOptions::new().default_dtype().shape(shape);
        let mut writer = options.writer(file).begin_nd().unwrap();
        writer.extend(values.iter().copied()).unwrap();
        writer.finish().unwrap();
    }

    /// Saves any header, however wrong.
    pub fn save_raw(&self, name: &str, descr: &str, is_fortran: bool, shape: &str, data: &[u8]) {
        let order = if is_fortran { "True" } else { "False" };
        let header =
            format!("{{'descr': {descr}, 'fortran_order': {order}, 'shape': {shape}, }}\n");
        let length = (header.len() as u16).to_le_bytes();
        self.write(name, [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat());
    }

    pub fn load<T: npyz::Deserialize>(&self, name: &str) -> (Vec<u64>, Vec<T>) {
        let file = npyz::NpyFile::new(std::fs::File::open(self.path(name)).unwrap()).unwrap();
        (file.shape().to_vec(), file.into_vec().unwrap())
    }

    /// A program that gives a version as clang does, and otherwise runs `script`.
    #[cfg(unix)]
    pub fn clang_that(&self, script: &str) -> PathBuf {
        let version = "*version) echo clang version 19.1.0";
        self.write("script", format!("#!/bin/sh\ncase $1 in {version};; *) {script};; esac\n"));
        // A file that this process wrote may still be open in a child that another test is starting.
        let copy = Command::new("install").args(["script", "clang"]).current_dir(&self.0).status();
        assert!(copy.unwrap().success());
        self.path("clang")
    }

    /// The command for a line of words. A launch that names no device gets one of the tests'.
    pub fn command(&self, line: &str) -> Command {
        let mut command = Command::new(executable());
        command.current_dir(self.0.path()).args(line.split_whitespace());
        if (line.starts_with("run") || line.starts_with("check")) && !line.contains("--device") {
            command.args(["--device", &devices::any().device().selector()]);
        }
        command
    }

    /// A script in which `kerngrad` is the command.
    pub fn shell(&self, script: &str) -> Command {
        let mut command = Command::new("sh");
        let preamble = r#"kerngrad() { "$0" "$@"; }"#;
        command.args(["-ec", &format!("{preamble}\n{script}")]).arg(executable());
        command.current_dir(self.0.path());
        command
    }

    /// What the command prints, where it must succeed.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = Ran::of(&mut self.command(line));
        assert_eq!(ran.status, Some(0), "{line}\n{}{}", ran.out, ran.log);
        ran.out
    }

    /// The command must fail with this status, say all of this, and leave no file.
    #[track_caller]
    pub fn fails(&self, line: &str, status: i32, phrases: &[&str]) {
        let before = self.files();
        Ran::of(&mut self.command(line)).assert_failed(status, phrases);
        assert_eq!(self.files(), before, "{line}");
    }
}

impl Ran {
    pub fn of(command: &mut Command) -> Self {
        let output = command.output().unwrap();
        let [out, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        Self { status: output.status.code(), out, log }
    }

    #[track_caller]
    pub fn assert_failed(&self, status: i32, phrases: &[&str]) {
        let text = format!("{}{}", self.out, self.log);
        assert!(self.status == Some(status) && !text.contains("internal error"), "{self:#?}");
        for phrase in phrases {
            assert!(text.contains(phrase), "`{phrase}` is not in:\n{text}");
        }
    }
}

/// The one beside the test binary, if both were copied somewhere.
fn executable() -> PathBuf {
    let beside = std::env::current_exe().unwrap().with_file_name("kerngrad");
    if beside.is_file() { beside } else { Path::new(env!("CARGO_BIN_EXE_kerngrad")).into() }
}
