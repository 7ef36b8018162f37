//! Rules and plain functions in C++.

use kerngrad::{Mode, Range, Request, Source};

use crate::devices;
use crate::probe::{Probe, assert_close};
use crate::sandbox::Sandbox;

const X: [f64; 2] = [0.75, -1.5];

fn cuda(functions: &str, statements: &str) -> String {
    format!(
        r#"__attribute__((annotate("non_differentiable"))) __device__ float hidden(float v) {{ return v; }}
           {functions}
           __global__ void k(const float* x, float* y) {{ float a = x[0], b = x[1]; {statements} }}"#
    )
}

fn probe(source: &str, outputs: usize, test: impl Fn(&Probe)) {
    let kernel = Source::cuda(source).build().and_then(|bundle| bundle.kernel("k"));
    let kernel = kernel.unwrap_or_else(|error| panic!("{error}"));
    test(&Probe {
        kernel: &kernel,
        queue: devices::quickest(),
        range: Range::new([1]),
        x: &X,
        outputs,
    });
}

#[test]
fn scopes_overloads_templates_and_members() {
    let functions = "namespace maths {
          static __device__ float square(float v) { return hidden(v * v); }
          inline __device__ float square(int n, float v) { return n * v * v; }
          __device__ float2 turn(float2 v, const float& by) {
            return make_float2(hidden(v.y * by), hidden(v.x * v.x));
          }
          template <int N> __device__ float power(float v) { return hidden(powf(v, N)); }
          template <int N> __device__ float power_pushforward(float v, float d) { return N * powf(v, N - 1) * d; }
          template __device__ float power_pushforward<3>(float, float);
        }
        struct Spring {
          float stiffness;
          __device__ float energy(float v) const { return hidden(stiffness * v * v); }
        };
        namespace clad {
          template <class T, class U> struct ValueAndPushforward { T value; U pushforward; };
          namespace custom_derivatives {
            namespace maths {
              inline __device__ ValueAndPushforward<float, float> square_pushforward(float v, float d) {
                return {v * v, 2 * v * d};
              }
              static __device__ void turn_pullback(float2 v, const float& by, float2 d, float2* d_v, float* d_by) {
                d_v->x += 2 * v.x * d.y; d_v->y += by * d.x; *d_by += v.y * d.x;
              }
            }
            namespace class_functions {
              __device__ void energy_pullback(const Spring* s, float v, float d, Spring* d_s, float* d_v) {
                d_s->stiffness += v * v * d; *d_v += 2 * s->stiffness * v * d;
              }
            }
          }
        }";
    let statements = "float2 t = maths::turn(make_float2(a, b), a); y[0] = t.x; y[1] = t.y;
        y[2] = maths::square(a) + maths::square(2, b); y[3] = maths::power<3>(b); y[4] = Spring{a}.energy(b);";
    probe(&cuda(functions, statements), 5, |probe| {
        probe.assert_follows::<f32>(|x| {
            let [a, b] = [x[0], x[1]];
            vec![a * b, a * a, a * a + 2.0 * b * b, b.powi(3), a * b * b]
        });
    });
}

#[test]
fn a_rule_may_read_what_the_launch_supplies_to_its_function() {
    let sandbox = Sandbox::new();
    let functions = "__constant__ float gain[1];
        __device__ float f(float v) { return gain[0] * v * v; }
        __device__ float f_pushforward(float v, float d_v) { return 2 * gain[0] * v * d_v; }";
    sandbox.write("k.cu", cuda(functions, "y[0] = f(a) * b;"));
    sandbox
        .ok("check k.cu --global 1 --arg x=random:2 --arg y=zeros:1 --arg gain=random:1 --wrt x");
    sandbox.fails("diff k.cu --wrt gain", 1, &["gives no derivative by memory"]);
}

#[test]
fn a_template_that_is_not_instantiated_is_not_ignored() {
    let functions = "template <class T> __device__ T f(T v) { return v * v; }
        template <class T> __device__ T f_pushforward(T v, T d) { return 2 * v * d; }";
    for (instance, words) in [
        ("", "not instantiated"),
        (
            "template __device__ double f_pushforward<double>(double, double);",
            "not instantiated for `f<float>`",
        ),
    ] {
        probe(&cuda(&format!("{functions}\n{instance}"), "y[0] = f(a);"), 1, |probe| {
            let error = probe.kernel.derivative(&Request::new(Mode::Reverse)).unwrap_err();
            let line = error.location().and_then(|location| location.text()).unwrap_or_default();
            assert!(error.message().contains(words) && line.contains("f_pushforward"), "{error}");
        });
    }
}

#[test]
fn the_derivative_of_a_function_is_pasted_into_cuda() {
    let functions = "namespace maths {
          template <class T> __device__ float2 f(float2 v, T by) { return make_float2(v.x * v.y, by * v.x); }
        }";
    let sandbox = Sandbox::new();
    sandbox.write("k.cu", cuda(functions, ""));
    let pasted = sandbox.ok("diff k.cu --function maths::f<float> --emit cuda");
    let statements = "float2 v = {a, b}, seed = {1, 10}, d_v = {0, 0}; float d_by = 0;
        f_pullback(&v, 3, &seed, &d_v, &d_by); y[0] = d_v.x; y[1] = d_v.y; y[2] = d_by;";
    probe(&cuda(&pasted, statements), 3, |probe| {
        assert_close(&pasted, &probe.primal::<f32>(), &[X[1] + 30.0, X[0], 10.0 * X[0]]);
    });
}
