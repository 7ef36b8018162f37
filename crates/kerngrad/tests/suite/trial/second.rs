//! One case's second derivatives, against second differences of the oracle.

use kerngrad::{Arguments, Mode, Request};

use super::{Outcome, Placed, Trial, read};
use crate::common::dot;
use crate::devices::is_simulator;
use crate::oracle::Oracle;

/// Cases that between them have tapes, barriers, atomics, extremes, repeated stores and floats that
/// travel as integers. They run where races show.
const USUAL: [&str; 7] = [
    "in_place",
    "bit_tricks",
    "until_done",
    "atomic_maximum",
    "cas_histogram",
    "global_sweeps",
    "repeated_store",
];
/// Set, it has every case run on every device.
const EVERY_CASE: &str = "KERNGRAD_TEST_SECOND_ORDER";
/// Its second derivatives are NaN where its first are zero by convention.
const SINGULAR: &str = "zero_length";

const STEP: f64 = 1e-4;
const PROJECTIONS: usize = 4;

impl Trial<'_> {
    pub(super) fn second_derivatives(&self) -> Vec<(String, Outcome)> {
        let (name, device) = (self.case.path.file_stem().unwrap(), self.queue.device());
        let shows_races = device.is_gpu() || is_simulator(device.platform());
        let is_usual = shows_races && USUAL.iter().any(|usual| name == *usual);
        if name == SINGULAR || !is_usual && std::env::var_os(EVERY_CASE).is_none() {
            return Vec::new();
        }
        let oracle = Oracle::new(self.case);
        vec![("Hvp".into(), self.product(&oracle)), ("order 2".into(), self.curvature(&oracle))]
    }

    /// H v is projected on a few directions, and the gradient is checked as reverse mode's is.
    fn product(&self, oracle: &Oracle) -> Outcome {
        let (seeds, products) = self.shadows(Mode::Reverse);
        let (tangents, gradients) = (self.shadows(Mode::Forward).0, self.shadows(Mode::Reverse).1);
        let (mut arguments, args) = self.arguments();
        arguments = give(arguments, &seeds, Arguments::seed);
        arguments = give(arguments, &products, Arguments::result);
        arguments = give(arguments, &tangents, Arguments::tangent);
        arguments = give(arguments, &gradients, Arguments::gradient);
        let kept = || read(args.iter().chain(&seeds).chain(&tangents));
        let before = kept()?;
        self.launch(Request::new(Mode::Hvp).gradient(true), &arguments)?;
        self.check_gradient(&read(&gradients)?)?;

        let (product, rng) = (read(&products)?, &mut fastrand::Rng::with_seed(13));
        let (mut found, mut due) = (Vec::new(), Vec::new());
        for _ in 0..PROJECTIONS {
            let across = Vec::from_iter(product.iter().map(|_| 2.0 * rng.f64() - 1.0));
            found.push(dot(&product, &across));
            due.push(dot(&self.truth.cotangent, &self.mixed(oracle, &across)));
        }
        self.compare_curvatures("projection", &found, &due)?;
        if kept()? == before { Ok(()) } else { Err("an input was changed".into()) }
    }

    fn curvature(&self, oracle: &Oracle) -> Outcome {
        let (seeds, results) = self.shadows(Mode::Forward);
        let arguments = give(self.arguments().0, &seeds, Arguments::seed);
        self.launch(
            Request::new(Mode::Forward).order(2),
            &give(arguments, &results, Arguments::result),
        )?;
        self.compare_curvatures(
            "curvature",
            &read(&results)?,
            &self.mixed(oracle, &self.truth.tangent),
        )
    }

    fn launch(&self, request: Request, arguments: &Arguments) -> Outcome {
        let derivative = self.kernel.derivative(&self.complete(request))?;
        // SAFETY: as for the primal.
        unsafe { derivative.launch(self.queue, &self.range, arguments)? };
        Ok(())
    }

    /// Every output's second derivative along the tangent and `across`. Of the differences at three
    /// steps it is the median, since a large one may cross a kink and a small one is noisy.
    fn mixed(&self, oracle: &Oracle, across: &[f64]) -> Vec<f64> {
        let (point, along) = (self.case.joined("wrt"), &self.truth.tangent);
        let [coarse, middle, fine] = [STEP, STEP / 4.0, STEP / 16.0].map(|step| {
            let corners = [(1.0, 1.0), (1.0, -1.0), (-1.0, 1.0), (-1.0, -1.0)].map(|(s, t)| {
                let moved =
                    (0..point.len()).map(|i| point[i] + step * (s * along[i] + t * across[i]));
                oracle.outputs(&Vec::from_iter(moved))
            });
            let [a, b, c, d] = &corners;
            Vec::from_iter((0..a.len()).map(|i| (a[i] - b[i] - c[i] + d[i]) / (4.0 * step * step)))
        });
        let median = |i: usize| middle[i].clamp(coarse[i].min(fine[i]), coarse[i].max(fine[i]));
        (0..middle.len()).map(median).collect()
    }

    /// The typical slope joins the comparison, to give it a scale where the kernel is linear.
    fn compare_curvatures(&self, what: &str, found: &[f64], due: &[f64]) -> Outcome {
        let slopes = &self.truth.pushed;
        let scale = (dot(slopes, slopes) * due.len() as f64 / slopes.len() as f64).sqrt();
        let [found, due] = [found, due].map(|values| [values, &[scale]].concat());
        self.compare(what, &found, due.into_iter().enumerate())
    }
}

fn give(
    arguments: Arguments,
    placed: &[Placed],
    role: fn(Arguments, usize, kerngrad::Argument) -> Arguments,
) -> Arguments {
    placed.iter().fold(arguments, |all, it| role(all, it.position, it.argument.clone()))
}
