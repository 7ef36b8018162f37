//! `to_global`, `to_local` and `to_private`, which succeed for any pointer where memory is flat.

use kerngrad::{Arguments, Kernel, Mode, Queue, Range, Request, Source, Target};

use super::build;
use crate::devices;

/// The three work-items point into global, local and private memory.
const SOURCE: &str = "typedef struct { local float* at; } Holder;
    float read(Holder holder) { return holder.at ? 10 * *holder.at : 0; }
    kernel void k(global float* x, global float* y) {
        local float tile[1];
        int i = get_global_id(0);
        float own, *p = i == 0 ? (float*)y : i == 1 ? (float*)tile : (float*)&own;
        *p = x[i];
        global float* g = to_global(p);
        y[i] = (g ? *g : 0) + read((Holder){to_local(p)}) + (to_private(p) ? 100 * *p : 0);
    }";

const APART: [f32; 3] = [1.0, 10.0, 100.0];
const FLAT: [f32; 3] = [111.0; 3];

/// The kernel is linear, so at ones its value and its gradient are the same.
fn check(kernel: &Kernel, queue: &Queue, due: [f32; 3]) {
    let [x, y, d_x, d_y] = [(); 4].map(|()| queue.upload(&[1.0_f32; 3]).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).seed("y", &d_y).result("x", &d_x);
    let request = Request::new(Mode::Reverse).wrt(["x"]).of(["y"]).keep_primal(true);
    let range = Range::new([3]).local([3]);
    // SAFETY: each work-item touches its own elements.
    unsafe { kernel.derivative(&request).unwrap().launch(queue, &range, &arguments).unwrap() };
    assert_eq!([y.read().unwrap(), d_x.read().unwrap()], [due; 2]);
}

#[test]
fn spaces_are_one_on_cpus_and_lie_apart_elsewhere() {
    let kernel = build(SOURCE).kernel("k").unwrap();
    devices::on_each(|queue| {
        let device = queue.device();
        let is_cpu = !device.is_gpu() && !devices::is_simulator(device.platform());
        check(&kernel, queue, if is_cpu { FLAT } else { APART });
    });
    let portable = Source::opencl(kernel.emit(Target::OpenCl).unwrap()).build().unwrap();
    check(&portable.kernel("k").unwrap(), devices::quickest(), APART);
}

#[test]
fn a_pointer_survives_a_copy_of_its_bytes() {
    let bundle = build(
        "typedef struct { int k; global float* p; } S;
         kernel void k(global float* x, global float* y, int n) {
             S a = {2, x}, b = {1, y};
             for (int j = 0; j < n; j++) ((char*)&b)[j] = ((char*)&a)[j];
             y[0] = b.k * *b.p; // here
         }",
    );
    let (kernel, queue) = (bundle.kernel("k").unwrap(), devices::any());
    let [x, y] = [3.0_f32, 0.0].map(|value| queue.upload(&[value]).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("n", 16);
    // SAFETY: one work-item touches the first elements, and a struct has 16 bytes.
    unsafe { kernel.launch(queue, &Range::single_task(), &arguments) }.unwrap();
    assert_eq!(y.read().unwrap(), [6.0]);
    let request = Request::new(Mode::Reverse).wrt(["x"]).of(["y"]);
    crate::common::assert_refused_here(kernel.derivative(&request), "cannot be traced");
}
