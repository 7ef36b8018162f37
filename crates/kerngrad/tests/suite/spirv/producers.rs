//! The compilers that make SPIR-V of OpenCL C.

use std::path::Path;
use std::process::Command;
use std::sync::LazyLock;

use super::{is_installed, skip};
use crate::sandbox::{Ran, Sandbox};

#[derive(Debug)]
pub struct Producer {
    clang: String,
    /// llvm-spirv, unless clang's own back end is used.
    translator: Option<String>,
}

static PRODUCERS: LazyLock<Vec<Producer>> = LazyLock::new(|| {
    let translated = (14..=40).rev().find_map(|version| {
        let (clang, translator) = (format!("clang-{version}"), format!("llvm-spirv-{version}"));
        (is_installed(&translator) && is_installed(&clang))
            .then_some(Producer { clang, translator: Some(translator) })
    });
    let places =
        |version| [format!("clang-{version}"), format!("/usr/lib/llvm-{version}/bin/clang")];
    let direct = (22..=40).rev().flat_map(places).find(|clang| is_installed(clang));
    if translated.is_none() {
        skip("modules from llvm-spirv, which `make test` installs with its clang");
    }
    if direct.is_none() {
        skip("modules from clang's own back end, which need clang 22 or newer");
    }
    translated.into_iter().chain(direct.map(|clang| Producer { clang, translator: None })).collect()
});

impl Producer {
    pub fn all() -> &'static [Self] {
        &PRODUCERS
    }

    /// Only llvm-spirv writes lines and debug information.
    pub fn with_debug_information() -> Option<&'static Self> {
        PRODUCERS.iter().find(|producer| producer.translator.is_some())
    }

    pub fn compile_text(&self, text: &str, flags: &str) -> Vec<u8> {
        let sandbox = Sandbox::new();
        sandbox.write("kernel.cl", text);
        self.compile(&sandbox.path("kernel.cl"), flags)
    }

    pub fn compile(&self, source: &Path, flags: &str) -> Vec<u8> {
        let sandbox = Sandbox::new();
        let (bitcode, module) = (sandbox.path("module.bc"), sandbox.path("module.spv"));
        let mut clang = Command::new(&self.clang);
        clang.args(["-c", "-w"]).args(flags.split_whitespace()).arg(source);
        match &self.translator {
            None => succeed(clang.args(["--target=spirv64", "-o"]).arg(&module)),
            Some(translator) => {
                // llvm-spirv 15 does not read the opaque pointers that its clang writes by default.
                if self.clang == "clang-15" {
                    clang.args(["-Xclang", "-no-opaque-pointers"]);
                }
                succeed(clang.args(["--target=spir64", "-emit-llvm", "-o"]).arg(&bitcode));
                succeed(Command::new(translator).arg(&bitcode).arg("-o").arg(&module));
            }
        }
        std::fs::read(module).unwrap()
    }
}

#[track_caller]
pub fn succeed(command: &mut Command) {
    let ran = Ran::of(command);
    assert_eq!(ran.status, Some(0), "{command:?}\n{}{}", ran.out, ran.log);
}
