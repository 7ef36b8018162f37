//! Each output has its own bound, however outputs and work-items share operations.

use kerngrad::{Arguments, ErrorRequest, Range};

use super::{Case, U, assert_bounded, assert_close, uniform};
use crate::common::{kernel, widened};
use crate::devices;

#[test]
fn outputs_of_one_work_item_do_not_cancel() {
    let source = "kernel void k(global const float* x, global float* y) {
      size_t i = get_global_id(0);
      float t = x[i] * x[i];
      y[3 * i + 2] = 7 * t;
      y[3 * i] = t;
      y[3 * i + 1] = -t;
      if (i % 2) y[3 * i + 2] = t - t;
    }";
    let x = uniform(1.0, 2.0, 16);
    let row = |(i, x): (usize, f64)| [1.0, 1.0, [14.0, 0.0][i % 2]].map(|it| it * U * x * x);
    let expected = Vec::from_iter(widened(&x).into_iter().enumerate().flat_map(row));
    let case = Case { source, range: Range::new([16]), x: &x, outputs: 48 };
    assert_close(&case.bound(devices::quickest()).bounds, &expected, 1e-5);
}

/// A launch for each output would not end.
#[test]
fn many_work_items_are_bounded_together() {
    let source = "kernel void k(global const float* x, global float* y) {
      y[get_global_id(0)] = 3 * x[get_global_id(0)];
    }";
    let (x, count) = (uniform(1.0, 2.0, 1 << 18), 1 << 18);
    let y =
        Case { source, range: Range::new([count]), x: &x, outputs: count }.bound(devices::any());
    assert_close(&y.bounds, &Vec::from_iter(widened(&x).iter().map(|x| 3.0 * U * x)), 1e-6);
}

#[test]
fn errors_follow_values_through_local_memory() {
    let source = "kernel void k(global const float* x, global float* y) {
      local float squares[4];
      size_t i = get_global_id(0), own = get_local_id(0);
      squares[own] = x[i] * x[i];
      barrier(CLK_LOCAL_MEM_FENCE);
      y[i] = squares[own] - squares[(own + 1) % 4];
    }";
    let x = uniform(1.0, 2.0, 12);
    let square = |i: usize| f64::from(x[i]).powi(2);
    let pairs = (0..12).map(|i| (square(i), square(i / 4 * 4 + (i + 1) % 4)));
    let expected = Vec::from_iter(pairs.map(|(a, b)| U * (a + b + (a - b).abs())));
    let case = Case { source, range: Range::new([12]).local([4]), x: &x, outputs: 12 };
    devices::on_each(|queue| assert_close(&case.bound(queue).bounds, &expected, 1e-5));
}

#[test]
fn a_collective_sum_is_bounded_in_any_order() {
    let source = "kernel void k(global const float* x, global float* y) {
      float sum = work_group_reduce_add(x[get_global_id(0)]);
      y[get_group_id(0)] = sum;
    }";
    let x = uniform(-1.0, 1.0, 16);
    let mass = |group: &[f64]| 7.0 * U * group.iter().map(|x| x.abs()).sum::<f64>();
    let y = Case { source, range: Range::new([16]).local([8]), x: &x, outputs: 2 }
        .bound(devices::quickest());
    assert_close(&y.bounds, &Vec::from_iter(widened(&x).chunks(8).map(mass)), 1e-5);
}

#[test]
fn a_value_that_many_store_counts_once() {
    let source = "kernel void k(global const float* x, global float* y) { *y = *x * 3; }";
    let case = Case { source, range: Range::new([8]).local([2]), x: &[1.1], outputs: 1 };
    assert_close(&case.bound(devices::quickest()).bounds, &[3.3 * U], 1e-5);
}

fn with_atomic(update: &str, statement: &str) -> String {
    format!(
        "void update(volatile global float* p, float v) {{
           uint old, seen = as_uint(*p);
           do {{
             old = seen;
             seen = atomic_cmpxchg((volatile global uint*)p, old, as_uint({update}));
           }} while (seen != old);
         }}
         kernel void k(global const float* x, global float* y) {{
           size_t i = get_global_id(0);
           {statement}
         }}"
    )
}

#[test]
fn an_atomic_sum_has_the_errors_of_all_its_terms_and_additions() {
    let statement = "float t = x[i] * 3; update(y + i % 2, t); update(y + 2, -t);";
    let (source, x) = (with_atomic("as_float(old) + v", statement), [1.1_f32; 32]);
    // Of n equal terms, whatever their order, the k-th partial sum is k times one.
    let expected = [16.0, 16.0, 32.0].map(|n| 3.3 * U * (n + n * (n + 1.0) / 2.0));
    let exact = [16.0, 16.0, -32.0].map(|n| n * 3.0 * f64::from(1.1_f32));
    let y = Case { source: &source, range: Range::new([32]).local([8]), x: &x, outputs: 3 }
        .bound(devices::any());
    assert_close(&y.bounds, &expected, 1e-5);
    assert_bounded(&y, &exact);
}

#[test]
fn an_atomic_maximum_has_the_error_of_its_winner() {
    let source = with_atomic("fmax(as_float(old), v)", "update(y, x[i] * 3);");
    let case =
        Case { source: &source, range: Range::new([4]), x: &[1.1, 1.7, 0.3, 1.2], outputs: 1 };
    assert_close(&case.bound(devices::quickest()).bounds, &[5.1 * U], 1e-5);
}

#[test]
fn a_buffer_that_is_updated_in_place_or_passed_twice_is_left_as_it_was() {
    let source = "kernel void k(global const float* x, global float* y) {
      size_t i = get_global_id(0);
      for (int j = 0; j < 3; j++) y[i] = 3 * x[i];
    }";
    let queue = devices::quickest();
    let (both, analysis) = (
        queue.upload(&[1.1_f32, 1.3]).unwrap(),
        kernel(source).error_analysis(&ErrorRequest::new()),
    );
    let arguments = Arguments::new().arg("x", &both).arg("y", &both);
    // SAFETY: each work-item has its own element.
    let report = unsafe { analysis.unwrap().run(queue, &Range::new([2]), &arguments) }.unwrap();
    assert_close(&report.outputs[0].bounds, &[1.1, 1.3].map(|x| 3.0 * 27.0 * U * x), 1e-5);
    assert_eq!(both.read().unwrap(), [1.1, 1.3]);
}
