//! C programs, built against an installation as its pkg-config file describes it.

#![cfg(target_os = "linux")]

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::process::Command;

use kerngrad::Device;

const OPENCL: &str = "-l:libOpenCL.so.1";

struct Installation(tempfile::TempDir);

fn own_file(name: &str) -> PathBuf {
    let built_in = Path::new(env!("CARGO_MANIFEST_DIR"));
    if built_in.is_dir() { built_in } else { Path::new("crates/capi") }.join(name)
}

#[track_caller]
fn output_of(command: &mut Command) -> String {
    let output = command.output().unwrap_or_else(|error| panic!("{command:?}: {error}"));
    let [out, log] = [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
    // Oclgrind names the kernel in every complaint.
    assert!(output.status.success() && !log.contains("\tKernel:"), "{command:?}\n{out}{log}");
    out.trim().into()
}

impl Installation {
    fn new() -> Self {
        let library = std::env::current_exe().unwrap().with_file_name("libkerngrad_c.so");
        let prefix = tempfile::tempdir().unwrap();
        output_of(Command::new(own_file("install.sh")).arg(library).arg(prefix.path()));
        Self(prefix)
    }

    fn pkg_config(&self, options: &[&str]) -> String {
        let mut command = Command::new("pkg-config");
        let folder = self.0.path().join("lib/pkgconfig");
        output_of(command.env("PKG_CONFIG_PATH", folder).args(options).arg("kerngrad"))
    }

    /// `before` and `after` are options that stand on either side of the file.
    fn build(&self, before: &[&str], file: &str, after: &[&str]) {
        let mut command = Command::new("cc");
        command.args(["-Wall", "-Wextra", "-Werror"]).args(before).arg(own_file(file));
        command.args(self.pkg_config(&["--cflags", "--libs"]).split_whitespace()).args(after);
        output_of(command.arg("-o").arg(self.0.path().join("program")));
    }

    fn run(&self, arguments: &[&str]) -> String {
        let others = std::env::var_os("LD_LIBRARY_PATH").unwrap_or_default();
        let folders = [self.0.path().join("lib")].into_iter().chain(std::env::split_paths(&others));
        let mut command = Command::new(self.0.path().join("program"));
        command.env("LD_LIBRARY_PATH", std::env::join_paths(folders).unwrap());
        output_of(command.env("OCLGRIND_DATA_RACES", "1").args(arguments))
    }
}

/// The index and name of each OpenCL platform, all of which are taken to have a device.
fn platforms() -> Vec<(String, String)> {
    let devices = Device::all().into_iter().filter(|it| it.selector().starts_with("opencl"));
    let mut names = Vec::from_iter(devices.map(|device| device.platform().to_owned()));
    names.dedup();
    assert!(!names.is_empty(), "the tests need an OpenCL driver");
    names.into_iter().enumerate().map(|(index, name)| (index.to_string(), name)).collect()
}

#[test]
fn the_opencl_example_gives_the_gradient_of_a_x_squared() {
    let installed = Installation::new();
    installed.build(&["-std=c99", "-pedantic"], "examples/opencl.c", &[OPENCL]);
    for (index, name) in platforms() {
        assert_eq!(installed.run(&[&index]), "d_x = 6 12 18 24, d_a = 30", "on {name}");
    }
}

#[test]
fn the_cpu_example_gives_the_gradient_of_x_squared() {
    let installed = Installation::new();
    installed.build(&["-std=c99", "-pedantic"], "examples/cpu.c", &[]);
    assert_eq!(installed.run(&[]), "d_x = 2 4 6");
}

#[test]
fn the_cuda_example_gives_the_gradient_of_x_cubed() {
    let installed = Installation::new();
    if Device::all().iter().any(|device| device.selector().starts_with("cuda")) {
        installed.build(&["-std=c99"], "examples/cuda.c", &["-l:libcuda.so.1"]);
        assert_eq!(installed.run(&[]), "x = 1 8 27 64, d_x = 3 12 27 48");
    } else {
        installed.build(&["-std=c99", "-c"], "examples/cuda.c", &[]);
        kerngrad_testing::skip("there is no CUDA device to run the example on");
    }
}

#[test]
fn source_and_plans_come_out_and_wrong_calls_are_reported() {
    let installed = Installation::new();
    installed.build(&["-std=c99", "-pedantic"], "tests/without_device.c", &[]);
    assert_eq!(installed.run(&[]), installed.pkg_config(&["--modversion"]));
}

#[test]
fn plans_run_on_every_kind_of_the_callers_memory() {
    let installed = Installation::new();
    installed.build(&["-std=c99"], "tests/own_memory.c", &[OPENCL]);
    for (index, name) in platforms() {
        let kinds = installed.run(&[&index]);
        println!("on {name}: {kinds}");
        let has_all = kinds == "cl_mem svm usm allocator";
        assert!(kinds.ends_with("allocator") && (has_all || !name.contains("Intel")), "{kinds}");
    }
}

#[test]
fn the_header_declares_exactly_what_the_library_exports() {
    let header = std::fs::read_to_string(own_file("include/kerngrad.h")).unwrap();
    let before_brackets = header.split('(').filter_map(|text| text.rsplit(' ').next());
    let declared = BTreeSet::from_iter(before_brackets.filter(|it| it.starts_with("kerngrad_")));
    let installed = Installation::new();
    let mut command = Command::new("nm");
    command
        .args(["--dynamic", "--defined-only"])
        .arg(installed.0.path().join("lib/libkerngrad.so"));
    let symbols = output_of(&mut command);
    let exported = symbols.lines().filter_map(|line| line.rsplit(' ').next());
    assert_eq!(declared, exported.collect());
}
