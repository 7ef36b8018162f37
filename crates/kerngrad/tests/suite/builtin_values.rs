//! Built-ins that the front end spells out of other operations give the values that OpenCL specifies.

use kerngrad::{Arguments, Range};

use crate::common::kernel;
use crate::devices;

/// Rotations are defined only on full sub-groups, and Intel's are up to 16 items of one row.
const GROUP: [usize; 2] = [16, 2];
const ITEMS: usize = GROUP[0] * GROUP[1];

/// Every work-item of one group runs `setup`, and must then find each of `claims` true.
/// `one` is 1 and `x` is 1.0, which no compiler can know.
fn check(setup: &str, claims: &[&str]) {
    let store = |(n, claim)| format!("holds[{n} * {ITEMS} + item] = ({claim}) != 0;\n");
    let stores: String = claims.iter().enumerate().map(store).collect();
    let text = format!(
        "kernel void k(global int* holds, global float* memory, int one, float x) {{
            int item = get_local_id(1) * get_local_size(0) + get_local_id(0);
            {setup}
            {stores}
        }}"
    );
    let kernel = kernel(&text);
    devices::on_each(|queue| {
        let holds = queue.zeros::<i32>(claims.len() * ITEMS).unwrap();
        let memory = queue.upload(&Vec::from_iter((0..4 * ITEMS).map(|i| i as f32))).unwrap();
        let arguments = Arguments::new()
            .arg("holds", &holds)
            .arg("memory", &memory)
            .arg("one", 1)
            .arg("x", 1.0_f32);
        // SAFETY: a work-item writes its own element for each claim, and the setups stay in `memory`.
        unsafe { kernel.launch(queue, &Range::new(GROUP).local(GROUP), &arguments).unwrap() };
        let holds = holds.read().unwrap();
        let broken = claims.iter().zip(holds.chunks(ITEMS)).filter(|(_, items)| items.contains(&0));
        assert_eq!(Vec::from_iter(broken.map(|(claim, _)| *claim)), [""; 0]);
    });
}

#[test]
fn conversions_round_and_saturate() {
    check(
        "float half_way = 2.5f * x; int odd = (1 << 24) + one;",
        &[
            "convert_int(half_way) == 2 && convert_int_rte(half_way + 1) == 4",
            "convert_int_rtp(half_way) == 3 && convert_int_rtp(-half_way) == -2",
            "convert_uchar_sat(300 * x) == 255 && convert_uchar_sat(-x) == 0",
            "convert_char_sat(200u * one) == 127 && convert_uint_sat(-one) == 0",
            "convert_int_sat(0x80000000u * one) == INT_MAX",
            "convert_long((uint)-one) == 0xffffffffL && convert_ulong(-one) == ULONG_MAX",
            "convert_float_rtz(odd) == 0x1p24f && convert_float_rtp(odd) == 0x1p24f + 2",
            "all(convert_float2((uchar2)(255 * one, one)) == (float2)(255, 1))",
            "all(as_uchar4(one << 8) == (uchar4)(0, 1, 0, 0))",
        ],
    );
}

#[test]
fn selections_read_the_right_bits() {
    check(
        "float4 v = (float4)(1, 2, 3, 4) * x, w = v; w[one] = 9; float nan = x * NAN;",
        &[
            "select(5, 6, one) == 6 && all(select((int2)(5), (int2)(6), (int2)(one, -one)) == (int2)(5, 6))",
            "!any(one) && any((int2)(one, -one)) && !all((int2)(one, -one))",
            "bitselect(x, -2.0f, -0.0f) == -1",
            "isless(x, 2.0f) == 1 && isless(v, v + 1).w == -1",
            "isunordered(x, nan) && !islessgreater(x, nan) && isnotequal(nan, nan)",
            "all((v > 2 ? v : -v) == (float4)(-1, -2, 3, 4))",
            "v[one + 1] == 3 && all(w == (float4)(1, 9, 3, 4))",
            "all(shuffle2(v, w, (uint2)(13 * one, 2)) == (float2)(9, 3))",
            "upsample((char)-one, (uchar)254) == -2",
        ],
    );
}

#[test]
fn launch_queries_take_any_dimension() {
    check(
        "",
        &[
            "get_local_size(one) == 2 && get_global_id(one) == item / 16",
            "get_global_size(one + 2) == 1 && get_global_id(one + 2) == 0",
        ],
    );
}

#[test]
fn copies_and_vector_accesses_find_their_elements() {
    check(
        "local float tile[40];
        event_t copied = async_work_group_strided_copy(tile, memory + 1, 40, 3, 0);
        wait_group_events(1, &copied);
        ushort bits[8] __attribute__((aligned(8)));
        vstorea_half3_rtp((float3)(1.0001f, 2, 3) * x, 1, (half*)bits);",
        &[
            "tile[39 - item] == 1 + 3 * (39 - item)",
            "all(vload3(one, memory) == (float3)(3, 4, 5))",
            "bits[4] == 0x3c01 && vload_half2(2, (half*)bits).y == 2",
        ],
    );
}

#[test]
fn collectives_reach_the_right_members() {
    check(
        "int lane = get_sub_group_local_id(), size = get_sub_group_size();
        int up = sub_group_shuffle_up(lane, one), down = sub_group_shuffle_down(lane, one);",
        &[
            "get_local_linear_id() == item && get_global_linear_id() == item",
            "work_group_broadcast(item, 3, 1) == 19",
            "work_group_any(item == 5) * !work_group_all(item) * work_group_all(item + 2)",
            "work_group_reduce_max((uint)(item - 1)) == UINT_MAX",
            "work_group_scan_exclusive_add(one) == item",
            "(lane == 0 || up == lane - 1) && (lane == size - 1 || down == lane + 1)",
            "sub_group_shuffle_xor(lane, lane) == 0",
            "sub_group_rotate(lane, -one) == (lane + size - 1) % size",
            "sub_group_clustered_rotate(lane, one, 4) == (lane & ~3) + (lane + 1) % 4",
            "intel_sub_group_shuffle_down(lane, lane + size, 3) == lane + 3",
            "intel_sub_group_shuffle_up(lane - size, lane, 3) == lane - 3",
        ],
    );
}

#[test]
fn c11_atomics_give_the_old_value() {
    check(
        "local atomic_int cells[32];
        local atomic_int* cell = cells + work_group_scan_exclusive_add(one);
        atomic_init(cell, 5);
        int expected = 4;",
        &[
            "!atomic_compare_exchange_strong(cell, &expected, 7) && expected == 5",
            "atomic_compare_exchange_strong(cell, &expected, 7)",
            "atomic_fetch_min(cell, -one) == 7 && atomic_load(cell) == -1",
        ],
    );
}
