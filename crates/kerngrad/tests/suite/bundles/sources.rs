//! Options, included files and registered names.

use kerngrad::{Arguments, ErrorKind, Language, Mode, Range, Request, Source};

use super::result_of;
use crate::devices;

#[test]
fn options_and_files_in_memory_reach_the_preprocessor() {
    let text =
        "#include \"lib/a.h\"\nkernel void k(global float* y) { *y = A + B + C + sizeof(S); }";
    let source = Source::new(Language::OpenCl, text.as_bytes())
        .include_file("lib/a.h", "#error replaced")
        .include_file("lib/a.h", "#include \"b.h\"\n#define A 100")
        .include_file("lib/b.h", "#define B (__OPENCL_C_VERSION__ / 10)")
        .options(r#"-cl-std=cl2.0 -D "C=(3 + 4)" -DS=\"abc\" -cl-fast-relaxed-math"#);
    assert_eq!(result_of(&source.unwrap().build().unwrap()), 131.0);
    for wrong in ["-cl-single-precision-constant", "-D", "-D\"A", "-cl-std=CL9", "file.cl"] {
        assert_eq!(Source::opencl("").options(wrong).unwrap_err().kind(), ErrorKind::Usage);
    }
}

#[test]
fn a_file_in_memory_hides_one_in_the_current_folder() {
    assert!(std::path::Path::new("Cargo.toml").is_file());
    let kernels =
        [(Language::OpenCl, "kernel void k(global"), (Language::Cuda, "__global__ void k(")];
    for (language, head) in kernels {
        let text = format!("#include \"Cargo.toml\"\n{head} float* y) {{ *y = GAIN; }}");
        let source =
            Source::new(language, text).include_file("Cargo.toml", "\u{feff}#define GAIN 3");
        assert_eq!(result_of(&source.build().unwrap()), 3.0);
    }
}

#[test]
fn warnings_errors_and_refusals_have_the_users_file_and_line() {
    let build = |header| {
        let text = "#include \"f.h\"\nkernel void k(global float* x) { *x = f(*x); }";
        Source::opencl(text).named("mine.cl").include_file("f.h", header).build()
    };
    let log = build("\nfloat f(float x) { return y; }").unwrap_err().log().unwrap().to_owned();
    assert!(log.contains("mine.cl:1") && log.contains("f.h:2:27: error"), "{log}");

    let line = "float f(float x) { return as_float(as_int(x) * 3); }";
    let bundle = build(&format!("#warning mind\n{line}")).unwrap();
    assert!(bundle.log().contains("f.h:1:2: warning: mind"), "{}", bundle.log());
    assert!(bundle.has_kernel("k") && !bundle.has_kernel("f"));
    let error = bundle.kernel("k").unwrap().derivative(&Request::new(Mode::Reverse)).unwrap_err();
    let location = error.location().unwrap();
    assert_eq!((location.file(), location.line(), location.text()), ("f.h", 2, Some(line)));
}

#[test]
fn a_registered_template_runs_with_dynamic_shared_memory() {
    let text = "namespace ns { template <class T, int N> __global__ void flip(T* x) {
        extern __shared__ T tile[];
        tile[threadIdx.x] = N * x[threadIdx.x];
        __syncthreads();
        x[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x];
    } }";
    let bundle = Source::cuda(text).register("ns::flip<float, 3>").build().unwrap();
    let loaded = kerngrad::Bundle::from_bytes(&bundle.to_bytes()).unwrap();
    let (queue, kernel) = (devices::any(), loaded.kernel("ns::flip<float,3>").unwrap());
    let x = queue.upload(&[1.0_f32, 2.0]).unwrap();
    // SAFETY: two work-items touch two elements of each array.
    let launch =
        |arguments| unsafe { kernel.launch(queue, &Range::new([2]).local([2]), arguments) };
    let (without, with) =
        (Arguments::new().arg("x", &x), Arguments::new().arg("x", &x).shared_bytes(8));
    assert_eq!(launch(&without).unwrap_err().kind(), ErrorKind::Usage);
    launch(&with).unwrap();
    assert_eq!(x.read().unwrap(), [6.0, 3.0]);
}
