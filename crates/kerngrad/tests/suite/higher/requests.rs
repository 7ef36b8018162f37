//! Second derivatives by each kind of argument, and with each option of a request.

use half::f16;
use kerngrad::{Argument, Arguments, ErrorKind, Items, Kernel, Mode, Range, Request};

use crate::common::kernel_2_0;
use crate::devices::{self, on_each};
use crate::probe::{Probe, assert_close};

/// The Hessian of `model`, by central differences.
fn hessian_of(model: impl Fn(&[f64]) -> f64, point: &[f64]) -> Vec<f64> {
    const STEP: f64 = 1e-4;
    let entry = |at: usize| {
        let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(s, t)| {
            let mut moved = point.to_vec();
            moved[at / point.len()] += s * STEP;
            moved[at % point.len()] += t * STEP;
            s * t * model(&moved)
        });
        corners.iter().sum::<f64>() / (4.0 * STEP * STEP)
    };
    (0..point.len().pow(2)).map(entry).collect()
}

fn hessian(kernel: &Kernel, request: &Request, range: &Range, arguments: &Arguments) -> Vec<f64> {
    let derivative = kernel.derivative(request).unwrap_or_else(|error| panic!("{error}"));
    let matrix = derivative.matrix(devices::quickest(), range, arguments).unwrap();
    // SAFETY: each test sizes the buffers for its kernel.
    unsafe { derivative.launch_into(&matrix, devices::quickest(), range, arguments) }.unwrap();
    matrix.read().unwrap()
}

#[test]
fn values_structs_halves_and_buffers_that_are_updated() {
    let kernel = kernel_2_0(
        "typedef struct { int n; float c; } Settings;
         kernel void k(global float* x, float2 a, Settings s, global half* h, global float* same) {
           size_t i = get_global_id(0);
           s.c *= s.c * s.n;
           x[i] = sin(x[i] * a.x) * s.c;
           vstore_half(vload_half(i, h) * x[i] * a.y, i, h);
         }",
    );
    let queue = devices::quickest();
    let seed = || queue.upload(&[1.0_f32, -2.0]).unwrap();
    let arguments = Arguments::new()
        .arg("x", &queue.upload(&[0.5_f32, 1.5]).unwrap())
        .arg("a", Argument::value([0.75_f32, 2.0]))
        .arg("s", Argument::untyped_value(&[3_i32.to_ne_bytes(), 0.5_f32.to_ne_bytes()].concat()))
        .arg("h", &queue.upload(&[1.25, -0.5].map(f16::from_f32)).unwrap())
        .arg("same", &queue.upload(&[7.0_f32, 8.0]).unwrap());
    let arguments = arguments.seed("x", &seed()).seed("h", &seed()).seed("same", &seed());
    let request =
        Request::new(Mode::Hessian).wrt(["x", "a", "s", "h", "same"]).of(["x", "h", "same"]);
    let model = |p: &[f64]| {
        let item =
            |i: usize| (p[i] * p[2]).sin() * 3.0 * p[4] * p[4] * (1.0 + p[5 + i] * p[3]) + p[7 + i];
        item(0) - 2.0 * item(1)
    };
    let want = hessian_of(model, &[0.5, 1.5, 0.75, 2.0, 0.5, 1.25, -0.5, 7.0, 8.0]);
    assert_close("Hessian", &hessian(&kernel, &request, &Range::new([2]), &arguments), &want);
}

#[test]
fn one_buffer_passed_twice_is_one_variable() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global const float* w, global float* y) {
           y[0] = x[0] * x[0] * w[1];
           y[1] = x[0] * w[1];
         }",
    );
    let (queue, range) = (devices::quickest(), Range::new([1]));
    let (x, seed) =
        (queue.upload(&[2.0_f32, 3.0]).unwrap(), queue.upload(&[1.0_f32, 0.5]).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("w", &x).arg("y", &x).seed("y", &seed);
    let want = hessian_of(|p| p[0] * p[0] * p[1] * (1.0 + 0.5 * p[1]), &[2.0, 3.0]);
    assert_close(
        "Hessian",
        &hessian(&kernel, &Request::new(Mode::Hessian), &range, &arguments),
        &want,
    );
    assert_eq!(x.read().unwrap(), [2.0, 3.0]);
}

#[test]
fn several_products_share_a_gradient_and_may_be_added_to() {
    let kernel = kernel_2_0(
        "kernel void k(global float* x, float a) { size_t i = get_global_id(0); x[i] *= a * x[i]; }",
    );
    let request = Request::new(Mode::Hvp).wrt(["x", "a"]).width(2).gradient(true);
    for request in [request.clone(), request.deterministic(true)] {
        let derivative = kernel.derivative(&request.accumulate(true).keep_primal(true)).unwrap();
        let queue = devices::quickest();
        let upload = |values: &[f32]| queue.upload(values).unwrap();
        let x = upload(&[1.0, 2.0]);
        let [d_x, d_a, gradient_x, gradient_a] = [4, 2, 2, 1].map(|len| upload(&vec![100.0; len]));
        let arguments = (Arguments::new().arg("x", &x).arg("a", 3.0_f32))
            .seed("x", &upload(&[1.0, 10.0]))
            .tangent("x", &upload(&[1.0, 1.0, 0.0, 0.0]))
            .tangent("a", &upload(&[0.0, 1.0]))
            .result("x", &d_x)
            .result("a", &d_a)
            .gradient("x", &gradient_x)
            .gradient("a", &gradient_a);
        // SAFETY: each of the two work-items touches its own element.
        unsafe { derivative.launch(queue, &Range::new([2]), &arguments) }.unwrap();
        let found = [x, d_x, d_a, gradient_x, gradient_a].map(|it| it.read().unwrap());
        let due: [&[f32]; 5] = [
            &[3.0, 12.0],
            &[106.0, 160.0, 102.0, 140.0],
            &[142.0, 100.0],
            &[106.0, 220.0],
            &[141.0],
        ];
        assert_eq!(found, due);
    }
}

#[test]
fn diagonals_and_blocks() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global float* y) {
           size_t i = get_global_id(0);
           y[i] = x[2 * i] * x[2 * i] * x[2 * i + 1] + x[2 * i + 1] * x[2 * i + 1];
         }",
    );
    let (queue, range, x) = (devices::quickest(), Range::new([2]), [1.0, 2.0, 3.0, 4.0]);
    let probe = Probe { kernel: &kernel, queue, range, x: &x, outputs: 2 };
    let [whole, diagonal] = [Mode::Hessian, Mode::HessianDiagonal].map(Request::new);
    let gives = |request| probe.second_derivatives(request, &[1.0, 10.0]).unwrap();
    assert_eq!(gives(diagonal.clone()), (vec![4], vec![4.0, 2.0, 80.0, 20.0]));
    assert_eq!(gives(diagonal.per_item(Items::new())), (vec![2, 2], vec![4.0, 2.0, 80.0, 20.0]));
    let blocks = vec![4.0, 2.0, 2.0, 2.0, 80.0, 60.0, 60.0, 20.0];
    assert_eq!(gives(whole.clone().per_item(Items::new())), (vec![2, 2, 2], blocks));

    let refusal = |items| {
        probe.second_derivatives(whole.clone().per_item(items), &[1.0; 2]).unwrap_err().to_string()
    };
    assert!(refusal(Items::new().planar(true)).contains("not independent"));
    assert!(refusal(Items::new().shared(["x"])).contains("all items share `x`"));
}

#[test]
fn the_winner_of_an_atomic_maximum_in_local_memory() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global float* y) {
           local float best; int l = get_local_id(0);
           if (l == 0) best = 0;
           barrier(CLK_LOCAL_MEM_FENCE);
           volatile local uint* bits = (volatile local uint*)&best; uint old;
           do old = atomic_or(bits, 0);
           while (atomic_cmpxchg(bits, old, as_uint(fmax(as_float(old), x[l] * x[l]))) != old);
           barrier(CLK_LOCAL_MEM_FENCE);
           y[l] = best * x[l];
         }",
    );
    let (x, seed) = ([1.0, -3.0, 2.0], [1.0, 2.0, 3.0]);
    let want = hessian_of(|p| p[1] * p[1] * (p[0] + 2.0 * p[1] + 3.0 * p[2]), &x);
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([3]).local([3]), x: &x, outputs: 3 };
        let (_, got) =
            probe.second_derivatives(Request::new(Mode::Hessian).width(1), &seed).unwrap();
        assert_close("Hessian", &got, &want);
    });
}

/// The tape is sized by a launch that runs before the tangent of `y` has any memory.
#[test]
fn a_buffer_is_updated_in_a_loop_of_unknown_length() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global float* y) {
           y[0] = y[1] = x[0];
           for (int j = 0; y[j % 2] < 10; j++) y[j % 2] *= x[0];
         }",
    );
    let (queue, range) = (devices::quickest(), Range::new([1]));
    let probe = Probe { kernel: &kernel, queue, range, x: &[2.0], outputs: 2 };
    assert_eq!(probe.product::<f32>(&[1.0, 0.0], &[1.0]), [[48.0], [32.0]]);
}

#[test]
fn forward_mode_of_high_order() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global float* y) {
           local float tile[2]; int l = get_local_id(0);
           tile[l] = exp(x[l]);
           barrier(CLK_LOCAL_MEM_FENCE);
           y[l] = tile[0] * tile[1] + l * pown(x[l], 5);
         }",
    );
    let (queue, range) = (devices::quickest(), Range::new([2]).local([2]));
    let probe = Probe { kernel: &kernel, queue, range, x: &[0.5, -0.5], outputs: 2 };
    assert_close("order 5", &probe.along::<f32>(5, &[1.0, 1.0]), &[32.0, 152.0]);

    let refusal = kernel.derivative(&Request::new(Mode::Forward).order(u32::MAX)).unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Refused);
    assert!(refusal.to_string().contains("too large to build"), "{refusal}");
}

#[test]
fn an_output_that_does_not_vary_has_derivatives_of_zero() {
    let kernel =
        kernel_2_0("kernel void k(global const float* x, global float* y) { y[0] = floor(x[0]); }");
    let queue = devices::quickest();
    let [x, y, seed, result] = [(); 4].map(|()| queue.upload(&[1.5_f32]).unwrap());
    let arguments =
        Arguments::new().arg("x", &x).arg("y", &y).seed("x", &seed).result("y", &result);
    let derivative = kernel.derivative(&Request::new(Mode::Forward).order(3)).unwrap();
    // SAFETY: the one work-item touches the first elements.
    unsafe { derivative.launch(queue, &Range::new([1]), &arguments) }.unwrap();
    assert_eq!(result.read().unwrap(), [0.0]);
    let probe = Probe { kernel: &kernel, queue, range: Range::new([1]), x: &[1.5], outputs: 1 };
    assert_eq!(probe.product::<f32>(&[1.0], &[1.0]), [[0.0], [0.0]]);
}

#[test]
fn a_custom_rule_is_differentiated_again_or_refused() {
    let with_slope = |slope: &str| {
        kernel_2_0(&format!(
            "float fast_exp(float v) {{ return as_float((int)(v * 12102203.0f) + 0x3f800000); }}
             float f(float v) {{ return fast_exp(v); }}
             float f_pushforward(float v, float d_v) {{ return {slope} * d_v; }}
             kernel void k(global const float* x, global float* y) {{ y[0] = f(x[0]); }}"
        ))
    };
    let (kernel, queue) = (with_slope("exp(v)"), devices::quickest());
    let probe = Probe { kernel: &kernel, queue, range: Range::new([1]), x: &[0.5], outputs: 1 };
    assert_close("H v", &probe.product::<f32>(&[1.0], &[2.0])[0], &[2.0 * 0.5_f64.exp()]);
    assert_close("order 3", &probe.along::<f32>(3, &[2.0]), &[8.0 * 0.5_f64.exp()]);

    let kernel = with_slope("fast_exp(v)");
    kernel.derivative(&Request::new(Mode::Forward)).unwrap();
    for request in [Request::new(Mode::Hvp), Request::new(Mode::Forward).order(2)] {
        let refusal = kernel.derivative(&request).unwrap_err();
        assert_eq!(refusal.location().map(|at| at.line()), Some(1), "{refusal}");
    }
}

#[test]
fn a_mixed_derivative_has_two_directions() {
    let kernel = kernel_2_0(
        "kernel void k(global float* x, float a) {
           local float tile[2]; int l = get_local_id(0);
           tile[l] = x[l];
           barrier(CLK_LOCAL_MEM_FENCE);
           x[l] *= a * tile[l] * tile[1 - l];
         }",
    );
    let request = Request::new(Mode::Forward).wrt(["x", "a"]).mixed(true);
    let queue = devices::quickest();
    let upload = |values: [f32; 2]| queue.upload(&values).unwrap();
    let (x, result) = (upload([2.0, 3.0]), upload([9.0; 2]));
    let arguments = (Arguments::new().arg("x", &x).arg("a", 5.0_f32).result("x", &result))
        .seed("x", &upload([0.0, 1.0]))
        .seed("a", 10.0_f32)
        .tangent("x", &upload([1.0, 0.0]))
        .tangent("a", 0.0_f32);
    // The outputs are a p² q and a q² p. The seeds are along q and a, and the tangents along p.
    for (order, due) in [(2, [20.0 + 120.0, 30.0 + 90.0]), (3, [10.0 + 60.0, 0.0])] {
        let derivative = kernel.derivative(&request.clone().order(order)).unwrap();
        // SAFETY: each of the two work-items touches its own element.
        unsafe { derivative.launch(queue, &Range::new([2]).local([2]), &arguments) }.unwrap();
        assert_eq!([x.read().unwrap(), result.read().unwrap()], [[2.0, 3.0], due]);
    }
    for wrong in [request.clone(), request.order(2).width(2)] {
        assert_eq!(kernel.derivative(&wrong).unwrap_err().kind(), ErrorKind::Usage);
    }
}
