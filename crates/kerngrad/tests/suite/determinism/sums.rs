//! Sums and stores, which must have the exact bits on every run.

use kerngrad::{Mode, Queue};

use super::{BINS, GATHER, GROUP, Terms, request, source};
use crate::common::kernel_2_0;
use crate::devices;
use crate::probe::Real;

fn rounded<T: Real>(values: &[f64]) -> Vec<f64> {
    values.iter().map(|&value| T::round(value).into()).collect()
}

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
        let derivative = kernel_2_0(&source("float", &statements)).derivative(&request);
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
