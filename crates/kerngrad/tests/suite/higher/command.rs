//! The command's modes and options for higher derivatives.

use crate::sandbox::{LAUNCH, Sandbox};

#[test]
fn run_saves_each_kind_of_result() {
    let sandbox = Sandbox::new();
    let run = |options: &str| sandbox.ok(&format!("run {LAUNCH} --wrt a,x --out out {options}"));
    let load = |name: &str| sandbox.load::<f32>(&format!("out/{name}.npy"));

    run("--mode hvp --seed y=ones:4 --tangent x=ones:4 --tangent a=0.5 --gradient");
    assert_eq!(
        [load("d_x"), load("gradient_x")],
        [(vec![4], vec![7.0; 4]), (vec![4], vec![6.0; 4])]
    );
    assert_eq!([load("d_a"), load("gradient_a")], [(vec![], vec![8.0]), (vec![], vec![4.0])]);

    run("--mode hessian --seed y=ones:4");
    let (shape, entries) = load("hessian");
    assert_eq!(shape, [5, 5]);
    assert_eq!(entries[..10], [0.0, 2.0, 2.0, 2.0, 2.0, 2.0, 6.0, 0.0, 0.0, 0.0]);

    run("--mode forward --order 3 --seed x=ones:4 --seed a=0.5");
    assert_eq!(load("d_y"), (vec![4], vec![3.0; 4]));
}

#[test]
fn diff_writes_a_plan_with_the_tangents_last() {
    let sandbox = Sandbox::new();
    sandbox.ok("diff scale.cl --mode hvp --gradient -o product.cl");
    let signature = ["cotangent_y", "d_x", "tangent_x", "gradient_x"];
    for text in [sandbox.read("product.cl"), sandbox.read("product.json")] {
        assert!(signature.map(|name| text.find(name).expect(name)).is_sorted(), "{text}");
    }
    assert!(sandbox.ok("explain scale.cl --mode hessian").contains("unit vectors"));
}

#[test]
fn wrong_calls_and_refusals() {
    let sandbox = Sandbox::new();
    let fails =
        |options: &str, phrase| sandbox.fails(&format!("run {LAUNCH} {options}"), 2, &[phrase]);
    fails("--mode hvp --seed y=ones:4", "--tangent is missing for `float* x`");
    fails("--mode hvp --tangent x=ones:4", "--seed is missing");
    fails("--mode hvp --seed y=ones:4 --tangent x=ones:3", "has 4 elements");
    fails("--mode hessian", "--seed is missing");
    fails("--mode reverse --seed y=ones:4 --tangent x=ones:4", "takes no --tangent");
    fails("--mode reverse --seed y=ones:4 --order 2", "only forward mode");
    fails("--mode forward --seed x=ones:4 --order 0", "at least 1");
    fails("--mode hessian --seed y=ones:4 --gradient", "only the mode `hvp`");
    fails("--tangent x=ones:4", "no meaning without --mode");

    let large = "--global 1048576 --arg x=ones:1048576 --arg a=3 --arg y=zeros:1048576";
    let line = format!("run scale.cl {large} --mode hessian --seed y=ones:1048576");
    sandbox.fails(&line, 1, &["1048576 × 1048576", "4.0 TiB", "--mode hvp"]);

    sandbox.write(
        "ticket.cl",
        "kernel void k(global const float* x, global int* n, global float* y) {
           y[atomic_inc(n)] = sin(x[get_global_id(0)]);
         }",
    );
    sandbox.fails("diff ticket.cl --mode hvp", 1, &["ticket.cl:2"]);
}
