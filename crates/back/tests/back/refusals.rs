use kerngrad_back::{Target, emit};

use crate::support::parse;

#[test]
fn what_a_target_lacks_is_refused_at_its_line() {
    let cases = [
        (Target::CUDA, "", "%0: i32 = work_dim", "get_work_dim"),
        (Target::OPENCL, "%x: *global f32", "%0: *generic = cast_space %x", "address space"),
        (Target::OPENCL, "%x: *global f16", "accumulate %x, 1.0:f16", "fewer than 32 bits"),
        (Target::OPENCL, "", "call \"f\"", "not been inlined"),
    ];
    for (target, params, instruction, words) in cases {
        let kernel = parse(&format!("kernel k({params}) {{\n{instruction} @0:7:1\n}}"));
        let refusal = emit(&[kernel], &target).unwrap_err();
        assert!(refusal.message.contains(words) && refusal.help.is_some(), "{refusal}");
        assert_eq!(refusal.location.line, 7);
    }
}

#[test]
fn a_kernel_is_renamed_only_where_its_name_is_forbidden() {
    let kernels = [parse("kernel class() {\n}")];
    assert!(emit(&kernels, &Target::OPENCL).unwrap().contains("kernel void class()"));
    assert!(emit(&kernels, &Target::CUDA).unwrap().contains("void class_()"));
}
