//! Hybrid Monte Carlo for pure SU(3) gauge theory, whose force is the generated gradient of the action.
//!
//! `cargo run --release -p kerngrad-lattice --example hmc -- --help`

mod gauge;
#[cfg(test)]
mod tests;

use std::path::PathBuf;

use clap::{Parser, value_parser};
use gauge::Links;
use kerngrad::Queue;
use kerngrad_lattice::{Lattice, Ranks, Result, ildg};

/// Measurements are averaged in so many bins, each much longer than the autocorrelation time.
const BINS: usize = 20;

/// Samples SU(3) gauge fields with Wilson's action, and measures the plaquette.
#[derive(Parser)]
struct Options {
    #[arg(long, default_value_t = 5.7)]
    beta: f64,
    #[arg(long, num_args = 4, default_values_t = [8; 4], value_names = ["X", "Y", "Z", "T"])]
    extents: Vec<usize>,
    /// The trajectories that are measured
    #[arg(long, default_value_t = 1000, value_parser = value_parser!(u32).range(BINS as i64..))]
    trajectories: u32,
    /// The trajectories before those. The first half are all accepted, to get away from unit links
    #[arg(long, default_value_t = 200)]
    thermalise: u32,
    /// The time that a trajectory lasts
    #[arg(long, default_value_t = 1.0)]
    length: f64,
    /// The steps of a trajectory, each with five forces
    #[arg(long, default_value_t = 4, value_parser = value_parser!(u32).range(1..))]
    steps: u32,
    #[arg(long, default_value_t = 1)]
    seed: u64,
    /// `cpu`, `cuda`, `opencl` or `sycl`, then optionally `:INDEX` [default: a GPU if any]
    #[arg(long)]
    device: Option<String>,
    /// Starts from this ILDG file, in place of unit links
    #[arg(long, value_name = "FILE", conflicts_with = "extents")]
    load: Option<PathBuf>,
    /// Writes the last links to this ILDG file
    #[arg(long, value_name = "FILE")]
    save: Option<PathBuf>,
}

fn first_links(options: &Options, ranks: &Ranks) -> Result<Links> {
    let queue = options.device.as_deref().map_or_else(Queue::preferred, Queue::open)?;
    let lattice = |extents: &[usize]| Lattice::builder(extents).queue(&queue).ranks(ranks).build();
    let Some(path) = &options.load else { return gauge::unit_links(&lattice(&options.extents)?) };
    let file = ildg::Reader::open(path)?;
    let lattice = lattice(&file.extents())?;
    let mut u: Links = file.read(&lattice)?;
    // A file in single precision is not unitary to the rounding of `f64`.
    for u in &mut u {
        u.read_write()?.iter_mut().for_each(|link| *link = link.special_unitary());
    }
    Ok(u)
}

/// The links at the end of a trajectory, and the energy that it gained.
fn propose(u: &Links, options: &Options, random: &mut fastrand::Rng) -> Result<(Links, f64)> {
    let mut p = gauge::momenta(u[0].lattice(), [(); 4].map(|()| random.u64(..)))?;
    let (mut u, before) = (u.clone(), gauge::energy(u, &p, options.beta)?);
    gauge::integrate(&mut u, &mut p, options.beta, options.length, options.steps)?;
    let after = gauge::energy(&u, &p, options.beta)?;
    Ok((u, after - before))
}

/// A mean and its standard error.
fn estimate(series: &[f64]) -> (f64, f64) {
    let mean = |terms: &[f64]| terms.iter().sum::<f64>() / terms.len() as f64;
    let bins = Vec::from_iter(series.chunks_exact(series.len() / BINS).map(mean));
    let variance = mean(&Vec::from_iter(bins.iter().map(|bin| (bin - mean(&bins)).powi(2))));
    (mean(series), (variance / (bins.len() - 1) as f64).sqrt())
}

/// Gives the estimates of the plaquette, of exp(−ΔH) and of the acceptance.
fn run(options: &Options, ranks: &Ranks) -> Result<[(f64, f64); 3]> {
    // All ranks draw the same numbers, and so decide alike.
    let mut random = fastrand::Rng::with_seed(options.seed);
    let mut u = first_links(options, ranks)?;
    let (mut plaquettes, mut weights, mut accepted) = (Vec::new(), Vec::new(), Vec::new());
    let unmeasured = u64::from(options.thermalise);
    for number in 0..unmeasured + u64::from(options.trajectories) {
        let (proposal, gain) = propose(&u, options, &mut random)?;
        let is_accepted = random.f64() < (-gain).exp() || number < unmeasured / 2;
        if is_accepted {
            u = proposal;
        }
        let plaquette = gauge::plaquette(&u)?;
        if ranks.rank() == 0 {
            let verdict = if is_accepted { "accepted" } else { "rejected" };
            println!("{number:5}  ΔH {gain:+.6}  {verdict}  plaquette {plaquette:.10}");
        }
        if number >= unmeasured {
            plaquettes.push(plaquette);
            weights.push((-gain).exp());
            accepted.push(f64::from(is_accepted));
        }
    }
    options.save.iter().try_for_each(|path| ildg::write(path, &u))?;
    Ok([plaquettes, weights, accepted].map(|series| estimate(&series)))
}

fn main() -> Result<()> {
    let options = Options::parse();
    #[cfg(feature = "mpi")]
    let ranks = Ranks::mpi()?;
    #[cfg(not(feature = "mpi"))]
    let ranks = Ranks::single();
    let estimates = run(&options, &ranks)?;
    if ranks.rank() == 0 {
        for (name, (mean, error)) in ["plaquette", "exp(−ΔH)", "acceptance"].iter().zip(estimates)
        {
            println!("{name:10}  {mean:.5} ± {error:.5}");
        }
    }
    Ok(())
}
