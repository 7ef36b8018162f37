//! Custom rules, derivatives of plain functions, and Enzyme as the engine.

mod cxx;
mod engine;
mod faults;
mod functions;
mod rules;

/// Only a rule can give a derivative to what has passed through `hidden`.
const PRELUDE: &str = r#"#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
    extern float __enzyme_autodiff(void*, ...);
    extern float __enzyme_fwddiff(void*, ...);
    #define OPAQUE __attribute__((annotate("non_differentiable")))
    #define NUMERICAL __attribute__((annotate("numerical")))
    OPAQUE float hidden(float v) { return v; }
"#;

fn source(functions: &str, statements: &str) -> String {
    format!(
        "{PRELUDE}{functions}
         kernel void k(global const float* x, global float* y) {{
           float a = x[0], b = x[1], c = x[2]; int three = get_num_groups(0) + 2;
           {statements}
         }}"
    )
}
