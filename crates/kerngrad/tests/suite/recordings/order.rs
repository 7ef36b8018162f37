//! Launches whose outputs are placed by atomics run once, however little memory there is.

use kerngrad::*;

use super::{arguments, assert_close, kernels, within_least};
use crate::devices;

const SOURCE: &str = "
kernel void shuffle(global const double* x, global double* y, global int* from, global int* next) {
  int i = get_global_id(0), slot = atomic_inc(next) % 16;
  y[slot] = sin(x[i]);
  from[slot] = i;
}
kernel void rank(global int* ranks, global int* next) { ranks[get_global_id(0)] = atomic_inc(next) % 16; }
kernel void weigh(global double* y, global const int* ranks) {
  int i = get_global_id(0);
  y[i] = sin(y[i]) * (1 + ranks[i] / 16.0);
}";

const TRIPS: usize = 3;
const WEIGHINGS: usize = 12;

#[test]
fn the_reverse_sweep_belongs_to_the_one_run_that_placed_the_outputs() {
    let [shuffle, rank, weigh] = kernels(SOURCE, ["shuffle", "rank", "weigh"]);
    devices::on_each(|queue| {
        let start = Vec::from_iter((0..16).map(|at| 0.1 * f64::from(at)));
        let [x, y, d_x, d_final] = [0; 4].map(|_| queue.upload(&start).unwrap());
        let [first_ticket, next] = [0; 2].map(|_| queue.zeros::<i32>(1).unwrap());
        let ranks = queue.zeros::<i32>(16).unwrap();
        let logs = [0; TRIPS].map(|_| [0; 2].map(|_| queue.zeros::<i32>(16).unwrap()));
        let (mut recording, range) = (Recording::new(queue), Range::new([16]).local([4]));
        recording.parameter("x", &x).unwrap();
        for [from, logged_ranks] in &logs {
            recording.copy(&first_ticket, &next).unwrap();
            recording.launch(&shuffle, &range, &arguments![&x, &y, from, &next]).unwrap();
            recording.launch(&rank, &range, &arguments![&ranks, &next]).unwrap();
            recording.copy(&ranks, logged_ranks).unwrap();
            for _ in 0..WEIGHINGS {
                recording.launch(&weigh, &range, &arguments![&y, &ranks]).unwrap();
            }
            recording.copy(&y, &x).unwrap();
        }

        let refusal = recording.derivative(&Request::new(Mode::Reverse)).unwrap_err();
        assert_eq!((refusal.kind(), refusal.location().unwrap().line()), (ErrorKind::Refused, 3));
        assert!(refusal.help().unwrap().contains("split mode"));

        let request = Request::new(Mode::Split);
        let (tight, _) = within_least(&recording, &request);
        assert!(tight.replays() > 0);
        for gradient in [tight, recording.derivative(&request).unwrap()] {
            x.write(&start).unwrap();
            // SAFETY: sixteen tickets in a row give each slot once.
            let mut tape = unsafe { gradient.record(queue, &Arguments::new()) }.unwrap();
            // A launch that ran again would now place everything elsewhere.
            first_ticket.write(&[first_ticket.read().unwrap()[0] + 5]).unwrap();
            // SAFETY: as above.
            unsafe { tape.reverse(&Arguments::new().seed("x", &d_final).result("x", &d_x)) }
                .unwrap();

            // Each final element has one origin, and its slope by that.
            let mut paths = Vec::from_iter(start.iter().enumerate().map(|(at, &x)| (at, x, 1.0)));
            for [from, ranks] in logs.iter().map(|log| log.each_ref().map(|it| it.read().unwrap()))
            {
                let follow = |(from, rank): (i32, i32)| {
                    let weights =
                        [1.0].into_iter().chain([1.0 + f64::from(rank) / 16.0; WEIGHINGS]);
                    weights.fold(paths[from as usize], |(origin, x, slope), weight| {
                        (origin, weight * x.sin(), weight * x.cos() * slope)
                    })
                };
                paths = from.into_iter().zip(ranks).map(follow).collect();
            }
            let (finals, found) = (x.read().unwrap(), d_x.read().unwrap());
            for (at, (origin, value, slope)) in paths.into_iter().enumerate() {
                assert_close(finals[at], value, 1e-10);
                // The slopes are tiny, so they are compared as ratios.
                assert!((found[origin] - slope * start[at]).abs() <= 1e-6 * slope.abs());
            }
        }
    });
}
