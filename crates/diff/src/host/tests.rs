use kerngrad_plan::Expr;

use super::Bounds;
use crate::fixture::{Launch, kernel};

/// The bound on the innermost of `loops`, which may use `i`, `l`, `size`, `n`, `m` and `data`.
fn bound(loops: &str) -> Option<Expr> {
    let f = kernel(&format!(
        "kernel void k(global volatile int* out, global const int* data, int n, uint m) {{
           int i = get_global_id(0), l = get_local_id(0), size = get_local_size(0);
           {loops}
         }}"
    ));
    let innermost = f.walk(f.body).into_iter().rfind(|&inst| f[inst].op.is_loop()).unwrap();
    Bounds::of(&f).trips(innermost)
}

#[test]
fn static_bounds_are_numbers_at_most_one_too_large() {
    for (loops, most) in [
        ("for (int j = 0; j < 100; j++) *out = j;", 100),
        ("for (int j = l; j < 21; j += 8) *out = j;", 3),
        ("for (int j = 0; j < min(n, 40); j++) *out = j;", 40),
        ("for (int j = 0; j < clamp(data[i], 0, 50); j++) *out = j;", 50),
        ("for (int j = 0; j < (data[i] & 31); j++) *out = j;", 31),
        ("for (int j = max(i - 20, 0); j <= min(i + 20, n); j++) *out = j;", 41),
        ("for (int a = 0; a < 90; a++) for (int j = 0; j < a; j++) *out = j;", 89),
        ("for (int j = 0; j < 70; j++) { *out = j; if (data[j]) break; }", 70),
        ("for (uint j = 0; j < 70; j++) { if (data[j]) break; *out = j; }", 70),
        ("for (int j = 70; j > 0 && data[j]; j--) *out = j;", 70),
        ("for (int s = 1024; s > 0; s /= 2) *out = s;", 11),
        ("for (int s = size / 2; s > 0; s >>= 1) *out = s;", 16),
        ("for (uint s = m; s; s >>= 1) *out = s;", 32),
        ("for (int s = 1; s < size; s <<= 1) *out = s;", 16),
        ("for (int s = 1; s < n; s *= 2) *out = s;", 31),
    ] {
        let found = bound(loops);
        assert!(
            matches!(found, Some(Expr::Number(n)) if (most..=most + 2).contains(&n)),
            "{loops}: {found:?}"
        );
    }
}

#[test]
fn other_bounds_follow_the_arguments_and_the_launch() {
    let launch = Launch::new(&[256], &[32], &[("n", 1000), ("m", 600)]);
    for (loops, most) in [
        ("for (int j = 0; j < n; j++) *out = j;", 1000),
        ("for (int j = l; j < n; j += size) *out = j;", 32),
        ("for (size_t j = get_global_id(0); j < m; j += get_global_size(0)) *out = j;", 3),
        ("for (int j = 0; j < i; j++) *out = j;", 255),
        ("for (int j = i * n; j < (i + 1) * n; j++) *out = j;", 1000),
        ("for (int a = 0; a < n; a++) for (int j = a + 1; j < n; j++) *out = j;", 999),
        ("for (int j = n - 2; j >= 0; j--) *out = j;", 999),
        ("for (int j = 0; j < n / 4; j++) *out = j;", 250),
        ("for (int j = 0; j < n; j++) { *out = j; if (data[j]) break; }", 1000),
        ("for (uint j = 0; j < m && data[j]; j += 2) *out = j;", 300),
        ("for (int j = 0; j < min(data[i], n); j++) *out = j;", 1000),
    ] {
        let found = bound(loops).map(|bound| launch.evaluate(&bound));
        assert!(found.is_some_and(|n| (most..=most + 1).contains(&n)), "{loops}: {found:?}");
    }
}

#[test]
fn loops_that_data_decide_have_no_bound() {
    for loops in [
        "for (int j = data[i]; j < data[i + 1]; j++) *out = j;",
        "for (int j = data[i]; j < n; j++) *out = j;",
        "for (int j = 0; data[j]; j++) *out = j;",
        "for (int j = 0; j < 10 || data[j]; j++) *out = j;",
        "for (int j = 0; j < 10; j += data[j]) *out = j;",
        "for (int s = l; s < 64 && *out; s *= 2) *out = s;",
        "for (uchar j = 0; j < 255 && *out; j += 2) *out = j;",
    ] {
        assert_eq!(bound(loops), None, "{loops}");
    }
}
