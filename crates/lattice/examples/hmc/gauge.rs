//! Pure SU(3) gauge theory, and its molecular dynamics. No derivative is written here.

use kerngrad_lattice::{Expr, Field, Lattice, Result, Scalar, Su3, each, sum};

/// A matrix for each direction at each site: the links, or their momenta.
pub type Links = [Field<Su3>; 4];

/// The shares of a step in the fourth-order integrator of Omelyan, Mryglod and Folk. A kick comes
/// first and last, and a drift between each two.
const KICKS: [f64; 6] = {
    let (a, b) = (0.083_983_152_628_766_93, 0.682_236_533_571_909);
    [a, b, 0.5 - a - b, 0.5 - a - b, b, a]
};
const DRIFTS: [f64; 5] = {
    let (a, b) = (0.253_978_510_841_059_5, -0.032_302_867_652_699_67);
    [a, b, 1.0 - 2.0 * (a + b), b, a]
};

pub fn unit_links(lattice: &Lattice) -> Result<Links> {
    let unit = Field::from_fn(lattice, |_| Su3::identity())?;
    Ok([(); 4].map(|()| unit.clone()))
}

/// Wilson's action: β Σ (1 − ⅓ Re tr U_μν) over all plaquettes.
pub fn action(u: &Links, beta: f64) -> Scalar<f64> {
    sum!(u[0].lattice(), |x| {
        let mut traces = Expr::<f64>::zero();
        for mu in 0..4 {
            for nu in 0..mu {
                let (one_way, other_way) = (u[mu][x] * u[nu][x + mu], u[nu][x] * u[mu][x + nu]);
                traces += (one_way * other_way.adjoint()).trace().re();
            }
        }
        beta * (6.0 - traces / 3.0)
    })
}

/// The mean of ⅓ Re tr U_μν.
pub fn plaquette(u: &Links) -> Result<f64> {
    Ok(1.0 - action(u, 1.0).value()? / (6 * u[0].lattice().volume()) as f64)
}

/// Elements of the algebra, with the weight exp(−½ |P|²).
pub fn momenta(lattice: &Lattice, seeds: [u64; 4]) -> Result<Links> {
    let [x, y, z, t] = seeds.map(|seed| Field::<Su3>::gaussian(lattice, seed));
    let mut p = [x?, y?, z?, t?];
    for p in &mut p {
        each!(lattice, |x| p[x] = p[x].traceless_antihermitian())?;
    }
    Ok(p)
}

pub fn energy(u: &Links, p: &Links, beta: f64) -> Result<f64> {
    let kinetic = p.iter().map(|p| p.norm2().value()).sum::<Result<f64>>()?;
    Ok(kinetic / 2.0 + action(u, beta).value()?)
}

/// Follows Hamilton's equations for a time of `length`.
pub fn integrate(u: &mut Links, p: &mut Links, beta: f64, length: f64, steps: u32) -> Result<()> {
    let dt = length / f64::from(steps);
    // The last kick of a step is made together with the first of the next.
    let mut owed = 0.0;
    for _ in 0..steps {
        for (of_kick, of_drift) in KICKS.into_iter().zip(DRIFTS) {
            kick(u, p, beta, (std::mem::take(&mut owed) + of_kick) * dt)?;
            drift(u, p, of_drift * dt)?;
        }
        owed = KICKS[5];
    }
    kick(u, p, beta, owed * dt)
}

fn kick(u: &Links, p: &mut Links, beta: f64, dt: f64) -> Result<()> {
    let force = action(u, beta).force(u)?;
    for (p, force) in p.iter_mut().zip(&force) {
        each!(force.lattice(), |x| p[x] += dt * force[x])?;
    }
    Ok(())
}

fn drift(u: &mut Links, p: &Links, dt: f64) -> Result<()> {
    for (u, p) in u.iter_mut().zip(p) {
        each!(p.lattice(), |x| u[x] = (dt * p[x]).exp() * u[x])?;
    }
    Ok(())
}
