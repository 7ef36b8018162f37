//! Enzyme as the engine. Finite differences judge its derivatives.

use crate::sandbox::{LAUNCH, Ran, Sandbox};

const PLUGIN: &str = "KERNGRAD_ENZYME";

const KERNELS: &str = "constant float weights[3] = {0.25f, 0.5f, 0.25f};
typedef struct { int count; float gain; } Gain;
kernel void shared(global const float* x, float a, global float* y) {
  size_t i = get_global_id(0);
  float4 v = (float4)(x[0], x[i], x[(i + 1) % 8], a);
  y[i] += x[i] > 0.5f ? tanh(length(v)) : dot(sin(v), v.wzyx) / (1 + a);
}
kernel void tiled(global const float* x, Gain a, global float* y) {
  local float tile[6];
  int i = get_global_id(0), own = get_local_id(0);
  tile[own + 1] = x[i] * x[i];
  tile[0] = tile[5] = x[7];
  barrier(CLK_LOCAL_MEM_FENCE);
  float sum = 0;
  for (int j = 0; j < 3; j++) sum += weights[j] * exp(tile[own + j]);
  y[i] = a.count * a.gain * sum;
}
kernel void recurrence(global const float* x, float a, global float* y) {
  float v = x[get_global_id(0)];
  for (int j = TRIPS; j > 0; j--) v += 0.1f * sin(a * v + j);
  y[get_global_id(0)] = v;
}
kernel void special(global const float* x, global float* y) {
  *y = tgamma(*x);
}";

#[test]
fn derivatives_and_refusals_of_a_real_plugin() {
    if std::env::var_os(PLUGIN).is_none() {
        return crate::skip(format!("{PLUGIN} names no Enzyme plugin"));
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", KERNELS);
    let check = "check k.cl --engine enzyme --global 8 --local 4 --arg x=random:8 --arg y=random:8 --wrt x,a";
    for kernel in ["shared --arg a=0.7", "tiled --arg a=2,0.7", "recurrence --arg a=0.7"] {
        for mode in ["reverse", "forward"] {
            sandbox.ok(&format!("{check} -DTRIPS=20 --mode {mode} --kernel {kernel}"));
        }
    }
    let diff = "diff k.cl --engine enzyme -DTRIPS=get_num_groups(0) --kernel";
    sandbox.fails(&format!("{diff} recurrence"), 1, &["heap"]);
    sandbox.fails(
        &format!("{diff} special --mode forward"),
        1,
        &["Enzyme refuses", "tgamma", "k.cl:24"],
    );
}

#[test]
fn what_is_missing_is_named() {
    let sandbox = Sandbox::new();
    let fails = |options: &str, plugin: &str, phrase: &str| {
        let mut command = sandbox.command(&format!("run {LAUNCH} --engine enzyme {options}"));
        command.env(PLUGIN, plugin).env("KERNGRAD_OPT", sandbox.path("absent"));
        Ran::of(&mut command).assert_failed(1, &[phrase]);
    };
    fails("--mode reverse --seed y=ones:4", "", "`KERNGRAD_ENZYME` does not name a file");
    fails("--mode reverse --seed y=ones:4", "scale.cl", "set `KERNGRAD_OPT`");
    fails("--mode split --seed y=ones:4", "", "only plain forward and reverse");
    sandbox.fails(&format!("run {LAUNCH} --engine enzyme"), 2, &["--engine"]);
}
