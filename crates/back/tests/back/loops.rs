use crate::support::{buffer, numbers, on_every_device, parse};

fn hashing_loop(name: &str, attributes: &str, step: &str) -> String {
    format!(
        "kernel {name}(%bounds: *global i32, %hashes: *global i32) {{
          %id: i64 = global_id.0
          %0: *global = offset.12 %bounds, %id
          %1: *global = offset.4 %0, 1:i32
          %2: *global = offset.4 %0, 2:i32
          %start: i32 = load %0
          %end: i32 = load %1
          %step: i32 = load %2
          %hash: i32 = for{attributes} %start, %end, {step}, 1:i32 (%i: i32, %h: i32) {{
            %3: i32 = wrapping_mul %h, 31:i32
            %4: i32 = wrapping_add %3, %i
            yield %4
          }}
          %5: *global = offset.4 %hashes, %id
          store %5, %hash
        }}"
    )
}

#[test]
fn descending_loops_are_right_when_empty_and_at_the_limits() {
    const MIN: i32 = i32::MIN;
    const MAX: i32 = i32::MAX;
    let near =
        [[0, 0], [0, 7], [1, 8], [MIN, MIN], [MIN, MIN + 5], [MAX - 5, MAX], [MAX, MAX], [-6, -1]];
    let signed = [&near[..], &[[5, 2], [MAX, MIN], [-3, 4]]].concat();
    let unsigned = [&near[..], &[[5, 2], [-1, 0], [MAX - 2, MIN + 3]]].concat();
    let cases = [
        ("signed_unit", ".descending", "1:i32", &signed),
        ("signed_step", ".descending", "%step", &signed),
        ("unsigned_unit", ".unsigned.descending", "1:i32", &unsigned),
        ("unsigned_step", ".unsigned.descending", "%step", &unsigned),
    ];
    let kernels =
        cases.map(|(name, attributes, step, _)| parse(&hashing_loop(name, attributes, step)));
    on_every_device(&kernels, |built| {
        for (name, attributes, step, ranges) in cases {
            let step = if step == "%step" { 3 } else { 1 };
            let widen = |x: i32| {
                if attributes.contains("unsigned") { i64::from(x as u32) } else { x.into() }
            };
            let hash = |&[start, end]: &[i32; 2]| {
                let indices: Vec<i64> = (widen(start)..widen(end)).step_by(step as usize).collect();
                indices.iter().rev().fold(1_i32, |h, &i| h.wrapping_mul(31).wrapping_add(i as i32))
            };
            let bounds: Vec<i32> =
                ranges.iter().flat_map(|&[start, end]| [start, end, step]).collect();
            let inputs = [buffer(&bounds), buffer(&vec![0; ranges.len()])];
            let outputs = built.run(name, &inputs, &[ranges.len() as u64], &[1]);
            assert_eq!(
                numbers::<i32>(&outputs[1]),
                Vec::from_iter(ranges.iter().map(hash)),
                "{name}"
            );
        }
    });
}

#[test]
fn carried_values_change_together_and_loads_stay_before_stores() {
    let kernel = parse(
        "kernel k(%x: *global i32) {
          %0: i32 = load %x
          store %x, 100:i32
          %a: i32, %b: i32, %c: i32 = loop %0, 2:i32, 0:i32 (%p: i32, %q: i32, %n: i32) {
            %1: i32 = add %n, 1:i32
            %2: bool = lt %n, 2:i32
            %3: i32 = add %p, %n
            yield %2, %q, %3, %1
          }
          %last: i32 = for 2147483640:i32, 2147483647:i32, 5:i32, 0:i32 (%i: i32, %seen: i32) {
            yield %i
          }
          %4: i32x4 = construct %a, %b, %c, %last
          store %x, %4
        }",
    );
    on_every_device(&[kernel], |built| {
        let outputs = built.run("k", &[buffer(&[7, 0, 0, 0])], &[1], &[1]);
        assert_eq!(numbers::<i32>(&outputs[0]), [3, 9, 3, 2147483645]);
    });
}
