//! `--width` and `--mode jacobian` on the command line.

use half::f16;

use crate::devices;
use crate::sandbox::{LAUNCH, Sandbox};

#[track_caller]
fn save(sandbox: &Sandbox, line: &str) {
    sandbox.ok(&format!("{line} --out . --device {}", devices::quickest().device().selector()));
}

#[test]
fn seeds_and_results_have_a_leading_axis() {
    let sandbox = Sandbox::new();
    sandbox.save("dx.npy", &[2, 4], &[1.0_f32, 2.0, 3.0, 4.0, 0.0, 0.0, 0.0, 0.0]);
    let forward = format!("run {LAUNCH} --mode forward --wrt x,a --width 2 --seed a=0,5");
    save(&sandbox, &format!("{forward} --seed x=dx.npy"));
    let due = vec![6.0, 12.0, 18.0, 24.0, 5.0, 5.0, 5.0, 5.0];
    assert_eq!(sandbox.load::<f32>("d_y.npy"), (vec![2, 4], due));
    save(&sandbox, &format!("run {LAUNCH} --mode reverse --wrt a --width 2 --seed y=dx.npy"));
    assert_eq!(sandbox.load::<f32>("d_a.npy"), (vec![2], vec![10.0, 0.0]));

    sandbox.save("turned.npy", &[4, 2], &[0.0_f32; 8]);
    sandbox.fails(&format!("{forward} --seed x=turned.npy"), 2, &["[4, 2]", "leading axis"]);
    sandbox.fails(&format!("{forward} --seed x=ones:4"), 2, &["have 8, not 4"]);
    sandbox.fails("diff scale.cl --width 0", 2, &["from 1 to 64"]);
}

#[test]
fn shared_factors_keep_signs_and_the_range_of_floats() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "terms.cl",
        "kernel void k(global const float* x, global float* y) {
           float a = x[0], b = x[1];
           y[0] = a * b - (3 * (a * a) - (b * b * b - a * sin(b)));
           y[1] = 1 / (1 + exp(-30 * b));
         }",
    );
    sandbox.save("x.npy", &[2], &[0.5_f32, -2.0]);
    let launch = "terms.cl --global 1 --arg x=x.npy --arg y=zeros:2";
    save(&sandbox, &format!("run {launch} --mode jacobian"));
    let (sine, cosine) = (-2.0_f64).sin_cos();
    let due = [-5.0 - sine, 12.5 - 0.5 * cosine, 0.0, 30.0 * (-60.0_f64).exp()];
    for (found, due) in sandbox.load::<f32>("jacobian.npy").1.into_iter().zip(due) {
        assert!((f64::from(found) - due).abs() <= 1e-5 * due.abs(), "{found} is not {due}");
    }
}

#[test]
fn a_lane_need_not_be_aligned_as_the_kernel_casts_it() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "cast.cl",
        "kernel void k(global const float* x, global float* y) {
           *(global float4*)y = 2 * *(global const float4*)x;
         }",
    );
    let launch = "cast.cl --global 1 --arg x=ones:5 --arg y=zeros:5";
    save(&sandbox, &format!("run {launch} --mode forward --width 2 --seed x=ones:10"));
    assert_eq!(sandbox.load::<f32>("d_y.npy").1, [2.0, 2.0, 2.0, 2.0, 0.0].repeat(2));
}

#[test]
fn columns_are_the_floats_of_each_argument_in_the_order_named() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "mixed.cl",
        "typedef struct { int count; float mass; double charge; } Body;
         kernel void k(global const Body* bodies, global const half* h, float3 v, Body b,
                       global const float3* w, global float* y) {
           y[0] = bodies[1].count * bodies[1].mass + 3 * bodies[0].charge + 4 * vload_half(1, h);
           y[1] = 5 * v.z + 6 * b.charge + 7 * w[0].y;
         }",
    );
    sandbox.save("h.npy", &[2], &[f16::ONE; 2]);
    let args =
        "--arg bodies=ones:2 --arg h=h.npy --arg v=1 --arg b=1 --arg w=ones:1 --arg y=zeros:2";
    let due = [
        [0.0, 4.0, 0.0, 3.0, 1.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 5.0, 0.0, 6.0, 0.0, 7.0, 0.0, 0.0],
    ];
    // Reverse mode is the cheaper, but blocks with shared inputs take forward mode.
    for (how, shape) in [("", vec![2, 15]), ("--per-item=1", vec![1, 2, 15])] {
        let wanted = format!("--mode jacobian --wrt h,bodies,v,b,w {how}");
        save(&sandbox, &format!("run mixed.cl --global 1 {args} {wanted}"));
        assert_eq!(sandbox.load::<f64>("jacobian.npy"), (shape, due.concat()));
    }
}

#[test]
fn all_rows_belong_to_one_run_where_atomics_decide_positions() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "queue.cl",
        "kernel void k(global const float* x, global int* used, global float* y) {
           float v = x[get_global_id(0)];
           y[atomic_inc(used)] = v * v;
         }",
    );
    let x = Vec::from_iter((1..=12_u8).map(f32::from));
    sandbox.save("x.npy", &[12], &x);
    let launch = "queue.cl --global 12 --local 1 --arg x=x.npy --arg used=zeros:1 --arg y=zeros:12";
    save(&sandbox, &format!("run {launch} --mode jacobian --primal"));
    let row = |y: f32| x.iter().map(move |&x| if x * x == y { 2.0 * x } else { 0.0 });
    let due = Vec::from_iter(sandbox.load::<f32>("y.npy").1.into_iter().flat_map(row));
    assert_eq!(sandbox.load::<f32>("jacobian.npy").1, due);
    assert_eq!(sandbox.load::<i32>("used.npy").1, [12]);
    assert!(sandbox.ok("explain queue.cl --mode jacobian").contains("one recorded run"));
}

#[test]
fn a_matrix_too_large_is_refused_with_its_size_and_the_alternative() {
    let sandbox = Sandbox::new();
    let launch = "scale.cl --global 1000000 --arg x=zeros:1000000 --arg a=3 --arg y=zeros:1000000";
    let phrases = ["1000000 × 1000000 floats", "3.6 TiB", "--per-item"];
    sandbox.fails(&format!("run {launch} --mode jacobian --out ."), 1, &phrases);
    sandbox.fails(&format!("run {LAUNCH} --mode jacobian --accumulate"), 2, &["overwritten"]);
    sandbox.fails("diff scale.cl --per-item", 2, &["only a Jacobian"]);
    sandbox.fails("diff scale.cl --mode jacobian --per-item --shared y", 2, &["not in `wrt`"]);
}

#[test]
fn a_written_jacobian_has_both_modes_and_binds_the_matrix_last() {
    let sandbox = Sandbox::new();
    sandbox.ok("diff scale.cl --mode jacobian -o jacobian.cl");
    let source = sandbox.read("jacobian.cl");
    assert!(source.contains("void scale_forward(") && source.contains("void scale_reverse("));
    let plan = kerngrad_plan::Plan::from_json(&sandbox.read("jacobian.json")).unwrap();
    let names = Vec::from_iter(plan.bindings.iter().map(|binding| binding.name.as_str()));
    assert_eq!(names, ["x", "a", "y", "jacobian"]);
}
