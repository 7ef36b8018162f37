//! Ranks and layouts change no result. Under `mpirun`, the tests cut their lattices in the ways that
//! the ranks allow, and hold the outcome against the host or against one process.

use std::collections::HashMap;

use kerngrad_lattice::{Complex, Element, Expr, Field, Float, Lattice, LatticeBuilder, Ranks};
use kerngrad_lattice::{Result, Scalar, Site, Vector, each, record, sum};

use crate::common::{builder, builders, ranks};

#[path = "../../examples/hmc/gauge.rs"]
mod gauge;

/// All the ways to write `count` as a product of divisors of the extents.
fn grids(extents: &[usize], count: usize) -> Vec<Vec<usize>> {
    let Some((extent, rest)) = extents.split_first() else {
        return Vec::from_iter((count == 1).then(Vec::new));
    };
    let parts = (1..=count).filter(|&it| count.is_multiple_of(it) && extent.is_multiple_of(it));
    let after =
        |parts| grids(rest, count / parts).into_iter().map(move |it| [vec![parts], it].concat());
    parts.flat_map(after).collect()
}

/// What a program found: for each site of this rank its numbers, and then those of all sites.
#[derive(Default)]
struct Outcome {
    fields: Vec<Vec<([usize; 4], Vec<f64>)>>,
    totals: Vec<f64>,
}

impl Outcome {
    fn field<T: Element<Real: Float>>(mut self, field: &Field<T>) -> Result<Self> {
        let numbers = |it: &T| {
            Vec::from_iter(bytemuck::cast_slice::<_, T::Real>(&[*it]).iter().map(|&it| it.into()))
        };
        let sites = field.lattice().local_sites();
        self.fields.push(sites.zip(field.read()?.iter().map(numbers)).collect());
        Ok(self)
    }

    fn totals(mut self, totals: impl IntoIterator<Item = f64>) -> Self {
        self.totals.extend(totals);
        self
    }

    fn assert_is_part_of(&self, whole: &Self, lattice: &Lattice) {
        let assert_near = |found: &[f64], due: &[f64], place: &dyn std::fmt::Debug| {
            let is_near = |(a, b): (&f64, &f64)| (a - b).abs() <= 1e-11 * (1.0 + b.abs());
            assert!(
                found.iter().zip(due).all(is_near),
                "{found:?} ≠ {due:?} at {place:?} of {lattice:?}"
            );
        };
        for (number, (own, all)) in self.fields.iter().zip(&whole.fields).enumerate() {
            assert!(all.iter().flat_map(|it| &it.1).any(|&it| it != 0.0), "field {number} is zero");
            for (site, found) in own {
                let (_, due) = all.iter().find(|(other, _)| other == site).unwrap();
                assert_near(found, due, &(number, site));
            }
        }
        assert_near(&self.totals, &whole.totals, &"the totals");
    }
}

/// The lattice in one process, with no vector lanes.
fn alone(builder: LatticeBuilder, dimensions: usize) -> Result<Lattice> {
    builder.ranks(&Ranks::single()).simd_grid(vec![1; dimensions]).build()
}

/// Faces, corners, a rank beyond the next, and more than once around.
const OFFSETS: [[i32; 3]; 6] =
    [[1, 0, 0], [0, -1, 0], [0, 0, 1], [1, -1, -1], [-3, 0, 2], [0, 9, 0]];

/// The gradient of ⟨w, A v⟩ is Aᵀ w, which the host finds by scattering. All numbers are exact.
#[test]
fn the_exchange_and_its_adjoint_move_the_right_sites() -> Result<()> {
    let extents = [4, 4, 8];
    let v_at = |[x, y, z, _]: [usize; 4]| (1 + x + 4 * y + 16 * z) as f64;
    let w_at = |site| v_at(site).powi(2) % 101.0;
    for (grid, is_open) in
        grids(&extents, ranks().count()).iter().flat_map(|it| [(it, false), (it, true)])
    {
        let periodic = builder(&extents).rank_grid(grid);
        let lattice = if is_open { periodic.open(0).open(2) } else { periodic }.build()?;
        let (v, w) = (Field::from_fn(&lattice, v_at)?, Field::from_fn(&lattice, w_at)?);
        let apply =
            |x: Site| (1..).zip(OFFSETS).map(|(k, at)| f64::from(k) * v[x + at]).sum::<Expr<f64>>();
        let mut image = Field::<f64>::new(&lattice)?;
        each!(lattice, |x| image[x] = apply(x))?;
        let transposed = sum!(lattice, |x| w[x] * apply(x)).gradient(&v)?;

        let mut due = HashMap::<_, [f64; 2]>::new();
        for site in (0..128).map(|it| [it % 4, it / 4 % 4, it / 16, 0]) {
            for (k, offset) in (1..).zip(OFFSETS) {
                let moved = [0, 1, 2].map(|axis| site[axis] as i32 + offset[axis]);
                let [x, y, z] =
                    [0, 1, 2].map(|it| moved[it].rem_euclid(extents[it] as i32) as usize);
                if !is_open || [moved[0], moved[2]] == [x as i32, z as i32] {
                    due.entry(site).or_default()[0] += f64::from(k) * v_at([x, y, z, 0]);
                    due.entry([x, y, z, 0]).or_default()[1] += f64::from(k) * w_at(site);
                }
            }
        }
        let (image, transposed) = (image.read()?, transposed.read()?);
        for (index, site) in lattice.local_sites().enumerate() {
            assert_eq!([image[index], transposed[index]], due[&site], "at {site:?} of {lattice:?}");
        }
    }
    Ok(())
}

/// Fields of two sizes travel in one message, and each step's ghost cells differ from the last.
#[test]
fn gradients_through_a_sequence_of_loops_are_the_same() -> Result<()> {
    fn program(lattice: &Lattice) -> Result<Outcome> {
        let start = Field::<Vector<Complex<f64>, 2>>::gaussian(lattice, 1)?;
        let (speed, rate) = (Field::<f64>::uniform(lattice, 2)?, Scalar::new(0.3));
        let (mut state, mut next) = (start.clone(), start.clone());
        let size = record(|| -> Result<_> {
            state = start.clone();
            for _ in 0..3 {
                each!(lattice, |x| {
                    let flow = speed[x + 0] * state[x + [1, 1]] - speed[x - 1].sin() * state[x - 0];
                    next[x] = state[x] + rate[x] * flow;
                })?;
                std::mem::swap(&mut state, &mut next);
            }
            Ok(state.norm2())
        })?;
        let (by_start, by_speed, by_rate) = size.gradient((&start, &speed, &rate))?;
        let overlap = start.inner(&state).value()?;
        let outcome = Outcome::default().field(&state)?.field(&by_start)?.field(&by_speed)?;
        Ok(outcome.totals([size.value()?, by_rate, overlap.re, overlap.im]))
    }
    for (extents, open) in [([8, 16], &[][..]), ([4, 6], &[0, 1])] {
        let bounded = |builder| open.iter().copied().fold(builder, LatticeBuilder::open);
        let whole = program(&alone(bounded(builder(&extents)), 2)?)?;
        for builder in builders(&extents) {
            for grid in grids(&extents, ranks().count()) {
                let lattice = bounded(builder.clone()).rank_grid(grid).build()?;
                program(&lattice)?.assert_is_part_of(&whole, &lattice);
            }
        }
    }
    Ok(())
}

/// Its kernels are large, so there is one grid. With four ranks, staples cross its corners.
#[test]
fn a_trajectory_of_the_gauge_field_is_the_same() -> Result<()> {
    fn program(lattice: &Lattice) -> Result<Outcome> {
        let (mut u, mut p) = (gauge::unit_links(lattice)?, gauge::momenta(lattice, [1, 2, 3, 4])?);
        gauge::integrate(&mut u, &mut p, 5.7, 0.3, 1)?;
        let totals = [gauge::plaquette(&u)?, gauge::energy(&u, &p, 5.7)?];
        u.iter().chain(&p).try_fold(Outcome::default().totals(totals), Outcome::field)
    }
    let (extents, count) = ([2, 2, 4, 4], ranks().count());
    let lattice = builder(&extents).rank_grid([1, 1, count.div_ceil(2), count.min(2)]).build()?;
    let whole = program(&alone(builder(&extents), 4)?)?;
    program(&lattice)?.assert_is_part_of(&whole, &lattice);
    Ok(())
}
