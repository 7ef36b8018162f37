//! Past a limit a source is refused, and below them the result grows as the source does.

use kerngrad::{Mode, Request, Source, Target};

use crate::sandbox::Sandbox;

fn kernel(body: &str) -> String {
    format!("kernel void k(global float* x, int n) {{ float v = *x; {body} *x = v; }}\n")
}

fn loops(depth: usize, trips: &str) -> String {
    (0..depth).map(|it| format!("for (int j{it} = 0; j{it} < {trips}; j{it}++)\n")).collect()
}

/// A kernel at the top of so many functions, each of which calls the one below in `body`.
fn tower(height: usize, body: &str) -> String {
    let function = |below: usize| {
        let body = body.replace("below", &format!("f{below}"));
        format!("float f{}(float v) {{ return {body}; }}\n", below + 1)
    };
    let functions = String::from_iter((0..height).map(function));
    let top = kernel(&format!("v = f{height}(v);"));
    format!("float f0(float v) {{ return sin(v); }}\n{functions}{top}")
}

/// On the test's own thread, whose stack is 2 MiB.
fn lines_of_derivative(text: String) -> usize {
    let kernel = Source::opencl(text).build().unwrap().kernel("k").unwrap();
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    derivative.emit(Target::OpenCl).unwrap().lines().count()
}

#[test]
fn a_file_that_is_too_large_is_refused() {
    let sandbox = Sandbox::new();
    for (name, mebibytes) in [("k.cl", 16), ("k.cu", 16), ("k.spv", 64)] {
        let file = std::fs::File::create(sandbox.path(name)).unwrap();
        file.set_len((mebibytes << 20) + 1).unwrap();
        sandbox.fails(&format!("diff {name}"), 1, &[name, &format!("limit of {mebibytes} MiB")]);
    }
    #[cfg(unix)]
    sandbox.fails("diff /dev/zero --language opencl", 1, &["limit of 16 MiB"]);
}

#[test]
fn recursion_and_growth_past_a_limit_are_refused_at_a_line() {
    let sandbox = Sandbox::new();
    let recursive = "float f(float v) { return v > 1 ? f(v / 2) : v; }\n";
    for (text, cause) in [
        (recursive.to_owned() + &kernel("v = f(v);"), "is recursive"),
        (tower(40, "below(below(v))"), "over 2000000 operations"),
        (tower(200, "below(v)"), "over 128 calls deep"),
        (kernel(&(loops(200, "n") + "v = sin(v);")), "more than 256 levels"),
        ("#include \"k.cl\"\n#include \"k.cl\"\n".into(), "nested too deeply"),
    ] {
        sandbox.write("k.cl", text);
        sandbox.fails("diff k.cl -o out.cl", 1, &[cause, "k.cl:"]);
    }
}

#[test]
fn loops_that_would_unroll_too_far_stay_loops() {
    let nest = loops(6, "16").replace("for", "#pragma unroll\nfor");
    let body = format!("float t[16] = {{0}};\n{nest} t[(j0 + j1 + j2 + j3 + j4 + j5) & 15] += v;");
    assert!(lines_of_derivative(kernel(&(body + "v = t[3];"))) < 1000);
}

#[test]
fn the_plan_of_a_long_kernel_can_be_read_back() {
    let text = kernel(&(loops(1, "n") + "v = sin(v);").repeat(70));
    let kernel = Source::opencl(text).build().unwrap().kernel("k").unwrap();
    let plan = kernel.derivative(&Request::new(Mode::Reverse)).unwrap().plan_json();
    kerngrad_plan::Plan::from_json(&plan).unwrap();
}

#[test]
fn the_deepest_nests_fit_a_small_stack_and_grow_linearly() {
    let nested_loops = |depth| kernel(&(loops(depth, "n") + "v = sin(v);"));
    let branches = |depth| kernel(&("if (v > n) { v = sin(v);".repeat(depth) + &"}".repeat(depth)));
    for (small, large) in [[12, 120].map(nested_loops).into(), [24, 240].map(branches).into()] {
        let [small, large] = [small, large].map(lines_of_derivative);
        assert!(large < 12 * small, "{small} and {large} lines");
    }
}
