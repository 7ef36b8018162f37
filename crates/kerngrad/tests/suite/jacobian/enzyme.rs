//! `enzyme_width` inside kernels.

use kerngrad::{Arguments, Range, Source};

use crate::devices;

const PRELUDE: &str = "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable
    #pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable
    typedef struct { float lane[3]; } Three;
    typedef struct { float v[2], by[2]; } Slopes;
    extern void __enzyme_autodiff(void*, ...);
    extern Slopes __enzyme_autodiff_slopes(void*, ...);
    extern Three __enzyme_fwddiff(void*, ...);
    extern constant int enzyme_width, enzyme_const, enzyme_dup, enzyme_dupv, enzyme_dupnoneedv;
    float scaled(float v, float by) { return v * v * by; }
    void powers(global const float* x, global float* y, int n) {
      float p = 1, v = *x;
      for (int k = 0; k < n; k++) y[k] = p *= v;
    }\n";

fn build(statements: &str) -> kerngrad::Result<kerngrad::Kernel> {
    let source = format!("{PRELUDE} kernel void k(global float* m) {{ {statements} }}");
    Source::opencl(source).build()?.kernel("k")
}

#[track_caller]
fn assert_turns<const N: usize>(statements: &str, before: [f32; N], after: [f32; N]) {
    let (queue, kernel) = (devices::quickest(), build(statements).unwrap());
    let memory = queue.upload(&before).unwrap();
    // SAFETY: the one work-item stays within `before`.
    unsafe { kernel.launch(queue, &Range::new([1]), &Arguments::new().arg("m", &memory)) }.unwrap();
    assert_eq!(memory.read().unwrap(), after);
}

#[test]
fn results_come_lane_by_lane_for_each_argument() {
    assert_turns(
        "float v = m[0], by = m[1];
         *(global Three*)m = __enzyme_fwddiff(*scaled, enzyme_width, 3, v, 1.f, 0.f, 2.f, by, 0.f, 1.f, 1.f);
         *(global Slopes*)(m + 3) = __enzyme_autodiff_slopes(*scaled, v, by, enzyme_width, 2);",
        [3.0, 5.0, 0.0, 0.0, 0.0, 0.0, 0.0],
        [30.0, 9.0, 69.0, 30.0, 30.0, 9.0, 9.0],
    );
}

#[test]
fn each_lane_adds_to_its_shadow_and_clears_its_seed() {
    let (before, after) = (
        [3.0, 100.0, 200.0, 0.0, 0.0, 1.0, 0.0, 2.0, 1.0],
        [3.0, 101.0, 208.0, 3.0, 9.0, 0.0, 0.0, 0.0, 0.0],
    );
    let listed = "__enzyme_autodiff(*powers, enzyme_width, 2, m, m + 1, m + 2, m + 3, m + 5, m + 7,
                                    (int)get_global_size(0) + 1);";
    assert_turns(listed, before, after);
    let spaced = "__enzyme_autodiff(*powers, enzyme_width, 2, enzyme_dupv, sizeof(float), m, m + 1,
                                    enzyme_dupv, 8 * get_global_size(0), m + 3, m + 5, 2);";
    assert_turns(spaced, before, after);
}

#[test]
fn a_wrong_width_is_refused() {
    let calls = [
        ("*scaled, enzyme_width, (int)m[0], m[0], m[1]", "a constant from 1 to 64"),
        ("*scaled, enzyme_width, 0, m[0], m[1]", "a constant from 1 to 64"),
        ("*scaled, enzyme_width, 2, enzyme_width, 2, m[0], m[1]", "given twice"),
        ("*powers, enzyme_width, 2, m, m + 1, m + 2, m + 3", "2 shadows follow"),
    ];
    for (call, phrase) in calls {
        let refusal = build(&format!("__enzyme_autodiff({call});")).unwrap_err().to_string();
        assert!(refusal.contains(phrase), "{refusal}");
    }
}
