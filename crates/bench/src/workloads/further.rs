//! The same kinds of kernel in other shapes, which show whether the passes are general.

use crate::workload::Data::{Float, Floats, Int, Ints, Zeros};
use crate::workload::{Problem, Random, Shape, Size, Work};

pub fn heat(size: Size, random: &mut Random) -> Problem {
    let (nx, ny, nz) = (size.pick(30, 256, 512), size.pick(4, 128, 512), size.pick(4, 128, 256));
    let (n, shape) = (nx * ny * nz, Shape::new([nx.next_multiple_of(32), ny, nz], [32, 4, 2]));
    Problem {
        args: vec![
            ("u", random.uniform(-1.0, 1.0, n)),
            ("rate", random.uniform(0.05, 0.15, n)),
            ("next", Zeros(n)),
            ("nx", Int(nx)),
            ("ny", Int(ny)),
            ("nz", Int(nz)),
        ],
        wrt: &["u", "rate"],
        of: &["next"],
        work: Work::new(5 * n, 17 * n),
        launches: vec![("gather", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn convolution(size: Size, random: &mut Random) -> Problem {
    const TAPS: usize = 25;
    let (width, height) = (size.pick(18, 1024, 8192), size.pick(12, 1024, 8192));
    let n = width * height;
    let strips = Shape::new([width.next_multiple_of(64), height.div_ceil(40)], [64, 1]);
    Problem {
        args: vec![
            ("image", random.uniform(0.0, 1.0, n)),
            ("weights", random.uniform(-0.2, 0.2, TAPS)),
            ("out", Zeros(n)),
            ("width", Int(width)),
            ("height", Int(height)),
        ],
        wrt: &["image", "weights"],
        of: &["out"],
        work: Work::new(3 * n, 4 * TAPS * n),
        shape: Shape::new([width, height].map(|extent| extent.next_multiple_of(16)), [16, 16]),
        launches: vec![("strips", strips)],
        cleared: &["d_weights"],
        ..Problem::default()
    }
}

pub fn lennard_jones(size: Size, random: &mut Random) -> Problem {
    let n = size.pick(128, 8192, 1 << 17);
    let shape = Shape::new([n], [64]);
    // A shaken lattice in steps of 1/64. Squared distances near the cutoff are then exact, so every
    // kernel agrees on which pairs are within it.
    let side = (n as f64).cbrt().ceil() as usize;
    let mut position = random.array(4 * n, |generator| f32::from(generator.i8(-5..=5)) / 64.0);
    for (atom, point) in position.chunks_mut(4).enumerate() {
        let cell = [atom % side, atom / side % side, atom / (side * side)];
        point.iter_mut().zip(cell).for_each(|(value, index)| *value += 1.125 * index as f32);
    }
    Problem {
        args: vec![
            ("position", Floats(position)),
            ("force", Zeros(4 * n)),
            ("epsilon", Float(1.0)),
            ("sigma", Float(1.0)),
            ("cutoff", Float(2.5)),
            ("n", Int(n)),
        ],
        wrt: &["position"],
        of: &["force"],
        // The distance of each pair: those within the cutoff are too few to count.
        work: Work::new(12 * n, 8 * n * n),
        launches: vec![("pairs", shape.clone())],
        shape,
        ..Problem::default()
    }
}

pub fn cross_entropy(size: Size, random: &mut Random) -> Problem {
    let (rows, classes) = (size.pick(3, 2048, 32768), size.pick(200, 2000, 2000));
    let shape = Shape::new([rows * 128], [128]);
    Problem {
        args: vec![
            ("logits", random.uniform(-4.0, 4.0, rows * classes)),
            ("label", Ints(random.array(rows, |generator| generator.i32(0..classes as i32)))),
            ("loss", Zeros(rows)),
            ("classes", Int(classes)),
        ],
        wrt: &["logits"],
        of: &["loss"],
        work: Work::new(2 * rows * classes, 5 * rows * classes),
        launches: vec![("by_row", shape.clone())],
        shape,
        ..Problem::default()
    }
}
