//! Deterministic derivatives. The kernels only move and scale numbers, so each term of a derivative
//! is known exactly, and the oracle adds the terms without rounding.

mod refusals;
mod sums;

use kerngrad::{Arguments, Mode, Queue, Range, Request};

use crate::common::kernel_2_0;
use crate::devices;
use crate::probe::Real;

const GROUP: usize = 32;
const BINS: usize = 8;

/// `statements` in a kernel over numbers of type `real`. `bin` is below `BINS`.
fn source(real: &str, statements: &str) -> String {
    format!(
        "typedef {real} real;
         #define BARRIER barrier(CLK_LOCAL_MEM_FENCE | CLK_GLOBAL_MEM_FENCE)
         #define ADD(p, v) atomic_fetch_add_explicit((atomic_float*)(p), v, memory_order_relaxed)
         kernel void k(global real* x, global real* y, global real* t, global int* bins) {{
           local real tile[{GROUP} + 1]; local int count;
           int i = get_global_id(0), own = get_local_id(0), bin = bins[i];
           {statements}
         }}"
    )
}

fn request(mode: Mode) -> Request {
    Request::new(mode).wrt(["x"]).of(["y"]).group_size([GROUP]).deterministic(true)
}

/// A seed and a bin for each work-item.
#[derive(Clone)]
struct Terms(Vec<(f64, i32)>);

impl Terms {
    /// Floats from 2⁻¹² to 2¹², where the large ones cancel. On a GPU there are millions.
    fn ill_conditioned(queue: &Queue) -> Self {
        let device = queue.device();
        let count = match device.is_gpu() {
            true => 1 << 22,
            false if devices::is_simulator(device.platform()) => 2 * GROUP,
            false => 1 << 13,
        };
        let (mut random, mut terms) = (fastrand::Rng::with_seed(7), Vec::new());
        while terms.len() < count {
            let bin = random.i32(0..BINS as i32);
            let mut draw = |unit: f64| f64::from(random.i32(1 - (1 << 24)..1 << 24)) * unit;
            let (large, small) =
                (draw(2f64.powi(-12)), [draw(2f64.powi(-35)), draw(2f64.powi(-30))]);
            terms.extend([large, -large, small[0], small[1]].map(|term| (term, bin)));
        }
        Self(terms).shuffled()
    }

    fn shuffled(mut self) -> Self {
        fastrand::Rng::with_seed(8).shuffle(&mut self.0);
        self
    }

    /// The exact sum for each bin, rounded once.
    fn sums(&self) -> Vec<f64> {
        let (mut units, scale) = ([0i128; BINS], 2f64.powi(35));
        self.0.iter().for_each(|&(term, bin)| units[bin as usize] += (term * scale) as i128);
        units.map(|units| units as f64 / scale).into()
    }

    /// The result of `request`, starting as `initial`. All buffers have an element for each term.
    fn derive<T: Real>(
        &self,
        queue: &Queue,
        statements: &str,
        request: &Request,
        initial: f64,
    ) -> Vec<Vec<f64>> {
        let real = if size_of::<T>() == 8 { "double" } else { "float" };
        let derivative = kernel_2_0(&source(real, statements)).derivative(request).unwrap();
        let filled = |value| queue.upload(&vec![T::round(value); self.0.len()]).unwrap();
        let seed = queue.upload(&Vec::from_iter(self.0.iter().map(|it| T::round(it.0)))).unwrap();
        let bins = queue.upload(&Vec::from_iter(self.0.iter().map(|it| it.1))).unwrap();
        let (from, to) = (derivative.seeds()[0].name(), derivative.results()[0].name());
        let run = |_| {
            let [x, y, t, result] = [1.0, 0.0, 0.0, initial].map(filled);
            let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("t", &t);
            let arguments = arguments.arg("bins", &bins).seed(from, &seed).result(to, &result);
            let range = Range::new([self.0.len()]).local([GROUP]);
            // SAFETY: every index in these tests is below the number of work-items.
            unsafe { derivative.launch(queue, &range, &arguments) }.unwrap();
            Vec::from_iter(result.read().unwrap().into_iter().map(Into::into))
        };
        (0..3).map(run).collect()
    }

    /// The result, which repeated runs must agree on.
    #[track_caller]
    fn steady<T: Real>(&self, queue: &Queue, statements: &str, request: &Request) -> Vec<f64> {
        let mut runs = self.derive::<T>(queue, statements, request, 0.0);
        assert!(runs.iter().all(|run| bits(run) == bits(&runs[0])), "runs differ: {statements}");
        runs.swap_remove(0)
    }
}

fn bits(values: &[f64]) -> Vec<u64> {
    values.iter().map(|value| value.to_bits()).collect()
}

const GATHER: &str = "y[i] = x[bin];";
