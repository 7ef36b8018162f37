//! Sources and their options, stored bundles, queues, and the cache on disk.

mod cache;
mod queues;
mod sources;
mod stored;
mod sycl;

use kerngrad::{Arguments, Bundle, Range};

use crate::devices;

/// What the kernel `k(global float* y)` writes as a single task.
fn result_of(bundle: &Bundle) -> f32 {
    let (queue, kernel) = (devices::any(), bundle.kernel("k").unwrap());
    let y = queue.zeros::<f32>(1).unwrap();
    // SAFETY: one work-item writes one element.
    unsafe { kernel.launch(queue, &Range::single_task(), &Arguments::new().arg(0, &y)) }.unwrap();
    y.read().unwrap()[0]
}
