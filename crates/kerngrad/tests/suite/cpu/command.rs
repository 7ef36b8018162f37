//! `--sanitize`, `--threads`, `--emit c`, and the choice of instructions.

use std::process::Command;

use crate::sandbox::{LAUNCH, Ran, Sandbox};

const SHIFT: &str =
    "kernel void shift(global const float4* x, global float* y, int from, int to, int slot) {
  int i = get_global_id(0);
  local float tile[4];
  tile[i + slot] = x[i + from].w;
  barrier(CLK_LOCAL_MEM_FENCE);
  y[i + to] = tile[3 - i];
}
";

#[test]
fn a_checked_build_names_the_memory_the_index_and_the_line() {
    let sandbox = Sandbox::new();
    sandbox.write("shift.cl", SHIFT);
    let line = |[from, to, slot]: [i32; 3]| {
        format!(
            "run shift.cl --device cpu --sanitize --global 4 --arg x=ones:4 --arg y=zeros:4 \
             --arg from={from} --arg to={to} --arg slot={slot}"
        )
    };
    sandbox.ok(&line([0, 0, 0]));
    sandbox.fails(&line([1, 0, 0]), 1, &["load from `x`", "index 4 of 4", "shift.cl:4:"]);
    sandbox.fails(&line([0, -1 << 30, 0]), 1, &["to `y`", "index -1073741824 ", "shift.cl:6:"]);
    sandbox.fails(&line([0, 0, 2]), 1, &["store to `tile`", "index 4 of 4", "shift.cl:4:"]);
    let reverse = format!("{} --mode reverse --seed y=ones:4", line([0, 9, 0]));
    sandbox.fails(&reverse, 1, &["`d_y` is out of bounds", "shift.cl:6:"]);
}

#[test]
fn it_is_listed_and_chosen_where_there_is_no_driver() {
    let sandbox = Sandbox::new();
    let without_drivers = |line: &str| {
        let mut command = sandbox.command("");
        command.args(line.split(' ')).env("OCL_ICD_VENDORS", sandbox.path(""));
        Ran::of(command.env_remove("OCL_ICD_FILENAMES").env("CUDA_VISIBLE_DEVICES", ""))
    };
    assert!(without_drivers("devices").out.contains("cpu:0"));
    let ran = without_drivers(&format!("check {LAUNCH}"));
    assert_eq!(ran.status, Some(0), "{ran:?}");
}

#[test]
fn wrong_settings_are_explained() {
    let sandbox = Sandbox::new();
    sandbox.fails(&format!("run {LAUNCH} --device opencl --sanitize"), 2, &["`cpu` device"]);
    sandbox.fails(&format!("run {LAUNCH} --device cpu --threads 0"), 2, &["--threads"]);
    for variable in ["KERNGRAD_THREADS", "KERNGRAD_CPU_ISA"] {
        let mut command = sandbox.command(&format!("run {LAUNCH} --device cpu"));
        Ran::of(command.env(variable, "many")).assert_failed(2, &[variable, "`many`"]);
    }
    let mut on_default_device = sandbox.command("");
    on_default_device.arg("run").args(LAUNCH.split_whitespace());
    Ran::of(on_default_device.env("KERNGRAD_CPU_ISA", "many")).assert_failed(2, &["`many`"]);
}

#[test]
fn the_plainest_instructions_give_the_same_results() {
    let sandbox = Sandbox::new();
    let line = format!("run {LAUNCH} --device cpu --mode reverse --seed y=ones:4 --out out");
    let ran = Ran::of(sandbox.command(&line).env("KERNGRAD_CPU_ISA", "baseline"));
    assert_eq!(ran.status, Some(0), "{ran:?}");
    assert_eq!(sandbox.load::<f32>("out/d_x.npy").1, [6.0; 4]);
}

#[test]
fn emitted_c_builds_and_runs_under_openmp() {
    const SUM: &str =
        "kernel void sum(global const float* x, local float* part, global float* y, float a) {
      int l = get_local_id(0);
      part[l] = a * exp(x[get_global_id(0)]);
      for (int half_size = get_local_size(0) / 2; half_size > 0; half_size /= 2) {
        barrier(CLK_LOCAL_MEM_FENCE);
        if (l < half_size) part[l] += part[l + half_size];
      }
      if (l == 0) y[get_group_id(0)] = part[0];
    }";
    const HOST: &str = r#"#include "sum.c"
    #include <stdio.h>
    int main(void) {
      float x[192] = {0}, y[3];
      size_t global = 192, local = 64, wrong = 50;
      int status = kerngrad_sum(1, &global, &local, x, 64 * sizeof(float), y, 0.5f);
      printf("%d %g %g %d", status, y[0], y[2], kerngrad_sum(1, &global, &wrong, x, 200, y, 1));
    }"#;
    let sandbox = Sandbox::new();
    sandbox.write("sum.cl", SUM);
    sandbox.write("host.c", HOST);
    sandbox.ok("compile sum.cl --emit c -o sum.c");
    let mut build = Command::new("cc");
    build.current_dir(sandbox.path("")).args(["-O1", "-fopenmp", "host.c", "-lm", "-o", "host"]);
    let built = Ran::of(&mut build);
    assert!(built.status == Some(0) && !built.log.contains("warning"), "{built:?}");
    assert_eq!(Ran::of(&mut Command::new(sandbox.path("host"))).out, "0 32 32 1");
}
