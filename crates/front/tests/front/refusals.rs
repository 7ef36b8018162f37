//! What cannot be translated is named, at its line.

use kerngrad_front::{Options, Source, Standard, read_opencl_kernels};

use crate::refusal;

#[test]
fn each_refusal_names_its_cause_and_line() {
    let cases = [
        ("kernel void k() {\n __asm__(\"nop\"); }", "inline assembly"),
        (
            "int f(int n) {\n return n ? f(n - 1) : 0; }\nkernel void k() { f(3); }",
            "`f` is recursive",
        ),
        (
            "float f(float); kernel void k(global float* y) {\n *y = f(1); }",
            "`f` is declared but not",
        ),
        (
            "extern constant int n; kernel void k(global int* y) {\n *y = n; }",
            "`n` is declared but not",
        ),
        (
            "kernel void k(global long* y) {\n capture_event_profiling_info(create_user_event(), 1, y); }",
            "`capture_event_profiling_info`",
        ),
        ("kernel void k(int n) {\n printf(\"%*d\", n, n); }", "the conversion `%*d`"),
        ("kernel void k(global int* y) {\n *y = sub_group_elect(); }", "`sub_group_elect`"),
        ("\n__attribute__((intel_reqd_sub_group_size(8))) kernel void k() {}", "sub_group_size"),
        (
            "global int a = 1; global int* p = &a;\nkernel void k(global int* y) { p = y; }",
            "address",
        ),
    ];
    for (text, cause) in cases {
        let diagnostic = refusal(text, Some(Standard::Cl20));
        assert!(diagnostic.message.contains(cause), "{diagnostic}");
        assert_eq!(diagnostic.location.line, 2, "{diagnostic}");
    }
}

#[test]
fn a_refusal_stops_only_the_kernels_that_reach_it() {
    let text = "void missing(); void bad() { missing(); }
        void middle() { bad(); }
        kernel void first() { middle(); }
        kernel void second() {}";
    let reading =
        read_opencl_kernels(&Source::from_text("test.cl", text), &Options::default()).unwrap();
    let translated = reading.module.functions.iter().filter(|f| f.origin.fault.is_none());
    let names: Vec<&str> = translated.map(|f| f.name.as_str()).collect();
    assert_eq!(names, ["second"]);
    let [(name, diagnostic)] = &reading.refused[..] else { panic!("{:?}", reading.refused) };
    assert_eq!((name.as_str(), diagnostic.location.line), ("first", 1));
}
