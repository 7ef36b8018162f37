//! Autotuning. Whichever variant wins, the results are those of the kernels' formulas.

use std::path::PathBuf;

use crate::sandbox::{LAUNCH, Ran, Sandbox};

/// What the command printed, and its line about the choice.
fn tuned(sandbox: &Sandbox, line: &str) -> (String, String) {
    let mut command = sandbox.command(&format!("run {line} --autotune"));
    let ran = Ran::of(command.env("KERNGRAD_CACHE_DIR", sandbox.path("cache")));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    (ran.out, ran.log)
}

fn entries(sandbox: &Sandbox) -> Vec<PathBuf> {
    let folder = std::fs::read_dir(sandbox.path("cache/tuning")).unwrap();
    folder.map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn trials_leave_no_trace_in_kept_or_accumulated_results() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global float* x, float a, global int* calls) {
                    size_t i = get_global_id(0);
                    x[i] = a * x[i] * x[i];
                    calls[i] += 1;
                  }";
    sandbox.write("k.cl", source);
    for mode in ["reverse --primal", "split"] {
        let launch = "k.cl --global 2 --arg x=ones:2 --arg a=3 --arg calls=zeros:2 --seed x=ones:2";
        let line = format!("{launch} --mode {mode} --wrt x,a --accumulate --arg d_x=ones:2");
        let (out, choice) = tuned(&sandbox, &line);
        assert_eq!(out, "x = [3, 3]\ncalls = [1, 1]\nd_x = [7, 7]\nd_a = [2]\n");
        assert!(choice.starts_with("autotune: ") && choice.contains("timed now"), "{choice}");
    }
}

#[test]
fn a_winner_is_remembered_for_its_shape_unless_its_file_is_damaged() {
    let sandbox = Sandbox::new();
    let line = format!("{LAUNCH} --mode reverse --seed y=ones:4");
    let expect = |line: &str, phrase: &str| {
        let (out, choice) = tuned(&sandbox, line);
        assert!(
            out.starts_with("d_x = [6, 6, 6, 6]\n") && choice.contains(phrase),
            "{out}{choice}"
        );
        assert_eq!(choice.lines().count(), 1, "{choice}");
    };
    expect(&format!("{line} --time 2"), "timed now");
    expect(&line, "remembered");

    let [entry] = &entries(&sandbox)[..] else { panic!("one shape has one file") };
    let written = |version: u32, pass: &str| {
        let time = r#"{"secs": 1, "nanos": 0}"#;
        let figures = format!(r#""usual": {time}, "fastest": {time}, "variants": 2"#);
        format!(r#"{{"version": {version}, "switched": ["{pass}"], {figures}}}"#)
    };
    std::fs::write(entry, written(1, "checkpoint")).unwrap();
    expect(&line, "`checkpoint` off, 1000.000 ms");
    for damaged in [written(2, "checkpoint"), written(1, "no such pass"), "{\"vers".into()] {
        std::fs::write(entry, damaged).unwrap();
        expect(&line, "timed now");
    }
    expect(&format!("{line} --local 2"), "timed now");
    assert_eq!(entries(&sandbox).len(), 2);
}

#[test]
fn a_cache_that_cannot_be_written_is_no_fault() {
    let sandbox = Sandbox::new();
    sandbox.write("cache", "a file in place of the folder");
    let (out, _) = tuned(&sandbox, &format!("{LAUNCH} --mode forward --seed x=ones:4"));
    assert_eq!(out, "d_y = [6, 6, 6, 6]\n");
}

#[test]
fn only_a_derivative_whose_bits_may_vary_is_tuned() {
    let exact = format!("run {LAUNCH} --mode reverse --seed y=ones:4 --deterministic --autotune");
    Sandbox::new().fails(&exact, 2, &["cannot be autotuned"]);
    Sandbox::new().fails(&format!("run {LAUNCH} --autotune"), 2, &["--autotune has no meaning"]);
}
