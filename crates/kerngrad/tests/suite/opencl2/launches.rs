//! Partial groups, `printf`, and what the preprocessor is told.

use kerngrad::{Source, Standard, Target};

use super::build;
use crate::devices;
use crate::sandbox::Sandbox;

#[test]
fn partial_groups_work_in_every_mode_of_the_later_standards() {
    let sandbox = Sandbox::new();
    let device = devices::quickest().device().selector();
    let launch = format!(
        "scale.cl --global 5 --local 4 --arg x=ones:5 --arg a=3 --arg y=zeros:5 --device {device}"
    );
    sandbox.fails(&format!("run {launch}"), 2, &["multiple of the local size", "CL2.0"]);
    let gradient =
        sandbox.ok(&format!("run {launch} --std CL3.0 --mode reverse --wrt a --seed y=ones:5"));
    assert_eq!(gradient.trim(), "d_a = [5]");
    sandbox.ok(&format!("run {launch} --std CL2.0 --mode jacobian --wrt a --out out"));
    assert_eq!(sandbox.load::<f32>("out/jacobian.npy").1, [1.0; 5]);
    sandbox.ok(&format!("check {launch} --std CL2.0"));
}

#[test]
fn each_line_is_printed_once() {
    let sandbox = Sandbox::new();
    // The loops need a counting launch and a replay.
    sandbox.write(
        "chatty.cl",
        r#"kernel void k(global float* x) {
            int i = get_global_id(0), trip = 0;
            float a = x[i];
            do printf("first %d %d\n", i, trip++); while ((a *= a + 1) < 100);
            for (int j = 0; j < 3; j++) a = sin(a), printf("second %v2d\n", (int2)(i, j));
            x[i] = a;
        }"#,
    );
    let device = devices::quickest().device().selector();
    let run = format!("run chatty.cl --global 2 --arg x=ones:2 --device {device}");
    let printed = |options: &str| {
        let out = sandbox.ok(&format!("{run} {options}"));
        let mut lines =
            Vec::from_iter(out.lines().filter(|it| !it.contains('=')).map(String::from));
        lines.sort();
        lines
    };
    let once = printed("");
    assert_eq!((once.len(), once[0].as_str(), once[13].as_str()), (14, "first 0 0", "second 1,2"));
    for mode in [
        "reverse",
        "reverse --primal",
        "reverse --primal --deterministic",
        "forward --primal",
        "split",
    ] {
        assert_eq!(printed(&format!("--seed x=ones:2 --mode {mode}")), once, "{mode}");
    }
    assert_eq!(printed("--mode jacobian --width 1 --primal"), once);
}

#[test]
fn cuda_prints_vectors_lane_by_lane() {
    let bundle =
        build(r#"kernel void k(float2 a, char2 b) { printf("%5.1v2hlf%% %#v2hhx", a, b); }"#);
    let text = bundle.emit(Target::Cuda).unwrap();
    assert!(text.contains(r#"printf("%5.1f,%5.1f%% %#x,%#x""#), "{text}");
}

#[test]
fn opencl_3_has_a_macro_for_each_feature() {
    let features = "generic_address_space program_scope_global_variables atomic_order_acq_rel \
        atomic_order_seq_cst atomic_scope_device atomic_scope_all_devices work_group_collective_functions \
        subgroups fp64 int64 images read_write_images 3d_image_writes pipes device_enqueue \
        ext_fp32_global_atomic_add ext_fp64_local_atomic_min_max";
    let demand = |name| format!("#ifndef __opencl_c_{name}\n#error {name}\n#endif\n");
    let text = String::from_iter(features.split_whitespace().map(demand));
    let text = text + "kernel void k(global int* y) { *y = __OPENCL_C_VERSION__; }";
    let bundle = Source::opencl(text).standard(Standard::Cl30).build().unwrap();
    assert!(bundle.emit(Target::OpenCl).unwrap().contains("300"));
}
