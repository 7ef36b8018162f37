//! Pipes, with the kernels of `tests/kernels/pipes.cl`.

use kerngrad::*;

use crate::common::{dot, kernel_2_0, widened};
use crate::{case, devices};

const ITEMS: usize = 24;
const GROUP: usize = 8;

/// What a producer and a consumer compute together.
fn formula(x: &[f64]) -> Vec<f64> {
    x.iter().map(|own| own.sin().exp() * own * x[0] * 2.0).collect()
}

/// The formula's slopes along a direction, by central differences.
fn slopes(x: &[f64], direction: &[f64]) -> Vec<f64> {
    let [up, down] = [1e-6, -1e-6]
        .map(|step| formula(&Vec::from_iter(x.iter().zip(direction).map(|(x, v)| x + step * v))));
    up.iter().zip(down).map(|(up, down)| (up - down) / 2e-6).collect()
}

fn numbers(seed: u64) -> Vec<f32> {
    let mut rng = fastrand::Rng::with_seed(seed);
    (0..ITEMS).map(|_| 0.5 + rng.f32()).collect()
}

#[track_caller]
fn assert_close(found: &Buffer<f32>, due: &[f64]) {
    let found = widened(&found.read().unwrap());
    let is_close = |(found, due): (&f64, &f64)| (found - due).abs() <= 1e-4 * (1.0 + due.abs());
    assert!(
        found.len() == due.len() && found.iter().zip(due).all(is_close),
        "{found:?} is not {due:?}"
    );
}

/// A pipe, and the buffers on either side of it.
struct Line<'a> {
    queue: &'a Queue,
    bundle: Bundle,
    pipe: Pipe,
    x: Buffer<f32>,
    y: Buffer<f32>,
    status: Buffer<i32>,
}

impl<'a> Line<'a> {
    fn new(queue: &'a Queue, capacity: usize) -> Self {
        let source = Source::file(case::folder().join("pipes.cl")).unwrap();
        let bundle = source.standard(Standard::Cl20).build().unwrap();
        let pipe =
            queue.pipe(bundle.kernel("produce").unwrap().parameter("out").unwrap(), capacity);
        let (x, y) = (queue.upload(&numbers(1)).unwrap(), queue.zeros(ITEMS).unwrap());
        Self { queue, bundle, pipe: pipe.unwrap(), x, y, status: queue.zeros(ITEMS).unwrap() }
    }

    fn launch_of(&self, name: &str) -> (Kernel, Range, Arguments) {
        let arguments = match name {
            _ if name.starts_with("produce") => Arguments::new()
                .arg("x", &self.x)
                .arg("out", &self.pipe)
                .arg("status", &self.status),
            "measure" => Arguments::new().arg("in", &self.pipe).arg("sizes", &self.status),
            _ => Arguments::new().arg("in", &self.pipe).arg("y", &self.y),
        };
        let range = Range::new([ITEMS]).local([GROUP]);
        let range = if name == "measure" { Range::single_task() } else { range };
        (self.bundle.kernel(name).unwrap(), range, arguments)
    }

    fn launch(&self, name: &str) {
        let (kernel, range, arguments) = self.launch_of(name);
        // SAFETY: each buffer has an element for each work-item, and so for each packet.
        unsafe { kernel.launch(self.queue, &range, &arguments).unwrap() };
    }
}

#[test]
fn a_full_pipe_turns_packets_down_and_an_emptied_one_serves_again() {
    let line = Line::new(devices::quickest(), 20);
    let all = formula(&widened(&numbers(1)));
    // Each round starts further on in the ring.
    for (producer, written) in [("produce", 20), ("produce_in_groups", 16), ("produce", 20)] {
        line.launch(producer);
        let status = line.status.read().unwrap();
        assert_eq!(status.iter().filter(|&&status| status == 0).count(), written);
        assert!(status.iter().all(|&status| status <= 0));
        line.launch("measure");
        assert_eq!(line.status.read().unwrap()[..2], [written as i32, 20]);

        line.y.write(&[0.0; ITEMS]).unwrap();
        line.launch("consume_pairs");
        let due = all.iter().zip(status).map(|(&y, status)| if status == 0 { y } else { 0.0 });
        assert_close(&line.y, &Vec::from_iter(due));
        assert_eq!(line.pipe.count().unwrap(), 0);
    }
}

#[test]
fn a_packet_s_derivative_returns_to_its_producer() {
    devices::on_each(|queue| {
        check_pair(queue, ["produce", "consume"]);
        // CPU drivers build slowly.
        if queue.device().is_gpu() || devices::is_simulator(queue.device().platform()) {
            check_pair(queue, ["produce_in_groups", "consume_in_sub_groups"]);
        }
    });
}

fn check_pair(queue: &Queue, names: [&str; 2]) {
    let (line, mut recording) = (Line::new(queue, ITEMS), Recording::new(queue));
    recording.parameter("x", &line.x).unwrap();
    recording.parameter("y", &line.y).unwrap();
    for (kernel, range, arguments) in names.map(|name| line.launch_of(name)) {
        recording.launch(&kernel, &range, &arguments).unwrap();
    }
    let (x, seed) = (widened(&numbers(1)), widened(&numbers(2)));
    let unit = |at: usize| Vec::from_iter((0..ITEMS).map(|index| f64::from(index == at)));
    let gradient = Vec::from_iter((0..ITEMS).map(|at| dot(&seed, &slopes(&x, &unit(at)))));
    let modes =
        [(Mode::Forward, ["x", "y"], slopes(&x, &seed)), (Mode::Split, ["y", "x"], gradient)];
    for (mode, [seeded, answered], due) in modes {
        let derivative = recording.derivative(&Request::new(mode).wrt(["x"]).of(["y"])).unwrap();
        let [seed, result] = [2, 3].map(|seed| queue.upload(&numbers(seed)).unwrap());
        let arguments = Arguments::new().seed(seeded, &seed).result(answered, &result);
        // SAFETY: as for each launch alone.
        unsafe { derivative.launch(queue, &arguments).unwrap() };
        assert_close(&result, &due);
    }
    // Split mode leaves the primal results, and forward mode none.
    assert_close(&line.y, &formula(&x));
}

#[test]
fn wrong_uses_of_a_pipe_are_explained() {
    let (queue, message) = (devices::quickest(), |error: Error| error.message().to_owned());
    let text = "kernel void k(read_only pipe float a, write_only pipe float b, global float* y) {
        float packet;
        if (read_pipe(a, &packet) == 0) write_pipe(b, &packet), y[get_global_id(0)] = packet;
    }";
    let kernel = kernel_2_0(text);
    let pipe = |name, capacity| queue.pipe(kernel.parameter(name)?, capacity);
    assert!(message(pipe("y", 4).unwrap_err()).contains("is not a pipe"));
    assert!(message(pipe("a", 0).unwrap_err()).contains("from 1 to"));

    let (own, other) = (pipe("a", 4).unwrap(), Line::new(queue, 4));
    for (second, phrase) in [(&own, "passed twice"), (&other.pipe, "was given")] {
        let arguments = Arguments::new().arg("a", &own).arg("b", second).arg("y", &other.y);
        // SAFETY: the launch is refused.
        let outcome = unsafe { kernel.launch(queue, &Range::single_task(), &arguments) };
        assert!(message(outcome.unwrap_err()).contains(phrase));
    }
    let alone = kernel.derivative(&Request::new(Mode::Reverse).wrt(["a"]).of(["y"])).unwrap_err();
    assert_eq!(alone.location().map(Location::line), Some(3), "{alone}");
}
