//! The command with a cache of its own. A hit leaves every entry in place, and a miss writes one.

#![cfg(unix)]

use std::collections::BTreeSet;
use std::os::unix::fs::{DirEntryExt, PermissionsExt};
use std::path::PathBuf;
use std::process::{Command, Stdio};

use crate::sandbox::{LAUNCH, Ran, Sandbox};

const KERNEL: &str = "#include \"gain.h\"\nkernel void k(global float* y) { *y = GAIN; }";

struct Cached(Sandbox);

impl Cached {
    fn new() -> Self {
        Self(Sandbox::new())
    }

    fn command(&self, line: &str) -> Command {
        let mut command = self.0.command(line);
        command.env("KERNGRAD_CACHE_DIR", self.0.path("cache"));
        command
    }

    fn entries(&self) -> BTreeSet<(PathBuf, u64)> {
        let entries = self.0.path("cache/compiled").read_dir().into_iter().flatten().flatten();
        entries.map(|entry| (entry.path(), entry.ino())).collect()
    }

    /// What it prints, and whether it wrote to the cache.
    #[track_caller]
    fn outcome(&self, command: &mut Command) -> (String, bool) {
        let before = self.entries();
        let ran = Ran::of(command);
        assert_eq!(ran.status, Some(0), "{ran:#?}");
        (ran.out, self.entries() != before)
    }

    /// The line must give a text with `words`, and then the same from the cache.
    #[track_caller]
    fn misses_once(&self, line: &str, words: &str) {
        let [first, second] = [(); 2].map(|()| self.outcome(&mut self.command(line)));
        assert!(first.0.contains(words) && first.1, "{first:?}");
        assert_eq!(second, (first.0, false));
    }
}

#[test]
fn whatever_changes_the_result_is_a_miss() {
    let cached = Cached::new();
    let write = |name: &str, text: &str| {
        std::fs::create_dir_all(cached.0.path(name).parent().unwrap()).unwrap();
        cached.0.write(name, text);
    };
    let line = "compile k.cl -I first -I second";
    write("k.cl", KERNEL);
    write("second/gain.h", "#define GAIN 11");
    cached.misses_once(line, "11.0f");
    write("second/gain.h", "#define GAIN 12");
    cached.misses_once(line, "12.0f");
    write("first/gain.h", "#ifndef GAIN\n#define GAIN 13\n#endif");
    cached.misses_once(line, "13.0f");
    cached.misses_once(&format!("{line} -D GAIN=14"), "14.0f");
    write("gain.h", "#if __has_include(<more.h>)\n#define GAIN 16\n#else\n#define GAIN 15\n#endif");
    cached.misses_once(line, "15.0f");
    write("third/more.h", "");
    let (text, _) = cached.outcome(cached.command(line).env("CPATH", "third"));
    assert!(text.contains("16.0f"), "{text}");
    write("second/more.h", "");
    cached.misses_once(line, "16.0f");
    write("k.cl", &KERNEL.replace("= GAIN", "= -GAIN"));
    cached.misses_once(line, "-16.0f");
    write("gain.h", "#define NAME \"more.h\"\n#include NAME\n#define GAIN 17");
    assert!(!cached.outcome(&mut cached.command(line)).1, "an include by macro cannot be kept");
}

#[test]
fn a_new_file_beside_a_cuda_source_is_a_miss_for_its_headers_too() {
    let (cached, line) = (Cached::new(), "compile k.cu -I lib");
    std::fs::create_dir_all(cached.0.path("lib/all")).unwrap();
    cached.0.write("k.cu", "#include <all/all.h>\n__global__ void k(float* y) { *y = GAIN; }");
    cached.0.write("lib/all/all.h", "#include \"gain.h\"");
    cached.0.write("lib/gain.h", "#define GAIN 11");
    cached.misses_once(line, "11.0f");
    cached.0.write("gain.h", "#define GAIN 12");
    cached.misses_once(line, "12.0f");
}

#[test]
fn a_hit_runs_no_clang_and_another_clang_is_a_miss() {
    let cached = Cached::new();
    let install = |note: &str| {
        let clang = kerngrad_front::clang_path().unwrap().display();
        let script = format!("#!/bin/sh\n# {note}\necho \"$1\" >>calls\nexec '{clang}' \"$@\"\n");
        cached.0.write("clang", script);
        std::fs::set_permissions(cached.0.path("clang"), PermissionsExt::from_mode(0o700)).unwrap();
    };
    let compilations = || {
        cached.outcome(cached.command("diff scale.cl").env("KERNGRAD_CLANG", "./clang"));
        cached.0.read("calls").lines().filter(|&call| call != "--version").count()
    };
    install("old");
    assert_eq!([compilations(), compilations()], [1, 1]);
    install("updated");
    assert_eq!(compilations(), 2);
}

#[test]
fn derivatives_are_kept_by_request() {
    let cached = Cached::new();
    cached.misses_once("compile scale.cl", "kernel void scale(");
    assert_eq!(cached.entries().len(), 1, "no derivative is generated unasked");
    cached.misses_once("diff scale.cl", "scale_reverse");
    cached.misses_once("diff scale.cl --mode forward", "scale_forward");
    cached.misses_once("explain scale.cl --wrt a", "scale.cl:");
}

#[test]
fn damaged_entries_are_rebuilt_on_every_device() {
    for device in kerngrad::Device::all() {
        let cached = Cached::new();
        let line =
            format!("run {LAUNCH} --mode reverse --seed y=ones:4 --device {}", device.selector());
        cached.misses_once(&line, "6");
        let (text, _) = cached.outcome(&mut cached.command(&line));
        let damage = |(index, (path, _)): (usize, &(PathBuf, u64))| {
            let mut bytes = std::fs::read(path).unwrap();
            let last = bytes.len() - 1;
            if index % 2 == 0 {
                bytes.truncate(last / 2)
            } else {
                bytes[last - 9] ^= 1
            }
            std::fs::write(path, bytes).unwrap();
        };
        let before = cached.entries();
        let has_binary =
            device.platform().contains("Intel") || !device.selector().starts_with("opencl");
        assert_eq!(before.len(), 2 + usize::from(has_binary), "one derivative, on {device}");
        before.iter().enumerate().for_each(damage);
        assert_eq!(cached.outcome(&mut cached.command(&line)).0, text, "on {device}");
        assert!(cached.entries().is_disjoint(&before), "on {device}");
    }
}

#[test]
fn processes_share_it_and_may_be_killed() {
    let cached = Cached::new();
    let start = |_| cached.command("diff scale.cl").stdout(Stdio::piped()).spawn().unwrap();
    let mut children = Vec::from_iter((0..6).map(start));
    for mut victim in children.split_off(4) {
        victim.kill().and_then(|()| victim.wait()).unwrap();
    }
    let (expected, _) =
        cached.outcome(cached.command("diff scale.cl").env("KERNGRAD_CACHE_DIR", ""));
    for child in children {
        assert_eq!(child.wait_with_output().unwrap().stdout, expected.as_bytes());
    }
    assert_eq!(cached.outcome(&mut cached.command("diff scale.cl")), (expected, false));
}

#[test]
fn it_can_be_switched_off_and_need_not_be_writable() {
    let cached = Cached::new();
    let settings = [
        ("KERNGRAD_CACHE_MIB", "0"),
        ("KERNGRAD_CACHE_DIR", ""),
        ("KERNGRAD_CACHE_DIR", "scale.cl"),
    ];
    for (variable, value) in settings {
        let mut command = cached.command("diff scale.cl");
        cached.outcome(command.env("XDG_CACHE_HOME", cached.0.path("home")).env(variable, value));
        assert_eq!(cached.0.files(), ["scale.cl"]);
    }
}
