//! Which loops get which method. The tests of the `kerngrad` crate check the numbers.

use kerngrad_ir::{Op, Space, verify};

use crate::fixture::{Launch, kernel};
use crate::{Derivative, Request, differentiate};

fn reverse(group: [u32; 2], disabled: &[&str], body: &str) -> Derivative {
    let f = kernel(&format!(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
         #define COSTLY(a) (exp(sin(a * own)) * rsqrt(a + own))
         kernel void k(global const float* x, global float* y, int n) {{
           local float tile[256], other[16][16];
           int i = get_global_id(0), l = get_local_id(0), r = get_local_id(1);
           float own = x[i], sum = 0;
           {body}
           y[get_global_id(1) * n + i] = sum;
         }}"
    ));
    let request = Request {
        wrt: vec![0],
        of: vec![1],
        group_size: Some([group[0], group[1], 1]),
        disabled: disabled.iter().map(|&pass| pass.into()).collect(),
        ..Request::default()
    };
    let derivative = differentiate(&f, &request).unwrap();
    derivative.kernels.iter().for_each(|kernel| verify(kernel).unwrap());
    derivative
}

fn says(derivative: &Derivative, text: &str) -> bool {
    derivative.notes.iter().any(|note| note.text.contains(text))
}

fn method(width: u32, disabled: &[&str], body: &str) -> &'static str {
    let derivative = reverse([width, 1], disabled, body);
    ["exchanged", "rotated"].into_iter().find(|word| says(&derivative, word)).unwrap_or("neither")
}

#[test]
fn costly_terms_are_rotated_and_cheap_ones_exchanged() {
    let costly = "for (int j = 0; j < n; j++) sum += COSTLY(x[j]);";
    assert_eq!(method(64, &[], costly), "rotated");
    assert_eq!(method(64, &["rotate"], costly), "exchanged");
    assert_eq!(method(64, &["rotate", "exchange"], costly), "neither");
    assert_eq!(method(40, &[], costly), "exchanged");
    assert_eq!(method(64, &[], "for (int j = 0; j < n; j++) sum += x[j] * own;"), "exchanged");
    assert_eq!(method(64, &[], &format!("if (i < n) {costly}")), "rotated");
}

#[test]
fn a_cutoff_keeps_the_plain_loop_for_blocks_with_few_pairs() {
    let accumulations = |condition: &str| {
        let body = format!(
            "for (int j = 0; j < n; j++) {{ float a = x[j]; if ({condition}) sum += COSTLY(a); }}"
        );
        let f = &reverse([64, 1], &[], &body).kernels[0];
        f.walk(f.body).into_iter().filter(|&inst| matches!(f[inst].op, Op::Accumulate(..))).count()
    };
    assert_eq!(accumulations("a < own"), accumulations("j != i") + 1);
}

#[test]
fn a_cutoff_is_screened_unless_a_trip_that_fails_it_has_an_effect() {
    let is_screened = |disabled: &[&str], rest: &str| {
        let body = format!(
            "for (int j = 0; j < n; j++) {{ float a = x[j]; if (a < own) sum += COSTLY(a); {rest} }}"
        );
        says(&reverse([64, 1], disabled, &body), "found first")
    };
    assert!(is_screened(&[], ""));
    assert!(is_screened(&[], "sum += own;"));
    assert!(!is_screened(&["screen"], ""));
    assert!(!is_screened(&[], "sum += x[j * l];"));
}

#[test]
fn near_misses_are_left_alone() {
    for body in [
        "for (int j = 0; j < n; j++) sum = sum / 2 + COSTLY(x[j]);",
        "for (int j = 0; j < l; j++) sum += COSTLY(x[j]);",
        "for (int j = 0; j < n; j++) sum += COSTLY(x[j * l]);",
        "if (l == 0) for (int j = 0; j < n; j++) sum += COSTLY(x[j]);",
    ] {
        assert_eq!(method(64, &[], body), "neither", "{body}");
    }
}

#[test]
fn nobody_reads_for_a_work_item_what_it_has_just_stored() {
    for (between, expected) in [("SYNC", "exchanged"), ("", "neither")] {
        let body = format!(
            "tile[2 * l] = l; tile[2 * l + 1] = n; {between};
             for (int j = 0; j < n; j++) sum += x[j] * tile[2 * l + j % 2];"
        );
        assert_eq!(method(64, &["rotate"], &body), expected);
    }
}

#[test]
fn a_tiled_product_keeps_no_shadow_in_local_memory() {
    let product = "for (int base = 0; base < n; base += 16) {
                     tile[16 * r + l] = x[get_global_id(1) * n + base + l];
                     other[r][l] = x[(base + r) * n + i];
                     SYNC;
                     for (int j = 0; j < 16; j++) sum += tile[16 * r + j] * other[j][l];
                     SYNC;
                   }";
    let derivative = reverse([16, 16], &[], product);
    assert!(says(&derivative, "`d_tile` is kept in registers"));
    assert!(says(&derivative, "`other` gets a gap after every 64 bytes"));
    assert!(!says(&derivative, "`tile` gets a gap"));
    let f = &derivative.kernels[0];
    let atomics =
        f.walk(f.body).into_iter().filter(|&inst| matches!(f[inst].op, Op::Accumulate(..)));
    assert_eq!(atomics.count(), 2);
}

#[test]
fn a_ragged_tile_is_filled_again_only_if_nothing_stale_is_read() {
    for (fill, length, is_refilled) in [
        ("if (base + l < n) tile[l] = x[base + l];", "min(64, n - base)", true),
        (
            "for (int e = l; e < min(64, n - base); e += 64) tile[e] = x[base + e];",
            "min(64, n - base)",
            true,
        ),
        ("if (base + l < n) tile[l] = x[base + l];", "64", false),
        ("if (base + l < n) tile[l] = x[base + l];", "min(64, n - base + 1)", false),
        ("if (base + l < n && own > base) tile[l] = x[base + l];", "min(64, n - base)", false),
    ] {
        let body = format!(
            "for (int base = 0; base < n; base += 64) {{
               {fill} SYNC;
               for (int j = 0; j < {length}; j++) sum += COSTLY(tile[j]);
               SYNC;
             }}"
        );
        assert_eq!(says(&reverse([64, 1], &[], &body), "filled again"), is_refilled, "{body}");
    }
}

#[test]
fn a_stage_beside_local_arguments_is_used_only_if_the_device_has_room() {
    let f = kernel(
        "kernel void k(global const float* x, global float* y, local int* own, int n) {
           float sum = 0;
           own[get_local_id(0)] = n;
           for (int j = 0; j < n; j++) sum += x[j];
           y[get_global_id(0)] = sum;
         }",
    );
    let (wrt, of, group_size) = (vec![0], vec![1], Some([40, 1, 1]));
    let request = Request { wrt, of, group_size, ..Request::default() };
    let Derivative { kernels, plan, .. } = differentiate(&f, &request).unwrap();
    let is_staged = |argument_bytes| {
        let launch = Launch { bytes: argument_bytes, ..Launch::new(&[80], &[40], &[("n", 80)]) };
        let f =
            kernels.iter().find(|f| f.name == launch.first_kernel(&plan.steps).unwrap()).unwrap();
        f.variables().into_iter().any(|root| f.ty(root).space() == Some(Space::Local))
    };
    assert!(is_staged(1024));
    assert!(!is_staged(Launch::LOCAL_BYTES - 64));
}
