//! A wave with a source and receivers, against the same simulation on the host.

use kerngrad::*;

use super::{arguments, assert_close, kernels};
use crate::common::dot;
use crate::devices;
use crate::meter::Meter;

const SOURCE: &str = "
kernel void wave(global const double* u, global const double* prev, global const double* c,
                 global double* next, double damping, int n) {
  int x = get_global_id(0), y = get_global_id(1), i = y * n + x;
  if (x < 1 || y < 1 || x >= n - 1 || y >= n - 1) return;
  double lap = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4 * u[i];
  next[i] = 2 * u[i] - prev[i] + c[i] * lap - damping * (u[i] - prev[i]) - 0.01 * u[i] * u[i] * u[i];
}
kernel void inject(global double* u, global const double* pulse, int at, int time) {
  u[at] += pulse[time];
}
kernel void listen(global const double* u, global double* trace, int at, int time) {
  trace[time] = u[at];
}";

const DAMPING: f64 = 0.002;

#[derive(Clone)]
struct Model {
    side: usize,
    speed: Vec<f64>,
    pulse: Vec<f64>,
    damping: f64,
}

impl Model {
    fn new(side: usize, steps: usize) -> Self {
        let speed = (0..side * side).map(|at| 0.2 + 0.05 * (at as f64).sin()).collect();
        let pulse = (0..steps).map(|time| 0.05 * (0.3 * time as f64).sin()).collect();
        Self { side, speed, pulse, damping: DAMPING }
    }

    fn source_and_receiver(&self) -> [usize; 2] {
        [2 * self.side + 2, (self.side - 3) * (self.side + 1)]
    }

    fn trace(&self) -> Vec<f64> {
        let (n, [source, receiver]) = (self.side, self.source_and_receiver());
        let [mut prev, mut u] = [0; 2].map(|_| vec![0.0; n * n]);
        let sample = |pulse: &f64| {
            for i in (1..n - 1).flat_map(|y| y * n + 1..y * n + n - 1) {
                let lap = u[i - 1] + u[i + 1] + u[i - n] + u[i + n] - 4.0 * u[i];
                prev[i] = 2.0 * u[i] - prev[i] + self.speed[i] * lap
                    - self.damping * (u[i] - prev[i])
                    - 0.01 * u[i] * u[i] * u[i];
            }
            std::mem::swap(&mut prev, &mut u);
            u[source] += pulse;
            u[receiver]
        };
        self.pulse.iter().map(sample).collect()
    }

    /// The derivative of the trace along a `change`, by differences of the fourth order.
    fn slope(&self, change: impl Fn(&mut Self, f64)) -> Vec<f64> {
        const STEP: f64 = 1e-6;
        let [a, b, c, d] = [2.0, 1.0, -1.0, -2.0].map(|steps| {
            let mut model = self.clone();
            change(&mut model, steps * STEP);
            model.trace()
        });
        (0..a.len()).map(|t| (8.0 * (b[t] - c[t]) - (a[t] - d[t])) / (12.0 * STEP)).collect()
    }

    fn record(&self, queue: &Queue) -> (Recording, Buffer<f64>) {
        let [wave, inject, listen] = kernels(SOURCE, ["wave", "inject", "listen"]);
        let (n, [source, receiver]) = (self.side, self.source_and_receiver().map(|at| at as i32));
        let mut recording = Recording::new(queue);
        let c = recording.parameter("c", &queue.upload(&self.speed).unwrap()).unwrap();
        let pulse = recording.parameter("pulse", &queue.upload(&self.pulse).unwrap()).unwrap();
        let damping = recording.parameter("damping", self.damping).unwrap();
        let trace = queue.zeros::<f64>(self.pulse.len()).unwrap();
        recording.parameter("trace", &trace).unwrap();
        let mut fields = [0; 3].map(|_| queue.zeros::<f64>(n * n).unwrap());
        let (grid, one) = (Range::new([n, n]).local([8, 8]), Range::single_task());
        for time in 0..self.pulse.len() as i32 {
            let [prev, u, next] = &fields;
            recording
                .launch(&wave, &grid, &arguments![u, prev, &c, next, &damping, n as i32])
                .unwrap();
            recording.launch(&inject, &one, &arguments![next, &pulse, source, time]).unwrap();
            recording.launch(&listen, &one, &arguments![next, &trace, receiver, time]).unwrap();
            fields.rotate_left(1);
        }
        (recording, trace)
    }

    /// Checks the gradient within a budget of so many states. Returns the steps that ran again.
    fn check_gradient(&self, queue: &Queue, mode: Mode, states: usize) -> u64 {
        let budget = states * 3 * size_of_val(&self.speed[..]);
        let ((recording, trace), (meter, metered)) = (self.record(queue), Meter::on(queue));
        let request = Request::new(mode).wrt(["c", "pulse", "damping"]).of(["trace"]);
        let gradient = recording.derivative(&request.memory_budget(budget as u64)).unwrap();

        let wiggle = |len: usize| Vec::from_iter((0..len).map(|at| (1.7 * at as f64).cos()));
        let (weights, bumps) = (wiggle(self.pulse.len()), wiggle(self.speed.len()));
        let [d_trace, d_c, d_pulse, d_damping] =
            [&weights, &bumps, &weights, &vec![9.0]].map(|it| queue.upload(it).unwrap());
        let given = Arguments::new().seed("trace", &d_trace).result("c", &d_c);
        let given = given.result("pulse", &d_pulse).result("damping", &d_damping);
        // SAFETY: the wave keeps to the interior, and the others to one element.
        unsafe { gradient.launch(&metered, &given) }.unwrap();
        let peak = meter.take_peak();
        println!("{peak} of {budget} bytes, {} steps again", gradient.replays());
        assert!(budget / 2 < peak && peak <= budget);

        let add = |to: &mut [f64], along: &[f64], step: f64| {
            to.iter_mut().zip(along).for_each(|(x, along)| *x += step * along);
        };
        let by_speed = self.slope(|model, step| add(&mut model.speed, &bumps, step));
        let by_pulse = self.slope(|model, step| add(&mut model.pulse, &weights, step));
        let by_damping = self.slope(|model, step| model.damping += step);
        assert_close(dot(&d_c.read().unwrap(), &bumps), dot(&weights, &by_speed), 1e-6);
        assert_close(dot(&d_pulse.read().unwrap(), &weights), dot(&weights, &by_pulse), 1e-6);
        assert_close(d_damping.read().unwrap()[0], dot(&weights, &by_damping), 1e-6);
        for (found, due) in trace.read().unwrap().into_iter().zip(self.trace()) {
            assert_close(found, if mode == Mode::Split { due } else { 0.0 }, 1e-9);
        }
        gradient.replays()
    }
}

#[test]
fn two_thousand_steps_match_finite_differences_within_memory_for_thirty_states() {
    let replays = Model::new(24, 2000).check_gradient(devices::any(), Mode::Reverse, 30);
    // Twenty-one checkpoints reach 2,024 steps with two further runs of each wave and injection.
    assert!((1..2 * 2 * 2000).contains(&replays));
}

#[test]
fn a_short_wave_has_its_derivatives_on_every_device() {
    let model = Model::new(8, 40);
    devices::on_each(|queue| {
        assert!(model.check_gradient(queue, Mode::Split, 10) > 0);

        let (recording, trace) = model.record(queue);
        let request = Request::new(Mode::Forward).wrt(["damping"]).of(["trace"]);
        let d_trace = queue.zeros::<f64>(40).unwrap();
        let given = Arguments::new().seed("damping", 1.0).result("trace", &d_trace);
        // SAFETY: as in `check_gradient`.
        unsafe {
            recording.derivative(&request).unwrap().launch(queue, &given).unwrap();
            recording.run(queue, &Arguments::new()).unwrap();
        }
        let found = [d_trace, trace].map(|it| it.read().unwrap());
        let due = [model.slope(|model, step| model.damping += step), model.trace()];
        for (found, due) in found.concat().into_iter().zip(due.concat()) {
            assert_close(found, due, 1e-7);
        }
    });
}

#[test]
fn a_linear_loop_keeps_nothing_and_runs_no_primal() {
    let source = "kernel void blur(global const float* x, global float* y) {
      size_t i = get_global_id(0);
      if (i == 63) {
        y[i] = 0;
        return;
      }
      y[i] = 0.5f * x[i] + 0.5f * x[i + 1];
    }";
    let ([blur], queue) = (kernels(source, ["blur"]), devices::quickest());
    let (mut recording, (meter, metered)) = (Recording::new(queue), Meter::on(queue));
    let [x, y, seed, result] = [0; 4].map(|_| queue.upload(&[0.0_f32; 64]).unwrap());
    recording.parameter("x", &x).unwrap();
    for _ in 0..10 {
        recording.launch(&blur, &Range::new([64]), &arguments![&x, &y]).unwrap();
        recording.copy(&y, &x).unwrap();
    }
    seed.write(&std::array::from_fn::<_, 64, _>(|at| f32::from(at == 0))).unwrap();
    let gradient = recording.derivative(&Request::new(Mode::Reverse)).unwrap();
    let given = Arguments::new().seed("x", &seed).result("x", &result);
    // SAFETY: the indices are below 64.
    unsafe { gradient.launch(&metered, &given) }.unwrap();
    let binomials = [1, 10, 45, 120, 210, 252, 210, 120, 45, 10, 1, 0];
    assert_eq!(result.read().unwrap()[..12], binomials.map(|it| it as f32 / 1024.0));
    assert_eq!((meter.take_peak() / size_of::<[f32; 64]>(), gradient.replays()), (2, 0));
}
