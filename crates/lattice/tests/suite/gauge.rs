//! Forces on the links of a group.

use kerngrad_lattice::{
    Complex, Expr, Field, Lattice, Matrix, Result, Scalar, Su3, each, record, sum,
};

use crate::common::{builder, lattices};
use crate::gpu::AS_ON_A_GPU;
use crate::model::{Model, assert_field, assert_near, sites, slope, step};

type C64 = Complex<f64>;
type Su2 = Matrix<C64, 2>;

const BETA: f64 = 5.7;

fn links<const N: usize>(lattice: &Lattice, seed: u64) -> Model<Matrix<C64, N>> {
    let any = Model::<Matrix<C64, N>>::random(lattice, seed);
    Model::new(lattice, |x| any.at(x).special_unitary())
}

fn in_algebra<const N: usize>(m: Matrix<C64, N>) -> Matrix<C64, N> {
    let skew = (m - m.adjoint()) * C64::from(0.5);
    skew - Matrix::identity() * (skew.trace() / N as f64)
}

fn exp<const N: usize>(m: Matrix<C64, N>) -> Matrix<C64, N> {
    let one = Matrix::identity();
    (1..60).rev().fold(one, |tail, n| one + m * tail * C64::from(1.0 / f64::from(n)))
}

fn wilson(u: &[Field<Su3>]) -> Scalar<f64> {
    sum!(u[0].lattice(), |x| {
        let mut action = 0.0;
        for mu in 0..u.len() {
            for nu in 0..mu {
                let plaquette = x.transport(u, [(mu, 1), (nu, 1), (mu, -1), (nu, -1)]);
                action += BETA * (1.0 - plaquette.trace().re() / 3.0);
            }
        }
        action
    })
}

fn wilsons_force_is_the_staple_formula(lattice: &Lattice) -> Result<()> {
    let u = Vec::from_iter((0..lattice.dimensions()).map(|mu| links::<3>(lattice, mu as u64)));
    let fields = Vec::from_iter(u.iter().map(Model::field));
    for (mu, force) in wilson(&fields).force(&fields)?.iter().enumerate() {
        assert_field(force, 1e-13, |x| {
            let staples = (0..u.len()).filter(|&nu| nu != mu).fold(Su3::zero(), |staples, nu| {
                let (ahead, below) = (step(x, mu, 1), step(x, nu, -1));
                let upper = u[nu].at(ahead) * (u[nu].at(x) * u[mu].at(step(x, nu, 1))).adjoint();
                let lower =
                    (u[mu].at(below) * u[nu].at(step(ahead, nu, -1))).adjoint() * u[nu].at(below);
                staples + upper + lower
            });
            in_algebra(u[mu].at(x) * staples) * C64::from(-BETA / 3.0)
        });
    }
    Ok(())
}

#[test]
fn wilsons_force_is_the_staple_formula_in_four_dimensions() -> Result<()> {
    let lattice = builder(&[4, 3, 2, 4]).build()?;
    wilsons_force_is_the_staple_formula(&lattice)?;
    let is_split = std::env::var_os(AS_ON_A_GPU).is_some() && lattice.ranks().count() == 1;
    assert_eq!(lattice.kernels().len(), if is_split { 4 } else { 1 });
    Ok(())
}

#[test]
fn wilsons_force_is_the_staple_formula_on_every_device() -> Result<()> {
    lattices(&[4, 3]).iter().try_for_each(wilsons_force_is_the_staple_formula)
}

#[test]
fn the_exponential_is_its_series() -> Result<()> {
    for lattice in lattices(&[8]) {
        let any = Model::<Su3>::random(&lattice, 1);
        let scaled = Model::new(&lattice, |x| any.at(x) * C64::from(f64::from(x[0] * x[0]) / 20.0));
        let mut field = scaled.field();
        each!(lattice, |x| field[x] = field[x].traceless_antihermitian().exp())?;
        assert_field(&field, 1e-13, |x| exp(in_algebra(scaled.at(x))));
    }
    Ok(())
}

#[test]
fn a_force_passes_through_smearing_with_an_exponential() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (u, any) = (links::<3>(&lattice, 1), Model::<Su3>::random(&lattice, 2));
    let (thin, mut smeared) = (u.field(), u.field());
    let action = record(|| -> Result<_> {
        each!(lattice, |x| smeared[x] = (thin[x + 0] * thin[x]).traceless_antihermitian().exp())?;
        Ok(sum!(lattice, |x| (smeared[x] * thin[x - 0]).trace().re()))
    })?;
    let (force, direction) =
        (action.force(&thin)?, Model::new(&lattice, |x| in_algebra(any.at(x))));
    let change = slope(|by| {
        let u = Model::new(&lattice, |x| exp(direction.at(x) * C64::from(by)) * u.at(x));
        let smeared = |x| exp(in_algebra(u.at(step(x, 0, 1)) * u.at(x)));
        sites(&lattice).map(|x| (smeared(x) * u.at(step(x, 0, -1))).trace().re).sum()
    });
    assert_near(-force.inner(&direction.field()).value()?.re, change, 1e-9);
    Ok(())
}

#[test]
fn forces_serve_u1_and_su2() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (angles, v) = (Model::<f64>::random(&lattice, 1), links::<2>(&lattice, 2));
    let (phase, link) = (Model::new(&lattice, |x| C64::cis(angles.at(x))).field(), v.field());
    let action = sum!(lattice, |x| (phase[x] * phase[x + 0].conj()).re())
        + sum!(lattice, |x| (link[x] * link[x + 0] + Expr::<Su2>::identity()).trace().re());
    let sine = |x, by| (angles.at(x) - angles.at(step(x, 0, by))).sin();
    assert_field(&action.force(&phase)?, 1e-14, |x| C64::I * (sine(x, 1) + sine(x, -1)));
    let around = |x| v.at(step(x, 0, 1)) + v.at(step(x, 0, -1));
    assert_field(&action.force(&link)?, 1e-14, |x| in_algebra(v.at(x) * around(x)));
    Ok(())
}
