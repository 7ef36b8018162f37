//! Where running work-items as the lanes of vectors could show.

use kerngrad::{Range, Source};

use super::{queue, run};

fn ints(body: &str, range: Range, len: usize) -> Vec<i32> {
    let text = format!("kernel void k(global int* x) {{ int i = get_global_id(0); {body} }}");
    run(&queue(2), Source::opencl(text), &range, &Vec::from_iter(0..len as i32))
}

#[test]
fn groups_of_any_shape_have_their_ids_and_meet_at_barriers() {
    let body = "local int mirror[600];
        int n = get_local_size(0) * get_local_size(1) * get_local_size(2);
        int l = (get_local_id(2) * get_local_size(1) + get_local_id(1)) * get_local_size(0) + get_local_id(0);
        int g = (get_global_id(2) * get_global_size(1) + get_global_id(1)) * get_global_size(0) + i;
        mirror[n - 1 - l] = x[g];
        barrier(CLK_LOCAL_MEM_FENCE);
        x[g] = mirror[l];";
    for local in [[1, 1, 1], [37, 1, 1], [3, 5, 2], [19, 3, 1], [32, 2, 3]] {
        let global = local.map(|extent| 2 * extent);
        let mirrored = |g: usize| {
            let id = [g % global[0], g / global[0] % global[1], g / global[0] / global[1]];
            let [x, y, z] = [0, 1, 2].map(|d| (id[d] / local[d] * 2 + 1) * local[d] - 1 - id[d]);
            ((z * global[1] + y) * global[0] + x) as i32
        };
        let len = global.iter().product();
        let got = ints(body, Range::new(global).local(local), len);
        assert_eq!(got, Vec::from_iter((0..len).map(mirrored)), "{local:?}");
    }
}

#[test]
fn a_variable_may_have_the_name_of_a_macro_of_c() {
    let body = "int math_errhandling = x[i] * i; x[i] = math_errhandling * math_errhandling;";
    assert_eq!(ints(body, Range::new([3]), 3), [0, 1, 16]);
}

#[test]
fn lanes_leave_loops_with_their_own_values() {
    let body = "int steps = 0, n = x[i] + 1, seen[4] = {0};
        while (n != 1) { seen[steps++ & 3] += n; n = n & 1 ? 3 * n + 1 : n / 2; }
        for (int j = i % 5; j > 0; j--) steps += 100 * j;
        x[i] = steps + 10000 * seen[i & 3];";
    let expected = |i: i32| {
        let (mut steps, mut n, mut seen) = (0, i + 1, [0; 4]);
        while n != 1 {
            seen[steps as usize & 3] += n;
            (steps, n) = (steps + 1, if n & 1 == 1 { 3 * n + 1 } else { n / 2 });
        }
        steps + 100 * (1..=i % 5).sum::<i32>() + 10000 * seen[i as usize & 3]
    };
    assert_eq!(ints(body, Range::new([50]), 50), Vec::from_iter((0..50).map(expected)));
}

#[test]
fn inactive_lanes_neither_trap_nor_misplace_the_others() {
    // The first lane's index wraps, and its divisor is zero.
    let body = "uint before = (uint)i - 1; if (i > 0) x[20 + i] = x[before] + 1000 / i;";
    let expected = (0..40).map(|at| if at > 20 { at - 21 + 1000 / (at - 20) } else { at });
    assert_eq!(ints(body, Range::new([20]), 40), Vec::from_iter(expected));
}

#[test]
fn a_number_that_wraps_within_a_gang_is_extended_exactly() {
    let body = "x[i] = ((ulong)((uint)i - 5u) + (ulong)x[20]) >> 32;";
    let expected = (0..21).map(|i| if i == 20 { 20 } else { i32::from(i < 5) });
    assert_eq!(ints(body, Range::new([20]), 21), Vec::from_iter(expected));
}

#[test]
fn cuda_sees_warps_of_32() {
    let text = "extern \"C\" __global__ void k(int* x) {
        int i = threadIdx.y * blockDim.x + threadIdx.x, sum = x[i];
        for (int d = warpSize / 2; d > 0; d /= 2) sum += __shfl_xor_sync(~0u, sum, d);
        x[i] = sum;
    }";
    let range = Range::new([8, 8]).local([8, 8]);
    let sums = run(&queue(1), Source::cuda(text), &range, &Vec::from_iter(0..64));
    assert_eq!(sums, [[(0..32).sum::<i32>(); 32], [(32..64).sum(); 32]].concat());
}

#[test]
fn counters_keep_the_value_at_which_their_lane_broke_off() {
    let body = "int j = 0, down = 50, sum = 0;
        for (; j < 20; j++, down -= 3) { sum += x[40 + j]; if (sum > 30 * i) break; }
        x[i] = j + 100 * down + 10000 * sum;";
    let expected = |i: i32| {
        let sum_to = |last: i32| (0..=last).map(|j| 40 + j).sum::<i32>();
        let j = (0..20).find(|&j| sum_to(j) > 30 * i).unwrap_or(20);
        j + 100 * (50 - 3 * j) + 10000 * sum_to(j.min(19))
    };
    assert_eq!(ints(body, Range::new([37]), 60)[..37], Vec::from_iter((0..37).map(expected)));
}

#[test]
fn lanes_walk_ragged_rows_of_their_own() {
    let body = "int sum = i;
        if (i != 3) for (int j = x[i] * x[i]; j < x[i] * x[i] + i % 7; j++) sum += x[x[50 + j]];
        x[1500 + i] = sum;";
    let row = |i: i32| (i * i..i * i + i % 7).map(|j| 50 + j).sum::<i32>();
    let expected = (0..35).map(|i| i + if i == 3 { 0 } else { row(i) });
    assert_eq!(ints(body, Range::new([35]), 1535)[1500..], Vec::from_iter(expected));
}

#[test]
fn reciprocal_roots_are_within_two_ulps_and_right_at_the_ends() {
    let text =
        "kernel void k(global float* x) { x[get_global_id(0)] = rsqrt(x[get_global_id(0)]); }";
    let mut x = Vec::from_iter((1..0x7f80_0000).step_by(40_009).map(f32::from_bits));
    x.extend([0.0, -0.0, f32::INFINITY, f32::MAX, -1.0, f32::NAN]);
    let got = run(&queue(1), Source::opencl(text), &Range::new([x.len()]), &x);
    for (x, got) in x.into_iter().zip(got) {
        let due = (1.0 / f64::from(x).sqrt()) as f32;
        let ulps = got.to_bits().abs_diff(due.to_bits());
        assert!(
            ulps <= if due.is_normal() { 2 } else { 0 } || due.is_nan() && got.is_nan(),
            "{x}: {got}"
        );
    }
}
