//! Runs kernels of the form `k(x, y)`, and holds their derivatives against central differences.

use kerngrad::{Arguments, Element, Kernel, Mode, Queue, Range, Request};

pub trait Real: Element + Copy + Into<f64> {
    fn round(value: f64) -> Self;
}

impl Real for f32 {
    fn round(value: f64) -> Self {
        value as f32
    }
}

impl Real for f64 {
    fn round(value: f64) -> Self {
        value
    }
}

/// Numbers that a `float` holds exactly.
pub fn uniform(seed: u64, count: usize, low: f64, high: f64) -> Vec<f64> {
    let mut random = fastrand::Rng::with_seed(seed);
    (0..count).map(|_| f64::from((low + (high - low) * random.f64()) as f32)).collect()
}

/// One launch of a kernel whose parameters are the buffers `x` and `y`.
pub struct Probe<'a> {
    pub kernel: &'a Kernel,
    pub queue: &'a Queue,
    pub range: Range,
    pub x: &'a [f64],
    pub outputs: usize,
}

impl Probe<'_> {
    pub fn upload<T: Real>(&self, values: &[f64]) -> kerngrad::Buffer<T> {
        self.queue.upload(&values.iter().map(|&value| T::round(value)).collect::<Vec<T>>()).unwrap()
    }

    pub fn arguments<T: Real>(&self, y: &kerngrad::Buffer<T>) -> Arguments {
        Arguments::new().arg("x", &self.upload::<T>(self.x)).arg("y", y)
    }

    pub fn primal<T: Real>(&self) -> Vec<f64> {
        let y = self.queue.zeros::<T>(self.outputs).unwrap();
        // SAFETY: each test sizes the buffers for its kernel.
        unsafe { self.kernel.launch(self.queue, &self.range, &self.arguments(&y)) }
            .unwrap_or_else(|error| panic!("{error}"));
        y.read().unwrap().into_iter().map(Into::into).collect()
    }

    pub fn derivative<T: Real>(&self, mode: Mode, seed: &[f64]) -> Vec<f64> {
        let derivative = self.kernel.derivative(&Request::new(mode).wrt(["x"]).of(["y"]));
        let derivative = derivative.unwrap_or_else(|error| panic!("{error}"));
        let (from, to, count) =
            if mode == Mode::Forward { ("x", "y", self.outputs) } else { ("y", "x", self.x.len()) };
        let [y, result] = [self.outputs, count].map(|len| self.queue.zeros::<T>(len).unwrap());
        let arguments = self.arguments(&y).seed(from, &self.upload::<T>(seed)).result(to, &result);
        // SAFETY: each test sizes the buffers for its kernel.
        unsafe { derivative.launch(self.queue, &self.range, &arguments) }
            .unwrap_or_else(|error| panic!("{error}"));
        result.read().unwrap().into_iter().map(Into::into).collect()
    }

    /// Checks the primal and both modes against `model`, the kernel's meaning in Rust.
    pub fn assert_follows<T: Real>(&self, model: impl Fn(&[f64]) -> Vec<f64>) {
        let device = self.queue.device();
        let slope = |direction: &dyn Fn(usize) -> f64| {
            let [ahead, behind] = [STEP, -STEP].map(|step| {
                let moved = self.x.iter().enumerate().map(|(i, x)| x + step * direction(i));
                model(&moved.collect::<Vec<f64>>())
            });
            ahead.iter().zip(behind).map(|(a, b)| (a - b) / (2.0 * STEP)).collect::<Vec<f64>>()
        };
        assert_close(&format!("primal on {device}"), &self.primal::<T>(), &model(self.x));

        let tangent = uniform(1, self.x.len(), -1.0, 1.0);
        let forward = self.derivative::<T>(Mode::Forward, &tangent);
        assert_close(&format!("forward on {device}"), &forward, &slope(&|i| tangent[i]));

        let seed = uniform(2, self.outputs, -1.0, 1.0);
        let columns = (0..self.x.len()).map(|column| slope(&|i| f64::from(i == column)));
        let gradient: Vec<f64> =
            columns.map(|column| column.iter().zip(&seed).map(|(a, b)| a * b).sum()).collect();
        let reverse = self.derivative::<T>(Mode::Reverse, &seed);
        assert_close(&format!("reverse on {device}"), &reverse, &gradient);
    }
}

pub const STEP: f64 = 1e-6;

pub fn is_close(got: f64, want: f64, tolerance: f64) -> bool {
    (got - want).abs() <= tolerance * (1.0 + want.abs())
}

#[track_caller]
pub fn assert_close(what: &str, got: &[f64], want: &[f64]) {
    assert_eq!(got.len(), want.len(), "{what}");
    for (i, (&got, &want)) in got.iter().zip(want).enumerate() {
        assert!(is_close(got, want, 1e-4), "{what}: element {i} is {got}, not {want}");
    }
}
