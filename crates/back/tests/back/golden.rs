//! One input, a golden output for each dialect, each accepted by a real compiler.

use std::io::Write;
use std::process::{Command, Stdio};

use kerngrad_back::{SubGroups, Target, emit};
use kerngrad_ir::Module;

use crate::support::assert_nvrtc_accepts;

const ON_NVIDIA: &[&str] =
    &["--target=nvptx64-nvidia-nvcl", "-Wno-unused-function", "-D__NV_CL_C_VERSION=120"];

fn source(text: &str, target: Target) -> String {
    emit(&text.parse::<Module>().unwrap().functions, &target).unwrap()
}

fn assert_clang_accepts(source: &str, options: &[&str]) {
    let versions = (16..40).rev().map(|version| format!("clang-{version}"));
    let mut names =
        std::env::var("KERNGRAD_CLANG").into_iter().chain(versions).chain(["clang".into()]);
    let spawn = |name| {
        let common =
            ["-xcl", "-cl-std=CL1.2", "--target=spir64", "-fsyntax-only", "-Wall", "-Werror"];
        let mut command = Command::new(name);
        command.args(common).args(options).arg("-").stdin(Stdio::piped()).stderr(Stdio::piped());
        command.spawn().ok()
    };
    let mut clang = names.find_map(spawn).expect("the tests need clang; `make test` installs it");
    clang.stdin.take().unwrap().write_all(source.as_bytes()).unwrap();
    let output = clang.wait_with_output().unwrap();
    assert!(output.status.success(), "{}\n{source}", String::from_utf8_lossy(&output.stderr));
}

fn assert_golden(name: &str, source: &str) {
    insta::with_settings!({snapshot_path => "golden", prepend_module_to_snapshot => false, omit_expression => true}, {
        insta::assert_snapshot!(name, source);
    });
}

fn check(name: &str, text: &str) {
    let (opencl, cuda) = (source(text, Target::OPENCL), source(text, Target::CUDA));
    assert_clang_accepts(&opencl, &[]);
    assert_clang_accepts(&opencl, ON_NVIDIA);
    assert_nvrtc_accepts(&cuda);
    assert_golden(&format!("{name}.cl"), &opencl);
    assert_golden(&format!("{name}.cu"), &cuda);
}

#[test]
fn control_flow() {
    check("control", include_str!("golden/control.ir"));
}

#[test]
fn memory_and_vectors() {
    check("memory", include_str!("golden/memory.ir"));
}

#[test]
fn cooperation() {
    let text = include_str!("golden/cooperation.ir");
    check("cooperation", text);
    let on = |sub_groups| source(text, Target { sub_groups, ..Target::OPENCL });
    assert_clang_accepts(&on(SubGroups::Warps), ON_NVIDIA);
    assert_clang_accepts(&on(SubGroups::Intel), &["-cl-no-stdinc", "-include", "opencl-c.h"]);
    assert_clang_accepts(&on(SubGroups::Khronos), &["-cl-std=CL2.0"]);
}

#[test]
fn images() {
    let opencl = source(include_str!("golden/images.ir"), Target::OPENCL);
    assert_clang_accepts(&opencl, &[]);
    assert_golden("images.cl", &opencl);
}
