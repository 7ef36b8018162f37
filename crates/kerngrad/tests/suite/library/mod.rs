//! The public library. Expected values are worked out from the kernels' formulas.

mod derivatives;
mod signatures;

use kerngrad::*;

const PRODUCT: &str =
    "kernel void k(global const float* a, global const float* b, global float* y) {
  size_t i = get_global_id(0);
  y[i] = a[i] * a[i] * b[i];
}";

fn buffers<const N: usize>(queue: &Queue, contents: [[f32; 2]; N]) -> [Buffer<f32>; N] {
    contents.map(|values| queue.upload(&values).unwrap())
}

/// Launches two work-items.
fn launch(derivative: &Derivative, queue: &Queue, arguments: &Arguments) -> Result<()> {
    // SAFETY: every kernel here touches at most the first two elements of its buffers.
    unsafe { derivative.launch(queue, &Range::new([2]), arguments) }
}

#[track_caller]
fn assert_wrong_call<T: std::fmt::Debug>(outcome: Result<T>, phrase: &str) {
    let error = outcome.unwrap_err();
    assert!(error.kind() == ErrorKind::Usage && error.message().contains(phrase), "{error:?}");
}
