//! What central differences on small launches cannot show of the passes over work-groups: who wins
//! a tie, and groups that take several turns. All the numbers are exact in single precision.

use kerngrad::*;

use crate::common::kernel;
use crate::devices;

/// The gradient by `x` of a kernel over `x` and `y`, with every element of `y` seeded by one.
fn gradient(queue: &Queue, source: &str, range: &Range, x: &[f32], outputs: usize) -> Vec<f32> {
    let kernel = kernel(source);
    let derivative = kernel.derivative(&Request::new(Mode::Reverse)).unwrap();
    let ones = vec![1.0f32; outputs];
    let [x, d_x, y, seed] = [x, x, &ones, &ones].map(|values| queue.upload(values).unwrap());
    let arguments = Arguments::new().arg("x", &x).arg("y", &y).seed("y", &seed).result("x", &d_x);
    // SAFETY: the callers' kernels stay within `x` and the outputs.
    unsafe { derivative.launch(queue, range, &arguments).unwrap() };
    d_x.read().unwrap()
}

#[test]
fn a_tie_goes_to_the_first_operand_all_the_way_up_a_tree() {
    let halving = "for (int k = 4; k > 0; k /= 2) { SYNC; if (l < k)";
    let doubling = "for (int k = 1; k < 8; k *= 2) { SYNC; if (l % (2 * k) == 0)";
    let mut x = [0.0; 24];
    for tied in [9, 17, 10, 18, 12, 20, 11, 19] {
        x[tied] = 1.0;
    }
    for (steps, pair, winner) in [
        (halving, "s[l], s[l + k]", 12),
        (halving, "s[l + k], s[l]", 11),
        (doubling, "s[l], s[l + k]", 9),
        (doubling, "s[l + k], s[l]", 12),
    ] {
        let source = format!(
            "#define SYNC barrier(CLK_LOCAL_MEM_FENCE)
             kernel void k(global const float* x, global float* y) {{
               local float s[8];
               int l = get_local_id(0);
               float most = -1.0f;
               for (int j = l; j < 24; j += 8) most = fmax(most, x[j]);
               s[l] = most;
               {steps} s[l] = fmax({pair}); }}
               if (l == 0) y[0] = s[0];
             }}"
        );
        let expected: Vec<f32> = (0..24).map(|j| f32::from(j == winner)).collect();
        devices::on_each(|queue| {
            let found = gradient(queue, &source, &Range::new([8]).local([8]), &x, 1);
            assert_eq!(found, expected, "{steps} {pair}");
        });
    }
}

#[test]
fn every_group_of_a_coarsened_launch_runs_once_with_its_own_ids() {
    const SHAPE: [usize; 3] = [32 * 21, 2 * 67, 5];
    let source = |index: &str| {
        format!(
            "kernel void k(global const float* x, global float* y) {{
               int l = get_local_id(0), row = get_global_id(2) * get_global_size(1) + get_global_id(1);
               int i = row * get_global_size(0) + get_global_id(0);
               y[i] = x[{index}] * ((i + get_group_id(1) + get_num_groups(2)) % 7);
             }}"
        )
    };
    let items = SHAPE.iter().product();
    for (index, period, stride) in [("l & 3", 4, 1), ("9 * l", 32, 9)] {
        let mut expected = vec![0.0; period * stride];
        for i in 0..items {
            let group = i / SHAPE[0] % SHAPE[1] / 2;
            expected[i % period * stride] += ((i + group + SHAPE[2]) % 7) as f32;
        }
        devices::on_each(|queue| {
            if devices::is_simulator(queue.device().platform()) {
                return crate::skip("a launch for which a simulator takes minutes");
            }
            let range = Range::new(SHAPE).local([32, 2, 1]);
            assert_eq!(gradient(queue, &source(index), &range, &expected, items), expected);
        });
    }
}

#[test]
fn a_barrier_holds_lanes_that_leave_a_loop_of_swaps_at_different_times() {
    let source = "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable
        kernel void k(global const double* x, global double* y, global double* z, global long* top) {
          int i = get_global_id(0), l = get_local_id(0);
          long old;
          do old = atom_add(top, 0L);
          while (atom_cmpxchg(top, old, as_long(fmax(as_double(old), x[i]))) != old);
          z[i] = y[i - l + (l + (int)(1.5 + sin(x[i]))) % 8];
          barrier(CLK_GLOBAL_MEM_FENCE);
          y[i] = -1.0;
        }";
    let kernel = kernel(source);
    let rising: Vec<f64> = (0..256).map(|i| f64::from(i) / 1024.0).collect();
    let expected: Vec<f64> = (0..256).map(|i| rising[i / 8 * 8 + (i + 1) % 8]).collect();
    devices::on_each(|queue| {
        let [x, y, z] = [(); 3].map(|()| queue.upload(&rising).unwrap());
        let top = queue.zeros::<i64>(1).unwrap();
        let arguments = Arguments::new().arg("x", &x).arg("y", &y).arg("z", &z).arg("top", &top);
        // SAFETY: each group stays within its own eight elements.
        unsafe { kernel.launch(queue, &Range::new([256]).local([8]), &arguments).unwrap() };
        assert_eq!(z.read().unwrap(), expected);
    });
}
