//! Shapes that some driver miscompiles when they are written plainly.

use crate::support::{Input, buffer, numbers, on_every_device, parse, translate};

const GROUP: usize = 32;

#[test]
fn restricted_memory_is_read_again_after_a_barrier() {
    let kernel = parse(
        "kernel k(%x: *global f32 restrict) {
          %id: i64 = local_id.0
          %own: *global = offset.4 %x, %id
          store %own, 1.0:f32
          barrier.global
          %next: *global = offset.4 %own, 1:i64
          store %next, 2.0:f32
          barrier.global
          %seen: f32 = load %own
          %twice: f32 = add %seen, %seen
          store %own, %twice
        }",
    );
    on_every_device(&[kernel], |built| {
        let outputs = built.run("k", &[buffer(&[0.0f32; 5])], &[4], &[4]);
        assert_eq!(numbers::<f32>(&outputs[0]), [2.0, 4.0, 4.0, 4.0, 2.0]);
    });
}

#[test]
fn barriers_under_branches_and_negations_across_them_are_right() {
    let kernel = parse(&format!(
        "kernel k(%x: *global f32, %rounds: i32) {{
          var %tile: *local [{GROUP} x f32]
          %id: i64 = local_id.0
          %l: i32 = convert %id
          %p: *global = offset.4 %x, %l
          %v: f32 = load %p
          %minus: f32 = neg %v
          %own: *local = offset.4 %tile, %l
          store %own, %v
          %h: f32 = for.descending 0:i32, %rounds, 1:i32, 1.0:f32 (%round: i32, %carried: f32) {{
            %stride: i32 = u_shr 16:i32, %round
            %is_open: bool = lt 0:i32, %stride
            %next: f32 = if %is_open {{
              barrier.local
              %is_low: bool = lt %l, %stride
              if %is_low {{
                %other: *local = offset.4 %own, %stride
                %a: f32 = load %own
                %b: f32 = load %other
                %sum: f32 = add %a, %b
                store %other, %sum
              }}
              %thrice: f32 = mul %carried, 3.0:f32
              %less: f32 = sub %thrice, %v
              yield %less
            }} else {{
              yield %carried
            }}
            yield %next
          }}
          barrier.local
          %kept: f32 = load %own
          %0: f32 = mul %kept, %minus
          %1: f32 = add %0, %h
          store %p, %1
        }}"
    ));
    let x: Vec<f32> = (0..GROUP).map(|l| (l % 7 + 1) as f32).collect();
    let (mut tile, mut h) = (x.clone(), [1.0; GROUP]);
    for stride in [1, 2, 4, 8, 16] {
        (0..stride).for_each(|l| tile[l + stride] += tile[l]);
        (0..GROUP).for_each(|l| h[l] = 3.0 * h[l] - x[l]);
    }
    let expected: Vec<f32> = (0..GROUP).map(|l| h[l] - tile[l] * x[l]).collect();
    on_every_device(&[kernel], |built| {
        let inputs = [buffer(&x), Input::Value(7_i32.to_le_bytes().into())];
        let outputs = built.run("k", &inputs, &[GROUP as u64], &[GROUP as u64]);
        assert_eq!(numbers::<f32>(&outputs[0]), expected);
    });
}

#[test]
fn each_work_item_keeps_its_own_trip_count_across_a_barrier() {
    let kernel = parse(
        "kernel k(%x: *global i32) {
          %id: i64 = global_id.0
          %p: *global = offset.4 %x, %id
          %start: i32 = load %p
          %rest: i32, %digits: i32 = loop %start, 0:i32 (%v: i32, %n: i32) {
            %third: i32 = s_div %v, 3:i32
            %next: i32 = add %n, 1:i32
            %again: bool = lt 0:i32, %third
            yield %again, %third, %next
          }
          barrier.local
          store %p, %digits
        }",
    );
    let x: Vec<i32> = (0..GROUP as i32).map(|l| 1 + l * l * l).collect();
    on_every_device(&[kernel], |built| {
        let outputs = built.run("k", &[buffer(&x)], &[GROUP as u64], &[GROUP as u64]);
        assert_eq!(numbers::<u32>(&outputs[0]), Vec::from_iter(x.iter().map(|x| x.ilog(3) + 1)));
    });
}

#[test]
fn a_local_array_is_read_anew_after_writes_through_a_kept_pointer() {
    let kernels = translate(
        "kernel void k(global float* x, int width) {
           local float sums[32], ones[32];
           int l = get_local_id(0);
           for (int i = l; i < 32; i += 32) ones[i] = 1.0f;
           barrier(CLK_LOCAL_MEM_FENCE);
           float sum = 0.0f;
           for (int j = l; j < width; j += 32) sum += x[j];
           sums[l] = sum;
           barrier(CLK_LOCAL_MEM_FENCE);
           for (int stride = width / 4; stride > 0; stride /= 2) {
             if (l < stride) sums[l] += sums[l + stride];
             barrier(CLK_LOCAL_MEM_FENCE);
           }
           x[l] = sums[0] * ones[31 - l];
         }",
    );
    on_every_device(&kernels, |built| {
        let inputs = [buffer(&[1.0_f32; 64]), Input::Value(64_i32.to_le_bytes().into())];
        assert_eq!(numbers::<f32>(&built.run("k", &inputs, &[32], &[32])[0])[..32], [64.0; 32]);
    });
}
