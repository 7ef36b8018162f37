//! After a failure or an interruption, the process or the next run is healthy.

use kerngrad::{Arguments, ErrorKind, Mode, Queue, Range, Request};

use crate::common::kernel;
use crate::devices;
use crate::sandbox::{LAUNCH, Ran, Sandbox};

#[test]
fn a_queue_outlives_a_lack_of_memory_and_a_failed_launch() {
    let text = "kernel void k(global float* x, local float* t) { *t = *x; *x = *t * *t; }";
    let kernel = kernel(text);
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    devices::on_each_and_cpu(|queue| {
        for len in [1 << 46, usize::MAX] {
            let error = queue.zeros::<f32>(len).unwrap_err();
            assert!(error.message().contains("out of device memory"), "{error}");
        }
        let [x, seed, d_x] = [3.0_f32, 1.0, 0.0].map(|value| queue.upload(&[value]).unwrap());
        let arguments = Arguments::new().arg("x", &x).seed("x", &seed).result("x", &d_x);
        let launch = |local| {
            let arguments = arguments.clone().arg("t", kerngrad::Argument::local(local));
            // SAFETY: one work-item touches one element of each.
            unsafe { derivative.launch(queue, &Range::new([1]), &arguments) }
        };
        assert_eq!(launch(1 << 44).unwrap_err().kind(), ErrorKind::Device);
        launch(1).unwrap();
        assert_eq!((x.read().unwrap(), d_x.read().unwrap()), (vec![3.0], vec![6.0]));
    });
}

/// The `cpu` device copies on the calling thread, where a race would be undefined behaviour.
#[test]
fn transfers_from_several_threads_are_whole() {
    const LEN: usize = 1 << 20;
    let buffer = &Queue::open("cpu").unwrap().zeros::<u8>(LEN).unwrap();
    std::thread::scope(|scope| {
        for value in 1..4 {
            scope.spawn(move || {
                for _ in 0..100 {
                    buffer.write(&vec![value; LEN]).unwrap();
                    let read = buffer.read().unwrap();
                    assert!(read == vec![read[0]; LEN]);
                }
            });
        }
    });
}

#[cfg(unix)]
#[test]
fn a_kernel_that_faults_is_named_and_leaves_no_file() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "kernel void k(global float* y) { *y = 1; }");
    let before = sandbox.files();
    let mut command = sandbox.command("run k.cl --device cpu --global 1 --arg y=null --out out");
    Ran::of(command.env("TMPDIR", sandbox.path(""))).assert_failed(1, &["--sanitize"]);
    assert_eq!(sandbox.files(), before);
}

#[cfg(unix)]
#[test]
fn an_interruption_leaves_no_file() {
    use std::os::unix::process::ExitStatusExt;
    let sandbox = Sandbox::new();
    // The signal comes while clang reads the headers that were written for it.
    let clang =
        sandbox.clang_that("kill -TERM $PPID; while kill -0 $PPID 2>&-; do sleep 0.01; done");
    sandbox.write("k.cu", "__global__ void k(float* x) { *x *= *x; }");
    sandbox.write("out.cl", "earlier");
    let before = sandbox.files();
    let mut command = sandbox.command("diff k.cu -o out.cl");
    let status = command.env("KERNGRAD_CLANG", clang).env("TMPDIR", sandbox.path("")).status();
    assert_eq!(status.unwrap().signal(), Some(15));
    assert_eq!((sandbox.files(), sandbox.read("out.cl")), (before, "earlier".into()));
    assert_eq!(sandbox.ok(&format!("run {LAUNCH} --device cpu")), "y = [3, 3, 3, 3]\n");
}
