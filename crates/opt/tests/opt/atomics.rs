use kerngrad_ir::{AtomicOp, Function, Op};

use crate::support::{SMALL, count, flatten_each};

const PARAMS: &str = "global float* x, global float* y, global double* z, int a, int b";
const PRELUDE: &str = "
    #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
    #define SWAP(old, new) atomic_cmpxchg((volatile global int*)p, old, new)
    typedef union { int i; float f; } Bits;";

fn check(bodies: &[&str], test: impl Fn(&Function) -> bool) {
    let complete = |body| format!("volatile global float* p = y + a; float v = x[b]; {body}");
    flatten_each(PRELUDE, PARAMS, &bodies.iter().map(complete).collect::<Vec<_>>(), SMALL, test);
}

fn becomes(expected: AtomicOp, bodies: &[&str]) {
    let is_leftover = |op: &Op| match op {
        Op::Load(access) => access.volatile,
        Op::Atomic(op, _) => *op != expected,
        _ => *op == Op::Loop,
    };
    check(bodies, |f| {
        count(f, is_leftover) == 0 && count(f, |op| matches!(op, Op::Atomic(..))) == 1
    });
}

#[test]
fn compare_and_swap_loops_become_sums() {
    becomes(AtomicOp::Add, &[
        "Bits old, new; do { old.f = *p; new.f = old.f + v; } while (SWAP(old.i, new.i) != old.i);",
        "Bits old, new; do { old.i = SWAP(0, 0); new.f = v + old.f; } while (old.i != SWAP(old.i, new.i)); x[0] = old.f;",
        "Bits now, old, new; now.f = *p;
         do { old.f = now.f; new.f = old.f + v; now.i = SWAP(old.i, new.i); } while (now.i != old.i); x[0] = now.f; x[1] = new.f;",
        "int old = as_int(*p), seen; while ((seen = SWAP(old, as_int(as_float(old) + v))) != old) old = seen; x[0] = as_float(old);",
        "float old = *p, new = old + v; while (SWAP(as_int(old), as_int(new)) != as_int(old)) { old = *p; new = old + v; } x[0] = new;",
        "for (;;) { float old = *p, new = old + 2 * x[3]; if (SWAP(*(int*)&old, *(int*)&new) == *(int*)&old) break; }",
        "float old; do old = *p; while (SWAP(as_int(old), as_int(fma(v, 2, old))) != as_int(old));",
        "Bits old; do old.i = SWAP(0, 0); while (SWAP(old.i, as_int(v + old.f - (a > 9))) != old.i); x[0] = old.f;",
        "bool done = false; while (!done) { float old = *p; done = SWAP(as_int(old), as_int(old + v)) == as_int(old); }",
        "float old = 0, seen; while ((seen = as_float(SWAP(as_int(old), as_int(old + v)))) != old) old = seen;",
        "for (int i = 0; i < b; i++) { float old; do old = y[i]; while (atomic_cmpxchg((global int*)y + i, as_int(old), as_int(old + x[i])) != as_int(old)); }",
        "global long* q = (global long*)z; long old = *q, assumed;
         do { assumed = old; old = atom_cmpxchg(q, assumed, as_long(v + as_double(assumed))); } while (assumed != old);",
        "local float sum; sum = 1; float old;
         do old = sum; while (atomic_cmpxchg((local uint*)&sum, as_uint(old), as_uint(old + v)) != as_uint(old)); x[0] = sum;",
    ]);
    becomes(
        AtomicOp::Sub,
        &["float old; do old = *p; while (SWAP(as_int(old), as_int(old - v)) != as_int(old));"],
    );
}

#[test]
fn a_compare_and_swap_loop_that_changes_nothing_becomes_a_load() {
    let body = "int old; do old = SWAP(0, 0); while (SWAP(old, as_int(as_float(old) + -0.0f)) != old); x[0] = old;";
    becomes(AtomicOp::Load, &[body]);
}

#[test]
fn compare_and_swap_loops_become_extrema() {
    becomes(
        AtomicOp::Max,
        &[
            "Bits old, new; do { old.f = *p; new.f = fmax(old.f, v); } while (SWAP(old.i, new.i) != old.i);",
            "float old; do old = *p; while (SWAP(as_int(old), as_int(old > v ? old : v)) != as_int(old)); x[0] = old;",
            "float old = *p; while (v > old) { int seen = SWAP(as_int(old), as_int(v)); if (seen == as_int(old)) break; old = as_float(seen); } x[0] = old;",
        ],
    );
    becomes(
        AtomicOp::Min,
        &[
            "float old; do { old = *p; if (old <= v) return; } while (SWAP(as_int(old), as_int(v)) != as_int(old));",
            "float old; do old = *p; while (v < old && SWAP(as_int(old), as_int(min(v, old))) != as_int(old));",
        ],
    );
}

#[test]
fn exchange_loops_become_sums() {
    becomes(
        AtomicOp::Add,
        &[
            "while ((v = atomic_xchg(p, atomic_xchg(p, 0.0f) + v)) != 0.0f);",
            "do { float sum = atomic_xchg(p, 0.0f); sum += v; v = atomic_xchg(p, sum); } while (v != 0);",
            "while (v != 0) v = atomic_xchg(p, v + atomic_xchg(p, 0.0f));",
            "float first = atomic_xchg(p, 0.0f), sum = first + x[2];
         while ((sum = atomic_xchg(p, sum)) != 0.0f) sum += atomic_xchg(p, 0.0f); x[0] = first;",
        ],
    );
}

#[test]
fn loops_that_mean_something_else_are_left_alone() {
    let bodies = [
        "float old; do old = *p; while (SWAP(as_int(old), as_int(old * v)) != as_int(old));",
        "float old; do old = *p; while (SWAP(as_int(old), as_int(v - old)) != as_int(old));",
        "float old; do old = *p; while (SWAP(as_int(old), as_int(old + old)) != as_int(old));",
        "float old; do old = *p; while (SWAP(as_int(old), as_int(fma(old, v, x[1]))) != as_int(old));",
        "float old; do old = *p; while (SWAP(as_int(old), as_int(v - (old + x[1]))) != as_int(old));",
        "float old; int tries = 0; do old = *p; while (SWAP(as_int(old), as_int(old + v)) != as_int(old) && ++tries < 3);",
        "float old; do { old = *p; x[0] += 1; } while (SWAP(as_int(old), as_int(old + v)) != as_int(old));",
        "float old; do { old = *p; if (old > 1) break; } while (SWAP(as_int(old), as_int(old + v)) != as_int(old));",
        "float old; do { old = *p; if (as_int(old) >= as_int(v)) break; } while (SWAP(as_int(old), as_int(v)) != as_int(old));",
        "while ((v = atomic_xchg(p, atomic_xchg(p, 0.0f) + v)) > 0.0f);",
    ];
    check(&bodies, |f| count(f, |op| *op == Op::Loop) == 1);
}
