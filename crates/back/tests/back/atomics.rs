use crate::support::{buffer, numbers, on_every_device, parse};

const ITEMS: usize = 400;
const BINS: usize = 8;

/// Work-items with a negative bin stay out, so the others add from divergent control.
fn histogram(ty: &str, size: u32, contention: &str) -> String {
    format!(
        "kernel histogram_{ty}(%bins: *global i32, %sums: *global {ty}) {{
          var %partial: *local [{BINS} x {ty}]
          %id: i64 = global_id.0
          %own: i64 = local_id.0
          %keeps_bin: bool = lt %own, {BINS}:i64
          %kept: *local = offset.{size} %partial, %own
          if %keeps_bin {{
            store %kept, 0.0:{ty}
          }}
          barrier.local
          %0: *global = offset.4 %bins, %id
          %bin: i32 = load %0
          %1: bool = le 0:i32, %bin
          if %1 {{
            %x: {ty} = convert %id
            %2: *global = offset.{size} %sums, %bin
            accumulate{contention} %2, %x
            %3: *local = offset.{size} %partial, %bin
            accumulate{contention} %3, %x
          }}
          barrier.local
          if %keeps_bin {{
            %4: {ty} = take %kept
            %5: {ty} = take %kept
            %6: {ty} = add %4, %5
            %7: *global = offset.{size} %sums, %own
            %8: {ty} = atomic.add %7, %6
          }}
        }}"
    )
}

#[test]
fn accumulations_are_right_whatever_the_contention() {
    let mut random = fastrand::Rng::with_seed(1);
    let patterns: [Vec<i32>; 4] = [
        vec![3; ITEMS],
        (0..ITEMS).map(|_| if random.bool() { 5 } else { -1 }).collect(),
        (0..ITEMS).map(|i| (i / 16 % BINS) as i32).collect(),
        (0..ITEMS).map(|_| random.i32(-1..BINS as i32)).collect(),
    ];
    for contention in ["", ".shared"] {
        let kernels =
            [("f32", 4), ("f64", 8)].map(|(ty, size)| parse(&histogram(ty, size, contention)));
        on_every_device(&kernels, |built| {
            for bins in &patterns {
                let sum = |bin| (0..ITEMS).filter(|&i| bins[i] == bin as i32).sum::<usize>();
                let expected: Vec<f32> = (0..BINS).map(|bin| 2.0 * sum(bin) as f32).collect();
                let run =
                    |name, zeros| built.run(name, &[buffer(bins), zeros], &[ITEMS as u64], &[80]);
                let singles = run("histogram_f32", buffer(&[0_f32; BINS]));
                let doubles = run("histogram_f64", buffer(&[0_f64; BINS]));
                assert_eq!(numbers::<f32>(&singles[1]), expected);
                assert_eq!(
                    numbers::<f64>(&doubles[1]),
                    Vec::from_iter(expected.into_iter().map(f64::from))
                );
            }
        });
    }
}

/// Applies each operation to a cell of its own, with the operands -20 to 43.
fn every_operation(ty: &str, size: u32, operations: &[&str]) -> String {
    let apply = |(cell, operation): (usize, &&str)| {
        let access = match *operation {
            "store" => "atomic.store.release %cell, %six".to_owned(),
            "load" => format!(
                "%old: {ty} = atomic.load.acquire %cell\n%old: {ty} = atomic.exchange %cell, %old"
            ),
            "compare_exchange" => {
                format!("%old: {ty} = atomic.compare_exchange %cell, %x, -99:{ty}")
            }
            _ => format!("%old: {ty} = atomic.{operation} %cell, %x"),
        };
        format!("%cell: *global = offset.{size} %cells, {cell}:i32\n{access}\n")
    };
    format!(
        "kernel every_{ty}(%cells: *global {ty}) {{
          %id: i64 = global_id.0
          %0: i64 = sub %id, 20:i64
          %1: i32 = convert %0
          %x: {ty} = convert %1
          %six: {ty} = convert 6:i16
          {}
        }}",
        operations.iter().enumerate().map(apply).collect::<String>()
    )
}

#[test]
fn every_atomic_operation_takes_effect() {
    let operations = [
        "add",
        "sub",
        "min",
        "max",
        "store",
        "load",
        "u_min",
        "u_max",
        "and",
        "or",
        "xor",
        "compare_exchange",
    ];
    let expected = [741, -731, -20, 43, 6, 5, 0, -1, 0, -1, (-20..44).fold(5, |a, b| a ^ b), -99];
    let types = [("i32", 4, 12), ("i64", 8, 12), ("f32", 4, 6), ("f64", 8, 6)];
    let kernels =
        types.map(|(ty, size, count)| parse(&every_operation(ty, size, &operations[..count])));
    on_every_device(&kernels, |built| {
        let run = |name, cells| built.run(name, &[cells], &[64], &[32]).remove(0);
        assert_eq!(numbers::<i32>(&run("every_i32", buffer(&[5_i32; 12]))), expected);
        assert_eq!(
            numbers::<i64>(&run("every_i64", buffer(&[5_i64; 12]))),
            expected.map(i64::from)
        );
        assert_eq!(
            numbers::<f32>(&run("every_f32", buffer(&[5_f32; 6]))),
            expected.map(|x| x as f32)[..6]
        );
        assert_eq!(
            numbers::<f64>(&run("every_f64", buffer(&[5_f64; 6]))),
            expected.map(f64::from)[..6]
        );
    });
}
