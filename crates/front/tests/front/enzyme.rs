//! Calls of `__enzyme_autodiff` and `__enzyme_fwddiff`.

use kerngrad_ir::Direction::{self, Forward, Reverse};
use kerngrad_ir::Passing::{self, Const, Duplicated, DuplicatedNoNeed, Out};
use kerngrad_ir::{Function, Op, Space, Type, Value};

use crate::{insts, kernel, refusal};

const PRELUDE: &str = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
    extern int enzyme_const, enzyme_dupnoneed, enzyme_width;
    int enzyme_dup;
    constant int enzyme_out = 0;
    typedef struct { float a, b; } Pair;
    void __enzyme_autodiff(void*, ...);
    float __enzyme_autodiff_float(void*, ...);
    Pair __enzyme_autodiff_pair(void*, ...);
    float __enzyme_fwddiff(void*, ...);
    float product(float a, float b) { return a * b; }
    void scale(const float* x, size_t i, global float* y) { y[i] = 2 * *x; }
    kernel void square(global float* x, global float* y) { *y = *x * *x; }\n";
const GLOBAL: Type = Type::Pointer(Space::Global);
const GENERIC: Type = Type::Pointer(Space::Generic);

fn source(statement: &str) -> String {
    format!("{PRELUDE}kernel void k(global float* x, global float* y, float a) {{ {statement}; }}")
}

#[track_caller]
fn check(
    statement: &str,
    direction: Direction,
    passing: &[Passing],
    types: [&[Type]; 2],
) -> Function {
    let f = kernel(&source(statement));
    let types_of = |values: &[Value]| values.iter().map(|&value| f.ty(value)).collect::<Vec<_>>();
    let found = insts(&f).into_iter().find_map(|inst| match &inst.op {
        Op::CallDerivative(call) => Some((call, [types_of(&inst.args), types_of(&inst.results)])),
        _ => None,
    });
    let (call, found_types) = found.expect("there is a call");
    assert_eq!((call.direction, &call.passing[..]), (direction, passing));
    assert_eq!(found_types, types);
    assert!(statement.contains(&*call.callee));
    f
}

#[test]
fn pointers_are_duplicated_and_integers_constant() {
    check("__enzyme_autodiff(*square, x, x, y, y)", Reverse, &[Duplicated; 2], [&[GLOBAL; 4], &[]]);
    check(
        "__enzyme_autodiff((void*)scale, &a, x, 3, (float*)y, y)",
        Reverse,
        &[Duplicated, Const, Duplicated],
        [&[GENERIC, GENERIC, Type::I64, GLOBAL, GLOBAL], &[]],
    );
}

#[test]
fn markers_override_the_defaults() {
    let call = "__enzyme_autodiff(square, enzyme_const, x, enzyme_dupnoneed, y, y)";
    check(call, Reverse, &[Const, DuplicatedNoNeed], [&[GLOBAL; 3], &[]]);
    let call = "*y = __enzyme_autodiff_float(product, enzyme_const, a, enzyme_out, 2.0f)";
    check(call, Reverse, &[Const, Out], [&[Type::F32; 2], &[Type::F32]]);
}

#[test]
fn several_gradients_fill_a_struct() {
    let call = "Pair p = __enzyme_autodiff_pair(product, a, a)";
    let f = check(call, Reverse, &[Out; 2], [&[Type::F32; 2]; 2]);
    let stores = insts(&f).into_iter().filter(|inst| matches!(inst.op, Op::Store(_)));
    let offsets: Vec<i64> = stores
        .map(|store| f.address(store.args[0]))
        .filter(|address| f[address.root].name.as_deref() == Some("p"))
        .map(|address| address.constant)
        .collect();
    assert_eq!(offsets, [0, 4]);
}

#[test]
fn forward_mode_takes_tangents() {
    let call = "*y = __enzyme_fwddiff(product, a, 1.0f, enzyme_dup, a, 0)";
    check(call, Forward, &[Duplicated; 2], [&[Type::F32; 4], &[Type::F32]]);
}

#[test]
fn a_wrong_call_is_refused_at_its_line() {
    let cases = [
        ("__enzyme_autodiff(square, x, y)", "too few arguments"),
        ("__enzyme_autodiff(product, a, a, a)", "too many arguments"),
        ("__enzyme_autodiff(product, enzyme_dup, a, a, a)", "`a` cannot be passed as `enzyme_dup`"),
        ("__enzyme_autodiff(square, enzyme_out, x, y, y)", "`x` cannot be passed as `enzyme_out`"),
        ("__enzyme_autodiff(square, a, x, y, y)", "`x` of `square` has type"),
        ("__enzyme_autodiff(square, enzyme_width, 2, x, x, y, y)", "too few"),
        (
            "const int enzyme_const = 0; __enzyme_fwddiff(product, enzyme_const, a, a, a)",
            "is `const`",
        ),
        ("__enzyme_autodiff(x, a)", "not known at compile time"),
        ("*y = __enzyme_autodiff_float(product, a, a)", "gives 2 floats"),
    ];
    for (call, cause) in cases {
        let diagnostic = refusal(&source(call), None);
        assert!(diagnostic.message.contains(cause), "{diagnostic}");
        assert_eq!(diagnostic.location.line as usize, PRELUDE.lines().count() + 1);
    }
}

#[test]
fn a_marker_that_clang_folds_away_is_refused() {
    let text = source("*y = __enzyme_fwddiff(product, enzyme_out, a, a, a)");
    let diagnostic = refusal(&text.replace("constant int", "static const constant int"), None);
    assert!(diagnostic.message.contains("`enzyme_out` is `const`"), "{diagnostic}");
}
