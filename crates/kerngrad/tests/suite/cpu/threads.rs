//! Work-groups on several threads.

use kerngrad::{Arguments, Handle, Mode, Range, Request};

use super::queue;
use crate::common::kernel;

/// Few bins are summed in a copy for each thread, and many by atomics.
#[test]
fn no_addition_is_lost_with_any_number_of_threads() {
    const ITEMS: usize = 1 << 16;
    let text = "kernel void k(global const float* x, global const int* at, global float* y) {
        int i = get_global_id(0);
        y[i] = 2 * x[at[i]];
    }";
    let kernel = kernel(text);
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    let at = Vec::from_iter((0..ITEMS as i32).map(|i| i * 7 % 8));
    for (threads, bins) in [(1, 8), (4, 8), (4, 1 << 21)] {
        let queue = queue(threads);
        let [x, d_x, y] = [bins, bins, ITEMS].map(|len| queue.zeros::<f32>(len).unwrap());
        let (at, seed) = (queue.upload(&at).unwrap(), queue.upload(&[1.0_f32; ITEMS]).unwrap());
        let arguments = Arguments::new().arg("x", &x).arg("at", &at).arg("y", &y);
        let arguments = arguments.seed("y", &seed).result("x", &d_x);
        for _ in 0..3 {
            // SAFETY: every index is below eight.
            unsafe { derivative.launch(&queue, &Range::new([ITEMS]), &arguments) }.unwrap();
            assert_eq!(d_x.read().unwrap()[..8], [2.0 * ITEMS as f32 / 8.0; 8]);
        }
    }
}

#[test]
fn a_host_array_is_used_in_place() {
    let text = "kernel void k(global float* x) { x[get_global_id(0)] += get_global_id(0); }";
    let (kernel, queue) = (kernel(text), queue(2));
    let mut host = [10.0_f32; 7];
    // SAFETY: the array outlives the buffer, and has the five elements that the launch touches.
    unsafe {
        let x = queue.borrow::<f32>(Handle::Pointer(host[1..].as_mut_ptr().cast()), 5).unwrap();
        kernel.launch(&queue, &Range::new([5]), &Arguments::new().arg("x", &x)).unwrap();
    }
    assert_eq!(host, [10.0, 10.0, 11.0, 12.0, 13.0, 14.0, 10.0]);
}
