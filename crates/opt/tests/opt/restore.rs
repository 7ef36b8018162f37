//! Code written as LLVM's optimiser leaves it.

use kerngrad_ir::{Function, IntOp, Op};

use crate::support::{Inputs, count, flatten_each};

const PARAMS: &str = "global float* x, global ulong* y, int a, int b";
const VISIT: &str = "#define VISIT(i) y[0] = y[0] * 31 + (i)";
const EDGES: Inputs =
    Inputs { integers: &[0, 1, 4, 8, -1, -8, 0x7fff_fffc, 0x7fff_ffff, -0x8000_0000], steps: 3000 };

fn counts(f: &Function, unsigned: bool) -> bool {
    let is_due = |op: &Op| matches!(op, Op::For(counting) if counting.unsigned == unsigned);
    count(f, Op::is_loop) == 1 && count(f, is_due) == 1
}

#[test]
fn guarded_rotated_loops_count_up_to_their_bounds() {
    let loops = [
        "if (a > 0) { uint n = a; do VISIT(n); while (--n != 0); }",
        "if (a >= 1 && b != 4) { ulong n = (uint)a; do VISIT(n); while (--n != 0); }",
        "if (a < b) { uint i = a; do VISIT(i); while ((i += 4) != b); VISIT(i); }",
        "uint i = 0; do VISIT(i); while ((i += 20) != 2000);",
        "if (a < 1) return; int i = 0; do VISIT(i); while (++i < a);",
    ];
    flatten_each(VISIT, PARAMS, &loops, EDGES, |f| {
        counts(f, false) && count(f, |op| *op == Op::Int(IntOp::SMax)) == 0
    });
}

#[test]
fn other_rotated_loops_may_wrap_round() {
    let loops = [
        "uint i = a; do VISIT(i); while (++i != b); VISIT(i);",
        "if (b > 0) { uint n = a; do VISIT(n); while ((n -= 4) != 0); }",
        "if (a > 0) return; uint n = a; do VISIT(n); while (++n != 8);",
        "ulong i = a; do VISIT(i); while (--i != b);",
    ];
    flatten_each(VISIT, PARAMS, &loops, EDGES, |f| counts(f, true));
}

#[test]
fn indices_in_the_upper_half_are_narrowed() {
    let bodies = [
        "y[0] = (long)(y[a & 1] * b << 32) >> 32;",
        "y[0] = (long)((7UL << 32) - ((ulong)a << 35)) >> 32;",
        "y[0] = (long)((ulong)a * (3UL << 32) + ((ulong)b << 32)) >> 32;",
        "*(global float*)((global char*)x + ((long)((ulong)(a & 3) << 32) >> 30)) = b;",
    ];
    flatten_each("", PARAMS, &bodies, EDGES, |f| count(f, |op| *op == Op::Int(IntOp::SShr)) == 0);
    let others =
        ["y[0] = (long)(((ulong)a << 32) + b) >> 32;", "y[0] = (long)((ulong)a << 31) >> 32;"];
    flatten_each("", PARAMS, &others, EDGES, |_| true);
}
