//! C11 atomics on `half`, and those whose outcome depends on the order of work-items.

use half::f16;
use kerngrad::{Arguments, Derivative, Error, Mode, Range, Request};

use super::build;
use crate::common::assert_refused_here;
use crate::devices;

#[test]
fn half_atomics_keep_their_neighbours() {
    let bundle = build(
        "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
         kernel void k(global const float* x, global atomic_half* sums, global atomic_half* most) {
             int i = get_global_id(0);
             atomic_fetch_add(sums + i % 3, (half)(x[i] * x[i]));
             atomic_fetch_max(most + 1, (half)x[i]);
         }",
    );
    let (kernel, range) = (bundle.kernel("k").unwrap(), Range::new([6]).local([3]));
    let gradient = kernel.derivative(&Request::new(Mode::Reverse).wrt(["x"]).of(["sums"])).unwrap();
    devices::on_each(|queue| {
        let x = queue.upload(&[1.0_f32, 2.0, 3.0, 6.0, 5.0, 4.0]).unwrap();
        let [sums, most] = [(); 2].map(|()| queue.upload(&[f16::ONE; 4]).unwrap());
        let (d_x, d_sums) =
            (queue.zeros::<f32>(6).unwrap(), queue.upload(&[1.0_f32, 2.0, 3.0, 4.0]).unwrap());
        let arguments = Arguments::new().arg("x", &x).arg("sums", &sums).arg("most", &most);
        let with_shadows = arguments.clone().seed("sums", &d_sums).result("x", &d_x);
        // SAFETY: the buffers are long enough for six work-items.
        unsafe {
            kernel.launch(queue, &range, &arguments).unwrap();
            gradient.launch(queue, &range, &with_shadows).unwrap();
        }
        assert_eq!(sums.read().unwrap(), [38.0, 30.0, 26.0, 1.0].map(f16::from_f32));
        assert_eq!(most.read().unwrap(), [1.0, 6.0, 1.0, 1.0].map(f16::from_f32));
        assert_eq!(d_x.read().unwrap(), [2.0, 8.0, 18.0, 12.0, 20.0, 24.0]);
    });
}

fn differentiate(mode: Mode, statements: &str) -> Result<Derivative, Error> {
    let source = format!(
        "kernel void k(global const float* x, global float* y, global atomic_float* t, global atomic_int* n) {{
             int i = get_global_id(0);
             {statements}
         }}"
    );
    build(&source).kernel("k")?.derivative(&Request::new(mode).wrt(["x"]).of(["y"]))
}

#[test]
fn values_that_atomics_hand_over_are_refused() {
    for statements in [
        "if (i == 0) { y[0] = x[0]; atomic_store(n, 1); }
         else if (atomic_load(n)) y[i] = y[0] * x[i]; // here",
        "if (!atomic_flag_test_and_set((global atomic_flag*)n)) {
             y[0] *= x[i]; // here
             atomic_flag_clear((global atomic_flag*)n);
         }",
        "atomic_store(t + i, x[i]);
         y[i] = atomic_load(t + (i ^ 1)); // here",
    ] {
        assert_refused_here(differentiate(Mode::Split, statements), "hand over");
    }
}

#[test]
fn a_load_that_races_needs_split_mode() {
    let racing = "atomic_fetch_add(n, 1);
        y[i] = x[i] * atomic_load(n); // here";
    assert_refused_here(differentiate(Mode::Reverse, racing), "a second run would differ");
    differentiate(Mode::Split, racing).unwrap();
    for settled in [
        "atomic_fetch_add(n + i, 1); y[i] = x[i] * atomic_load(n + i);",
        "atomic_fetch_add(n, 1); barrier(CLK_GLOBAL_MEM_FENCE); y[i] = x[i] * atomic_load(n);",
    ] {
        differentiate(Mode::Reverse, settled).unwrap();
    }
}
