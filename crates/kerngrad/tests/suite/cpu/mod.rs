//! What only the `cpu` device has. The rest of the suite runs on it as on any other.

mod command;
mod gangs;
mod threads;

use std::num::NonZero;

use kerngrad::{Arguments, Element, Queue, Range, Source};

fn queue(threads: usize) -> Queue {
    Queue::cpu(NonZero::new(threads).unwrap()).unwrap()
}

/// What a kernel `k(global T* x)` leaves of `x`.
fn run<T: Element>(queue: &Queue, source: Source, range: &Range, x: &[T]) -> Vec<T> {
    let (kernel, x) = (source.build().unwrap().kernel("k").unwrap(), queue.upload(x).unwrap());
    // SAFETY: the tests' kernels stay within `x`, and have no races.
    unsafe { kernel.launch(queue, range, &Arguments::new().arg("x", &x)) }.unwrap();
    x.read().unwrap()
}
