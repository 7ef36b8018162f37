//! Which shapes are trees. The tests of the `kerngrad` crate check the numbers.

use kerngrad_ir::*;

use crate::fixture::kernel;
use crate::group_size;

/// How many trees are replaced in a kernel around `body`, for groups of `size`.
fn trees(size: u32, body: &str) -> usize {
    let mut f = kernel(&format!(
        "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
         #define HALVES(k) for (int k = n / 2; k > 0; k >>= 1)
         #define TREE HALVES(k) {{ if (l < k) s[l] += s[l + k]; SYNC; }}
         kernel void k(global const float* x, global float* y, local float* t, int m) {{
           local float s[256];
           int l = get_local_id(0), n = get_local_size(0), i = get_global_id(0);
           s[l] = t[l] = x[i];
           SYNC;
           {body}
         }}"
    ));
    f.required_group_size = Some([size, 1, 1]);
    group_size::fold(&mut f);
    kerngrad_opt::simplify(&mut f);
    let notes = super::replace(&mut f);
    verify(&f).unwrap();
    notes.len()
}

#[test]
fn the_common_forms_are_recognised() {
    for (size, count, body) in [
        (64, 1, "TREE y[i] = s[0];"),
        (64, 1, "TREE if (l == 0) y[i] = s[l];"),
        (64, 1, "HALVES(k) { SYNC; if (l < k) s[l] = fmax(s[l], s[l + k]); } SYNC; y[i] = s[0];"),
        (64, 1, "HALVES(k) { if (l < k) s[l] = fmin(s[l + k], s[l]); SYNC; } y[i] = s[0];"),
        (
            64,
            1,
            "for (uint k = 1; k < n; k *= 2) { if (l % (2 * k) == 0) s[l] += s[l + k]; SYNC; } y[i] = s[0];",
        ),
        (
            64,
            1,
            "for (int k = 1; k < n; k *= 2) { int j = 2 * k * l; if (j < n) s[j] += s[j + k]; SYNC; } y[i] = s[0];",
        ),
        (
            48,
            1,
            "for (int k = 32; k; k /= 2) { if (l < k && l + k < n) s[l] += s[l + k]; SYNC; } y[i] = s[0];",
        ),
        (
            4,
            1,
            "if (l < 2) s[l] += s[l + 2]; SYNC; if (l < 1) s[l] += s[l + 1]; SYNC; y[i] = s[0];",
        ),
        (
            64,
            2,
            "HALVES(k) { if (l < k) { s[l] += s[l + k]; t[l] += t[l + k]; } SYNC; } y[i] = s[0] * t[0];",
        ),
        (64, 1, "TREE if (l == 0) s[0] /= m; SYNC; y[i] = s[0];"),
        (
            64,
            1,
            "for (int r = 0; r < m; r++) { s[l] = 0; for (int j = l; j < m; j += n) s[l] += x[j]; SYNC; TREE y[i] += s[0]; SYNC; }",
        ),
    ] {
        assert_eq!(trees(size, body), count, "{body}");
    }
}

#[test]
fn near_misses_are_left_alone() {
    for (size, body) in [
        (48, "TREE y[i] = s[0];"),
        (64, "TREE y[i] = s[1];"),
        (64, "TREE y[i] = s[l];"),
        (64, "TREE TREE y[i] = s[0];"),
        (64, "for (int r = 0; r < m; r++) { TREE } y[i] = s[0];"),
        (64, "TREE if (l == 0) s[0] /= m; SYNC; if (l < m) y[i] = s[0];"),
        (64, "HALVES(k) { if (l < k) y[i] = s[l] += s[l + k]; SYNC; } y[i] += s[0];"),
        (64, "HALVES(k) { if (l < k) s[l] -= s[l + k]; SYNC; } y[i] = s[0];"),
        (64, "HALVES(k) { if (l < k && l + k < m) s[l] += s[l + k]; SYNC; } y[i] = s[0];"),
        (
            64,
            "HALVES(k) { if (l < k) s[l] = k > 1 ? s[l] + s[l + k] : fmax(s[l], s[l + k]); SYNC; } y[i] = s[0];",
        ),
        (
            64,
            "for (int k = n / 4; k > 0; k /= 2) { if (l < k) s[l] += s[l + k]; SYNC; } y[i] = s[0];",
        ),
    ] {
        assert_eq!(trees(size, body), 0, "{body}");
    }
}
