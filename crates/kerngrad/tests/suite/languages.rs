//! What CUDA and SYCL need besides right values, which `kernels/cuda` and `kernels/sycl` check.

use kerngrad::{Arguments, Bundle, ErrorKind, Mode, Range, Request, Source, Target};

use crate::devices;
use crate::sandbox::Sandbox;

const SYCL_KERNEL: &str =
    "SYCL_EXT_ONEAPI_FUNCTION_PROPERTY((sycl::ext::oneapi::experimental::nd_range_kernel<1>))";

fn build(source: Source) -> Bundle {
    source.build().unwrap_or_else(|error| panic!("{error}"))
}

fn signature(bundle: &Bundle, name: &str) -> String {
    let kernel = bundle.kernel(name).unwrap_or_else(|error| panic!("{error}"));
    Vec::from_iter(kernel.parameters().iter().map(ToString::to_string)).join(", ")
}

#[test]
fn kernels_are_found_by_their_cxx_names() {
    let text = "namespace ns { template <class T, int n> __global__ void f(T* x) { *x *= n; } }
        template <class T> static __global__ void launched(T* x) {}
        __global__ void twice(int* x) {}
        __global__ void twice(float* x) {}
        void host(double* x) { launched<<<1, 1>>>(x); }
        using Real = double;";
    let bundle = build(Source::cuda(text).register("ns::f<float, 3>").register("ns::f<Real, 1+1>"));
    assert_eq!(signature(&bundle, "ns::f<float,3>"), "float* x");
    assert_eq!(signature(&bundle, "ns::f<Real, 1+1>"), "double* x");
    assert_eq!(bundle.kernel("f<double, 2>").unwrap().name(), "ns_f_double_2");
    assert_eq!(signature(&bundle, "launched"), "double* x");
    assert_eq!(signature(&bundle, "twice_2"), "float* x");
    assert_eq!(bundle.kernel("f").unwrap_err().kind(), ErrorKind::Usage);
}

#[test]
fn arguments_have_the_types_of_the_source() {
    let text = "#include <cuda_fp16.h>
        struct Plain { float a; int b; };
        struct View { const double* rows[2]; Plain plain; };
        __constant__ int4 table[8];
        __global__ void k(float2 v, const half* h, bool on, Plain p, View view) {
          extern __shared__ double room[];
          room[0] = table[0].x;
        }";
    assert_eq!(
        signature(&build(Source::cuda(text)), "k"),
        "float2 v, half* h, uchar on, Plain p, double* view_rows_0, double* view_rows_1, \
         float view_plain_a, int view_plain_b, int4* table, local double* dynamic_shared"
    );
}

#[test]
fn host_code_is_ignored_but_errors_in_device_code_are_not() {
    let text = "#include <thrust/device_vector.h>
        #include <string>
        struct Log { std::string text; };
        struct Body { flaot mass; };
        void launch(thrust::device_vector<float>& x, Log log);
        __global__ void k(float* x) { *x = 1; }";
    assert!(build(Source::cuda(text)).kernel_names().eq(["k"]));

    let with_use = format!("{text}\n__global__ void weigh(Body* bodies) {{ bodies[0].mass = 1; }}");
    let report = Source::cuda(with_use).named("a.cu").build().unwrap_err().to_string();
    assert!(report.contains("a.cu:4:") && report.contains("'flaot'"), "{report}");
    assert!(!report.contains("thrust"), "{report}");

    let missing = Source::cuda("#include <settings.h>").named("a.cu").build().unwrap_err();
    assert!(missing.to_string().contains("a.cu:1:10: fatal error: 'settings.h' file not found"));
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

#[test]
fn a_launch_can_pass_no_function_and_no_bit_field_beside_a_pointer() {
    let text = "__device__ float one() { return 1; }
        __global__ void call(float (*f)(), float* y) { *y = (*y ? f : one)(); }
        struct Job { float* y; unsigned low : 1, high : 3; };
        __global__ void bits(Job job) { *job.y = job.low + job.high; }";
    let bundle = build(Source::cuda(text));
    for name in ["call", "bits"] {
        assert_eq!(bundle.kernel(name).unwrap_err().kind(), ErrorKind::Refused);
    }
}

#[test]
fn a_source_may_define_its_own_atomics_on_vectors() {
    let text = "__device__ void atomicAdd(float2* at, float2 v) { atomicAdd(&at->x, v.y); }
        __global__ void k(float2* y) { atomicAdd(y, y[1]); }";
    assert_eq!(signature(&build(Source::cuda(text)), "k"), "float2* y");
}

#[test]
fn what_cannot_be_right_is_refused_at_its_line() {
    let kernels = [
        (
            "in the other arm",
            "if (i % 2) y[i] = __shfl_xor_sync(~0u, x[i], 1); else y[i] = __shfl_xor_sync(~0u, 2 * x[i], 1);",
        ),
        (
            "in the other arm",
            "if (i < 32) { __syncthreads(); y[i] = y[i + 32]; } else { y[i] = x[i]; __syncthreads(); }",
        ),
        ("has no derivative", r#"asm("mul.rz.f32 %0, %1, %1;" : "=f"(y[i]) : "f"(x[i]));"#),
        ("has no reverse", r#"y[i] = x[i]; asm("bar.sync 1, 64;"); y[i + 64] = y[63 - i];"#),
        (
            "has no reverse",
            r#"int m; asm("redux.sync.add.s32 %0, %1, -1;" : "=r"(m) : "r"(1)); y[i] = x[m];"#,
        ),
        ("may write to", r#"asm("st.async.f32 [%0], %1;" :: "l"(y), "f"(1.0f));"#),
        ("virtual", "struct V { virtual __device__ float f() { return 1; } } v; *y = v.f() * *x;"),
        (
            "is recursive",
            "struct R { static __device__ float f(float v) { return v < 1 ? v : f(v / 2); } }; *y = R::f(*x);",
        ),
    ];
    let head = |number| {
        format!("__global__ void k{number}(const float* x, float* y) {{ int i = threadIdx.x;")
    };
    let lines =
        kernels.iter().enumerate().map(|(at, (_, body))| format!("{} {body} }}\n", head(at)));
    let bundle = build(Source::cuda(String::from_iter(lines)));
    for (at, (cause, _)) in kernels.iter().enumerate() {
        let request = Request::new(Mode::Reverse).wrt(["x"]).of(["y"]);
        let error =
            bundle.kernel(&format!("k{at}")).and_then(|it| it.derivative(&request)).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Refused, "{error}");
        assert!(error.to_string().contains(cause), "{error}");
        assert_eq!(error.location().unwrap().line() as usize, at + 1, "{error}");
    }
}

#[test]
fn inactive_assembly_passes_through_to_nvidia_alone() {
    let text = r#"__global__ void k(const float* x, float* y) {
          unsigned bits;
          asm("{ .reg .b32 t; mov.u32 t, %%laneid; lop3.b32 %0, t, %1, 1, 0xf8; }" : "=r"(bits) : "r"(6));
          y[threadIdx.x] = x[threadIdx.x] * x[threadIdx.x] * bits;
        }"#;
    let kernel = build(Source::cuda(text)).kernel("k").unwrap();
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    assert!(
        derivative.emit(Target::Cuda).unwrap().contains("%%laneid; lop3.b32 %0, t, %1, 1, 0xf8;")
    );
    devices::on_each(|queue| {
        let [x, y, seed, slopes] = [(); 4].map(|()| queue.upload(&[1.0f32; 4]).unwrap());
        let arguments =
            Arguments::new().arg("x", &x).arg("y", &y).seed("y", &seed).result("x", &slopes);
        // SAFETY: each of four threads touches its own element.
        let launched = unsafe { derivative.launch(queue, &Range::new([4]).local([4]), &arguments) };
        if queue.device().to_string().contains("NVIDIA") {
            launched.unwrap();
            assert_eq!(slopes.read().unwrap(), [0.0, 2.0, 4.0, 6.0]);
        } else {
            assert!(launched.unwrap_err().to_string().contains("only on NVIDIA"));
        }
    });
}

#[test]
fn null_tests_and_flags_cost_no_atomic() {
    let text = "__global__ void k(const float* x, const int* skip, bool wide, float* y) {
          int i = blockIdx.x * blockDim.x + threadIdx.x;
          if (!y || (skip && skip[i])) return;
          if (wide) y[3 * i] = x[2 * i] * x[2 * i + 1]; else y[i] = sinf(x[i]);
        }";
    let kernel = build(Source::cuda(text)).kernel("k").unwrap();
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    let notes = Vec::from_iter(derivative.notes().iter().map(|note| note.text())).join("\n");
    assert!(notes.contains("`d_x` needs no atomic") && !notes.contains("atomically"), "{notes}");
}

#[test]
fn the_command_takes_templates_flags_null_pointers_and_shared_memory() {
    let sandbox = Sandbox::new();
    sandbox.write(
        "k.txt",
        "template <int n> __global__ void k(const float* x, const float* bias, bool flip, float* y) {
           extern __shared__ float kept[];
           kept[threadIdx.x] = x[threadIdx.x] * (threadIdx.x + n) + (bias ? bias[threadIdx.x] : 0);
           __syncthreads();
           y[threadIdx.x] += kept[flip ? 3 - threadIdx.x : threadIdx.x] * threadIdx.x;
         }",
    );
    sandbox.fails("diff k.txt --language cuda --kernel k", 1, &["--kernel 'NAME<float>'"]);
    let launch = "run k.txt --language cuda --kernel k<2> --global 4 --local 4 --shared-bytes 16 \
                  --arg x=ones:4 --arg bias=null --arg flip=1 --arg y=zeros:4 --out out";
    sandbox.ok(&format!("{launch} --mode reverse --wrt x,bias --of y --seed y=ones:4"));
    assert_eq!(sandbox.load::<f32>("out/d_x.npy").1, [6.0, 6.0, 4.0, 0.0]);
}
