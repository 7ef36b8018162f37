//! Signatures, variables and expressions.

use kerngrad_ir::{Function, IntOp, Layout, Op, ParamKind, Space, Type, Value, Variable};

use crate::{insts, kernel, ops, read};

fn signature(f: &Function) -> String {
    f.to_string().lines().next().unwrap().to_owned()
}

fn variable<'f>(f: &'f Function, name: &str, space: Space) -> &'f Variable {
    let is_it = |&value: &Value| {
        f[value].name.as_deref() == Some(name) && f.ty(value).space() == Some(space)
    };
    f.as_variable(f.variables().into_iter().find(is_it).expect(name)).unwrap()
}

#[test]
fn parameters_keep_their_names_signs_and_qualifiers() {
    let f = kernel(
        "typedef const uchar4 Pixel;
        __attribute__((reqd_work_group_size(8, 2, 1)))
        kernel void k(global Pixel* restrict entry, local float3* b, constant half* c, global void* d,
                      ulong n, read_only image2d_t image, sampler_t s) {}",
    );
    assert_eq!(
        signature(&f),
        "kernel k(%entry: *global u8x4 const restrict, %b: *local f32x3, %c: *constant f16 const, \
         %d: *global i8, %n: u64, %image: image2d.read_only, %s: sampler) group_size(8, 2, 1) {"
    );
}

#[test]
fn structs_are_laid_out_as_declared_even_when_unused() {
    let f = kernel(
        "typedef struct { char tag; float3 v; uint n[2][3]; } Plain;
        struct __attribute__((packed)) Tight { char tag; float x; };
        typedef struct { float x __attribute__((aligned(32))); } Wide;
        typedef union { long bits; float x; } Either;
        kernel void k(global Plain* a, global struct Tight* b, Wide c, global Either* d) {}",
    );
    let layouts: Vec<String> =
        f.param_values().iter().map(|&param| f.root_layout(param).unwrap().to_string()).collect();
    let expected = [
        r#"struct "Plain" size 64 align 16 (0: i8, 16: f32x3, 32: [2 x [3 x u32]])"#,
        r#"struct "Tight" size 5 align 1 (0: i8, 1: f32)"#,
        r#"struct "Wide" size 32 align 32 (0: f32)"#,
        r#"union "Either" size 8 align 8 (0: f32)"#,
    ];
    assert_eq!(layouts, expected);
    assert!(matches!(f.params[2].kind, ParamKind::Struct(_)));
}

#[test]
fn constants_have_their_bytes() {
    let f = kernel(
        "typedef struct { char c; short2 v; } Row;
        constant Row rows[2] = {{-1, (short2)(3)}, {2, (short2)(4, 5)}};
        kernel void k(global float* y, int i) {
            local float tile[4];
            float sparse[20] = {1, 2, 3, 4, 5, 6, 7, 8};
            tile[0] = *y = rows[i].c + sparse[i];
        }",
    );
    let rows = [255, 0, 0, 0, 3, 0, 3, 0, 2, 0, 0, 0, 4, 0, 5, 0];
    assert_eq!(variable(&f, "rows", Space::Constant).initial.as_deref(), Some(&rows[..]));
    assert_eq!(
        variable(&f, "sparse", Space::Private).layout,
        Layout::array(Layout::of(Type::F32), 20)
    );
    let tile = variable(&f, "tile", Space::Local);
    assert_eq!((tile.symbol.as_deref(), &tile.initial), (Some("k.tile"), &None));
}

#[test]
fn only_signed_overflow_is_undefined() {
    let signed = ops(&kernel("kernel void k(global int* y) { y[0] = y[1] * y[2]; }"));
    let unsigned = ops(&kernel("kernel void k(global uint* y) { y[0] = y[1] * y[2]; }"));
    assert!(signed.contains(&Op::Mul));
    assert!(unsigned.contains(&Op::Int(IntOp::WrappingMul)) && !unsigned.contains(&Op::Mul));
}

#[test]
fn three_lanes_are_read_and_written_as_three() {
    let f = kernel("kernel void k(global float3* y) { y[0] = y[1]; y[2] = (float3)(1, 2, 3); }");
    let moved: Vec<Type> = (insts(&f).into_iter())
        .filter(|inst| inst.op.accesses_memory())
        .map(|inst| f.ty(*inst.results.first().or(inst.args.last()).unwrap()))
        .filter(|ty| ty.is_float())
        .collect();
    assert!(moved.len() >= 3 && moved.iter().all(|ty| ty.lanes() == 3), "{f}");
}

#[test]
fn a_vector_conditional_chooses_floats() {
    for choice in ["y[1] : y[2]", "y[1] : 0.0f", "1.0f : y[2]"] {
        let f = kernel(&format!("kernel void k(global float4* y) {{ *y = y[3] > 0 ? {choice}; }}"));
        let stored = insts(&f).last().unwrap().args[1];
        assert_eq!(f.definition(stored).unwrap().0, &Op::Select, "{f}");
    }
}

#[test]
fn contraction_follows_the_pragma() {
    let may_contract = |pragma: &str| {
        kernel(&format!("{pragma}\nkernel void k(global float* y) {{ *y += y[1] * y[2] * y[3]; }}"))
            .may_contract
    };
    assert!(may_contract(""));
    assert!(may_contract("#pragma OPENCL FP_CONTRACT ON"));
    assert!(!may_contract("#pragma OPENCL FP_CONTRACT OFF"));
}

#[test]
fn a_declaration_forgets_its_variable_but_not_a_parameter() {
    let f = kernel("kernel void k(global int* y, int n) { while (n--) { int t; t = n; *y = t; } }");
    let forgotten: Vec<_> = (insts(&f).into_iter())
        .filter(|inst| inst.op == Op::Forget)
        .map(|inst| f[inst.args[0]].name.as_deref())
        .collect();
    assert_eq!(forgotten, [Some("t")]);
}

#[test]
fn a_kernel_may_call_a_kernel_and_an_inline_function() {
    let module = read(
        "inline float one() { return 1; }
        kernel void inner(global float* y) { *y = one(); }
        kernel void k(global float* y) { inner(y); }",
    );
    assert_eq!(module.functions.len(), 3);
    assert!(ops(module.function("k").unwrap()).contains(&Op::Call("inner".into())));
    assert!(ops(module.function("inner").unwrap()).contains(&Op::Call("one".into())));
}

#[test]
fn printf_writes_a_size_as_a_long() {
    let f = kernel(r#"kernel void k() { printf("%3zu", get_global_id(0)); }"#);
    assert!(ops(&f).contains(&Op::Printf("%3lu".into())));
}

#[test]
fn printf_takes_in_its_strings_and_keeps_floats_single() {
    let f = kernel(r#"kernel void k(float x) { printf("%-4s|%.2f%%|%3.1s\n", "5%", x, "ab"); }"#);
    let call = insts(&f).into_iter().find(|inst| matches!(inst.op, Op::Printf(_))).unwrap();
    assert_eq!(call.op, Op::Printf("5%%  |%.2f%%|  a\n".into()));
    assert_eq!(call.args.iter().map(|&arg| f.ty(arg)).collect::<Vec<_>>(), [Type::F32]);
}
