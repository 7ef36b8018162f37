//! Each kind of bad input gets its cause named, its exit status, and no file.

use crate::sandbox::{LAUNCH, Ran, Sandbox};

#[test]
fn a_syntax_error_is_shown_at_its_line() {
    let sandbox = Sandbox::new();
    sandbox.write("bad.cl", "kernel void k(global float* x) {\n  x[0] = ;\n}\n");
    sandbox.fails("diff bad.cl -o out.cl", 1, &["bad.cl:2:", "expected expression", "x[0] = ;"]);
}

#[cfg(unix)]
#[test]
fn a_missing_crashing_or_hanging_clang_is_named() {
    let sandbox = Sandbox::new();
    let compile = || sandbox.command("compile scale.cl");
    Ran::of(compile().env_remove("KERNGRAD_CLANG").env("PATH", sandbox.path("")))
        .assert_failed(1, &["clang was not found", "KERNGRAD_CLANG"]);
    Ran::of(compile().env("KERNGRAD_CLANG", "/nowhere/clang"))
        .assert_failed(1, &["/nowhere/clang"]);
    let clang = sandbox.clang_that("kill -SEGV $$");
    Ran::of(compile().env("KERNGRAD_CLANG", clang)).assert_failed(1, &["crashed"]);
    let clang = sandbox.clang_that("exec sleep 600");
    Ran::of(compile().env("KERNGRAD_CLANG", clang).env("KERNGRAD_CLANG_SECONDS", "1"))
        .assert_failed(1, &["did not finish in 1 seconds", "KERNGRAD_CLANG_SECONDS"]);
    // SPIR-V is read without clang, so here the device's build is what hangs.
    sandbox.ok("compile scale.cl --emit spirv -o scale.spv");
    let mut run = sandbox.command(&format!("run {} --device cpu", LAUNCH.replace(".cl", ".spv")));
    Ran::of(run.env("KERNGRAD_CLANG", sandbox.path("clang")).env("KERNGRAD_BUILD_SECONDS", "1"))
        .assert_failed(1, &["in 1 seconds", "KERNGRAD_BUILD_SECONDS"]);
}

#[test]
fn a_missing_driver_or_device_is_named() {
    let sandbox = Sandbox::new();
    let mut without_drivers = sandbox.command(&format!("run {LAUNCH} --device opencl"));
    without_drivers.env("OCL_ICD_VENDORS", sandbox.path("")).env_remove("OCL_ICD_FILENAMES");
    Ran::of(&mut without_drivers).assert_failed(1, &["OpenCL"]);
    sandbox.fails(&format!("run {LAUNCH} --device opencl:no-such-name"), 1, &["no-such-name"]);
    sandbox.fails(&format!("run {LAUNCH} --device vulkan"), 2, &["`vulkan`"]);
}

#[test]
fn unknown_names_are_wrong_calls() {
    let sandbox = Sandbox::new();
    sandbox.write("two.cl", "kernel void one() {}\nkernel void two() {}\n");
    sandbox.write("scale.txt", "");
    sandbox.fails("compile absent.cl", 2, &["cannot read `absent.cl`"]);
    sandbox.fails("compile scale.txt", 2, &["--language"]);
    sandbox.fails("diff scale.cl --kernel other", 2, &["no kernel `other`", "`scale`"]);
    sandbox.fails("diff two.cl", 2, &["--kernel: one, two"]);
    sandbox.fails("diff scale.cl --wrt z", 2, &["no parameter `z`", "`x`, `a`, `y`"]);
    sandbox.fails("diff scale.cl --wrt x,0", 2, &["there already"]);
    sandbox.fails("diff scale.cl --of a", 2, &["`float a` cannot be in `of`"]);
    sandbox.fails("diff scale.cl --disable everything", 2, &["no pass `everything`"]);
    sandbox.fails("diff scale.cl --local 8,0", 2, &["not the size of a work-group"]);
    sandbox.fails("diff scale.cl --mode sideways", 2, &["sideways"]);
    sandbox.fails(&format!("run {LAUNCH} --arg 3=1"), 2, &["no parameter `3`"]);
}

#[test]
fn arguments_and_seeds_must_each_be_given_once() {
    let sandbox = Sandbox::new();
    let reverse = format!("run {LAUNCH} --out out --mode reverse");
    sandbox.fails("run scale.cl --global 4 --arg x=ones:4", 2, &["missing for `float a`"]);
    sandbox.fails(&format!("run {LAUNCH} --arg 1=2"), 2, &["twice"]);
    sandbox.fails(&format!("run {LAUNCH} --seed y=ones:4"), 2, &["without --mode"]);
    sandbox.fails(&reverse, 2, &["--seed is missing for `float* y`"]);
    sandbox.fails(&format!("{reverse} --seed x=ones:4"), 2, &["`x` takes no --seed"]);
    sandbox.fails(&format!("{reverse} --seed y=ones:5"), 2, &["4 elements", "given 5"]);
}

#[test]
fn a_value_must_fit_its_parameter() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global float3* v, uchar n, float a, local float* t) {}");
    sandbox.save("whole.npy", &[4], &[1_i32; 4]);
    sandbox.save("tight.npy", &[4, 3], &[1.0_f32; 12]);
    sandbox.save("odd.npy", &[5], &[1.0_f32; 5]);
    sandbox.save_raw("short.npy", "'<f4'", false, "(4,)", &[0; 9]);
    sandbox.save_raw("vast.npy", "'<f4'", false, "(4294967296, 4294967296, 2)", &[]);
    sandbox.save_raw("complex.npy", "'>c8'", false, "(2,)", &[0; 16]);
    sandbox.write("text.npy", "1 2 3");
    let faults = [
        ("v=whole.npy", "its dtype is int32, and `float3` needs float32"),
        ("v=tight.npy", "pad the last axis"),
        ("v=odd.npy", "no whole number"),
        ("v=short.npy", "do not fill"),
        ("v=vast.npy", "do not fill"),
        ("v=complex.npy", "'>c8'"),
        ("v=text.npy", "not an .npy file"),
        ("v=absent.npy", "cannot be read"),
        ("v=3", "a buffer is"),
        ("v=ones:-1", "not a number of elements"),
        ("v=ones:9999999999999999999", "does not fit in memory"),
        ("n=256", "`uchar` can hold"),
        ("n=1.5", "`uchar` can hold"),
        ("a=1e39", "`float` can hold"),
        ("a=odd.npy", "not that of one `float`"),
        ("t=zeros:4", "local:N"),
    ];
    for (argument, cause) in faults {
        sandbox.fails(&format!("run k.cl --global 1 --arg {argument}"), 2, &[cause]);
    }
}

#[test]
fn a_launch_that_cannot_be_made_is_explained() {
    let sandbox = Sandbox::new();
    sandbox.fails(&format!("run {LAUNCH} --local 3 --out out"), 2, &["multiple of the local size"]);
    let vast = LAUNCH.replace("--global 4", "--global 1048576 --local 1048576");
    sandbox.fails(&format!("run {vast} --out out"), 1, &["smaller local size"]);
    sandbox
        .write("k.cl", "kernel void k(global float* y, local float* t) { t[0] = 1; y[0] = t[0]; }");
    let greedy = "run k.cl --global 1 --arg y=ones:1 --arg t=local:1000000000 --out out";
    sandbox.fails(greedy, 1, &["local memory"]);
}

#[test]
fn a_refusal_shows_the_line_even_in_an_included_file() {
    let sandbox = Sandbox::new();
    sandbox.write("trick.h", "float halved(float v) {\n  return as_float(as_int(v) / 2);\n}\n");
    sandbox
        .write("k.cl", "#include \"trick.h\"\nkernel void k(global float* x) { *x = halved(*x); }");
    sandbox.fails("diff k.cl -o out.cl", 1, &["trick.h:2:", "2 |   return as_float", "^", "help:"]);
    sandbox.write("count.cl", "\nkernel void count(global int* n) { *n += 1; }");
    sandbox.fails("diff count.cl", 1, &["count.cl:2", "no floating-point buffer"]);
}

#[test]
fn no_file_is_written_unless_all_can_be() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("out.json")).unwrap();
    sandbox.fails("diff scale.cl -o out.cl", 1, &["cannot write `out.json`"]);
    sandbox.fails("diff scale.cl -o plan.json", 2, &["share one file"]);
    sandbox.fails("compile scale.cl -o absent/out.cl", 1, &["cannot write"]);
    sandbox.fails("compile scale.cl -o ./scale.cl", 2, &["replace the source"]);
}

#[test]
fn a_closed_standard_output_is_no_failure() {
    let sandbox = Sandbox::new();
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::of(sandbox.command("compile scale.cl").stdout(writer));
    assert_eq!((ran.status, ran.log.as_str()), (Some(0), ""));
}
