//! SYCL's headers, and its errors beside host code.

use kerngrad::{Arguments, Range, Source};

use super::build;
use crate::devices;
use crate::sandbox::Sandbox;

const SYCL_KERNEL: &str =
    "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))";

#[test]
fn a_sycl_source_with_only_lambdas_is_told_what_a_kernel_is() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cpp", "void f(sycl::queue q, float* x) { q.single_task([=] { *x = 1; }); }");
    sandbox.fails("diff k.cpp", 1, &["has no kernel", "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY"]);
}

#[test]
fn writes_reach_through_parts_of_swizzles_and_the_ends_of_arrays() {
    let text = format!(
        "{SYCL_KERNEL} void k(float* y) {{
           sycl::float4 v(1, 2, 3, 4), w(0.f);
           v.hi().x() = 30, v.yx()[0] = 20, v.wzyx().lo().lo() = 40;
           w.hi().load(0, y);
           w.lo() = v.wzyx().lo() + v.hi().y();
           std::array<sycl::float2, 2> pairs;
           pairs.front() = sycl::float2(5, 6), pairs.back() = sycl::float2(7, 8);
           v.store(0, y), w.store(1, y), pairs[0].store(4, y), pairs[1].store(5, y);
         }}"
    );
    let (kernel, queue) = (build(Source::sycl(text)).kernel("k").unwrap(), devices::quickest());
    let y = queue.upload(&[9.0_f32; 12]).unwrap();
    // SAFETY: one work-item writes twelve numbers.
    unsafe { kernel.launch(queue, &Range::single_task(), &Arguments::new().arg("y", &y)) }.unwrap();
    assert_eq!(y.read().unwrap(), [1, 20, 30, 40, 80, 70, 9, 9, 5, 6, 7, 8_u8].map(f32::from));
}

#[test]
fn sycl_reports_errors_at_the_users_line() {
    let text =
        format!("#include \"scale.h\"\n{SYCL_KERNEL}\nvoid k(float* x) {{ *x = scale(y); }}");
    let source = Source::sycl(text).named("a.cpp").include_file("scale.h", "\nfloat scale(flot);");
    let report = source.build().unwrap_err().to_string();
    assert!(
        report.contains("scale.h:2:13: error") && report.contains("a.cpp:3:31: error"),
        "{report}"
    );
}

#[test]
fn a_faulty_overload_in_sycl_is_not_taken_for_host_code() {
    let text = format!(
        "float f(double x) {{ return x; }}
         float f(float x) {{ return sycl::sine(x); }}
         {SYCL_KERNEL} void k(float* x) {{ *x = f(*x); }}
         int main() {{ sycl::queue queue; }}"
    );
    let report = Source::sycl(text).named("a.cpp").build().unwrap_err().to_string();
    assert!(report.contains("a.cpp:2:") && !report.contains("queue"), "{report}");
}
