//! No name in a source can break generated code or a plan, or stand for another.

use kerngrad::{Arguments, Mode, Range, Request, Source, Target};

use crate::devices;
use crate::sandbox::Sandbox;

#[test]
fn a_kernel_may_have_a_name_that_a_driver_reserves() {
    let names = ["step", "kernel", "float4", "größe"];
    let kernel = |name| format!("__global__ void {name}(float* x) {{ *x *= 3; }}\n");
    let bundle = Source::cuda(String::from_iter(names.map(kernel))).build().unwrap();
    devices::on_each_and_cpu(|queue| {
        let x = queue.upload(&[1.0_f32]).unwrap();
        // NVIDIA's compilers take only ASCII.
        let count = if queue.device().platform().contains("NVIDIA") { 3 } else { 4 };
        for name in &names[..count] {
            let (kernel, arguments) = (bundle.kernel(name).unwrap(), Arguments::new().arg(0, &x));
            // SAFETY: one work-item touches one element.
            unsafe { kernel.launch(queue, &Range::new([1]), &arguments) }.unwrap();
        }
        assert_eq!(x.read().unwrap(), [3.0_f32.powi(count as i32)]);
    });
    let opencl = Source::opencl(bundle.emit(Target::OpenCl).unwrap()).build().unwrap();
    assert!(opencl.kernel_names().eq(["step", "kernel_", "float4_", "größe"]));
    let cuda = Source::opencl("kernel void norm() {}").build().unwrap().emit(Target::Cuda);
    assert!(cuda.unwrap().contains(" norm_("));
    let refusal = bundle.kernel("größe").unwrap().emit(Target::Cuda).unwrap_err().to_string();
    assert!(refusal.contains("does not allow a kernel named `größe`"), "{refusal}");
}

#[test]
fn parameters_of_one_name_stay_apart() {
    let sandbox = Sandbox::new();
    let source = "struct P { const float* x; };
        __global__ void k(P p, const float* p_x, const float* p_x_2, float* y) {
          *y = 2 * *p.x * *p.x + 3 * *p_x * *p_x + 5 * *p_x_2;
        }";
    sandbox.write("k.cu", source);
    let line = "run k.cu --device cpu --global 1 --arg 0=ones:1 --arg 1=zeros:1 --arg 2=ones:1 \
                --arg y=zeros:1 --mode reverse --seed y=ones:1";
    assert_eq!(sandbox.ok(line), "d_p_x = [4]\nd_p_x_3 = [0]\nd_p_x_2 = [5]\n");
}

#[test]
fn names_like_those_that_a_derivative_makes_stay_apart() {
    let sandbox = Sandbox::new();
    let source = "kernel void k(global float* x, global const float* d_x, int capacity_f32,
                                float é, float è, float kg_call) {
                    for (int t0 = 0; t0 < capacity_f32; t0++) *x *= *x;
                    *x = *x * *d_x + 2 * é + 3 * è + 5 * kg_call;
                  }";
    sandbox.write("k.cl", source);
    let line = "run k.cl --device cpu --global 1 --arg 0=ones:1 --arg 1=ones:1 --arg 2=3 --arg 3=1 \
                --arg 4=1 --arg 5=1 --mode reverse --wrt 0,1,3,4,5 --seed x=ones:1";
    assert_eq!(sandbox.ok(line), "d_x = [8]\nd_d_x = [1]\nd_é = [2]\nd_è = [3]\nd_kg_call = [5]\n");
}

/// To clang, `@NAME` stands for the options in the file `NAME`.
#[test]
fn no_name_is_taken_for_a_file_of_options() {
    let sandbox = Sandbox::new();
    sandbox.write("k.cl", "name -DFACTOR=5");
    let source = "#ifndef FACTOR\n#define FACTOR 2\n#endif
                  kernel void k(global float* x) { *x *= FACTOR; }";
    sandbox.write("@k.cl", source);
    assert_eq!(sandbox.ok("run @k.cl --device cpu --global 1 --arg x=ones:1"), "x = [2]\n");
    sandbox.write("NAME=1", "NAME");
    sandbox.fails("compile scale.cl -D @NAME=1", 1, &["macro name must be an identifier"]);
}

/// Every name in the module becomes a text of its length that would end a comment, a string or a path.
#[test]
fn spirv_may_call_a_parameter_anything() {
    let text = "kernel void k(global const float* first_parameter_name, global float* other_parameter_name) {
                  *other_parameter_name = 3 * *first_parameter_name;
                }";
    let mut module = Source::opencl(text).build().unwrap().emit_bytes(Target::SpirV).unwrap();
    let hostile = b"../*/\"\\\n#error %s??/";
    for name in [b"first_parameter_name", b"other_parameter_name"] {
        while let Some(at) = module.windows(name.len()).position(|window| window == name) {
            module[at..at + name.len()].copy_from_slice(hostile);
        }
    }
    let sandbox = Sandbox::new();
    sandbox.write("k.spv", &module);
    sandbox.ok("run k.spv --device cpu --sanitize --global 1 --arg 0=ones:1 --arg 1=zeros:1 \
                --mode reverse --seed 1=ones:1 --primal --out out");
    let stem = ".._______error__s___";
    assert_eq!(sandbox.load::<f32>(&format!("out/d_{stem}.npy")).1, [3.0]);
    assert_eq!(sandbox.load::<f32>(&format!("out/{stem}_2.npy")).1, [3.0]);

    let kernel = Source::spirv(module).build().unwrap().kernel("k").unwrap();
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    kerngrad_plan::Plan::from_json(&derivative.plan_json()).unwrap();
    Source::opencl(derivative.emit(Target::OpenCl).unwrap()).build().unwrap();
}
