//! The modes `error` and `numerical` of the command, and `check` in `double`.

use super::{U, assert_close, quickly};
use crate::common::widened;
use crate::sandbox::{LAUNCH, Sandbox};

#[test]
fn error_comes_as_a_table_as_json_and_as_arrays() {
    let sandbox = Sandbox::new();
    let table = sandbox.ok(&quickly(&format!("run {LAUNCH} --mode error --out out")));
    for phrase in ["3.58e-7", "100.0%", "scale.cl:3: y[i] = a * x[i] * x[i];", "float y"] {
        assert!(table.contains(phrase), "{table}");
    }
    assert_close(&widened(&sandbox.load("out/error_y.npy").1), &[6.0 * U; 4], 1e-6);
    let text = sandbox.ok(&quickly(&format!("run {LAUNCH} --mode error --json")));
    assert_eq!(text, sandbox.read("out/error.json"));
    let report: serde_json::Value = serde_json::from_str(&text).unwrap();
    let y = &report["outputs"][0];
    assert_eq!([&report["version"], &y["lines"][0]["line"], &y["bounded"]], [1, 3, 4]);
    assert_close(&[y["worst"]["bound"].as_f64().unwrap()], &[6.0 * U], 1e-6);
}

#[test]
fn diff_writes_the_kernels_and_the_plan_of_the_bounds() {
    let sandbox = Sandbox::new();
    sandbox.ok("diff scale.cl --mode error -o out.cl");
    let plan = kerngrad_plan::Plan::from_json(&sandbox.read("out.json")).unwrap();
    let names = Vec::from_iter(plan.bindings.iter().map(|it| it.name.as_str()));
    assert_eq!(names, ["x", "a", "y", "chosen_y", "error_y", "sources_y"]);
    assert!(sandbox.ok("compile out.cl --emit ir").contains("kernel scale_error_y_reverse("));
}

#[test]
fn numerical_gives_what_its_seeds_ask_for() {
    let sandbox = Sandbox::new();
    let run = |options: &str| {
        sandbox.ok(&quickly(&format!("run {LAUNCH} --mode numerical --wrt x,a {options}")))
    };
    let text = run("--seed y=ones:4");
    assert!(
        text.starts_with("d_x = [6, 6, 6, 6]\nerror_d_x = [") && text.contains("d_a = [4]"),
        "{text}"
    );
    for option in ["--seed", "--tangent"] {
        run(&format!("{option} x=ones:4 {option} a=0.5 --out ."));
        assert_eq!(sandbox.load::<f32>("d_y.npy"), (vec![4], vec![6.5; 4]));
        assert!(sandbox.load::<f32>("error_d_y.npy").1.iter().all(|it| (0.0..1e-5).contains(it)));
    }
    run("--out .");
    let (shape, matrix) = sandbox.load::<f64>("jacobian.npy");
    assert_eq!(shape, [4, 5]);
    assert_close(&matrix[5..10], &[0.0, 6.0, 0.0, 0.0, 1.0], 1e-10);
}

#[test]
fn options_of_other_modes_are_refused() {
    let sandbox = Sandbox::new();
    for (options, phrase) in [
        ("--mode error --accumulate", "--accumulate"),
        ("--mode error --seed x=ones:4", "`x` takes no --seed"),
        ("--mode error --seed y=ones:5", "has 4 elements"),
        ("--mode numerical --autotune", "--autotune"),
        ("--mode numerical --wrt x,a --seed a=1", "missing for `float* x`"),
        ("--mode reverse --seed y=ones:4 --json", "--json"),
        ("--no-widen", "--no-widen"),
    ] {
        sandbox.fails(&format!("run {LAUNCH} {options}"), 2, &[phrase]);
    }
    sandbox.fails("diff scale.cl --mode numerical", 2, &["run --mode numerical"]);
    sandbox.fails(&format!("check {LAUNCH} --mode error"), 2, &["run --mode error"]);
}

#[test]
fn check_confirms_in_double_what_float_cannot_measure() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global const float* x, global float* y) {
                    y[get_global_id(0)] = 1e6f + sin(x[get_global_id(0)]);
                  }";
    sandbox.write("k.cl", source);
    let line = "check k.cl --global 8 --arg x=random:8 --arg y=zeros:8";
    let text = sandbox.ok(&quickly(line));
    assert!(text.contains("taken in double") && text.contains("x: ok: 8 slopes agree\n"), "{text}");
    sandbox.fails(&quickly(&format!("{line} --no-widen")), 1, &["verdict: inconclusive"]);
}
