//! Queues that share a context, and memory that is not their own.

use kerngrad::*;

use crate::common::kernel;
use crate::devices;
use crate::meter::Meter;

/// It works in place, so its derivative needs scratch.
const CUBE: &str = "kernel void k(global float* x, global const float* gain) {
  size_t i = get_global_id(0);
  x[i] *= x[i] * x[i];
  barrier(CLK_GLOBAL_MEM_FENCE);
  x[i] *= gain ? gain[i] : 1;
}";

fn cube() -> Kernel {
    kernel(CUBE)
}

#[test]
fn the_library_can_be_shared_between_threads() {
    fn is_shared<T: Send + Sync>() {}
    is_shared::<(Source, Bundle, Kernel, Derivative, Queue, Event, Buffer<f32>, Arguments)>();
    let (kernel, queue) = (cube(), devices::any());
    let work = |start: f32| {
        let own = queue.sibling().unwrap();
        let (x, null) = (own.upload(&[start]).unwrap(), own.zeros::<f32>(0).unwrap());
        let arguments = Arguments::new().arg("x", &x).arg("gain", &null);
        // SAFETY: one work-item touches one element.
        unsafe { kernel.launch(&own, &Range::single_task(), &arguments) }.unwrap();
        x.read().unwrap()[0]
    };
    let results = std::thread::scope(|scope| {
        [1.0, 2.0, 3.0].map(|start| scope.spawn(move || work(start))).map(|it| it.join().unwrap())
    });
    assert_eq!(results, [1.0, 8.0, 27.0]);
}

#[test]
fn events_order_the_work_of_sibling_queues() {
    let text = "kernel void k(global uint* x, uint add, int trips) {
      uint value = *x;
      for (int i = 0; i < trips; i++) value = value * 3 + add;
      *x = value;
    }";
    let kernel = kernel(text);
    devices::on_each(|first| {
        let (second, x) = (first.sibling().unwrap(), first.zeros::<u32>(1).unwrap());
        let is_slow = devices::is_simulator(first.device().platform());
        let (trips, mut expected) = (if is_slow { 10 } else { 1_000_000 }, 0_u32);
        let mut done = first.event().unwrap();
        for (add, queue) in (1..).zip([&second, first, &second, first]) {
            queue.wait_for(&done).unwrap();
            let arguments = Arguments::new().arg(0, &x).arg(1, add).arg(2, trips);
            // SAFETY: one work-item touches one element, and the events keep launches apart.
            unsafe { kernel.launch(queue, &Range::single_task(), &arguments) }.unwrap();
            done = queue.event().unwrap();
            expected =
                (0..trips).fold(expected, |value, _| value.wrapping_mul(3).wrapping_add(add));
        }
        // A queue of another context can wait too.
        Queue::open(&first.device().selector()).unwrap().wait_for(&done).unwrap();
        assert!(done.is_complete().unwrap());
        assert_eq!(x.read().unwrap(), [expected]);
    });
}

#[test]
fn memory_borrowed_twice_is_one_variable_and_scratch_is_the_allocators() {
    let derivative = cube().derivative(&Request::new(Mode::Reverse).wrt(["x"])).unwrap();
    devices::on_each(|owner| {
        let (meter, queue) = Meter::on(owner);
        let [x, seed, result] =
            [[2.0_f32, 3.0], [1.0; 2], [0.0; 2]].map(|it| owner.upload(&it).unwrap());
        // SAFETY: `x` outlives what is borrowed from it.
        let view = |len| unsafe { queue.borrow::<f32>(x.handle(), len) }.unwrap();
        let launch = |gain: Buffer<f32>| {
            let arguments = Arguments::new().arg("x", &view(2)).arg("gain", &gain);
            let arguments = arguments.seed("x", &seed).result("x", &result);
            // SAFETY: each of two work-items touches its own element.
            unsafe { derivative.launch(&queue, &Range::new([2]), &arguments) }
        };
        launch(view(0)).unwrap();
        assert_eq!(result.read().unwrap(), [12.0, 27.0]);
        // The gain is then the cube itself, so this is the derivative of the sixth power.
        launch(view(2)).unwrap();
        assert_eq!(
            (result.read().unwrap(), x.read().unwrap()),
            (vec![192.0, 1458.0], vec![2.0, 3.0])
        );
        assert!(launch(view(1)).unwrap_err().message().contains("overlaps `gain` in part"));
        assert!(meter.take_peak() > 0);
    });
}
