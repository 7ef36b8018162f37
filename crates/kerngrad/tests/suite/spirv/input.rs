//! Modules from real producers.

use kerngrad::{Arguments, Kernel, Mode, Queue, Range, Request, Source, Target};

use super::producers::Producer;
use super::quick_queue;
use crate::case;
use crate::sandbox::{Ran, Sandbox};
use crate::trial::faults_of_source;

const INSTRUCTIONS: &str = include_str!("instructions.cl");

fn kernel(module: Vec<u8>) -> Kernel {
    Source::spirv(module).build().unwrap().kernel("k").unwrap()
}

fn check_derivatives(level: &str, usual: &str) {
    let (queue, mut faults) = (quick_queue(), Vec::new());
    for case in case::chosen(usual) {
        let flags = format!("{level} -cl-std={}", case.option("std").unwrap_or("CL1.2"));
        for producer in Producer::all() {
            let source = Source::spirv(producer.compile(&case.path, &flags));
            let found = faults_of_source(&case, &source, &queue).into_iter();
            faults.extend(found.map(|fault| format!("{:?} from {producer:?}, {fault}", case.path)));
        }
    }
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn unoptimised_modules_have_right_derivatives() {
    check_derivatives("-O0", "swapped_pointers,async_tile");
}

#[test]
fn optimised_modules_have_right_derivatives() {
    check_derivatives("-O2", "vectors,bit_tricks,running_product,exits,ticket,cas_long_sums");
}

fn results(kernel: &Kernel, queue: &Queue) -> Vec<u32> {
    let x = [1.5, -2.25, f32::NAN, 0.0, 3e9, f32::NEG_INFINITY, 1.5, 1e-3];
    let n = [3, -7, 0, 70000, -123456, 255, 12, -1];
    let (x, n) = (queue.upload::<f32>(&x).unwrap(), queue.upload::<i32>(&n).unwrap());
    let out = queue.zeros::<f32>(8 * 48).unwrap();
    let arguments = Arguments::new().arg(0, &x).arg(1, &n).arg(2, &out);
    // SAFETY: each of the eight work-items writes its own 48 numbers.
    unsafe { kernel.launch(queue, &Range::new([8]).local([8]), &arguments).unwrap() };
    out.read().unwrap().into_iter().map(f32::to_bits).collect()
}

#[test]
fn instructions_mean_what_their_source_does() {
    let (queue, source) = (quick_queue(), Source::opencl(INSTRUCTIONS).build().unwrap());
    let due = results(&source.kernel("k").unwrap(), &queue);
    assert_eq!(results(&kernel(source.emit_bytes(Target::SpirV).unwrap()), &queue), due);
    for producer in Producer::all() {
        for level in ["-O0", "-O2"] {
            let found = results(&kernel(producer.compile_text(INSTRUCTIONS, level)), &queue);
            let wrong = (0..due.len()).filter(|&at| found[at] != due[at]);
            let wrong = Vec::from_iter(wrong.map(|at| (at / 48, at % 48, found[at], due[at])));
            assert!(wrong.is_empty(), "{producer:?} {level}: {wrong:?}");
        }
    }
}

const BUFFERS: &str = "
typedef struct { int count; float weight; } Settings;
typedef struct { float x; uint tag; double y; } Item;
void twice(global float4* v) { (*v).x *= 2; }
kernel void k(global const float* bits, global float4* v, constant Settings* s, global Item* items,
              global const uint* index, global float* unused, uint n) {
  int i = get_global_id(0);
  twice(v + i);
  items[index[i]].y = bits[i] * s->weight + s->count + ((global const int*)bits)[n];
}";

fn element_sizes_and_floats(kernel: &Kernel) -> Vec<(usize, bool)> {
    let layouts = kernel.parameters().iter().map(|parameter| parameter.layout());
    layouts.map(|it| (it.size(), it.numbers().any(|(_, scalar)| scalar.is_float()))).collect()
}

#[test]
fn buffers_hold_what_they_are_used_as() {
    for producer in Producer::all() {
        for level in ["-O0", "-O2"] {
            let found = element_sizes_and_floats(&kernel(producer.compile_text(BUFFERS, level)));
            let due = [(4, true), (16, true), (8, true), (16, true), (4, false)];
            assert_eq!(found[..5], due, "{producer:?} {level}");
        }
    }
}

#[test]
fn a_float_that_is_only_read_as_an_integer_is_still_a_float() {
    let text = "kernel void k(global const float* x, global float* y) {
        *y = x[0] + as_float(as_int(x[1]) * 3);
    }";
    for producer in Producer::all() {
        let error =
            kernel(producer.compile_text(text, "-O2")).derivative(&Request::new(Mode::Reverse));
        assert!(error.unwrap_err().to_string().contains("its bits"), "{producer:?}");
    }
}

#[test]
fn debug_information_gives_the_signature_of_the_source() {
    let Some(producer) = Producer::with_debug_information() else { return };
    let due = Source::opencl(BUFFERS).build().unwrap().kernel("k").unwrap();
    assert_eq!(kernel(producer.compile_text(BUFFERS, "-O0 -g")).parameters(), due.parameters());
}

#[test]
fn a_refusal_names_its_line_and_spares_other_kernels() {
    let Some(producer) = Producer::with_debug_information() else { return };
    let sandbox = Sandbox::new();
    let text = "kernel void mangles(global float* x, global float* y) {\n\
                  *y = as_float(as_int(*x) * 3);\n\
                }\n\
                kernel void votes(global int* x) {\n\
                  *x = sub_group_elect();\n\
                }";
    sandbox.write("two.cl", text);
    sandbox.write("two.spv", producer.compile(&sandbox.path("two.cl"), "-O0 -g -cl-std=CL2.0"));
    sandbox.ok("compile two.spv --kernel mangles");
    sandbox.fails("diff two.spv --kernel mangles", 1, &["two.cl:2", "as_int(*x) * 3", "its bits"]);
    sandbox.fails("compile two.spv --kernel votes", 1, &["two.cl:", "OpGroupNonUniformElect"]);
}

#[test]
fn the_command_needs_no_clang() {
    let sandbox = Sandbox::new();
    sandbox.ok("compile scale.cl --emit spirv -o scale.bin");
    for line in
        ["diff scale.bin --language spirv", "diff scale.bin --language spirv --emit spirv -o d.spv"]
    {
        let ran = Ran::of(sandbox.command(line).env("KERNGRAD_CLANG", sandbox.path("missing")));
        assert_eq!(ran.status, Some(0), "{}", ran.log);
    }
    assert!(sandbox.ok("compile d.spv").contains("global float* restrict d_x"));
}
