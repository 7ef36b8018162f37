//! Solves (m² − Δ) φ = δ, for the propagator of a free scalar field, by conjugate gradients.
//!
//! `cargo run --release -p kerngrad-lattice --example conjugate_gradient`

use std::f64::consts::TAU;

use kerngrad_lattice::{Field, Lattice, Ranks, Result, each};

const MASS_SQUARED: f64 = 0.1;

/// `image = (m² − Δ) field`
fn apply(field: &Field<f64>, image: &mut Field<f64>) -> Result<()> {
    let lattice = field.lattice();
    each!(lattice, |x| {
        let mut sum = MASS_SQUARED * field[x];
        for mu in 0..lattice.dimensions() {
            sum += 2.0 * field[x] - field[x + mu] - field[x - mu];
        }
        image[x] = sum;
    })
}

/// The solution, and the iterations that brought the residual down by the factor `tolerance`.
fn solve(source: &Field<f64>, tolerance: f64) -> Result<(Field<f64>, usize)> {
    let lattice = source.lattice();
    let (mut solution, mut image) = (Field::<f64>::new(lattice)?, Field::new(lattice)?);
    let (mut residual, mut direction) = (source.clone(), source.clone());
    let mut norm = residual.norm2().value()?;
    let (target, mut iterations) = (tolerance * tolerance * norm, 0);
    while norm > target {
        apply(&direction, &mut image)?;
        let alpha = norm / direction.inner(&image).value()?;
        each!(lattice, |x| {
            solution[x] += alpha * direction[x];
            residual[x] -= alpha * image[x];
        })?;
        let next = residual.norm2().value()?;
        let beta = next / norm;
        each!(lattice, |x| direction[x] = residual[x] + beta * direction[x])?;
        (norm, iterations) = (next, iterations + 1);
    }
    Ok((solution, iterations))
}

/// The propagator at a distance along axis 0, as a sum over momenta.
fn exact(extents: &[usize], distance: usize) -> f64 {
    let volume = extents.iter().product();
    let term = |mut mode: usize| {
        let phase = TAU * (mode % extents[0] * distance) as f64 / extents[0] as f64;
        let mut energy = MASS_SQUARED;
        for &extent in extents {
            energy += 2.0 - 2.0 * (TAU * (mode % extent) as f64 / extent as f64).cos();
            mode /= extent;
        }
        phase.cos() / energy
    };
    (0..volume).map(term).sum::<f64>() / volume as f64
}

/// Prints the propagator beside its exact values, and gives the greatest difference.
fn run(ranks: &Ranks) -> Result<f64> {
    let lattice = Lattice::builder([16, 8, 8, 8]).ranks(ranks).build()?;
    let mut source = Field::new(&lattice)?;
    source.set([0; 4], 1.0)?;
    let (propagator, iterations) = solve(&source, 1e-12)?;

    let mut table = format!("{iterations} iterations\ndistance  solved          exact");
    let mut errors = Vec::new();
    for distance in 0..=8 {
        let solved = propagator.get([distance, 0, 0, 0])?;
        let exact = exact(lattice.extents(), distance);
        table += &format!("\n{distance:8}  {solved:.12}  {exact:.12}");
        errors.push((solved - exact).abs());
    }
    if ranks.rank() == 0 {
        println!("{table}");
    }
    Ok(errors.into_iter().max_by(f64::total_cmp).unwrap_or_default())
}

fn main() -> Result<()> {
    #[cfg(feature = "mpi")]
    let ranks = Ranks::mpi()?;
    #[cfg(not(feature = "mpi"))]
    let ranks = Ranks::single();
    run(&ranks).map(drop)
}

#[test]
fn the_propagator_is_the_sum_over_momenta() {
    assert!(run(&Ranks::single()).unwrap() < 1e-11);
}
