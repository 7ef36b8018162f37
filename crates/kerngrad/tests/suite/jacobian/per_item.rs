//! Jacobians per item against closed forms, and the launches that must be refused.

use kerngrad::{Arguments, ErrorKind, Items, Kernel, Matrix, Mode, Queue, Range, Request, Result};

use super::assert_close;
use crate::common::kernel_2_0;
use crate::devices;

/// Runs `k(x, y, n)`.
fn blocks(
    queue: &Queue,
    kernel: &Kernel,
    items: Items,
    range: Range,
    x: &[f32],
    [outputs, n]: [usize; 2],
) -> Result<Matrix> {
    let jacobian = kernel.derivative(&Request::new(Mode::Jacobian).wrt(["x"]).per_item(items))?;
    let (x, y) = (queue.upload(x)?, queue.zeros::<f32>(outputs)?);
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("n", n as i32);
    let matrix = jacobian.matrix(queue, &range, &arguments)?;
    // SAFETY: each test sizes the buffers for its kernel.
    unsafe { jacobian.launch_into(&matrix, queue, &range, &arguments) }.map(|()| matrix)
}

fn with_body(body: &str) -> Kernel {
    kernel_2_0(&format!(
        "kernel void k(global const float* x, global float* y, int n) {{ {body} }}"
    ))
}

fn inputs(count: usize) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(3);
    (0..count).map(|_| 0.5 + rng.f32()).collect()
}

/// From spherical to Cartesian coordinates, with number `k` of item `i` at `place`.
fn spherical(each_item: &str, place: &str) -> Kernel {
    with_body(&format!(
        "\n#define AT(k) [{place}]
         {each_item} {{
           float r = x AT(0), theta = x AT(1), phi = x AT(2);
           y AT(0) = r * sin(theta) * cos(phi);
           y AT(1) = r * sin(theta) * sin(phi);
           y AT(2) = r * cos(theta);
         }}"
    ))
}

fn spherical_block(point: [f32; 3]) -> [f64; 9] {
    let [r, theta, phi] = point.map(f64::from);
    let ((st, ct), (sp, cp)) = (theta.sin_cos(), phi.sin_cos());
    [st * cp, r * ct * cp, -r * st * sp, st * sp, r * ct * sp, r * st * cp, ct, -r * st, 0.0]
}

#[test]
fn three_by_three_blocks_of_a_padded_launch() {
    let kernel = spherical("int i = get_global_id(0); if (i < n)", "3 * i + k");
    devices::on_each(|queue| {
        let n: usize = if queue.device().is_gpu() { 1_000_003 } else { 101 };
        let (x, range) = (inputs(3 * n), Range::new([n.next_multiple_of(64)]).local([64]));
        let matrix = blocks(queue, &kernel, Items::new(), range, &x, [3 * n, n]).unwrap();
        let due = Vec::from_iter(x.as_chunks().0.iter().copied().flat_map(spherical_block));
        assert_eq!(matrix.shape(), [n, 3, 3]);
        assert_close("blocks", &matrix.read().unwrap(), &due, 1e-5);
    });
}

#[test]
fn planes_of_a_loop_that_strides_over_the_items() {
    let each_item = "for (int i = get_global_id(0); i < n; i += get_global_size(0))";
    let (kernel, n, x) = (spherical(each_item, "k * n + i"), 50, inputs(150));
    let launch =
        |items| blocks(devices::quickest(), &kernel, items, Range::new([8]), &x, [3 * n, n]);
    let due = Vec::from_iter((0..n).flat_map(|i| spherical_block([0, 1, 2].map(|k| x[k * n + i]))));
    let matrix = launch(Items::new().count(n).planar(true)).unwrap();
    assert_close("planes", &matrix.read().unwrap(), &due, 1e-5);
    assert_dependent(launch(Items::new().count(n)));
    assert_eq!(launch(Items::new().count(49)).unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn a_group_may_be_one_item() {
    let kernel = with_body(
        "local float squares[16];
         int l = get_local_id(0);
         squares[15 - l] = x[get_global_id(0)] * x[get_global_id(0)];
         barrier(CLK_LOCAL_MEM_FENCE);
         float sum = work_group_reduce_add(squares[l]);
         if (l == 0) y[get_group_id(0)] = sqrt(sum);",
    );
    let (x, range) = (inputs(48), Range::new([48]).local([16]));
    let matrix = blocks(devices::quickest(), &kernel, Items::new(), range, &x, [3, 0]).unwrap();
    let unit = |row: &[f32]| {
        let length = row.iter().map(|&it| f64::from(it).powi(2)).sum::<f64>().sqrt();
        Vec::from_iter(row.iter().map(|&it| f64::from(it) / length))
    };
    assert_eq!(matrix.shape(), [3, 1, 16]);
    assert_close(
        "norms",
        &matrix.read().unwrap(),
        &x.chunks(16).map(unit).collect::<Vec<_>>().concat(),
        1e-5,
    );
}

#[test]
fn shared_inputs_get_columns_in_every_block() {
    let kernel = kernel_2_0(
        "kernel void k(constant float* p, global const float* t, float shift, global float2* y) {
           int i = get_global_id(0);
           y[i] = (float2)(p[0] * exp(-p[1] * t[i]), shift * t[i]);
         }",
    );
    let (queue, range, times) = (devices::quickest(), Range::new([5]), inputs(5));
    let request = Request::new(Mode::Jacobian).wrt(["shift", "p", "t"]).keep_primal(true);
    let jacobian = kernel.derivative(&request.per_item(Items::new().shared(["p"]))).unwrap();
    let [p, t, y] = [&[2.0, 0.5][..], &times, &[0.0; 10]].map(|it| queue.upload(it).unwrap());
    let arguments = Arguments::new().arg("p", &p).arg("t", &t).arg("shift", 3.0_f32).arg("y", &y);
    let matrix = jacobian.matrix(queue, &range, &arguments).unwrap();
    // SAFETY: each work-item touches its own elements, and the two of `p`.
    unsafe { jacobian.launch_into(&matrix, queue, &range, &arguments) }.unwrap();
    let block = |&t: &f32| {
        let (t, decay) = (f64::from(t), (-0.5 * f64::from(t)).exp());
        [0.0, decay, -2.0 * t * decay, -decay, t, 0.0, 0.0, 3.0]
    };
    assert_eq!(matrix.shape(), [5, 2, 4]);
    assert_close(
        "blocks",
        &matrix.read().unwrap(),
        &Vec::from_iter(times.iter().flat_map(block)),
        1e-5,
    );
    assert_eq!(y.read().unwrap()[9], 3.0 * times[4]);
}

#[test]
fn an_update_in_place_through_scratch_of_another_layout() {
    let kernel = kernel_2_0(
        "kernel void k(global const float* x, global float* y, global float* scratch) {
           int i = get_global_id(0), n = get_global_size(0);
           for (int k = 0; k < 2; k++) scratch[k * n + i] = x[2 * i + k] * x[2 * i];
           for (int k = 0; k < 2; k++) y[2 * i + k] = scratch[(n - 1 - k) % 2 * n + i];
         }",
    );
    let request = Request::new(Mode::Jacobian).wrt(["x"]).of(["y"]).per_item(Items::new());
    let (jacobian, queue, range) =
        (kernel.derivative(&request).unwrap(), devices::quickest(), Range::new([2]));
    let [x, scratch] = [[1.0_f32, 2.0, 3.0, 4.0]; 2].map(|it| queue.upload(&it).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &x).arg("scratch", &scratch);
    let matrix = jacobian.matrix(queue, &range, &arguments).unwrap();
    // SAFETY: each of the two work-items touches two elements of each buffer of four.
    let launch = |range| unsafe { jacobian.launch_into(&matrix, queue, &range, &arguments) };
    launch(range).unwrap();
    assert_eq!(matrix.read().unwrap(), [2.0, 1.0, 2.0, 0.0, 4.0, 3.0, 6.0, 0.0]);
    assert_eq!(x.read().unwrap(), [1.0, 2.0, 3.0, 4.0]);
    let misfit = launch(Range::new([1])).unwrap_err();
    assert!(misfit.message().contains("1 × 4 × 4 floats"), "{misfit}");
}

#[test]
fn independence_is_that_of_the_launch_at_hand() {
    let kernel =
        with_body("int i = get_global_id(0); y[i] = x[i] + 1e-30f * 1e-7f * x[i == n ? 0 : i];");
    let launch = |n| {
        blocks(devices::quickest(), &kernel, Items::new(), Range::new([64]), &inputs(64), [64, n])
    };
    assert_eq!(launch(64).unwrap().read().unwrap(), [1.0; 64]);
    assert_dependent(launch(63));
}

#[test]
fn no_path_between_items_goes_unseen() {
    let paths = [
        // The two dependences would cancel in a pass that seeds all items alike.
        "y[i] = x[i] + x[(i + 1) % 8] - x[(i + 2) % 8];",
        "local float t[8]; t[i] = x[i]; barrier(CLK_LOCAL_MEM_FENCE); y[i] = t[i ^ 1];",
        "y[i] = work_group_scan_inclusive_add(x[i]);",
    ];
    for path in paths {
        let (kernel, range) =
            (with_body(&format!("int i = get_global_id(0); {path}")), Range::new([8]));
        assert_dependent(blocks(
            devices::quickest(),
            &kernel,
            Items::new(),
            range.local([8]),
            &inputs(8),
            [8, 0],
        ));
    }
}

#[track_caller]
fn assert_dependent(outcome: Result<Matrix>) {
    let refusal = outcome.unwrap_err();
    assert_eq!(refusal.kind(), ErrorKind::Refused, "{refusal}");
    assert!(refusal.message().contains("`y` depends on another item's inputs"), "{refusal}");
}
