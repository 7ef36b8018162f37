//! Collectives and local atomics, in a work-group whose last sub-group is partial.

use std::fmt::Write;

use kerngrad::{Mode, Queue, Range};

use crate::common::kernel_2_0;
use crate::devices::on_each;
use crate::probe::{Probe, assert_close, uniform};

const GROUP: usize = 42;
/// With many more barriers in one kernel, PoCL compiles for minutes and Intel's compiler crashes.
const ROWS_PER_KERNEL: usize = 3;

/// What a member gets from the values `v` of its group.
type Model = fn(&[f64], Member) -> f64;

#[derive(Clone, Copy)]
struct Member {
    own: usize,
    /// The size of a full sub-group.
    full: usize,
}

fn greatest(values: &[f64]) -> f64 {
    values.iter().copied().fold(0.0, f64::max)
}

fn least(values: &[f64]) -> f64 {
    values.iter().copied().fold(9.0, f64::min)
}

fn at(values: &[f64], member: usize) -> f64 {
    values.get(member).copied().unwrap_or(0.0)
}

/// `G` is `sub_group` or `work_group`.
const EITHER_SCOPE: &[(&str, Model)] = &[
    ("G_reduce_add(v)", |v, _| v.iter().sum()),
    ("G_scan_inclusive_add(v)", |v, m| v[..=m.own].iter().sum()),
    ("G_scan_exclusive_add(v)", |v, m| v[..m.own].iter().sum()),
    ("G_broadcast(v, 1)", |v, _| v[1]),
    ("G_reduce_mul(v)", |v, _| v.iter().product()),
    ("G_scan_exclusive_mul(v)", |v, m| v[..m.own].iter().product()),
    ("G_reduce_max(v)", |v, _| greatest(v)),
    ("G_scan_inclusive_min(v)", |v, m| least(&v[..=m.own])),
    ("fmax(G_scan_exclusive_max(v), 0.0f)", |v, m| greatest(&v[..m.own])),
];

/// `READ(shuffle, member)` drops what comes from a member that does not exist.
const SUB_GROUP: &[(&str, Model)] = &[
    ("READ(sub_group_shuffle_xor(v, 3), own ^ 3)", |v, m| at(v, m.own ^ 3)),
    ("READ(sub_group_shuffle_xor(v, two), own ^ 2)", |v, m| at(v, m.own ^ 2)),
    ("READ(sub_group_shuffle_up(v, two), own - 2)", |v, m| at(v, m.own.wrapping_sub(2))),
    ("READ(sub_group_shuffle_down(v, 1), own + 1)", |v, m| at(v, m.own + 1)),
    ("sub_group_shuffle(v, own > 0 ? own - 1 : own)", |v, m| v[m.own.saturating_sub(1)]),
    ("sub_group_shuffle(v, (own + 1) % size)", |v, m| v[(m.own + 1) % v.len()]),
    ("sub_group_shuffle(v, (own + size - 1) % size)", |v, m| v[(m.own + v.len() - 1) % v.len()]),
    ("sub_group_shuffle(v, (own - 1) % size)", |v, m| {
        v[(m.own as u32).wrapping_sub(1) as usize % v.len()]
    }),
    ("sub_group_shuffle(v, (own + 1) & 1)", |v, m| v[(m.own + 1) & 1]),
    ("READ(sub_group_shuffle(v, (own + 3) & 63), (own + 3) & 63)", |v, m| at(v, m.own + 3)),
    ("READ(sub_group_rotate(v, -1), (own + full - 1) % full)", |v, m| {
        at(v, (m.own + m.full - 1) % m.full)
    }),
    ("READ(sub_group_clustered_rotate(v, 1, 4), own & ~3 | (own + 1) & 3)", |v, m| {
        at(v, m.own & !3 | (m.own + 1) & 3)
    }),
    ("sub_group_shuffle(v, own * own % size)", |v, m| v[m.own * m.own % v.len()]),
];

fn source(expressions: &[String]) -> String {
    let mut source = "#define READ(shuffle, member) (t = shuffle, (member) < size ? t : 0)
        #define PRODUCTS(scope) __attribute__((overloadable)) float scope##_reduce_mul(float); \\
                                __attribute__((overloadable)) float scope##_scan_exclusive_mul(float);
        PRODUCTS(sub_group) PRODUCTS(work_group)
        kernel void k(global const float* x, global float* y) {
          uint own = get_sub_group_local_id(), size = get_sub_group_size(), i = get_local_id(0);
          uint full = get_max_sub_group_size(), two = get_num_groups(0) + 1;
          float v, t;\n"
        .to_owned();
    for (r, expression) in expressions.iter().enumerate() {
        writeln!(source, "v = x[{r} * {GROUP} + i]; y[{r} * {GROUP} + i] = {expression};").unwrap();
    }
    source + "}"
}

fn check(scope: &str, rows: &[(&str, Model)], queue: &Queue) {
    let x = uniform(3, ROWS_PER_KERNEL * GROUP, 0.7, 1.3);
    let (sizes, range) =
        (kernel_2_0(&source(&["full".into()])), Range::new([GROUP]).local([GROUP]));
    let probe = Probe { kernel: &sizes, queue, range, x: &x, outputs: x.len() };
    let full = if scope == "sub_group" { probe.primal::<f32>()[0] as usize } else { GROUP };
    for rows in rows.chunks(ROWS_PER_KERNEL) {
        let expressions = rows.iter().map(|(expression, _)| expression.replace('G', scope));
        let kernel = kernel_2_0(&source(&expressions.collect::<Vec<_>>()));
        let (x, outputs) = (&x[..rows.len() * GROUP], rows.len() * GROUP);
        Probe { kernel: &kernel, queue, range: probe.range.clone(), x, outputs }
            .assert_follows::<f32>(|x| {
                let groups = x.chunks(GROUP).zip(rows).flat_map(|(row, (_, model))| {
                    row.chunks(full).map(move |values| (values, model))
                });
                let results = groups.flat_map(|(values, model)| {
                    (0..values.len()).map(move |own| model(values, Member { own, full }))
                });
                results.collect()
            });
    }
}

#[test]
fn work_groups() {
    on_each(|queue| check("work_group", EITHER_SCOPE, queue));
}

#[test]
fn sub_groups() {
    on_each(|queue| check("sub_group", &[EITHER_SCOPE, SUB_GROUP].concat(), queue));
}

#[test]
fn ties_go_to_the_lowest_member_and_products_survive_zeros() {
    let kernel = kernel_2_0(
        "__attribute__((overloadable)) float work_group_reduce_mul(float);
         kernel void k(global const float* x, global float* y) {
           int i = get_local_id(0);
           y[i] = work_group_reduce_max(x[i]) + work_group_scan_inclusive_min(x[4 + i])
                + work_group_reduce_mul(x[8 + i]);
         }",
    );
    let x = [1.0, 5.0, 5.0, 2.0, 3.0, 3.0, 1.0, 1.0, 2.0, 0.0, 3.0, 4.0];
    let want = [0.0, 4.0, 0.0, 0.0, 2.0, 0.0, 2.0, 0.0, 0.0, 96.0, 0.0, 0.0];
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([4]).local([4]), x: &x, outputs: 4 };
        assert_close("gradient", &probe.derivative::<f32>(Mode::Reverse, &[1.0; 4]), &want);
    });
}

#[test]
fn atomic_extrema_in_local_memory() {
    let kernel = kernel_2_0(
        "void raise(volatile local float* at, float value) {
           uint old = atomic_or((volatile local uint*)at, 0), seen;
           while ((seen = atomic_cmpxchg((volatile local uint*)at, old,
                                         as_uint(fmax(as_float(old), value)))) != old) old = seen;
         }
         kernel void k(global const float* x, global float* y) {
           local float top[2];
           int i = get_local_id(0);
           if (i < 2) top[i] = i + x[i];
           barrier(CLK_LOCAL_MEM_FENCE);
           for (int j = i; j < 20; j += get_local_size(0)) if (j > 1) raise(top + i % 2, x[j]);
           barrier(CLK_LOCAL_MEM_FENCE);
           y[i] = top[0] * x[i] + top[1];
         }",
    );
    let x = uniform(4, 20, 0.0, 1.0);
    on_each(|queue| {
        let probe =
            Probe { kernel: &kernel, queue, range: Range::new([8]).local([8]), x: &x, outputs: 8 };
        probe.assert_follows::<f32>(|x| {
            let top = x.iter().copied().step_by(2).fold(0.0, f64::max);
            x[..8].iter().map(|own| top * own + 1.0 + x[1]).collect()
        });
    });
}
