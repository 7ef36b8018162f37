//! What is marked as constant, or for finite differences.

use kerngrad::Mode;

use super::{X, probe};

#[test]
fn marked_functions_and_variables_are_constants() {
    let functions =
        "OPAQUE void halve(float v, float* out) { *out = as_float(as_int(v) - (1 << 23)); }
        float f(OPAQUE float u, float v) { return u * v; }";
    let statements = "OPAQUE float2 w = (float2)(a, b); float h; halve(c, &h);
                      y[0] = w.x * a + w.y + h * c + f(a, b);";
    probe(functions, statements, &X, 1, |probe| {
        assert_eq!(probe.derivative::<f32>(Mode::Reverse, &[1.0]), [X[0], X[0], X[2] / 2.0]);
    });
}

#[test]
fn what_is_read_from_a_marked_field_is_a_constant() {
    let functions = r#"typedef struct { OPAQUE float fixed[2]; __attribute__((annotate("other"))) float free; } Pair;
        float f(const Pair* pair, int n) { return pair->fixed[n] * pair->free; }"#;
    let statements = "Pair pair = {{c, a}, b}; pair.fixed[1] *= 2; y[0] = f(&pair, three - 2);
                      OPAQUE Pair whole = {{a, b}, c}; y[0] += whole.fixed[0] * whole.free;";
    probe(functions, statements, &X, 1, |probe| {
        assert_eq!(probe.derivative::<f32>(Mode::Reverse, &[1.0]), [0.0, 2.0 * X[0], 0.0]);
    });
}

const BIT_TRICK: &str =
    "float fast_exp(float v) { return as_float((int)(v * 12102203.0f) + 0x3f800000); }";

#[test]
fn numerical_rules_find_the_scale_and_avoid_kinks() {
    let functions = format!(
        "NUMERICAL {BIT_TRICK}
         NUMERICAL void pair(float2 v, float* root, float* wave) {{
           *root = hidden(rsqrt(v.x)); *wave = hidden(sin(v.y));
         }}"
    );
    let statements =
        "float r, w; pair((float2)(a, b), &r, &w); y[0] = r; y[1] = w; y[2] = fast_exp(c);";
    for x in [[1e-6, 1000.0, 0.0625], [1e8, 1e-5, 0.69], [2.0, 0.0, -7.0]] {
        probe(&functions, statements, &x, 3, |probe| {
            let octave = (x[2] / std::f64::consts::LN_2).floor();
            let want = [-0.5 * x[0].powf(-1.5), x[1].cos(), octave.exp2() / std::f64::consts::LN_2];
            for (got, want) in probe.derivative::<f32>(Mode::Reverse, &[1.0; 3]).iter().zip(want) {
                assert!((got / want - 1.0).abs() < 1e-3, "at {x:?}: {got} is not {want}");
            }
        });
    }
}
