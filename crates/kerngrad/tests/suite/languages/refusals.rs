//! CUDA that has no translation or no derivative, on some devices or on all.

use kerngrad::{Arguments, ErrorKind, Mode, Range, Request, Source, Target};

use super::build;
use crate::devices;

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
