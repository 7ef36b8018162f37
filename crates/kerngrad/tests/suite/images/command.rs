//! Images and samplers on the command line.

use super::assert_close;
use crate::devices;
use crate::sandbox::Sandbox;

const SHIFT: &str =
    "kernel void k(read_only image2d_t in, sampler_t s, float by, write_only image2d_t out) {
  int2 p = (int2)(get_global_id(0), get_global_id(1));
  float4 colour = read_imagef(in, s, (float2)(p.x + by, p.y + 0.6f));
  write_imagef(out, p, colour * colour);
}";

fn sandbox() -> (Sandbox, String) {
    let sandbox = Sandbox::new();
    sandbox.write("shift.cl", SHIFT);
    let device = devices::quickest().device().selector();
    (sandbox, format!("shift.cl --global 3,2 --device {device} --arg by=0.75"))
}

#[test]
fn files_give_the_formats_and_results_keep_their_shapes() {
    let (sandbox, launch) = sandbox();
    sandbox.save("in.npy", &[2, 3], &[0.1_f32, 0.2, 0.3, 0.4, 0.5, 0.6]);
    sandbox.save("out.npy", &[2, 3, 4], &[0_u8; 24]);
    sandbox.ok(&format!(
        "run {launch} --arg in=in.npy --arg out=out.npy --image out=bgra --arg s=CLK_FILTER_NEAREST \
         --mode reverse --primal --seed out=ones:3x2 --out results"
    ));
    let (shape, written) = sandbox.load::<u8>("results/out.npy");
    assert_eq!((&shape[..], &written[..8]), (&[2, 3, 4][..], &[0, 0, 3, 255, 0, 0, 10, 255][..]));
    let (shape, slopes) = sandbox.load::<f32>("results/d_in.npy");
    assert_eq!(shape, [2, 3]);
    assert_close("slopes", &slopes, &[0.2, 0.4, 0.6, 0.8, 1.0, 1.2], 1e-6);
}

#[test]
fn check_passes_through_rounded_channels() {
    let (sandbox, launch) = sandbox();
    for mode in ["reverse", "jacobian"] {
        let report = sandbox.ok(&format!(
            "check {launch} --mode {mode} --wrt in,by --arg in=random:3x2 --image in=rg,half \
             --arg out=zeros:3x2 --image out=rg,unorm8 --arg s=clamp,linear"
        ));
        assert!(report.contains("in: ok") && report.contains("by: ok"), "{report}");
    }
}

#[test]
fn wrong_images_and_samplers_are_wrong_calls() {
    let (sandbox, launch) = sandbox();
    sandbox.save("line.npy", &[3], &[0.0_f32; 3]);
    sandbox.save("five.npy", &[1, 1, 5], &[0.0_f32; 5]);
    sandbox.save("empty.npy", &[0, 3], &[0.0_f32; 0]);
    sandbox.save("vast.npy", &[1, 1, 4], &[1e39_f64; 4]);
    sandbox.save("words.npy", &[1, 1], &[0_i32]);
    for (words, phrase) in [
        ("in=line.npy --arg s=linear", "its shape [3]"),
        ("in=five.npy --arg s=linear", "its shape [1, 1, 5]"),
        ("in=empty.npy --arg s=linear", "not the extent"),
        ("in=vast.npy --arg s=linear", "does not fit in `float`"),
        ("in=words.npy --arg s=linear", "needs floating-point"),
        ("in=zeros:6 --arg s=linear", "WxH"),
        ("in=zeros:3x2 --arg s=cubic", "`cubic` is not a flag"),
        ("in=zeros:3x2 --arg s=linear,nearest", "an earlier flag"),
        ("in=zeros:3x2 --arg s=linear --arg in_width=9", "comes from the shape"),
        ("in=zeros:3x2 --arg s=linear --image in=cmyk", "neither"),
        ("in=zeros:3x2 --arg s=linear --image by=r", "takes no --image"),
    ] {
        sandbox.fails(&format!("run {launch} --arg out=zeros:3x2 --arg {words}"), 2, &[phrase]);
    }
}

#[test]
fn multisample_images_are_refused_by_name() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "msaa.cl",
        "#pragma OPENCL EXTENSION cl_khr_gl_msaa_sharing : enable
         kernel void k(read_only image2d_msaa_t image, global float4* y) {
           y[0] = read_imagef(image, (int2)(0), 1);
         }",
    );
    sandbox.fails("compile msaa.cl --std CL2.0", 1, &["multisample", "msaa.cl:2"]);
}
