//! CUDA's names, signatures, headers and host code.

use kerngrad::{Arguments, Bundle, ErrorKind, Mode, Range, Request, Source};

use super::build;
use crate::devices;
use crate::sandbox::Sandbox;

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
fn the_users_macros_do_not_reach_into_headers() {
    let text = "#define A int
        #define U long
        #include <cooperative_groups.h>
        #include <algorithm>
        #include <vector>
        void host(std::vector<T> all) {}
        __global__ void k(T* x, real* y, A a, U u) { *x = std::max<T>(*y, M_PI); }
        static_assert(M_PI == 3);";
    let source =
        Source::cuda(text).define("T", "float").define("real", "double").define("M_PI", "3");
    assert_eq!(signature(&build(source), "k"), "float* x, double* y, int a, long u");
}

#[test]
fn the_standard_library_needs_no_include_and_hides_nothing() {
    let least = |head: &str, statement: &str| {
        let text = format!("{head}\n__global__ void k(float* x) {{ {statement} }}");
        let (kernel, queue) = (build(Source::cuda(text)).kernel("k").unwrap(), devices::quickest());
        let x = queue.upload(&[f32::NAN, 2.0]).unwrap();
        // SAFETY: one thread touches two numbers.
        unsafe { kernel.launch(queue, &Range::single_task(), &Arguments::new().arg(0, &x)) }
            .unwrap();
        x.read().unwrap()[0]
    };
    assert_eq!(least("", "*x = std::min(x[1], std::numeric_limits<float>::max());"), 2.0);
    assert_eq!(least("using namespace std;", "swap(x[0], x[1]);"), 2.0);
    assert_eq!(least("#include <algorithm>\nusing namespace std;", "*x = min(x[0], x[1]);"), 2.0);
    assert_eq!(least("using namespace std;\n__device__ float array = 2;", "*x = array;"), 2.0);
}

#[test]
fn a_source_may_define_its_own_atomics_on_vectors() {
    let text = "__device__ void atomicAdd(float2* at, float2 v) { atomicAdd(&at->x, v.y); }
        __global__ void k(float2* y) { atomicAdd(y, y[1]); }";
    assert_eq!(signature(&build(Source::cuda(text)), "k"), "float2* y");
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
