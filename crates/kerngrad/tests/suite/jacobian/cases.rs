//! Files of `tests/kernels` in vector mode and as dense Jacobians, against the oracle.

use kerngrad::{Buffer, Kernel, Mode, Queue, Range, Request};

use super::assert_close;
use crate::case::{self, Case};
use crate::common::dot;
use crate::devices::{self, is_simulator};
use crate::oracle::Truth;

/// Between them: by-value inputs, updates in place, partly written results, private and local
/// shadows, collectives, atomics and a tape in slices. `KERNGRAD_TEST_KERNELS` names others, or `all`.
const MANY: &str = "partial_update,shared_weights,private_array,sliced,softmax,cas_histogram";
const ON_CPUS: &str = "repeated_store";

/// Each lane has the oracle's seed times its own factor.
const FACTORS: [f64; 3] = [1.0, 0.0, -2.0];
/// The most entries of a dense Jacobian that is tried.
const LARGEST: usize = 1 << 22;

#[test]
fn each_lane_has_its_own_seed() {
    on_each_case(|trial| {
        [Mode::Forward, Mode::Reverse].into_iter().for_each(|it| trial.lanes(Request::new(it), it))
    });
}

#[test]
fn dense_jacobians_agree_with_differences() {
    on_each_case(|trial| trial.dense());
}

#[test]
fn lanes_are_split_deterministic_and_added_to() {
    let case = Case::read(&case::folder().join("basic/overwritten.cl"), 1);
    let trial = Trial::new(&case, devices::quickest());
    trial.lanes(Request::new(Mode::Split), Mode::Split);
    trial.lanes(Request::new(Mode::Reverse).deterministic(true), Mode::Reverse);
    let added = trial.launch(Request::new(Mode::Forward).accumulate(true), Mode::Forward, 5.0);
    for (lane, factor) in added.iter().zip(FACTORS) {
        let due = Vec::from_iter(Truth::of(&case).pushed.iter().map(|it| 5.0 + factor * it));
        assert_close("accumulated", lane, &due, 2e-4);
    }
}

fn on_each_case(test: impl Fn(&Trial)) {
    devices::on_each(|queue| {
        let is_cheap = is_simulator(queue.device().platform()) || queue.device().is_gpu();
        let usual = if is_cheap { MANY } else { ON_CPUS };
        for case in case::chosen(usual) {
            eprintln!("{}", case.path.display());
            test(&Trial::new(&case, queue));
        }
    });
}

struct Trial<'a> {
    case: &'a Case,
    queue: &'a Queue,
    kernel: Kernel,
    range: Range,
}

impl<'a> Trial<'a> {
    fn new(case: &'a Case, queue: &'a Queue) -> Self {
        Self { case, queue, kernel: case.kernel(&case.source()).unwrap(), range: case.range() }
    }

    fn upload(&self, values: impl IntoIterator<Item = f64>) -> Buffer<f32> {
        self.queue.upload(&Vec::from_iter(values.into_iter().map(|it| it as f32))).unwrap()
    }

    /// The joined results of each lane, which all held `stale` before.
    fn launch(&self, request: Request, mode: Mode, stale: f64) -> Vec<Vec<f64>> {
        let derivative = self.kernel.derivative(&self.case.complete(request).width(FACTORS.len()));
        let (truth, mut arguments) = (Truth::of(self.case), self.case.arguments(self.queue));
        let (seeds, answered) = match mode {
            Mode::Forward => (self.case.split("wrt", &truth.tangent), self.case.positions("of")),
            _ => (self.case.split("of", &truth.cotangent), self.case.positions("wrt")),
        };
        for (at, seed) in seeds {
            let lanes = FACTORS.iter().flat_map(|by| seed.floats().iter().map(move |it| it * by));
            arguments = arguments.seed(at, &self.upload(lanes));
        }
        let mut results = Vec::new();
        for at in answered {
            results.push(
                self.upload(vec![stale; FACTORS.len() * self.case.args[at].1.floats().len()]),
            );
            arguments = arguments.result(at, results.last().unwrap());
        }
        // SAFETY: Oclgrind holds every case to its bounds.
        unsafe { derivative.unwrap().launch(self.queue, &self.range, &arguments) }.unwrap();
        let mut lanes = vec![Vec::new(); FACTORS.len()];
        for result in results.iter().map(|it| it.read().unwrap()) {
            for (lane, own) in lanes.iter_mut().zip(result.chunks(result.len() / FACTORS.len())) {
                lane.extend(own.iter().copied().map(f64::from));
            }
        }
        lanes
    }

    fn lanes(&self, request: Request, mode: Mode) {
        for (lane, factor) in self.launch(request, mode, f64::NAN).iter().zip(FACTORS) {
            let what = format!("{:?} in {mode:?} mode, times {factor}", self.case.path);
            match mode {
                Mode::Forward => self.assert_pushed(&what, lane, factor),
                _ => self.assert_pulled(&what, lane, factor),
            }
        }
    }

    fn dense(&self) {
        let truth = Truth::of(self.case);
        let (rows, columns) = (truth.cotangent.len(), truth.tangent.len());
        if rows * columns > LARGEST {
            return crate::skip(format!("a dense Jacobian of {rows} × {columns} entries"));
        }
        let jacobian =
            self.kernel.derivative(&self.case.complete(Request::new(Mode::Jacobian))).unwrap();
        let arguments = self.case.arguments(self.queue);
        let matrix = jacobian.matrix(self.queue, &self.range, &arguments).unwrap();
        matrix.buffer().unwrap().write(&vec![f32::NAN; rows * columns]).unwrap();
        // SAFETY: Oclgrind holds every case to its bounds.
        unsafe { jacobian.launch_into(&matrix, self.queue, &self.range, &arguments) }.unwrap();
        assert_eq!(matrix.shape(), [rows, columns]);

        let (entries, what) = (matrix.read().unwrap(), format!("{:?}", self.case.path));
        let pushed = entries.chunks(columns).map(|row| dot(row, &truth.tangent));
        self.assert_pushed(&what, &Vec::from_iter(pushed), 1.0);
        let column = |j| Vec::from_iter(entries.chunks(columns).map(|row| row[j]));
        let pulled = (0..columns).map(|j| dot(&column(j), &truth.cotangent));
        self.assert_pulled(&what, &Vec::from_iter(pulled), 1.0);
    }

    fn assert_pushed(&self, what: &str, found: &[f64], factor: f64) {
        let due = Vec::from_iter(Truth::of(self.case).pushed.iter().map(|it| it * factor));
        assert_close(what, found, &due, self.case.tolerance());
    }

    fn assert_pulled(&self, what: &str, found: &[f64], factor: f64) {
        let truth = Truth::of(self.case);
        let (found, due): (Vec<f64>, Vec<f64>) =
            truth.pulled.iter().map(|&(at, due)| (found[at], due * factor)).unzip();
        assert_close(what, &found, &due, self.case.tolerance());
    }
}
