//! Derivatives of each kind of argument, and with each option.

use kerngrad::*;

use super::{PRODUCT, assert_wrong_call, buffers, launch};
use crate::common::kernel;
use crate::devices;

#[test]
fn results_are_added_to_and_the_primal_kept_on_request() {
    let request = Request::new(Mode::Reverse).wrt(["a"]).accumulate(true).keep_primal(true);
    let derivative = kernel(PRODUCT).derivative(&request).unwrap();
    devices::on_each(|queue| {
        let [a, b, y, d_a] = buffers(queue, [[2.0, 3.0], [5.0, 7.0], [0.0; 2], [100.0; 2]]);
        let arguments = Arguments::new().arg("a", &a).arg(1, &b).arg("y", &y);
        launch(&derivative, queue, &arguments.seed("y", &b).result("a", &d_a)).unwrap();
        assert_eq!(d_a.read().unwrap(), [200.0, 394.0]);
        assert_eq!(y.read().unwrap(), [20.0, 63.0]);
    });
}

#[test]
fn one_buffer_passed_several_times_is_one_variable() {
    for mode in [Mode::Forward, Mode::Reverse, Mode::Split] {
        let derivative = kernel(PRODUCT).derivative(&Request::new(mode)).unwrap();
        let (seed, result) = if mode == Mode::Forward { ("a", "y") } else { ("y", "a") };
        devices::on_each(|queue| {
            for is_in_place in [false, true] {
                let [x, y, ones, out] = buffers(queue, [[2.0, 3.0], [0.0; 2], [1.0; 2], [9.0; 2]]);
                let y = if is_in_place { &x } else { &y };
                let arguments = Arguments::new().arg("a", &x).arg("b", &x).arg("y", y);
                let arguments = arguments.seed(seed, &ones).result(result, &out);
                launch(&derivative, queue, &arguments).unwrap();
                assert_eq!(out.read().unwrap(), [12.0, 27.0], "{mode:?} {is_in_place}");
                let [other] = buffers(queue, [[0.0; 2]]);
                let doubled = match mode {
                    Mode::Forward => arguments.seed("b", &other),
                    _ => arguments.result("b", &other),
                };
                assert_wrong_call(
                    launch(&derivative, queue, &doubled),
                    "`a` and `b` are one buffer",
                );
            }
        });
    }
}

#[test]
fn tapes_are_independent_and_take_new_seeds() {
    let text = "kernel void k(global float* x, int n) {
                  for (int j = 0; j < n; j++) x[get_global_id(0)] *= x[get_global_id(0)];
                }";
    let derivative = kernel(text).derivative(&Request::new(Mode::Split)).unwrap();
    devices::on_each(|queue| {
        let [first, second, out] = buffers(queue, [[1.0, 2.0], [3.0, 4.0], [0.0; 2]]);
        let record = |x: &Buffer<f32>, n: i32| {
            let arguments = Arguments::new().arg("x", x).arg("n", n);
            // SAFETY: two work-items, two elements.
            unsafe { derivative.record(queue, &Range::new([2]), &arguments) }.unwrap()
        };
        let mut tapes = [record(&first, 2), record(&second, 1)];
        assert_eq!(first.read().unwrap(), [1.0, 16.0]);
        for (tape, seed, due) in
            [(0, 1.0, [4.0, 32.0]), (1, 1.0, [6.0, 8.0]), (0, 2.0, [8.0, 64.0])]
        {
            let [seed] = buffers(queue, [[seed; 2]]);
            let arguments = Arguments::new().seed("x", &seed).result("x", &out);
            // SAFETY: the recorded buffers are untouched.
            unsafe { tapes[tape].reverse(&arguments) }.unwrap();
            assert_eq!(out.read().unwrap(), due);
        }
    });
}

#[test]
fn vectors_and_structs_by_value_have_derivatives() {
    let text = "typedef struct { float gain, bias; } Line;
                kernel void k(Line line, float2 x, global float* y) {
                  y[get_global_id(0)] = line.gain * (get_global_id(0) ? x.y : x.x) + line.bias;
                }";
    let derivative = |mode| kernel(text).derivative(&Request::new(mode).wrt([0, 1])).unwrap();
    let (forward, reverse) = (derivative(Mode::Forward), derivative(Mode::Reverse));
    let pair = |a: f32, b: f32| Argument::value([a, b]);
    devices::on_each(|queue| {
        let [y, d_y, d_line, d_x] = buffers(queue, [[0.0; 2], [1.0, 10.0], [0.0; 2], [0.0; 2]]);
        let given =
            Arguments::new().arg("line", pair(2.0, 1.0)).arg("x", pair(3.0, 4.0)).arg("y", &y);
        let pulled = given.clone().seed("y", &d_y).result("line", &d_line).result("x", &d_x);
        launch(&reverse, queue, &pulled).unwrap();
        assert_eq!([d_line.read().unwrap(), d_x.read().unwrap()], [[43.0, 11.0], [2.0, 20.0]]);
        let pushed = given.seed("line", pair(1.0, 0.5)).seed("x", pair(0.0, 1.0)).result("y", &d_y);
        launch(&forward, queue, &pushed).unwrap();
        assert_eq!(d_y.read().unwrap(), [3.5, 6.5]);
    });
}

#[test]
fn a_memory_budget_or_a_disabled_pass_changes_no_result() {
    let text = "kernel void k(global const float* x, global float* y, int n) {
                  float p = x[get_global_id(0)];
                  for (int j = 0; j < n; j++) p /= 1 + p;
                  y[get_global_id(0)] = p;
                }";
    let (kernel, queue, plain) = (kernel(text), devices::any(), Request::new(Mode::Reverse));
    let without_passes = Request::optional_passes().fold(plain.clone(), Request::disable);
    for (request, budget) in [(without_passes, u64::MAX), (plain.memory_budget(2048), 2048)] {
        let derivative = kernel.derivative(&request).unwrap();
        let [x, y, d_y, d_x] = buffers(queue, [[1e-3, 2e-3], [0.0; 2], [1.0; 2], [0.0; 2]]);
        let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("n", 1000);
        launch(&derivative, queue, &arguments.seed("y", &d_y).result("x", &d_x)).unwrap();
        // The loop gives x / (1 + n x).
        for (found, due) in d_x.read().unwrap().into_iter().zip([1.0 / 4.0, 1.0 / 9.0]) {
            assert!((found - due).abs() < 1e-3 * due, "{found} is not {due}");
        }
        assert!(derivative.peak_scratch() <= budget, "{}", derivative.peak_scratch());
    }
}

#[test]
fn a_struct_argument_that_is_written_is_each_work_items_own() {
    let text = "typedef struct { int counts[2]; } Tally;
        kernel void k(global int* y, Tally tally) {
          int i = get_global_id(0);
          tally.counts[i % 2] += 10 * i;
          y[i] = tally.counts[0] + tally.counts[1];
        }";
    let (kernel, tally) = (kernel(text), Argument::untyped_value(bytemuck::cast_slice(&[1, 2])));
    devices::on_each(|queue| {
        let y = queue.zeros::<i32>(4).unwrap();
        let arguments = Arguments::new().arg("y", &y).arg("tally", &tally);
        // SAFETY: each work-item writes its own element.
        unsafe { kernel.launch(queue, &Range::new([4]), &arguments) }.unwrap();
        assert_eq!(y.read().unwrap(), [3, 13, 23, 33]);
    });
}

#[test]
fn the_result_for_structs_of_halves_holds_floats() {
    let text = "#pragma OPENCL EXTENSION cl_khr_fp16 : enable
        typedef struct { half a, b; } Pair;
        kernel void k(global const Pair* x, global float* y) {
          size_t i = get_global_id(0);
          y[i] = (float)x[i].a * (float)x[i].b;
        }";
    let derivative = kernel(text).derivative(&Request::new(Mode::Reverse)).unwrap();
    assert_eq!(derivative.results()[0].layout().to_string(), "float[2]");
    let queue = &Queue::open("cpu").unwrap();
    let x = queue.upload(&[2.0, 3.0, 4.0, 5.0].map(half::f16::from_f32)).unwrap();
    let ([y, d_y], d_x) = (buffers(queue, [[0.0; 2], [1.0; 2]]), queue.zeros::<f32>(4).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).seed("y", &d_y).result("x", &d_x);
    launch(&derivative, queue, &arguments).unwrap();
    assert_eq!(d_x.read().unwrap(), [3.0, 2.0, 5.0, 4.0]);
}

#[test]
fn a_refusal_has_its_line_and_spares_the_other_kernels() {
    let text = format!(
        "{PRODUCT}\nint deep(int n) {{ return n ? deep(n - 1) * n : 1; }}
                        kernel void recursive(global int* y) {{ *y = deep(*y); }}"
    );
    let bundle = Source::opencl(text).build().unwrap();
    let error = bundle.kernel("recursive").unwrap_err();
    assert_eq!((error.kind(), error.location().map(Location::line)), (ErrorKind::Refused, Some(5)));
    assert!(bundle.emit(Target::OpenCl).is_err() && bundle.kernel("k").is_ok());
}

#[test]
fn threads_share_a_derivative_and_a_queue() {
    fn shared<T: Send + Sync>(value: T) -> T {
        value
    }
    let derivative =
        shared(kernel(PRODUCT).derivative(&Request::new(Mode::Forward).wrt(["b"]))).unwrap();
    let job = |n: f32| {
        let [a, y, d_y] = buffers(devices::any(), [[n; 2], [0.0; 2], [0.0; 2]]);
        let arguments = Arguments::new().arg("a", &a).arg("b", &y).arg("y", &y).seed("b", &a);
        launch(&derivative, devices::any(), &shared(arguments.result("y", &d_y))).unwrap();
        assert_eq!(d_y.read().unwrap(), [n * n * n; 2]);
    };
    std::thread::scope(|scope| (1..5_u8).for_each(|n| drop(scope.spawn(move || job(n.into())))));
}
