//! The verdicts of `kerngrad check`.

use crate::sandbox::{LAUNCH, Sandbox};

const PIXELS: &str = "kernel void k(global const float4* in, float gain, global float4* out) {
  float4 p = in[get_global_id(0)];
  float3 colour = p.w > 0.1f ? p.xyz / p.w : p.xyz;
  out[get_global_id(0)] = (float4)(clamp(gain * colour, 0.2f, 1.0f), floor(4 * p.w));
}";

#[test]
fn check_passes_a_kernel_with_branches_clamps_and_steps_in_every_mode() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", PIXELS);
    let line = "check k.cl --global 16 --arg in=random:16 --arg gain=0.8 --arg out=zeros:16";
    for options in ["--primal", "--mode forward --accumulate", "--mode split --seed out=ones:16"] {
        let text = sandbox.ok(&format!("{line} --wrt in,gain {options}"));
        assert!(text.contains("in: ok") && text.contains("gain: ok"), "{text}");
        assert!(text.ends_with("verdict: pass\n"), "{text}");
    }
}

#[test]
fn check_fails_a_branch_whose_derivative_is_not_the_functions() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global float* x) { *x = *x == 1 ? 1 : *x * *x; }");
    for mode in ["forward", "reverse"] {
        let line = format!("check k.cl --global 1 --arg x=ones:1 --mode {mode}");
        sandbox.fails(&line, 1, &["x: wrong: the slope of x by x is ", "not 0", "verdict: FAIL"]);
    }
}

#[test]
fn check_does_not_pass_on_no_evidence() {
    let sandbox = Sandbox::new();
    let idle = format!("check {}", LAUNCH.replace("a=3", "a=0"));
    sandbox.fails(&idle, 1, &["nothing was checked", "verdict: inconclusive"]);
    sandbox.fails(&idle.replace("a=0", "a=nan"), 1, &["4 of 4 numbers are NaN", "inconclusive"]);
}

#[test]
fn check_falls_back_to_split_mode() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global const float* x, global int* n, global float* y) {
                    for (int j = 0; j < 4; j++) y[atomic_inc(n)] = exp(x[j]);
                  }";
    sandbox.write("k.cl", source);
    sandbox.fails("diff k.cl", 1, &["k.cl:2", "split"]);
    let text = sandbox.ok("check k.cl --global 1 --arg x=random:4 --arg n=zeros:1 --arg y=zeros:4");
    assert!(text.contains("split form") && text.ends_with("verdict: pass\n"), "{text}");
}
