//! The widened kernel is the same function, whatever memory its floats pass through.

use half::f16;
use kerngrad::{Argument, Arguments, ErrorKind, NumericalRequest, Range};

use super::differences::{assert_slopes, ones};
use super::{Case, assert_close, uniform};
use crate::common::{kernel, widened};
use crate::devices;

#[test]
fn structs_halves_tables_and_local_memory_are_widened() {
    let source = "typedef struct { char tag; float w[3]; int2 at; double bias; } Item;
    typedef struct { int count; float2 gain; } Setting;
    constant float table[3] = {0.1f, 0.2f, 0.3f};
    kernel void k(global const Item* items, global const half* h, Setting setting, float scale,
                  local float* tile, int pitch, global float* y) {
      size_t i = get_global_id(0);
      Item item = items[i];
      float sum = item.bias;
      for (int j = 0; j < setting.count; j++) sum += item.w[j] * table[j];
      tile[i] = sum * vload_half2(0, h).y * item.tag;
      barrier(CLK_LOCAL_MEM_FENCE);
      global float* row = (global float*)((global char*)y + i * pitch);
      vstore2(setting.gain * tile[item.at.y] * native_sqrt(scale), 0, row);
    }";
    let item = |tag: u32, w: [f32; 3], other: u32, bias: f64| {
        let [w, bias] =
            [bytemuck::cast_slice::<_, u32>(&w), bytemuck::cast_slice(&[bias])].map(Vec::from);
        [vec![tag], w, vec![9, other], bias].concat()
    };
    let (first, second) = ([1.1_f32, 1.2, 1.3], [2.1_f32, 2.2, 2.3]);
    let items = [item(2, first, 1, 0.5), item(3, second, 0, 0.25)].concat();
    let setting = [3, 0, 1.5_f32.to_bits(), 2.5_f32.to_bits()];
    let sum = |w: [f32; 3]| {
        widened(&w).iter().zip(widened(&[0.1, 0.2, 0.3])).map(|(w, t)| w * t).sum::<f64>()
    };
    let tile = [(0.5 + sum(first)) * 0.75 * 2.0, (0.25 + sum(second)) * 0.75 * 3.0];
    let expected =
        [1.5 * tile[1], 2.5 * tile[1], 1.5 * tile[0], 2.5 * tile[0]].map(|it| it * 2_f64.sqrt());
    devices::on_each(|queue| {
        let arguments = Arguments::new()
            .arg("items", Argument::untyped_buffer(&queue.upload(&items).unwrap()))
            .arg("h", &queue.upload(&[0.5, 0.75].map(f16::from_f32)).unwrap())
            .arg("setting", Argument::untyped_value(bytemuck::cast_slice(&setting)))
            .arg("scale", 2.0_f32)
            .arg("tile", Argument::local(2))
            .arg("pitch", 8)
            .arg("y", &queue.zeros::<f32>(4).unwrap());
        let (request, range) =
            (NumericalRequest::new().wrt(["h", "scale"]), Range::new([2]).local([2]));
        // SAFETY: the two work-items have an item, a place in the tile and a row each.
        let mut found =
            unsafe { kernel(source).differences(&request, queue, &range, &arguments) }.unwrap();
        assert!(found.is_widened(), "{:?}", found.obstacle());
        assert_close(&found.outputs()[0].values, &expected, 1e-14);
        assert_slopes(&found.along(&[(1, 1.0)]).unwrap(), expected.map(|it| it / 0.75), 1e-9);
        assert_slopes(&found.along(&[(2, 1.0)]).unwrap(), expected.map(|it| it / 4.0), 1e-9);
    });
}

#[test]
fn an_atomic_sum_is_widened() {
    let source = "kernel void k(global const float* x, volatile global float* y) {
      union { uint bits; float value; } old, sum;
      do {
        old.value = *y;
        sum.value = old.value + x[get_global_id(0)] * x[get_global_id(0)];
      } while (atomic_cmpxchg((volatile global uint*)y, old.bits, sum.bits) != old.bits);
    }";
    let x = uniform(0.5, 2.0, 16);
    let case = Case { source, range: Range::new([16]), x: &x, outputs: 1 };
    let mut found = case.differences(&NumericalRequest::new().wrt(["x"]), devices::any());
    assert!(found.is_widened(), "{:?}", found.obstacle());
    assert_slopes(&found.along(&ones(16)).unwrap(), [2.0 * widened(&x).iter().sum::<f64>()], 1e-9);
}

#[test]
fn a_test_for_null_is_no_obstacle() {
    let source = "kernel void k(global const float* x, global float* y) { *y = x ? *x * *x : 0; }";
    let case = Case { source, range: Range::new([1]), x: &[0.75], outputs: 1 };
    let mut found = case.differences(&NumericalRequest::new(), devices::quickest());
    assert!(found.is_widened(), "{:?}", found.obstacle());
    assert_slopes(&found.along(&ones(1)).unwrap(), [1.5], 1e-9);
}

#[test]
fn what_depends_on_the_size_of_a_float_is_refused_at_its_line() {
    for statement in [
        "*y = as_float(as_uint(*y) >> 1);",
        "*y = ((global float*)n)[1];",
        "*n = ((global int*)y)[*n];",
        "*y = nextafter(*y, 1.0f);",
        "union { float f[4]; int i[4]; } u; u.f[*n] = *y; n[1] = u.i[n[2]];",
        "*y = ((global float*)p)[*n];",
        "*n = ((global int*)r)[*n];",
        "*y = (ulong)y % 16;",
        "*y = vload_half(0, (global half*)y);",
    ] {
        let source = format!(
            "typedef struct {{ float v; int n; }} Pair; typedef struct {{ int n[2]; float v; }} Row;
             kernel void k(global float* y, global int* n, global Pair* p, global Row* r) {{
               {statement} }}"
        );
        let error = kernel(&source).widened().expect_err(statement);
        assert_eq!((error.kind(), error.location().unwrap().line()), (ErrorKind::Refused, 3));
    }
}
