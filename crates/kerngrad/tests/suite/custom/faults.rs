//! A rule that cannot be used is refused at its line, by the derivatives that need it.

use kerngrad::{Mode, Request, Source, Standard, Target};

use super::source;
use crate::common::kernel_2_0;

const F: &str = "float f(float v) { return v * v; }";

/// The line that is to blame ends in `//`.
#[track_caller]
fn assert_refused(functions: &str, statements: &str, words: &str) {
    let kernel = kernel_2_0(&source(functions, statements));
    kernel.emit(Target::OpenCl).unwrap();
    for mode in [Mode::Forward, Mode::Reverse] {
        let error = kernel.derivative(&Request::new(mode)).unwrap_err();
        let line = error.location().and_then(|location| location.text()).unwrap_or_default();
        assert!(error.to_string().contains(words) && line.ends_with("//"), "{error}");
    }
}

#[test]
fn faulty_rules() {
    for (rule, words) in [
        (
            "float f_pushforward(float v) { return 2 * v; } //",
            "`float f_pushforward(float v, float d_v)`",
        ),
        (
            "float f_pullback(float v, float d_y) { return 2 * v * d_y; } //",
            "`void f_pullback(float v, float d_result, float* d_v)`",
        ),
        ("double f_pushforward(double v, double d_v) { return d_v; } //", "signature"),
        ("float f_pushforward(float v, float d_v); //", "no definition"),
        (
            "float g(float);\nfloat f_pushforward(float v, float d_v) { return g(v) * d_v; } //",
            "`g`",
        ),
        (
            "float ff_pushforward(float v, float d_v) { return d_v; } //",
            "`ff`, which is not defined",
        ),
        ("float f_pushforward(float v, float d_v) {\nreturn 2 * v; //\n}", "a term has none"),
        ("float f_pushforward(float v, float d_v) {\nreturn d_v * d_v; //\n}", "not linear"),
        (
            "void f_pullback(float v, float d, float* d_v) {\n*d_v += fmin(d, 1); //\n}",
            "not linear",
        ),
        (
            "float f_pushforward(float v, float d) {\nreturn work_group_reduce_add(d); //\n}",
            "other work-items",
        ),
    ] {
        assert_refused(&format!("{F}\n{rule}"), "y[0] = f(a);", words);
    }
}

#[test]
fn derivatives_out_of_order() {
    let functions = "float f(float u, float v) { return u - v; }
        float f_pushforward(float u, float v, float d_v, float d_u) { return d_u - d_v; } //";
    assert_refused(functions, "y[0] = f(a, b);", "float d_u, float d_v)`");
}

#[test]
fn memory_that_a_rule_cannot_answer_for() {
    let total = "float f(global const float* v, int n, float by) { return by * v[n - 1]; }";
    for (rule, words) in [
        (
            "float f_pushforward(global const float* v, int n, float by, float d_by) { //\nreturn v[n - 1] * d_by; }",
            "gives no derivative by memory",
        ),
        (
            "void f_pullback(global const float* v, int n, float by, float d, global float* d_v, float* d_by) {
               d_v[n - 1] = by * d; //\n}",
            "may only add",
        ),
    ] {
        assert_refused(&format!("{total}\n{rule}"), "y[0] = f(x, three, a);", words);
    }
    assert_refused(&format!("NUMERICAL {total} //"), "y[0] = f(x, three, a);", "passed by value");
    assert_refused(
        "NUMERICAL void f(float v, global float* out, int n) {\nout[n] = v; //\n}",
        "f(a, y, three);",
        "not a fixed list",
    );
}

#[test]
fn a_fault_stops_only_derivatives_that_need_the_rule() {
    let functions = format!("{F}\nfloat f_pushforward(float v) {{ return v; }}");
    let kernel = kernel_2_0(&source(&functions, "y[0] = a * f(three);"));
    kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
}

#[test]
fn orders_that_a_rule_does_not_give() {
    let slopes = "float once(float v) { return __enzyme_autodiff(*f, v); }
        float twice(float v) { return __enzyme_autodiff(*once, v); }
        float thrice(float v) { return __enzyme_autodiff(*twice, v); }";
    let numerical = "NUMERICAL float f(float v) { return rint(64 * v); } //";
    let once = slopes.lines().next().unwrap();
    assert_refused(&format!("{numerical}\n{once}"), "y[0] = once(a);", "only first derivatives");
    let recurring = "float f(float v) { return rint(v); } //
        float f_pushforward(float v, float d_v) { return f(v) * d_v; }";
    assert_refused(&format!("{recurring}\n{slopes}"), "y[0] = thrice(a);", "up to order 3");
}

#[test]
fn a_mark_that_cannot_be_kept_to_is_refused() {
    let functions = "float first(float* v) { return *v; }
        typedef struct { OPAQUE float v; } Marked;";
    for (statements, words) in [
        ("OPAQUE float v = a; y[0] = first(&v);", "read directly"),
        ("Marked marked = {a}; y[0] = first(&marked.v);", "read directly"),
        (
            "OPAQUE local float v; v = a; barrier(CLK_LOCAL_MEM_FENCE); y[0] = v;",
            "work-items share",
        ),
    ] {
        let source = Source::opencl(source(functions, statements)).standard(Standard::Cl20);
        let error = source.build().unwrap().kernel("k").unwrap_err();
        assert!(error.message().contains(words), "{error}");
    }
}
