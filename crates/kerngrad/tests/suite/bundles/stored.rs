use std::process::Command;

use kerngrad::{Bundle, ErrorKind, Mode, Request, Source, Target};

use super::result_of;
use crate::case;

/// It must load in every later release, so it is never written again.
const FIRST_FORMAT: &[u8] = include_bytes!("first_format.kerngrad");

#[test]
fn the_first_format_loads() {
    let bundle = Bundle::from_bytes(FIRST_FORMAT).unwrap();
    assert_eq!(result_of(&bundle), 14.0);
    assert!(bundle.log().contains("warning: kept"));
    let refusal = bundle.kernel("jumps").unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Refused);
    assert!(refusal.location().unwrap().text().unwrap().contains("elsewhere"), "{refusal}");
}

#[test]
fn damaged_bytes_and_later_formats_are_refused() {
    for at in (0..FIRST_FORMAT.len()).step_by(7) {
        let mut changed = FIRST_FORMAT.to_vec();
        changed[at] ^= 4;
        for damaged in [&FIRST_FORMAT[..at], &changed] {
            assert_eq!(Bundle::from_bytes(damaged).unwrap_err().kind(), ErrorKind::Build);
        }
    }
    let error = Bundle::from_bytes(b"kerngrad-bundle 2 \n\xff").unwrap_err();
    assert!(error.message().contains("format 2"), "{error}");
}

/// The cache keeps bundles in this form too, so a build must not depend on whether it was found there.
#[test]
fn a_loaded_bundle_gives_the_same_derivatives() {
    for name in ["basic/math", "control/structs", "control/exits", "cooperative/layer_norm"] {
        let path = case::folder().join(name).with_extension("cl");
        // The clock keeps it out of the cache.
        let built = Source::file(path).unwrap().define("UNUSED", "__TIME__").build().unwrap();
        let [first, second] =
            [Bundle::from_bytes(&built.to_bytes()).unwrap(), built].map(|bundle| {
                let request = Request::new(Mode::Reverse);
                let derivative = bundle.kernel("k").unwrap().derivative(&request).unwrap();
                (
                    derivative.emit(Target::OpenCl).unwrap(),
                    derivative.plan_json(),
                    derivative.notes(),
                )
            });
        assert_eq!(first, second, "{name}");
    }
}

/// It runs itself twice more: as a build script, and as a program on a machine without clang.
#[test]
fn a_bundle_built_ahead_needs_no_clang() {
    const PART: &str = "KERNGRAD_TEST_PART";
    match std::env::var(PART).as_deref() {
        Ok("script") => drop(Source::file("k.cl").unwrap().build_ahead("k").unwrap()),
        Ok(_) => {
            assert_eq!(Source::opencl("").build().unwrap_err().kind(), ErrorKind::Build);
            let bundle = Bundle::from_bytes(&std::fs::read("k.kerngrad").unwrap()).unwrap();
            let derivative = bundle.kernel("k").unwrap().derivative(&Request::new(Mode::Forward));
            assert!(derivative.unwrap().emit(Target::Cuda).unwrap().contains("cosf("));
        }
        Err(_) => {
            let sandbox = crate::sandbox::Sandbox::new();
            sandbox
                .write("k.cl", "#include \"f.h\"\nkernel void k(global float* y) { *y = F(*y); }");
            sandbox.write("f.h", "#warning mind\n#define F sin");
            let run = |part, variable, value| {
                let mut command = Command::new(std::env::current_exe().unwrap());
                command.args([std::thread::current().name().unwrap(), "--exact", "--nocapture"]);
                command.current_dir(sandbox.path("")).env(PART, part).env(variable, value);
                let ran = crate::sandbox::Ran::of(&mut command);
                assert!(ran.out.contains(" 1 passed"), "{ran:#?}");
                ran.out
            };
            let told = run("script", "OUT_DIR", ".");
            for line in ["rerun-if-changed=k.cl", "rerun-if-changed=./f.h", "warning=./f.h:1:2: "] {
                assert!(told.contains(&format!("cargo::{line}")), "{told}");
            }
            run("program", "KERNGRAD_CLANG", "missing");
        }
    }
}
