//! Rules give the derivatives that they state.

use kerngrad::{Mode, Request, Target};

use super::{X, probe, source};
use crate::probe::assert_close;
use crate::sandbox::Sandbox;

/// Each of the rules, alone, must give both modes.
fn assert_follows(f: &str, rules: &[&str], statements: &str, model: impl Fn(&[f64]) -> Vec<f64>) {
    for rule in rules {
        println!("{rule}");
        let functions = format!("{f}\n{rule}");
        probe(&functions, statements, &X, model(&X).len(), |it| it.assert_follows::<f32>(&model));
    }
}

const WAVE: &str = "float wave(float u, float v, int n) { return hidden(n * v * sin(u)); }";
const WAVE_RULES: [&str; 3] = [
    "static float wave_pushforward(float u, float v, int n, float d_u, float d_v) {
       return n * mad(v * cos(u), d_u, d_v * sin(u));
     }",
    "typedef struct { float value, pushforward; } Pair;
     inline Pair wave_pushforward(float u, float v, int n, float d_u, float d_v, int d_n) {
       if (n == 0) return (Pair){0, 0};
       return (Pair){wave(u, v, n), n * v * cos(u) * d_u + wave(u, v, n) * d_v / v + u * d_n};
     }",
    "void wave_pullback(float u, float v, int n, float d_y, float* d_u, float* d_v, int* d_n) {
       *d_u += n * v * cos(u) * d_y;
       if (d_v) *d_v += wave(u, 1, n) * d_y;
     }",
];

#[test]
fn either_rule_serves_both_modes_in_loops_and_branches() {
    let statements =
        "for (int j = 0; j < 4 * three; j++) a = j % 2 ? 0.1f * wave(a, b, j) + c : wave(c, a, 1);
                      y[0] = a; y[1] = wave(2, b, three);";
    assert_follows(WAVE, &WAVE_RULES, statements, |x| {
        let step = |a: f64, j| match j % 2 {
            1 => 0.1 * f64::from(j) * x[1] * a.sin() + x[2],
            _ => a * x[2].sin(),
        };
        vec![(0..12).fold(x[0], step), 3.0 * x[1] * 2_f64.sin()]
    });
}

#[test]
fn each_mode_takes_its_own_rule() {
    let functions = "float f(float v) { return rint(v); }
        float f_pushforward(float v, float d_v) { return 2 * d_v; }
        void f_pullback(float v, float d_y, float* d_v) { *d_v += 3 * d_y; }";
    probe(functions, "y[0] = f(a);", &X, 1, |probe| {
        assert_eq!(probe.primal::<f32>(), [1.0]);
        assert_eq!(probe.derivative::<f32>(Mode::Forward, &[1.0; 3]), [2.0]);
        assert_eq!(probe.derivative::<f32>(Mode::Reverse, &[1.0]), [3.0, 0.0, 0.0]);
    });
}

#[test]
fn a_zero_tangent_hides_a_slope_that_is_not_finite() {
    let rules = [
        "float f_pushforward(float v, float p, float d_v, float d_p) {
           return p * pow(v, p - 1) * d_v + pow(v, p) * log(v) * d_p;
         }",
        "void f_pullback(float v, float p, float d_y, float* d_v, float* d_p) {
           *d_v += p * pow(v, p - 1) * d_y; *d_p += pow(v, p) * log(v) * d_y;
         }",
    ];
    let f = "float f(float v, float p) { return hidden(pow(v, p)); }";
    assert_follows(f, &rules, "y[0] = f(b, three);", |x| vec![x[1].powi(3)]);
}

#[test]
fn vectors_and_structs() {
    let f = "typedef struct { float scale; int count; float3 axis; } Frame;
        typedef struct { float3 turned; int count; float along; } Parts;
        OPAQUE Parts split_(Frame f, float3 v) {
          return (Parts){f.scale * cross(f.axis, v), f.count, dot(f.axis, v)};
        }
        Parts split(Frame f, float3 v) { return split_(f, v); }";
    let rules = [
        "Parts split_pushforward(Frame f, float3 v, Frame d_f, float3 d_v) {
           float3 d = d_f.scale * cross(f.axis, v) + f.scale * (cross(d_f.axis, v) + cross(f.axis, d_v));
           return (Parts){d, 0, dot(d_f.axis, v) + dot(f.axis, d_v)};
         }",
        "void split_pullback(Frame f, float3 v, Parts d, Frame* d_f, float3* d_v) {
           d_f->scale += dot(d.turned, cross(f.axis, v));
           d_f->axis += f.scale * cross(v, d.turned) + d.along * v;
           *d_v += f.scale * cross(d.turned, f.axis) + d.along * f.axis;
         }",
    ];
    let statements = "Parts p = split((Frame){a, three, (float3)(b, c, 1)}, (float3)(c, 2, a));
                      vstore3(p.turned, 0, y); y[3] = p.along * p.count;";
    assert_follows(f, &rules, statements, |x| {
        let [a, b, c] = [x[0], x[1], x[2]];
        vec![a * (c * a - 2.0), a * (c - b * a), a * (2.0 * b - c * c), 3.0 * (b * c + 2.0 * c + a)]
    });
}

#[test]
fn results_through_pointers() {
    let f = "void turn(float angle, float* v, global float* out) {
          float w[2] = {v[0], v[1]};
          for (int j = 0; j < 2; j++) v[j] = hidden(w[1 - j] * sin(angle));
          if (angle > 0) *out = hidden(w[0] * w[1]);
        }";
    let rules = [
        "void turn_pushforward(float angle, float* v, global float* out,
                               float d_angle, float* d_v, global float* d_out) {
           float2 w = vload2(0, v), d_w = vload2(0, d_v);
           turn(angle, v, out);
           vstore2(d_w.yx * sin(angle) + w.yx * cos(angle) * d_angle, 0, d_v);
           if (angle > 0) *d_out = dot(w.yx, d_w);
         }",
        "void turn_pullback(float angle, float* v, global float* out,
                            float* d_angle, float* d_v, global float* d_out) {
           float2 w = vload2(0, v), d = vload2(0, d_v);
           *d_angle += dot(d, w.yx) * cos(angle);
           vstore2(d.yx * sin(angle) + w.yx * *d_out, 0, d_v);
           *d_out = 0;
         }",
    ];
    let statements = "float v[2] = {b, c}; y[1] = c * c; turn(a, v, y); turn(b, v, y + 1);
                      y[2] = v[0]; y[3] = v[1];";
    assert_follows(f, &rules, statements, |x| {
        let both = x[0].sin() * x[1].sin();
        vec![x[1] * x[2], x[2] * x[2], x[1] * both, x[2] * both]
    });
}

#[test]
fn pointers_that_overlap_behind_a_rule_give_nan() {
    let functions = "void f(float v, float* p, float* q) { *p += v; *q += v * v; }
        void f_pushforward(float v, float* p, float* q, float d_v, float* d_p, float* d_q) {
          *d_p += d_v; *d_q += 2 * v * d_v;
        }";
    let statements =
        "float v[2] = {b, c}, w[2] = {b, c}; f(a, v, v + three - 2); f(a, w, w + three - 3);
                      y[0] = v[0] + v[1]; y[1] = w[0];";
    probe(functions, statements, &X, 2, |probe| {
        let tangents = probe.derivative::<f32>(Mode::Forward, &[1.0; 3]);
        assert!(tangents[0] == 3.0 + 2.0 * X[0] && tangents[1].is_nan(), "{tangents:?}");
    });
}

#[test]
fn arrays_of_any_length() {
    let f = "float f(global const float* v, int n, float by) {
          float sum = v[0];
          for (int j = 1; j < n; j++) sum += v[j] * v[j - 1];
          return hidden(by * sum);
        }";
    let rules = [
        "float f_pushforward(global const float* v, int n, float by, global const float* d_v, float d_by) {
           float sum = d_v[0];
           for (int j = 1; j < n; j++) sum += d_v[j] * v[j - 1] + v[j] * d_v[j - 1];
           return by * sum + f(v, n, 1) * d_by;
         }",
        "void f_pullback(global const float* v, int n, float by, float d_y, global float* d_v, float* d_by) {
           d_v[0] += 3 * by * d_y; d_v[0] -= 2 * by * d_y;
           for (int j = 1; j < n; j++) { d_v[j] += by * v[j - 1] * d_y; d_v[j - 1] += by * v[j] * d_y; }
           *d_by += f(v, n, 1) * d_y;
         }",
    ];
    assert_follows(f, &rules, "y[0] = f(x, three, c);", |x| {
        vec![x[2] * (x[0] + x[1] * x[0] + x[2] * x[1])]
    });
}

#[test]
fn derivatives_of_derivatives_follow_the_rule() {
    let rules = [
        "float f_pushforward(float v, float d_v) { return 2 * v * f(v) * d_v; }",
        "void f_pullback(float v, float d_y, float* d_v) { *d_v += 2 * v * f(v) * d_y; }",
    ];
    let (v, y) = (X[0], (X[0] * X[0]).exp());
    let orders = [2.0 * v * y, (2.0 + 4.0 * v * v) * y, (12.0 * v + 8.0 * v.powi(3)) * y];
    for rule in [rules[0], rules[1], &rules.concat()] {
        let functions = format!(
            "float f(float v) {{ return hidden(exp(v * v)); }}
             {rule}
             float back(float v) {{ return __enzyme_autodiff(*f, v); }}
             float ahead(float v) {{ return __enzyme_fwddiff(*f, v, 1.0f); }}
             float twice(float v) {{ return __enzyme_fwddiff(*back, v, 1.0f); }}"
        );
        let statements = "y[0] = back(a); y[1] = twice(a); y[2] = __enzyme_autodiff(*back, a);
                          y[3] = __enzyme_autodiff(*ahead, a); y[4] = __enzyme_autodiff(*twice, a);";
        probe(&functions, statements, &X, 5, |probe| {
            assert_close(rule, &probe.primal::<f32>(), &[0, 1, 1, 1, 2].map(|order| orders[order]));
        });
    }
}

const ROOT: &str = "float root(float v) {
      float r = v;
      while (fabs(r * r * r + r - v) > 1e-6f * fabs(v)) r -= (r * r * r + r - v) / (3 * r * r + 1);
      return r;
    }
    void root_pullback(float v, float d_r, float* d_v) { float r = root(v); *d_v += d_r / (3 * r * r + 1); }";

#[test]
fn an_iteration_runs_once_for_its_value_and_its_rule() {
    probe(ROOT, "y[0] = root(a) * b;", &[10.0, 3.0, 0.0], 1, |probe| {
        assert_close(
            "root",
            &probe.derivative::<f32>(Mode::Reverse, &[1.0]),
            &[3.0 / 13.0, 2.0, 0.0],
        );
        let derivative = probe.kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
        let text = derivative.emit(Target::OpenCl).unwrap();
        let first = text.split("kernel void").nth(1).unwrap();
        assert_eq!(first.matches("while (").count(), 1, "{text}");
    });
}

#[test]
fn rules_hold_in_every_mode() {
    let sandbox = Sandbox::new();
    let statements = "for (int j = 0; j < three; j++) a = root(a * b + c); y[0] = a * a;";
    let functions = ROOT.replace("return r;", "return as_float(as_int(r) + (as_int(r) & 1));");
    sandbox.write("k.cl", source(&functions, statements));
    for mode in ["split", "forward --width 3", "reverse --width 2", "jacobian", "hvp", "hessian"] {
        sandbox
            .ok(&format!("check k.cl --global 1 --arg x=random:3 --arg y=zeros:1 --mode {mode}"));
    }
}

#[test]
fn check_tells_a_wrong_rule_from_a_right_one() {
    let sandbox = Sandbox::new();
    let rules = "float f(float v) { return sin(v); }
        float f_pushforward(float v, float d_v) { return cos(v) * d_v; }
        void f_pullback(float v, float d_y, float* d_v) { *d_v -= cos(v) * d_y; }";
    sandbox.write("k.cl", source(rules, "y[0] = f(a) + f(b) * f(c);"));
    let check = "check k.cl --global 1 --arg x=random:3 --arg y=zeros:1";
    sandbox.ok(&format!("{check} --mode forward"));
    sandbox.fails(check, 1, &["wrong"]);
}
