//! One workload for each kind of kernel.

use crate::workload::Data::{Float, Floats, Int, Ints, Zeros};
use crate::workload::{Problem, Random, Shape, Size, Work};

pub fn black_scholes(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(256, 1 << 22, 1 << 26);
    let shape = Shape::new([n], [256]);
    Problem {
        args: vec![
            ("spot", random.uniform(20.0, 40.0, n)),
            ("strike", random.uniform(20.0, 40.0, n)),
            ("years", random.uniform(0.5, 3.0, n)),
            ("price", Zeros(n)),
            ("rate", Float(0.02)),
            ("vol", Float(0.3)),
            ("n", Int(n)),
        ],
        wrt: &["spot", "strike", "years"],
        of: &["price"],
        work: Work::new(7 * n, 33 * n),
        launches: vec![("greeks", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn wave(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(32, 2048, 8192);
    let shape = Shape::new([n, n], [32, 8]);
    Problem {
        args: vec![
            ("u", random.uniform(-1.0, 1.0, n * n)),
            ("prev", random.uniform(-1.0, 1.0, n * n)),
            ("c", random.uniform(0.1, 0.3, n * n)),
            ("next", Zeros(n * n)),
            ("nx", Int(n)),
            ("ny", Int(n)),
        ],
        wrt: &["u", "prev", "c"],
        of: &["next"],
        work: Work::new(6 * n * n, 26 * n * n),
        launches: vec![("gather", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn nbody(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(256, 4096, 1 << 17);
    let shape = Shape::new([n], [128]);
    Problem {
        args: vec![
            ("body", random.uniform(0.1, 2.0, 4 * n)),
            ("acc", Zeros(3 * n)),
            ("softening", Float(0.05)),
            ("n", Int(n)),
        ],
        wrt: &["body"],
        of: &["acc"],
        work: Work::new(11 * n, 47 * n * n),
        launches: vec![("pairs", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn matmul(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(32, 512, 2048);
    let shape = Shape::new([n, n], [16, 16]);
    Problem {
        args: vec![
            ("a", random.uniform(-1.0, 1.0, n * n)),
            ("b", random.uniform(-1.0, 1.0, n * n)),
            ("c", Zeros(n * n)),
            ("n", Int(n)),
        ],
        wrt: &["a", "b"],
        of: &["c"],
        work: Work::new(5 * n * n, 4 * n * n * n),
        launches: vec![("left", shape.clone()), ("right", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn layernorm(size: Size, random: &mut Random) -> Problem {
    let (rows, width) = (size.pick(4, 4096, 65536), size.pick(256, 1024, 1024));
    let shape = Shape::new([rows * 128], [128]);
    Problem {
        args: vec![
            ("x", random.uniform(-1.0, 1.0, rows * width)),
            ("gain", random.uniform(0.5, 1.5, width)),
            ("bias", random.uniform(-1.0, 1.0, width)),
            ("y", Zeros(rows * width)),
            ("width", Int(width)),
            ("rows", Int(rows)),
        ],
        wrt: &["x", "gain", "bias"],
        of: &["y"],
        work: Work::new(3 * rows * width, 16 * rows * width),
        launches: vec![
            ("by_row", shape.clone()),
            ("by_column", Shape::new([width, rows.div_ceil(64)], [128, 1])),
        ],
        shape,
        cleared: &["d_gain", "d_bias"],
        scratch: vec![("stats", 2 * rows)],
    }
}

pub fn duffing(size: Size, random: &mut Random) -> Problem {
    let (n, steps) = (size.pick(128, 1 << 14, 1 << 20), size.pick(70, 1000, 1000));
    let shape = Shape::new([n], [128]);
    Problem {
        args: vec![
            ("x0", random.uniform(-1.0, 1.0, n)),
            ("v0", random.uniform(-1.0, 1.0, n)),
            ("stiffness", random.uniform(0.5, 2.0, n)),
            ("x1", Zeros(n)),
            ("dt", Float(0.01)),
            ("steps", Int(steps)),
        ],
        wrt: &["x0", "v0", "stiffness"],
        of: &["x1"],
        work: Work::new(7 * n, 22 * n * steps),
        launches: vec![("checkpointed", shape.clone())],
        shape,
        scratch: vec![("saved", 2 * n * steps.div_ceil(32))],
        ..Problem::default()
    }
}

pub fn composite(size: Size, random: &mut Random) -> Problem {
    let (rays, samples) = (size.pick(128, 1 << 15, 1 << 19), size.pick(16, 128, 128));
    let shape = Shape::new([rays], [128]);
    let spacing = 7.5 / samples as f32;
    // At the mean density of 1, a ray is opaque after so many samples.
    let seen = (1e3_f32.ln() / spacing) as usize;
    // No ray comes so near to that limit that the rounding of `exp` decides where it stops.
    let (mut density, mut depths) = (random.floats(0.0, 2.0, rays * samples), vec![0.0; rays]);
    for row in density.chunks_mut(rays) {
        for (value, depth) in row.iter_mut().zip(&mut depths) {
            if (*depth + *value * spacing - 1e3_f32.ln()).abs() < 1e-4 {
                *value += 3e-4 / spacing;
            }
            *depth += *value * spacing;
        }
    }
    Problem {
        args: vec![
            ("density", Floats(density)),
            ("colour", random.uniform(0.0, 1.0, rays * samples)),
            ("pixel", Zeros(rays)),
            ("spacing", Float(spacing)),
            ("samples", Int(samples)),
        ],
        wrt: &["density", "colour"],
        of: &["pixel"],
        work: Work::new(2 * rays * (samples + seen), 18 * rays * seen),
        launches: vec![("replay", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn spmv(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(128, 1 << 19, 1 << 22);
    let shape = Shape::new([n], [128]);
    let (mut row_start, mut row_of_entry) = (vec![0], Vec::new());
    for (row, length) in (0_i32..).zip(random.array(n, |generator| generator.usize(4..13))) {
        row_of_entry.extend(std::iter::repeat_n(row, length));
        row_start.push(row_of_entry.len() as i32);
    }
    let entries = row_of_entry.len();
    let mut column = random.array(entries, |generator| generator.i32(-2000..2000));
    for (column, row) in column.iter_mut().zip(row_of_entry) {
        *column = (row + *column).rem_euclid(n as i32);
    }
    Problem {
        args: vec![
            ("row_start", Ints(row_start)),
            ("column", Ints(column)),
            ("value", random.uniform(-1.0, 1.0, entries)),
            ("x", random.uniform(-1.0, 1.0, n)),
            ("y", Zeros(n)),
        ],
        wrt: &["value", "x"],
        of: &["y"],
        work: Work::new(3 * entries + 4 * n, 3 * entries),
        launches: vec![("scatter", shape.clone())],
        shape,
        cleared: &["d_x"],
        ..Problem::default()
    }
}
