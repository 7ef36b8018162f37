//! Bundles as bytes.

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

/// Gets any text past the checksum. Gives the number of kernels that are translated, if it loads.
fn open_forged(body: &str) -> Option<usize> {
    let mut checksum = 0xcbf2_9ce4_8422_2325_u64;
    for byte in body.bytes() {
        checksum = (checksum ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3);
    }
    let bytes = format!("kerngrad-bundle 1 {checksum:016x}\n{body}");
    let bundle = Bundle::from_bytes(bytes.as_bytes()).ok()?;
    let translates = |name: &&str| bundle.kernel(name).map_err(|error| error.to_string()).is_ok();
    Some(bundle.kernel_names().filter(translates).count())
}

#[test]
fn no_change_behind_a_right_checksum_causes_a_panic() {
    const ROUNDS: u64 = 600;
    let (_, body) = str::from_utf8(FIRST_FORMAT).unwrap().split_once('\n').unwrap();
    assert_eq!(open_forged(body), Some(1));
    let words = Vec::from_iter(body.split_inclusive([' ', ',', ':', '"', '\\']));
    let translates = |&seed: &u64| {
        let (mut rng, mut changed) = (fastrand::Rng::with_seed(seed), words.clone());
        let at = rng.usize(..words.len());
        let alike = words.iter().filter(|word| word.get(..1) == words[at].get(..1));
        changed[at] = rng.choice(Vec::from_iter(alike.copied().chain([""]))).unwrap();
        open_forged(&changed.concat()) == Some(1)
    };
    let translated = (0..ROUNDS).filter(translates).count() as u64;
    assert!(0 < translated && translated < ROUNDS);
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
