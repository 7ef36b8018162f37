//! `--lattice`: a site-wise SU(3) product against a copy, and the generated force of Wilson's action
//! against the staple formula.

use std::error::Error;
use std::io::{self, Write};

use kerngrad::Queue;
use kerngrad_lattice::{Expr, Field, Lattice, Result, Scalar, Site, Su3, each, sum};

use crate::workload::Size;

type Links = [Field<Su3>; 4];

const BETA: f64 = 5.7;
/// For the difference of two results, relative to their size.
const TOLERANCE: f64 = 1e-12;
/// A GPU idles while the host traces the first of them, but works while it traces the others.
const CALLS_ON_A_GPU: u32 = 10;

/// Prints a table, and tells whether every result was right.
pub fn measure(queue: &Queue, size: Size, repeats: u32) -> Result<bool, Box<dyn Error>> {
    let lattice = Lattice::builder([size.pick(2, 24, 32); 4]).queue(queue).build()?;
    let u = links(&lattice)?;
    let mut out = io::stdout();
    writeln!(out, "{}, SU(3) in f64 on {:?}", queue.device(), lattice.extents())?;

    let errors = [products(&u, repeats, &mut out)?, forces(&u, repeats, &mut out)?];
    writeln!(out, "Errors: {:.1e} in the product, {:.1e} in the force.", errors[0], errors[1])?;
    Ok(errors.iter().all(|&error| error <= TOLERANCE))
}

/// Gives the product's error.
fn products(u: &Links, repeats: u32, out: &mut impl Write) -> Result<f64, Box<dyn Error>> {
    let (lattice, queue) = (u[0].lattice(), u[0].lattice().queue());
    let bytes = vec![1_u8; lattice.volume() * size_of::<Su3>()];
    let (from, to) = (queue.upload(&bytes)?, queue.upload(&bytes)?);
    let (mut copy, mut c) = (Field::<Su3>::new(lattice)?, Field::<Su3>::new(lattice)?);
    let times = medians(
        queue,
        repeats,
        [
            &mut || Ok(queue.copy(&from, &to)?),
            &mut || each!(lattice, |x| copy[x] = u[2][x]),
            &mut || each!(lattice, |x| c[x] = u[0][x] * u[1][x]),
        ],
    )?;
    let rates = [(0, 2), (1, 2), (2, 3)]
        .map(|(job, fields)| (fields * bytes.len()) as f64 / times[job] / 1e6);
    for (job, name) in ["copy by the driver", "copy in a loop", "product"].iter().enumerate() {
        writeln!(out, "{name:28} {:9.3} ms {:9.1} GB/s", times[job], rates[job])?;
    }
    writeln!(
        out,
        "{:28} {:9.0} %",
        "product ÷ faster copy",
        100.0 * rates[2] / rates[0].max(rates[1])
    )?;
    Ok(product_error(&c, u)?)
}

/// Gives the generated force's difference from the baseline.
fn forces(u: &Links, repeats: u32, out: &mut impl Write) -> Result<f64, Box<dyn Error>> {
    let lattice = u[0].lattice();
    let [mut apart, mut fused, mut generated] = [(); 3].map(|()| u.clone());
    let times = medians(
        lattice.queue(),
        repeats,
        [
            &mut || (0..4).try_for_each(|mu| each!(lattice, |x| apart[mu][x] = staples(u, x, mu))),
            &mut || each!(lattice, |x| (0..4).for_each(|mu| fused[mu][x] = staples(u, x, mu))),
            &mut || action(u).force(u).map(|force| generated = force),
        ],
    )?;
    for (name, ms) in
        ["staples in four loops", "staples in one loop", "generated force"].iter().zip(times)
    {
        writeln!(out, "{name:28} {ms:9.3} ms")?;
    }
    writeln!(
        out,
        "{:28} {:9.2} x",
        "generated ÷ faster staples",
        times[2] / times[0].min(times[1])
    )?;
    Ok(difference(&generated, &apart)? + difference(&generated, &fused)?)
}

/// The median time of each job, in milliseconds. They take turns, so that none finds its data in a
/// cache, and all meet the same disturbances. The first round compiles, and counts only if it is alone.
fn medians<const N: usize>(
    queue: &Queue,
    repeats: u32,
    mut jobs: [&mut dyn FnMut() -> Result<()>; N],
) -> Result<[f64; N]> {
    let calls = if queue.device().is_gpu() { CALLS_ON_A_GPU } else { 1 };
    let mut times = [(); N].map(|()| Vec::new());
    for round in 0..=repeats {
        for (job, times) in jobs.iter_mut().zip(&mut times) {
            let mut outcome = Ok(());
            let time = queue.time(|| {
                outcome = (0..calls).try_for_each(|_| job());
                Ok(())
            })?;
            outcome?;
            times.extend((round > 0 || repeats == 0).then_some(time / calls));
        }
    }
    Ok(times.map(|mut times| {
        times.sort();
        times[times.len() / 2].as_secs_f64() * 1e3
    }))
}

fn links(lattice: &Lattice) -> Result<Links> {
    let noise = Field::<Su3>::uniform(lattice, 1)?;
    let mut u = [(); 4].map(|()| noise.clone());
    for (mu, u) in u.iter_mut().enumerate() {
        let spread = 1.0 + mu as f64;
        each!(lattice, |x| u[x] = (spread * noise[x]).traceless_antihermitian().exp())?;
    }
    Ok(u)
}

fn action(u: &Links) -> Scalar<f64> {
    sum!(u[0].lattice(), |x| {
        let planes = (0..4).flat_map(|mu| (0..mu).map(move |nu| (mu, nu)));
        let plaquettes =
            planes.map(|(mu, nu)| x.transport(u, [(mu, 1), (nu, 1), (mu, -1), (nu, -1)]));
        plaquettes.map(|it| BETA * (1.0 - it.trace().re() / 3.0)).sum::<Expr<f64>>()
    })
}

/// The baseline force on one link, in thirteen products.
fn staples(u: &Links, x: Site, mu: usize) -> Expr<Su3> {
    let around = (0..4).filter(|&nu| nu != mu).map(|nu| {
        let above = u[nu][x + mu] * (u[nu][x] * u[mu][x + nu]).adjoint();
        above + (u[mu][x - nu] * u[nu][x + mu - nu]).adjoint() * u[nu][x - nu]
    });
    -BETA / 3.0 * (u[mu][x] * around.sum::<Expr<Su3>>()).traceless_antihermitian()
}

/// Against the host's product, at sites all over the lattice.
fn product_error(c: &Field<Su3>, u: &Links) -> Result<f64> {
    let (a, b, c) = (u[0].read()?, u[1].read()?, c.read()?);
    let sites = (0..c.len()).step_by(c.len() / 1000 * 2 + 1);
    let errors = sites.map(|site| c[site] - a[site] * b[site]);
    Ok(errors.map(|it| (it * it.adjoint()).trace().re).sum::<f64>().sqrt())
}

fn difference(found: &Links, due: &Links) -> Result<f64> {
    let (mut error, mut size) = (0.0, 0.0);
    for (found, due) in found.iter().zip(due) {
        error += sum!(due.lattice(), |x| (found[x] - due[x]).norm2()).value()?;
        size += due.norm2().value()?;
    }
    Ok((error / size).sqrt())
}
