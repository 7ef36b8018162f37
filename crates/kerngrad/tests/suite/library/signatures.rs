//! What a launch is given is held against what the kernel declares.

use kerngrad::*;

use super::{PRODUCT, assert_wrong_call, buffers, launch};
use crate::common::kernel;
use crate::devices;

fn launch_primal(kernel: &Kernel, range: &Range, arguments: &Arguments) -> Result<()> {
    // SAFETY: every kernel here touches at most the first element of its buffer.
    unsafe { kernel.launch(devices::any(), range, arguments) }
}

#[test]
fn arguments_are_checked_against_the_signature() {
    let kernel = kernel("kernel void k(global float4* x, uint n, local int* t) {}");
    let queue = devices::any();
    let x = queue.zeros::<[f32; 4]>(1).unwrap();
    let good = Arguments::new().arg("x", &x).arg("n", 1).arg("t", Argument::local(4));
    let attempt = |arguments: Arguments| launch_primal(&kernel, &Range::new([1]), &arguments);
    let with = |name: &str, argument: Argument| attempt(good.clone().arg(name, argument));
    attempt(good.clone()).unwrap();
    assert_wrong_call(attempt(Arguments::new().arg("x", &x)), "`uint n` is missing");
    assert_wrong_call(with("m", 1.into()), "no parameter `m`");
    assert_wrong_call(with("n", 1.0_f32.into()), "`uint n` was given `float` data");
    assert_wrong_call(with("n", Argument::value([1, 2])), "8 bytes and not 4");
    assert_wrong_call(with("t", (&x).into()), "was given a buffer");
    assert_wrong_call(with("x", (&queue.zeros::<f64>(2).unwrap()).into()), "`double` data");
    assert_wrong_call(with("x", (&queue.zeros::<f32>(5).unwrap()).into()), "no multiple of 16");
    let elsewhere = Queue::open(&queue.device().selector()).unwrap().zeros::<f32>(4).unwrap();
    assert_wrong_call(with("x", (&elsewhere).into()), "device");
    assert_wrong_call(x.write(&[]), "cannot fill");
}

#[test]
fn seeds_and_results_are_checked_too() {
    let derivative = kernel(PRODUCT).derivative(&Request::new(Mode::Reverse).wrt(["a"])).unwrap();
    let queue = devices::any();
    let [a, b, y, d_y, d_a] = buffers(queue, [[1.0; 2]; 5]);
    let given = Arguments::new().arg("a", &a).arg("b", &b).arg("y", &y).seed("y", &d_y);
    let with = |name, buffer| launch(&derivative, queue, &given.clone().result(name, buffer));
    let short = queue.zeros::<f32>(1).unwrap();
    assert_wrong_call(launch(&derivative, queue, &given), "the result `float* a` is missing");
    assert_wrong_call(with("b", &d_a), "`b` takes no result");
    assert_wrong_call(with("a", &short), "must have 8 bytes");
    assert_wrong_call(with("a", &d_y), "one buffer");
    // SAFETY: nothing is launched.
    assert_wrong_call(unsafe { derivative.record(queue, &Range::new([2]), &given) }, "split mode");
}

#[test]
fn a_required_group_size_is_used_and_enforced() {
    let text = "__attribute__((reqd_work_group_size(2, 1, 1)))
                kernel void k(global int* y) { if (get_global_id(0) == 0) *y = get_local_size(0); }";
    let (kernel, y) = (kernel(text), devices::any().zeros::<i32>(1).unwrap());
    let attempt = |range| launch_primal(&kernel, &range, &Arguments::new().arg("y", &y));
    devices::any().time(|| attempt(Range::new([64]))).unwrap();
    assert_eq!(y.read().unwrap(), [2]);
    assert_wrong_call(attempt(Range::new([64]).local([4])), "requires groups of [2, 1, 1]");
    assert_wrong_call(devices::any().time(|| attempt(Range::new([]))), "one to three dimensions");
}
