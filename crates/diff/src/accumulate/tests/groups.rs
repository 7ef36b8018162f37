//! Shared weights, merged updates and idle barriers.

use kerngrad_ir::*;

use super::{LINE, Launch, Lowered, PLANE, derivative};
use crate::{Request, barriers};

/// Where the weights are summed, if the launch is coarsened and `d` has so many bytes.
fn stand_in(body: &str, launch: Launch, bytes: i64) -> Option<Space> {
    let variant = Lowered::with(body, Launch { bytes, ..launch }, &Request::default()).variant;
    variant.kernel.ty(variant.regridding.coarsening?.sums[0].stand_in).space()
}

#[test]
fn shared_weights_are_summed_where_they_fit() {
    let (private, local) = (Some(Space::Private), Some(Space::Local));
    for (body, bytes, expected) in [
        ("ADD(d[0], seed[x]);", 1 << 20, private),
        ("ADD(d[data[x] & 7], seed[x]);", 1 << 20, private),
        ("ADD(d[m], seed[x]);", 512, private),
        ("ADD(d[m], seed[x]);", 516, None),
        ("for (int j = l; j < n; j += 64) ADD(d[j], seed[group * n + j]);", 4096, local),
        ("for (int j = l; j < n; j += 64) ADD(d[j], seed[group * n + j]);", 1 << 20, None),
        ("ADD(d[x % m], seed[x]);", 4096, local),
        ("ADD(d[x], seed[x]);", 4096, None),
        ("ADD(d[data[x]], seed[x]);", 4096, None),
        ("ADD(d[0], seed[x]); SYNC; ADD(d[1], d[0]);", 8, None),
    ] {
        assert_eq!(stand_in(body, LINE, bytes), expected, "{body}");
    }
    assert_eq!(stand_in("if (x < n) ADD(d[x], seed[y * n + x]);", PLANE, 4096), local);
}

#[test]
fn passes_over_one_row_store_each_element_once() {
    let row = "for (int j = l; j < n; j += 64)";
    for (first, stores) in [
        (format!("{row} ADD(d[group * n + j], seed[j]);"), 1),
        (format!("{row} if (data[j]) ADD(d[group * n + j], seed[j]);"), 1),
        (format!("float t = 0; {row} ADD(d[group * n + j], t += seed[j]);"), 2),
        (format!("tile[l] = 1; SYNC; {row} ADD(d[group * n + j], tile[j & 63]);"), 2),
        ("for (int j = l; j < n - 1; j += 64) ADD(d[group * n + j], seed[j]);".into(), 2),
    ] {
        let lowered = Lowered::new(&format!("{first} {row} ADD(d[group * n + j], seed[x]);"), LINE);
        let f = &lowered.variant.kernel;
        let writes_d = |&inst: &Inst| {
            let op = &f[inst].op;
            op.accesses_memory()
                && op.effects().writes
                && f.root(f[inst].args[0]) == f.param_values()[0]
        };
        assert_eq!(f.walk(f.body).into_iter().filter(writes_d).count(), stores, "{lowered}");
    }
}

#[test]
fn only_barriers_that_part_conflicting_accesses_stay() {
    for (body, staying) in [
        ("SYNC; tile[l] = seed[x]; SYNC; SYNC; d[x] = tile[m]; SYNC;", 1),
        ("tile[l] = seed[x]; SYNC; d[x] = tile[m]; SYNC; shadow[x] = tile[n];", 1),
        ("for (int j = 0; j < n; j++) { tile[l] = j; SYNC; d[x] += tile[m]; SYNC; }", 2),
        ("for (int j = 0; j < n; j++) { SYNC; tile[l] = j; SYNC; d[x] += tile[m]; SYNC; }", 2),
        ("tile[l] = seed[x]; if (n) SYNC; SYNC; d[x] = tile[m];", 1),
        ("tile[l] = seed[x]; if (n) { SYNC; d[x] = tile[n]; } SYNC; d[x] += tile[m];", 2),
        ("d[x] = 1; barrier(CLK_GLOBAL_MEM_FENCE); SYNC; shadow[x] = d[m];", 1),
        ("ADD(d[l], 1); barrier(CLK_GLOBAL_MEM_FENCE); ADD(d[m], 1);", 0),
    ] {
        let mut f = derivative(body);
        barriers::remove_idle(&mut f, &Request::default(), &mut Vec::new());
        let barriers =
            f.walk(f.body).into_iter().filter(|&inst| matches!(f[inst].op, Op::Barrier(..)));
        assert_eq!(barriers.count(), staying, "{body}\n{f}");
    }
}
