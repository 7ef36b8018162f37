//! The command, called rightly. Expected values are worked out from the kernels' formulas.

use half::f16;

use crate::devices;
use crate::sandbox::{LAUNCH, Sandbox};

#[test]
fn devices_lists_selectors() {
    let device = devices::any().device();
    let list = Sandbox::new().ok("devices");
    let is_it = |line: &str| line.starts_with(&device.selector()) && line.contains(device.name());
    assert!(list.lines().any(is_it), "{list}");
}

#[test]
fn compiled_source_runs_again_without_its_macros_and_includes() {
    let sandbox = Sandbox::new();
    std::fs::create_dir(sandbox.path("include")).unwrap();
    sandbox.write("include/base.h", "#define BASE 40");
    sandbox.write("K.CL", "#include <base.h>\nkernel void k(global int* y) { *y = BASE + A + B; }");
    sandbox.ok("compile K.CL -I include -DA -D B=1 --std CL2.0 -o out.cl");
    assert_eq!(sandbox.ok("run out.cl --global 1 --arg 0=zeros:1"), "y = [42]\n");
    assert!(sandbox.ok("compile out.cl --emit cuda").contains("__global__"));
    assert!(sandbox.ok("compile out.cl --emit ir").contains("store"));
}

#[test]
fn diff_writes_the_kernels_that_its_plan_launches() {
    let sandbox = Sandbox::new();
    for mode in ["forward", "reverse", "split"] {
        sandbox.ok(&format!("diff scale.cl --mode {mode} -o out.cl"));
        let (source, plan) = (sandbox.read("out.cl"), sandbox.read("out.json"));
        assert_eq!(sandbox.ok(&format!("diff scale.cl --mode {mode}")), source);
        let names =
            plan.split("\"kernel\": \"").skip(2).map(|rest| rest.split('"').next().unwrap());
        let declared = Vec::from_iter(names.map(|name| source.contains(&format!(" {name}("))));
        assert!(!declared.is_empty() && !declared.contains(&false), "{plan}{source}");
        let plan = kerngrad_plan::Plan::from_json(&plan).unwrap();
        assert_eq!(plan.resume.is_empty(), mode != "split");
    }
    assert_eq!(sandbox.files(), ["out.cl", "out.json", "scale.cl"]);
}

#[test]
fn explain_names_the_line_of_an_atomic() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global const float* x, global const int* at, global float* y) {
                    size_t i = get_global_id(0);
                    y[i] = x[at[i]];
                  }";
    sandbox.write("k.cl", source);
    let text = sandbox.ok("explain k.cl");
    let (_, notes) = text.split_once("k.cl:3: y[i] = x[at[i]];\n").expect(&text);
    assert!(notes.lines().any(|line| line.starts_with("    atomic ")), "{text}");
}

#[test]
fn run_prints_each_mode_and_its_time_last() {
    let run = |options: &str| Sandbox::new().ok(&format!("run {LAUNCH} {options}"));
    assert_eq!(run(""), "y = [3, 3, 3, 3]\n");
    assert_eq!(run("--mode forward --wrt a --seed a=0.5"), "d_y = [0.5, 0.5, 0.5, 0.5]\n");
    let both = "y = [3, 3, 3, 3]\nd_x = [6, 6, 6, 6]\n";
    assert_eq!(run("--mode reverse --seed y=ones:4 --primal"), both);
    assert_eq!(run("--mode split --seed y=ones:4 --memory-budget 1M"), both);
    let timed =
        run("--mode reverse --wrt a --seed y=ones:4 --accumulate --arg d_a=ones:1 --time 3");
    let time = timed.strip_prefix("d_a = [5]\nmedian_ms=").expect(&timed);
    assert!(time.trim_end().parse::<f64>().unwrap() >= 0.0);
}

#[test]
fn results_are_shaped_as_their_arguments() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global const half* h, float3 w, float a, global float2* y) {
                    size_t i = get_global_id(0);
                    y[i] = a * vload_half(i, h) * (w.xy + w.z);
                  }";
    sandbox.write("k.cl", source);
    sandbox.save("h.npy", &[1, 2], &[f16::from_f32(1.0), f16::from_f32(2.0)]);
    sandbox.save("w.npy", &[3], &[1.0_f32, 2.0, 3.0]);
    sandbox.save("a.npy", &[], &[2.0_f32]);
    sandbox.ok("run k.cl --global 2 --arg h=h.npy --arg w=w.npy --arg a=a.npy --arg y=zeros:2 \
                --mode reverse --wrt h,w,a --seed y=ones:2 --primal --out new/out");
    let load = |name| sandbox.load::<f32>(&format!("new/out/{name}.npy"));
    assert_eq!(load("y"), (vec![2, 2], vec![8.0, 10.0, 16.0, 20.0]));
    assert_eq!(load("d_h"), (vec![1, 2], vec![18.0, 18.0]));
    assert_eq!(load("d_w"), (vec![3], vec![6.0, 6.0, 12.0]));
    assert_eq!(load("d_a"), (vec![], vec![27.0]));
}

#[test]
fn a_structured_dtype_goes_in_and_comes_out() {
    let sandbox = Sandbox::new();
    let source = "typedef struct { short n; float v[2]; } Item;
                  kernel void k(global Item* p) { p->v[1] *= p->n * p->v[0]; }";
    sandbox.write("k.cl", source);
    let descr = "[('n', '<i2'), ('', '|V2'), ('v', '<f4', (2,))]";
    let words = [3, 2.0_f32.to_bits(), 5.0_f32.to_bits()];
    sandbox.save_raw("p.npy", descr, false, "(1,)", bytemuck::cast_slice(&words));
    sandbox.ok("run k.cl --global 1 --arg p=p.npy --mode reverse --seed p=ones:1 --out .");
    let file = std::fs::read(sandbox.path("d_p.npy")).unwrap();
    let mut data = file.as_slice();
    let header = npyz::NpyHeader::from_reader(&mut data).unwrap();
    assert!(header.dtype().descr().contains("'v'") && header.shape() == [1]);
    assert_eq!(&data[4..], bytemuck::cast_slice::<f32, u8>(&[16.0, 6.0]));
    sandbox.save_raw("q.npy", "[('v', '<f4', (2,)), ('n', '<i4')]", false, "(1,)", &[0; 12]);
    sandbox.fails("run k.cl --global 1 --arg p=q.npy", 2, &["its dtype is"]);
}
