//! Deterministic derivatives. The kernels only move and scale numbers, so each term of a derivative
//! is known exactly, and the oracle adds the terms without rounding.

use kerngrad::{Arguments, ErrorKind, Mode, Queue, Range, Request};

use crate::devices;
use crate::rules::probe::{Real, kernel};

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
        let derivative = kernel(&source(real, statements)).derivative(request).unwrap();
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

fn rounded<T: Real>(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| T::round(value).into()).collect()
}

const GATHER: &str = "y[i] = x[bin];";

/// No term has a bit that the fixed point drops, so every device must find the exact sums.
#[test]
fn contended_sums_are_exact_in_any_order() {
    devices::on_each(|queue| {
        let terms = Terms::ill_conditioned(queue);
        let (sums, reverse) = (terms.sums(), request(Mode::Reverse));
        for terms in [terms.clone(), terms.clone().shuffled()] {
            assert_eq!(terms.steady::<f32>(queue, GATHER, &reverse)[..BINS], rounded::<f32>(&sums));
        }
        assert_eq!(terms.steady::<f64>(queue, GATHER, &reverse)[..BINS], sums);
        let scattered = terms.steady::<f32>(queue, "ADD(y + bin, x[i]);", &request(Mode::Forward));
        assert_eq!(scattered[..BINS], rounded::<f32>(&sums));
        // These terms are hard enough: float atomics get them wrong.
        let plain = terms.derive::<f32>(queue, GATHER, &reverse.deterministic(false), 0.0);
        assert_ne!(plain[0][..BINS], rounded::<f32>(&sums));
    });
}

#[test]
fn extreme_terms_sum_as_floats_do() {
    fn check<T: Real>(queue: &Queue, least: f64, greatest: f64) {
        let (infinity, nan) = (f64::INFINITY, f64::NAN);
        let bins: [(&[f64], f64); BINS] = [
            (&[least, 5.0 * least, -2.0 * least], 4.0 * least),
            (&[greatest, greatest, -greatest], greatest),
            (&[-greatest, -greatest], -infinity),
            (&[1.0, infinity, -greatest, infinity], infinity),
            (&[infinity, 1.0, -infinity], nan),
            (&[-nan, 1.0, nan], nan),
            (&[1.0, least, -1.5], -0.5),
            (&[3.0, -3.0], 0.0),
        ];
        let terms =
            (0..).zip(bins).flat_map(|(bin, (terms, _))| terms.iter().map(move |&x| (x, bin)));
        let terms = Terms(terms.chain(std::iter::repeat((0.0, 0))).take(2 * GROUP).collect());
        let found = terms.shuffled().steady::<T>(queue, GATHER, &request(Mode::Reverse));
        for (found, (terms, due)) in found.into_iter().zip(bins) {
            assert!(found == due || (found.is_nan() && due.is_nan()), "{terms:?} gave {found}");
        }
    }
    devices::on_each(|queue| {
        check::<f32>(queue, f32::from_bits(1).into(), f32::MAX.into());
        check::<f64>(queue, f64::from_bits(1), f64::MAX);
    });
}

/// The loop needs a tape, and the kernel reads back what it writes.
#[test]
fn passes_compose_with_tapes_slices_and_accumulation() {
    let statements = "real a = x[bin], one = x[i] > 0;
                      for (int k = 0; k < bin + 40; k++) { t[i] += one; a *= t[i] / (k + 1) > 0.9f; }
                      y[i] += t[i] == bin + 40 ? a : 0;";
    devices::on_each(|queue| {
        let terms = Terms::ill_conditioned(queue);
        let due = rounded::<f32>(&terms.sums()).into_iter().map(|sum| f64::from(sum as f32 + 0.5));
        let (due, budget) = (Vec::from_iter(due), 16 * terms.0.len() as u64);
        for mode in [Mode::Reverse, Mode::Split] {
            let request = request(mode).accumulate(true).keep_primal(true).memory_budget(budget);
            for run in terms.derive::<f32>(queue, statements, &request, 0.5) {
                assert_eq!(run[..BINS], due, "{mode:?}");
            }
        }
    });
}

#[test]
fn the_last_of_several_equal_stores_has_the_derivative() {
    devices::on_each(|queue| {
        let terms = Terms::ill_conditioned(queue);
        let mut due = vec![0.0; terms.0.len()];
        for bin in 0..BINS {
            let last = terms.0.iter().rposition(|term| term.1 == bin as i32);
            last.into_iter().for_each(|last| due[last] = terms.0[bin].0);
        }
        assert!(terms.steady::<f32>(queue, "y[bin] = x[i];", &request(Mode::Reverse)) == due);
    });
}

#[test]
fn members_of_a_group_add_in_the_order_of_their_ids() {
    let through_local = "tile[own] = x[i]; BARRIER; y[i] = tile[bin];";
    let through_global = "t[i] = x[i]; BARRIER; y[i] = t[get_group_id(0) * 32 + (uint)bin % 32];";
    devices::on_each(|queue| {
        let terms = Terms::ill_conditioned(queue);
        let mut due = vec![0f32; terms.0.len()];
        for (i, &(term, bin)) in terms.0.iter().enumerate() {
            due[i - i % GROUP + bin as usize] += term as f32;
        }
        for statements in [through_local, through_global] {
            let found = terms.steady::<f32>(queue, statements, &request(Mode::Reverse));
            assert!(
                found.iter().zip(&due).all(|(&found, &due)| found == f64::from(due)),
                "{statements}"
            );
        }
    });
}

#[test]
fn neighbours_in_a_tile_are_ordered_by_barriers() {
    let start = "tile[own] = x[i]; if (own == 0) tile[32] = 0; BARRIER;";
    for ending in
        ["y[i] = tile[own] + tile[own + 1];", "if (bin >= 0) y[i] = tile[own] + tile[own + 1];"]
    {
        let (statements, request) = (format!("{start} {ending}"), request(Mode::Reverse));
        let derivative = kernel(&source("float", &statements)).derivative(&request);
        let notes = format!("{:?}", derivative.unwrap().notes());
        assert!(notes.contains("ordered by barriers") && !notes.contains("at a time"), "{notes}");
        devices::on_each(|queue| {
            let terms = Terms::ill_conditioned(queue);
            let left = |i: usize| if i.is_multiple_of(GROUP) { 0.0 } else { terms.0[i - 1].0 };
            let due = Vec::from_iter((0..terms.0.len()).map(|i| terms.0[i].0 + left(i)));
            assert!(terms.steady::<f32>(queue, &statements, &request) == rounded::<f32>(&due));
        });
    }
}

#[test]
fn what_depends_on_order_is_refused_at_its_line() {
    for (mode, statements) in [
        (Mode::Split, "\n int at = atomic_inc(bins); // here\n y[at] = x[i];"),
        (
            Mode::Forward,
            "count = 0; BARRIER;\n int at = atomic_inc(&count); // here\n y[i] = x[at];",
        ),
        (Mode::Forward, "\n atomic_xchg(&count, own); // here\n BARRIER; y[i] = x[count];"),
        (Mode::Reverse, "t[i] = x[i]; BARRIER;\n y[i] = t[bin]; // here"),
    ] {
        let kernel = kernel(&source("float", statements));
        kernel.derivative(&request(mode).deterministic(false)).unwrap();
        let Err(error) = kernel.derivative(&request(mode)) else {
            panic!("accepted: {statements}")
        };
        assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
        assert!(error.message().contains("not deterministic") && error.help().is_some(), "{error}");
        let line = error.location().and_then(|location| location.text()).unwrap_or_default();
        assert!(line.ends_with("// here"), "{error}");
    }
    let counted = "count = 0; BARRIER; atomic_add(&count, bin); BARRIER; y[i] = x[i] * count;";
    kernel(&source("float", counted)).derivative(&request(Mode::Reverse)).unwrap();
}

#[test]
fn all_pairs_in_a_tile_are_accepted() {
    let statements = "tile[own] = x[i]; BARRIER; real a = x[i], sum = 0;
                      if (bin < 5) for (int j = 0; j < 32; j++) sum += exp(sin(a * tile[j]));
                      y[i] = sum;";
    kernel(&source("float", statements)).derivative(&request(Mode::Reverse)).unwrap();
}

#[test]
fn timing_cannot_choose_the_passes() {
    let tuned = request(Mode::Reverse).autotune(true);
    let error = kernel(&source("float", GATHER)).derivative(&tuned).unwrap_err();
    assert!(error.kind() == ErrorKind::Usage && error.message().contains("autotuned"), "{error}");
}

#[test]
fn a_launch_that_the_proof_does_not_cover_is_refused() {
    let statements = "t[i] = x[i]; BARRIER;\n y[i] = t[get_group_id(0) * 32 + (uint)bin % 32];";
    let derivative =
        kernel(&source("float", statements)).derivative(&request(Mode::Reverse)).unwrap();
    let queue = devices::any();
    let [x, y, t, seed, result] = [(); 5].map(|()| queue.zeros::<f32>(2 * GROUP).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("t", &t).seed("y", &seed);
    let arguments =
        arguments.arg("bins", &queue.zeros::<i32>(2 * GROUP).unwrap()).result("x", &result);
    // SAFETY: the buffers have an element for each work-item of a row.
    let outcome =
        unsafe { derivative.launch(queue, &Range::new([GROUP, 2]).local([GROUP, 1]), &arguments) };
    let error = outcome.unwrap_err();
    assert!(error.message().contains("line 8: `t_shadow` is not deterministic"), "{error}");
}
