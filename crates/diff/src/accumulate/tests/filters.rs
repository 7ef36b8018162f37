//! Stencils with learned weights, from the source on.

use kerngrad_ir::Op;

use crate::fixture::kernel;
use crate::{Derivative, Request, differentiate};

const RIDES: &str = "are made where `d_image` is gathered";
const STRIPS: &str = "each work-item takes 8 rows";
const FINITE: &str = "whose factors are all finite";
const TRANSPOSED: &str = "summed across the sub-group";

/// `tap` is run for `i` and `j` from -1 to 1.
fn reverse(disabled: &[&str], tap: &str, result: &str) -> Derivative {
    let f = kernel(&format!(
        "#define INSIDE (x + i >= 0 && x + i < w && y + j >= 0 && y + j < h)
         #define PIXEL image[(y + j) * w + x + i]
         #define WEIGHT weights[3 * j + i + 4]
         kernel void k(global const float* image, global const float* weights, global float* out, int w, int h) {{
           int x = get_global_id(0), y = get_global_id(1);
           if (x >= w || y >= h) return;
           float sum = 0;
           for (int j = -1; j <= 1; j++) for (int i = -1; i <= 1; i++) {{ {tap} }}
           out[y * w + x] = {result};
         }}"
    ));
    let disabled = disabled.iter().map(|&pass| pass.into()).collect();
    let (wrt, of, group_size) = (vec![0, 1], vec![2], Some([16, 16, 1]));
    differentiate(&f, &Request { wrt, of, group_size, disabled, ..Request::default() }).unwrap()
}

fn says(derivative: &Derivative, text: &str) -> bool {
    derivative.notes.iter().any(|note| note.text.contains(text))
}

#[test]
fn weights_ride_in_strips_of_plain_products() {
    for (tap, result) in [
        ("if (INSIDE) sum += WEIGHT * PIXEL;", "sum"),
        ("if (INSIDE) sum += WEIGHT * PIXEL;", "tanh(sum)"),
        ("sum += WEIGHT * (INSIDE ? PIXEL : 0.5f);", "sum"),
        ("sum += WEIGHT * image[clamp(y + j, 0, h - 1) * w + clamp(x + i, 0, w - 1)];", "sum"),
        ("sum += WEIGHT * image[(y + j + 1) * (w + 2) + x + i + 1];", "sum"),
    ] {
        let derivative = reverse(&[], tap, result);
        for text in [RIDES, STRIPS, FINITE] {
            assert!(says(&derivative, text), "{tap} {result}: {text}");
        }
    }
}

#[test]
fn each_can_be_switched_off() {
    for (pass, text) in [("riders", RIDES), ("finite-factors", FINITE)] {
        let derivative = reverse(&[pass], "if (INSIDE) sum += WEIGHT * PIXEL;", "sum");
        assert!(says(&derivative, STRIPS) && !says(&derivative, text), "{pass}");
    }
}

#[test]
fn a_weight_stays_with_the_sender_unless_it_is_shared_and_multiplies_the_element() {
    for tap in [
        "if (INSIDE) sum += weights[(y * w + x) * 9 + 3 * j + i + 4] * PIXEL;",
        "if (INSIDE) sum += WEIGHT * x + PIXEL;",
    ] {
        let derivative = reverse(&[], tap, "sum");
        assert!(says(&derivative, "`d_image` is gathered") && !says(&derivative, RIDES), "{tap}");
    }
}

#[test]
fn many_weights_are_summed_a_row_at_a_time() {
    let shuffles = |disabled: &[&str], weight: &str| {
        let derivative = reverse(disabled, &format!("sum += {weight} * x;"), "sum");
        let f = &derivative.kernels[0];
        let is_shuffle =
            |op: &Op| matches!(op, Op::Collective(_, kerngrad_ir::Collective::ShuffleXor));
        let count = f.walk(f.body).into_iter().filter(|&inst| is_shuffle(&f[inst].op)).count();
        assert_eq!(says(&derivative, TRANSPOSED), count > 0);
        count
    };
    let many = "weights[100 * (j + 1) + i + 1]";
    assert_eq!(shuffles(&[], many), 5 + 3 + 2 + 1 + 1);
    assert_eq!(shuffles(&["transpose"], many), 0);
    assert_eq!(shuffles(&[], "WEIGHT"), 0);
    assert_eq!(shuffles(&[], "weights[100 * (j + 1) + i + 1 + x / 4]"), 0);
}

#[test]
fn the_sums_of_a_group_meet_without_collectives() {
    let f = &reverse(&[], "if (INSIDE) sum += WEIGHT * PIXEL;", "sum").kernels[0];
    let waits = f.walk(f.body).into_iter().filter(|&inst| f[inst].op.effects().convergent);
    let waits = Vec::from_iter(waits.map(|inst| &f[inst].op));
    assert!(matches!(waits[..], [Op::Barrier(..), Op::Barrier(..)]), "{f}");
}
