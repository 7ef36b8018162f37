//! Memory, parameters, `half` and what OpenCL has no built-in for.

use half::f16;

use crate::support::{Built, Input, against_original, buffer, numbers, on_every_device, parse};

#[test]
fn memory_and_parameters_keep_their_bytes() {
    let mut random = fastrand::Rng::with_seed(5);
    let data: Vec<f32> = (0..512).map(|_| random.f32() - 0.5).collect();
    let value =
        |from: usize, to: usize| Input::Value(bytemuck::cast_slice(&data[from..to]).to_vec());
    let (input, output) = (buffer(&data), buffer(&[0_u32; 1024]));
    let launch = |built: &Built| {
        let plain = [input.clone(), output.clone()];
        let by_value = [
            value(0, 1),
            value(4, 8),
            value(8, 16),
            value(16, 32),
            Input::Local(36),
            Input::Local(256),
        ];
        let parameters = [&plain[..], &by_value].concat();
        let kernels = [
            ("punning", &plain[..]),
            ("pointers", &plain),
            ("halves", &plain),
            ("parameters", &parameters),
        ];
        kernels.map(|(name, inputs)| {
            (name, numbers::<u32>(&built.run(name, inputs, &[4, 2], &[2, 2])[1]))
        })
    };
    against_original(include_str!("memory.cl"), launch, |expected, found| {
        expected.iter().zip(found).for_each(|(expected, found)| assert_eq!(expected, found));
    });
}

#[test]
fn half_arithmetic_rounds_after_each_operation() {
    let kernel = parse(
        "kernel k(%x: *global f16x4) {
          %i: i64 = global_id.0
          %p: *global = offset.8 %x, %i
          %v: f16x4 = load %p
          %a: f16 = extract.0 %v
          %b: f16 = extract.1 %v
          %product: f16 = mul %a, %b
          %sum: f16 = add %product, 0.5:f16
          %is_less: bool = lt %a, %b
          %least: f16 = select %is_less, %a, %b
          %next: f16 = nextafter %a, inf:f16
          %wide: f64 = convert %b
          %third: f64 = div %wide, 3.0:f64
          %narrow: f16 = convert %third
          %result: f16x4 = construct %sum, %least, %next, %narrow
          store %p, %result
        }",
    );
    let rows = [[1.001, 3.3, 0.0, 0.0], [0.0, -7.0, 0.0, 0.0], [-300.0, 400.0, 0.0, 0.0]]
        .map(|row| row.map(f16::from_f32));
    let expected = rows.map(|[a, b, ..]| {
        let next =
            f16::from_bits(if a.is_sign_negative() { a.to_bits() - 1 } else { a.to_bits() + 1 });
        [a * b + f16::from_f32(0.5), a.min(b), next, f16::from_f64(b.to_f64() / 3.0)]
    });
    on_every_device(&[kernel], |built| {
        assert_eq!(numbers::<[f16; 4]>(&built.run("k", &[buffer(&rows)], &[3], &[1])[0]), expected);
    });
}

#[test]
fn polygamma_and_scale_have_their_known_values() {
    use std::f64::consts::{LN_2, PI};
    const EULER: f64 = 0.577_215_664_901_532_9;
    const APERY: f64 = 1.202_056_903_159_594_3;
    let cases = [
        ("polygamma 0:i32, %one", -EULER),
        ("polygamma 0:i32, %minus_half", 2.0 - EULER - 2.0 * LN_2),
        ("polygamma 1:i32, %one", PI * PI / 6.0),
        ("polygamma 1:i32, %minus_half", PI * PI / 2.0 + 4.0),
        ("polygamma 0:i32, %minus_quarter", 4.0 - EULER + PI / 2.0 - 3.0 * LN_2),
        ("polygamma 2:i32, %one", -2.0 * APERY),
        ("scale %zero, %infinity", 0.0),
        ("scale %minus_half, %minus_quarter", 0.125),
    ];
    let kernel = |ty: &str| {
        let operands =
            ["zero", "one", "minus_half", "minus_quarter", "infinity"].into_iter().enumerate();
        let loads = operands.map(|(at, name)| format!("%p: *global = offset.8 %x, {at}:i32\n%v: f64 = load %p\n%{name}: {ty} = convert %v\n"));
        let stores = cases.iter().enumerate().map(|(at, (operation, _))| {
            format!("%r: {ty} = {operation}\n%r: f64 = convert %r\n%p: *global = offset.8 %x, {at}:i32\nstore %p, %r\n")
        });
        parse(&format!(
            "kernel on_{ty}(%x: *global f64) {{\n{}}}",
            loads.chain(stores).collect::<String>()
        ))
    };
    on_every_device(&["f32", "f64"].map(kernel), |built| {
        for (name, tolerance) in [("on_f32", 5e-6), ("on_f64", 1e-13)] {
            let operands = buffer(&[0.0, 1.0, -0.5, -0.25, f64::INFINITY, 0.0, 0.0, 0.0]);
            let results = numbers::<f64>(&built.run(name, &[operands], &[1], &[1])[0]);
            for ((operation, expected), found) in cases.iter().zip(results) {
                assert!(
                    (found - expected).abs() < tolerance,
                    "{name} {operation}: {found}, not {expected}"
                );
            }
        }
    });
}
