use kerngrad_ir::{Diagnostic, Function, Module, Op};

use crate::support::{SMALL, count, flatten_each, read};

const PARAMS: &str = "global float* x, global float* y, int a, int b";

fn branches(f: &Function) -> usize {
    count(f, |op| *op == Op::If)
}

#[test]
fn one_decision_is_one_branch() {
    let bodies = [
        "if (a < 0 || b < 1 || a >= b + 2) return; y[0] = x[a];",
        "if (a > 0 && (b == 1 || b == 5)) y[0] = x[a]; else y[1] = 2;",
        "if (a > b) y[0] = 1; if (a <= b) y[1] = 2; if (a > b) y[2] = 3;",
        "int state = 0; if (a > 0) { y[0] = 1; state = 2; } if (state == 2) y[1] = x[b];",
        "bool done = true; if (x[a] > 0) { y[0] = 1; done = false; } if (!done) y[1] = x[b];",
        "if (a < b) { if (a >= b) y[0] = 1; else y[1] = 2; }",
    ];
    flatten_each("", PARAMS, &bodies, SMALL, |f| branches(f) == 1);
}

#[test]
fn branches_that_guard_floats_loads_or_divisions_stay() {
    let bodies = [
        "float v = x[a]; if (v > 0) v = 1 / v; y[0] = v;",
        "int n = 0; if (b != 0) n = a / b; y[0] = n;",
        "int n = 0; if (a == 1) n = x[2000 * (a - 1)]; y[0] = n;",
    ];
    flatten_each("", PARAMS, &bodies, SMALL, |f| branches(f) == 1);
}

#[test]
fn tangled_control_keeps_its_meaning() {
    let bodies = [
        "float v = x[0];
         for (int i = 0; i < a; i++) {
           for (int j = 0; j <= i + b; j++) {
             float w = x[3 * i + j];
             if (w < -1.2f) continue;
             if (w > 1.5f) { y[1] = v; return; }
             if (w > 1.2f) break;
             if (j == 4) goto done;
             switch ((i + j) % 4) { case 0: v = sin(v); case 1: v *= w; break; case 2: continue; default: v -= w; }
           }
           v += 1;
         }
         done: y[0] = v;",
        "int i = 0; if (a > 0) goto inside; while (i < b) { y[i] += 1; inside: y[i++] *= 2; }",
    ];
    flatten_each("", PARAMS, &bodies, SMALL, |f| f.variables().is_empty());
}

fn refusal(module: &Module) -> Diagnostic {
    kerngrad_opt::flatten(module, module.function("k").unwrap()).unwrap_err()
}

#[test]
fn recursion_is_refused_at_the_call() {
    let text = r#"kerngrad-ir 1
        file "test.cl"
        function even() {
          call "odd" @0:2:1
        }
        function odd() {
          call "even" @0:3:1
        }
        kernel k() {
          call "even" @0:4:1
        }"#;
    let refusal = refusal(&text.parse().unwrap());
    assert_eq!(refusal.to_string(), "line 3: this call of `even` is recursive");
}

#[test]
fn exponential_growth_is_refused_before_it_happens() {
    let doubling = |i| format!("int f{i}(int x) {{ return f{0}(f{0}(x)); }}\n", i - 1);
    let helpers: String = (1..60).map(doubling).collect();
    let source = format!(
        "int f0(int x) {{ return x + 1; }}\n{helpers} kernel void k(global int* x) {{ *x = f59(*x); }}"
    );
    assert!(
        refusal(&read(&source)).message.contains("with its calls inlined, the kernel has over")
    );
}

#[test]
fn a_table_that_two_helpers_read_is_one_variable() {
    let prelude = "constant float table[4] = {1, 2, 3, 4};
        float low(int i) { return table[i & 1]; }
        float high(int i) { return table[2 + (i & 1)]; }
        kernel void other(global float* y, int i) { y[1] = high(i); }";
    flatten_each(prelude, PARAMS, &["y[0] = low(a); other(y, b);"], SMALL, |f| {
        f.variables().len() == 1
    });
}

#[test]
fn integer_terms_that_cancel_are_gone() {
    let bodies = [
        "y[(a + b) - a] = 1;",
        "y[a * 3 + b - (a + 2 * a - 1)] = 1;",
        "y[(int)(9u * (a - 1) - (b + (uint)a * 9))] = 1;",
    ];
    let ignores_a = |f: &Function| {
        f.walk(f.body).into_iter().all(|inst| !f[inst].args.contains(&f.param_values()[2]))
    };
    flatten_each("", PARAMS, &bodies, SMALL, ignores_a);
}
