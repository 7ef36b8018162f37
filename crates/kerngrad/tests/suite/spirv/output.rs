//! The modules that kerngrad writes. The back end's own tests run each built-in that way.

use std::process::Command;

use kerngrad::{Device, Mode, Queue, Request, Source, Target};

use super::producers::succeed;
use super::{is_installed, skip};
use crate::case;
use crate::sandbox::{LAUNCH, Ran, Sandbox};
use crate::trial::faults_of;

const EXAMPLES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../examples");

fn device_with_spirv() -> Option<Device> {
    let device = Device::all().into_iter().find(Device::has_spirv);
    if device.is_none() {
        skip("running SPIR-V, which no driver here takes");
    }
    device
}

fn validate(module: &[u8]) {
    if !is_installed("spirv-val") {
        return skip("spirv-val, which `make test` installs");
    }
    let sandbox = Sandbox::new();
    sandbox.write("module.spv", module);
    succeed(
        Command::new("spirv-val")
            .args(["--target-env", "opencl2.1"])
            .arg(sandbox.path("module.spv")),
    );
}

#[test]
fn modules_are_valid() {
    for case in
        case::chosen("math,vectors,exits,private_array,ticket,subgroup_scan,work_group_collectives")
    {
        let kernel = Source::opencl_file(&case.path).unwrap().build().unwrap().kernel("k").unwrap();
        let request =
            Request::new(Mode::Reverse).wrt(case.positions("wrt")).of(case.positions("of"));
        validate(&kernel.derivative(&request).unwrap().emit_bytes(Target::SpirV).unwrap());
    }
    for text in [include_str!("instructions.cl"), ""] {
        validate(&Source::opencl(text).build().unwrap().emit_bytes(Target::SpirV).unwrap());
    }
}

#[test]
fn images_and_printf_come_back_as_they_went() {
    let text = r#"kernel void k(read_only image2d_t in, write_only image2d_t out, sampler_t given) {
        const sampler_t own = CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR;
        int2 at = (int2)(get_image_channel_order(in), get_image_height(in));
        write_imagef(out, at, read_imagef(in, own, (float2)(0.5f)) + read_imagef(in, given, at));
        printf("%d of %s\n", at.x, "all");
    }"#;
    let bundle = Source::opencl(text).build().unwrap();
    let module = bundle.emit_bytes(Target::SpirV).unwrap();
    validate(&module);
    let again = Source::spirv(module).build().unwrap().emit(Target::OpenCl).unwrap();
    for phrase in [
        "(read_only image2d_t in, write_only image2d_t out, sampler_t given)",
        "CLK_NORMALIZED_COORDS_TRUE | CLK_ADDRESS_REPEAT | CLK_FILTER_LINEAR",
        "= get_image_channel_order(in);",
        "get_image_height(in)",
        "read_imagef(in, given, ",
        "write_imagef(out, ",
        r#"printf("%d of all\n", "#,
    ] {
        assert!(again.contains(phrase), "`{phrase}` is not in:\n{again}");
    }
}

#[test]
fn derivatives_run_as_spirv() {
    let Some(device) = device_with_spirv() else { return };
    let queue = Queue::open(&device.selector()).unwrap().with_spirv().unwrap();
    for case in case::chosen("tridiagonal,softmax,subgroup_shuffle") {
        assert_eq!(faults_of(&case, &queue), [""; 0], "{:?}", case.path);
    }
}

#[test]
fn the_command_hands_spirv_only_to_drivers_that_take_it() {
    let sandbox = Sandbox::new();
    for device in Device::all() {
        let line = format!("run {LAUNCH} --emit spirv --device {} --out out", device.selector());
        if device.has_spirv() {
            sandbox.ok(&line);
            assert_eq!(sandbox.load::<f32>("out/y.npy").1, [3.0; 4]);
        } else {
            sandbox.fails(&line, 2, &["takes no SPIR-V"]);
        }
    }
}

#[test]
fn a_plain_c_host_runs_square_diff() {
    if device_with_spirv().is_none() {
        return;
    }
    let sandbox = Sandbox::new();
    sandbox.write("square_diff.cl", std::fs::read(format!("{EXAMPLES}/square_diff.cl")).unwrap());
    sandbox.ok("compile square_diff.cl --emit spirv -o square_diff.spv");
    let mut cc = Command::new("cc");
    cc.args(["-Wall", "-Wextra", "-Werror"]).arg(format!("{EXAMPLES}/run_spirv.c"));
    succeed(cc.args(["-l:libOpenCL.so.1", "-o"]).arg(sandbox.path("host")));
    let ran = Ran::of(Command::new(sandbox.path("host")).arg(sandbox.path("square_diff.spv")));
    assert_eq!(ran.out, "x = 1 2 3 4\ndx = 2 4 6 4\ny = 1 4 9 16\ndy = 0 0 0 0\n", "{}", ran.log);
}
