//! Random kernels whose indices are, or just miss being, what the lowerings of accumulations match.
//! Their gradients are worked out here by walking the same indices. Small integers keep sums exact.

mod int;
mod shapes;

use std::collections::BTreeSet;

use fastrand::Rng;
use kerngrad::*;
use shapes::{Item, Shape};

use crate::common::kernel;
use crate::devices;

const GROUP: [i32; 2] = [4, 2];
const WEIGHTS: usize = 16;
const SCALE: f32 = 2.0;
/// What the results hold beforehand.
const STALE: f32 = 7.0;

/// The derivatives by `u`, `w`, `c` and `scale`, added to `start`.
fn expected(
    shape: &Shape,
    items: &[Item],
    [u, w, c, seed]: &[Vec<f32>; 4],
    start: f32,
) -> [Vec<f32>; 4] {
    let [mut d_u, mut d_w, mut d_c, mut d_scale] =
        [u.len(), w.len(), c.len(), 1].map(|count| vec![start; count]);
    for (output, reads) in items {
        let (c, seed) = (c[*output as usize], seed[*output as usize]);
        let reads = || reads.iter().map(|read| read.map(|index| index as usize));
        let sum: f32 = reads().map(|[i, j]| w[j] * u[i]).sum();
        let (value, slope) = if shape.squares { (sum * sum, 2.0 * sum) } else { (sum, 1.0) };
        d_c[*output as usize] += seed * SCALE * value;
        d_scale[0] += seed * c * value;
        for [i, j] in reads() {
            d_u[i] += seed * SCALE * c * slope * w[j];
            d_w[j] += seed * SCALE * c * slope * u[i];
        }
    }
    [d_u, d_w, d_c, d_scale]
}

/// Launches the gradient on random sizes, unless the primal would race or stray.
fn check(
    queue: &Queue,
    shape: &Shape,
    gradient: &Derivative,
    rng: &mut Rng,
    adds: bool,
) -> Option<()> {
    let [nx, ny] = [rng.choice([1, 3, 8, 8, 10, 16])?, rng.choice([1, 4, 6, 7, 8])?];
    let pitch = nx + rng.choice([0, 0, 3])?;
    let global = [0, 1].map(|d| {
        let groups = ([nx, ny][d] - 1) / GROUP[d] + [0, 1, 1, 1, 1, 2][rng.usize(0..6)];
        if d < shape.rank { groups.max(1) * GROUP[d] } else { 1 }
    });
    let items = shape.walk(global, [nx, ny, pitch]);
    let read: BTreeSet<i32> =
        items.iter().flat_map(|(_, reads)| reads).map(|read| read[0]).collect();
    let written: BTreeSet<i32> = items.iter().map(|&(output, _)| output).collect();
    (written.len() == items.len() && read.iter().all(|&index| index >= 0)).then_some(())?;

    let spare = rng.choice([0, 100, 100, 1000])?;
    let [inputs, outputs] =
        [read, written].map(|indices| *indices.last().unwrap_or(&0) as usize + 1 + spare);
    let data = [inputs, WEIGHTS, outputs, outputs]
        .map(|count| Vec::from_iter((0..count).map(|_| f32::from(rng.i8(1..4)))));
    let [u, w, c, seed] = data.each_ref().map(|data| queue.upload(data).unwrap());
    let [d_u, d_w, d_c, d_scale, v] = [inputs, WEIGHTS, outputs, 1, outputs]
        .map(|count| queue.upload(&vec![STALE; count]).unwrap());
    let arguments =
        Arguments::new().arg("u", &u).arg("w", &w).arg("c", &c).arg("scale", SCALE).arg("v", &v);
    let arguments = arguments.arg("nx", nx).arg("ny", ny).arg("pitch", pitch).seed("v", &seed);
    let arguments =
        arguments.result("u", &d_u).result("w", &d_w).result("c", &d_c).result("scale", &d_scale);
    let [sizes, group] = [global, GROUP].map(|sizes| sizes.map(|size| size as usize));
    let range = Range::new(&sizes[..shape.rank]).local(&group[..shape.rank]);
    // SAFETY: the walk above found every index, and the buffers reach to the greatest.
    unsafe { gradient.launch(queue, &range, &arguments) }.unwrap();
    assert_eq!(
        [d_u, d_w, d_c, d_scale].map(|result| result.read().unwrap()),
        expected(shape, &items, &data, if adds { STALE } else { 0.0 }),
        "global {global:?}, nx {nx}, ny {ny}, pitch {pitch}, {spare} spare\n{}",
        shape.source()
    );
    Some(())
}

/// `KERNGRAD_TEST_INDICES=FIRST..END` chooses other kernels.
#[test]
fn random_kernels_have_the_gradients_of_their_indices() {
    let seeds = std::env::var("KERNGRAD_TEST_INDICES").unwrap_or("0..8".into());
    let [first, end] =
        <[&str; 2]>::from(seeds.split_once("..").unwrap()).map(|end| end.parse::<u64>().unwrap());
    devices::on_each(|queue| {
        let mut launches = 0;
        for seed in first..end {
            println!("seed {seed}");
            let rng = &mut Rng::with_seed(seed);
            let (shape, adds) = (Shape::random(rng), rng.u8(0..6) == 0);
            let kernel = kernel(&shape.source());
            let request =
                Request::new(Mode::Reverse).wrt(["u", "w", "c", "scale"]).accumulate(adds);
            let gradient = kernel.derivative(&request).unwrap();
            launches += (0..16).filter_map(|_| check(queue, &shape, &gradient, rng, adds)).count();
        }
        assert!(launches > 0);
    });
}
