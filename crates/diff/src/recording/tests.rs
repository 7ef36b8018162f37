use super::{Summary, Usage};
use crate::fixture::{Launch, kernel};

/// What a kernel with this body does with `y`.
fn usage(body: &str) -> Usage {
    let source = format!(
        "kernel void k(global float* y, global float* x, global int* at, int n) {{
           int i = get_global_id(0);
           {body}
         }}"
    );
    Summary::of(&kernel(&source), &[], 1).unwrap().usages.remove(0)
}

#[test]
fn a_buffer_is_replaced_as_far_as_every_path_stores_to_it_before_reading() {
    for (body, floats) in [
        ("y[i] = x[i];", 64),
        ("if (i < n) y[i] = x[i];", 50),
        ("y[i] = x[i]; at[i] = 1; x[i] = y[i];", 64),
        ("if (i >= n) return; if (i == 0 || i == n - 1) y[i] = 0; else y[i] = x[i - 1];", 50),
        ("if (x[i] > 0) { y[i] = 1; at[i] = 0; } else if (at[i]) y[i] = x[0]; else y[i] = 2;", 64),
        ("if (x[i] > 0) y[i] = 1; else if (at[i]) y[i] = x[0];", 0),
        ("if (x[i] > 0) y[i] = 1; else y[i + 64] = x[0];", 0),
        ("if (i > 0) y[i] = x[i];", 0),
        ("y[2 * i] = x[i];", 0),
        ("y[at[i]] = x[i];", 0),
        ("y[i] *= x[i];", 0),
    ] {
        let bytes = Launch::new(&[64], &[16], &[("n", 50)]).evaluate(&usage(body).replaced);
        assert_eq!(bytes, 4 * floats, "{body}");
    }
}

#[test]
fn a_buffer_is_only_added_to_if_nothing_else_sees_it() {
    for (body, only_adds) in [
        ("y[i] += x[i] * x[i];", true),
        ("y[at[i]] = x[i] + y[at[i]] - x[0];", true),
        ("y[i] = x[i] - y[i];", false),
        ("y[i] += y[i];", false),
        ("y[i] = y[i + n] + 1;", false),
        ("x[i] = y[i] += 1;", false),
        ("y[i] += 1; y[i + n] = 0;", false),
    ] {
        assert_eq!(usage(body).only_adds, only_adds, "{body}");
    }
}
