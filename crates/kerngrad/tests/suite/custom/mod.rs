//! Custom rules, derivatives of plain functions, and Enzyme as the engine.

mod cxx;
mod engine;
mod faults;
mod functions;
mod marks;
mod rules;

use kerngrad::Range;

use crate::common::kernel_2_0;
use crate::devices;
use crate::probe::Probe;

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

const X: [f64; 3] = [0.75, -1.5, 2.25];

fn probe(functions: &str, statements: &str, x: &[f64], outputs: usize, test: impl Fn(&Probe)) {
    let kernel = kernel_2_0(&source(functions, statements));
    test(&Probe {
        kernel: &kernel,
        queue: devices::quickest(),
        range: Range::new([1]),
        x,
        outputs,
    });
}
