//! `check` in every mode: it passes a right derivative, and fails one with a wrong custom rule.

use super::quickly;
use crate::sandbox::Sandbox;

/// `SLOPE` and `CURVATURE` are what the rules claim for `cube` and for its slope.
const RULED: &str = "float square3(float x) { return 3 * x * x; }
float square3_pushforward(float x, float d_x) { return CURVATURE * x * d_x; }
float cube(float x) { return x * x * x; }
float cube_pushforward(float x, float d_x) { return SLOPE * square3(x) * d_x; }
kernel void k(global const float3* x, float a, global float2* y) {
  float3 p = x[get_global_id(0)];
  y[get_global_id(0)] = (float2)(cube(a * p.x) * p.y, sin(p.z) * a);
}";

const LAUNCH: &str = "check k.cl --global 2 --arg x=random:2 --arg a=1.5 --arg y=zeros:2 --wrt x,a";

fn ruled() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", RULED);
    sandbox
}

#[track_caller]
fn passes(sandbox: &Sandbox, line: &str) {
    let text = sandbox.ok(&quickly(line));
    assert!(
        text.ends_with("verdict: pass\n") && text.contains("taken in double"),
        "{line}\n{text}"
    );
}

#[test]
fn first_derivatives_are_checked_in_every_form() {
    let sandbox = ruled();
    for mode in ["reverse --width 3", "jacobian --per-item"] {
        passes(&sandbox, &format!("{LAUNCH} -DSLOPE=1 -DCURVATURE=6 --mode {mode}"));
    }
    for mode in ["forward --width 2", "jacobian"] {
        let line = format!("{LAUNCH} -DSLOPE=1.01f -DCURVATURE=6 --mode {mode}");
        sandbox.fails(
            &quickly(&line),
            1,
            &["x: wrong", "a: wrong", "verdict: FAIL", "custom rule"],
        );
    }
}

#[test]
fn higher_derivatives_are_checked_against_the_one_below() {
    let sandbox = ruled();
    for mode in ["hvp", "hessian", "hessian-diagonal", "forward --order 3"] {
        passes(&sandbox, &format!("{LAUNCH} -DSLOPE=1 -DCURVATURE=6 --mode {mode}"));
    }
    for mode in ["hvp", "forward --order 2"] {
        let line = format!("{LAUNCH} -DSLOPE=1 -DCURVATURE=7 --mode {mode}");
        sandbox.fails(
            &line,
            1,
            &["passes, and the next", "wrong: the slope of d_", "verdict: FAIL"],
        );
    }
    let line = format!("{LAUNCH} -DSLOPE=2 -DCURVATURE=6 --mode hvp");
    sandbox.fails(&quickly(&line), 1, &["the gradient is checked first", "verdict: FAIL"]);
}

#[test]
fn the_hessian_of_a_linear_kernel_passes() {
    let sandbox = Sandbox::new();
    passes(&sandbox, &format!("check {} --wrt a --mode hvp", crate::sandbox::LAUNCH));
}

#[test]
fn the_rule_of_a_bit_trick_is_checked_in_float() {
    let sandbox = Sandbox::new();
    let source = "float twice(float x) { return as_float(as_int(x) + (1 << 23)); }
    float twice_pushforward(float x, float d_x) { return SLOPE * d_x; }
    kernel void k(global const float* x, global float* y) { *y = twice(*x * 3); }";
    sandbox.write("k.cl", source);
    let launch = "k.cl --global 1 --arg x=ones:1 --arg y=zeros:1";
    let text = sandbox.ok(&quickly(&format!("check {launch} -DSLOPE=2")));
    assert!(text.contains("own types: k.cl:1") && text.ends_with("verdict: pass\n"), "{text}");
    sandbox.fails(&quickly(&format!("check {launch} -DSLOPE=2.1f")), 1, &["verdict: FAIL"]);
}
