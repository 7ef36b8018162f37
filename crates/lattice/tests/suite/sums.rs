//! Reductions.

use std::num::NonZero;

use kerngrad::Queue;
use kerngrad_lattice::{Complex, Field, Lattice, Result, Scalar, Vector, each, sum};

use crate::common::{builder, lattices, ranks};
use crate::model::{Model, assert_exact, assert_near, sites};

#[test]
fn sums_norms_and_inner_products_are_the_hosts() -> Result<()> {
    // The last block is partly filled, and the blocks take two passes.
    for lattice in lattices(&[44, 53]) {
        let [a, b] = [1, 2].map(|seed| Model::<Vector<Complex<f64>, 2>>::random(&lattice, seed));
        let (left, right) = (a.field(), b.field());
        let total = sites(&lattice).fold(Vector::zero(), |total, x| total + a.at(x));
        assert_near(left.sum().value()?, total, 1e-12);
        let norm: Complex<f64> = sites(&lattice).map(|x| a.at(x).inner(a.at(x))).sum();
        assert_near(left.norm2().value()?, norm.re, 1e-12);
        let inner = sites(&lattice).map(|x| a.at(x).inner(b.at(x))).sum();
        assert_near(left.inner(&right).value()?, inner, 1e-12);
        let count = sum!(lattice, |x| if left[x][0].re() > 0.0 { 1_i64 << 40 } else { 0 });
        assert_eq!(
            count.value()?,
            (sites(&lattice).filter(|&x| a.at(x)[0].re > 0.0).count() as i64) << 40
        );
    }
    Ok(())
}

#[test]
fn single_precision_is_added_in_double() -> Result<()> {
    for lattice in lattices(&[64, 8]) {
        let terms = Field::from_fn(&lattice, |[x, ..]| [1e9_f32, 1.0, -1e9, 1.0][x % 4])?;
        assert_eq!(terms.sum().value()?, 256.0);
    }
    Ok(())
}

#[test]
fn the_bits_depend_on_neither_the_run_nor_the_threads() -> Result<()> {
    let mut totals = Vec::new();
    for threads in [1, 2, 5].into_iter().filter_map(NonZero::new) {
        let lattice =
            Lattice::builder([300, 400]).queue(&Queue::cpu(threads)?).ranks(&ranks()).build()?;
        let terms = Field::from_fn(&lattice, |[x, y, ..]| {
            (x as f64 - y as f64 / 3.0).sin() * 1.1_f64.powi(x as i32)
        })?;
        for _ in 0..3 {
            totals.push(terms.sum().value()?.to_bits());
        }
    }
    assert_eq!(totals, [totals[0]; 9]);
    Ok(())
}

#[test]
fn a_sum_sees_the_fields_as_they_were_when_it_was_made() -> Result<()> {
    let lattice = builder(&[8]).build()?;
    let mut field = Field::from_fn(&lattice, |[x, ..]| x as f64)?;
    let before = field.sum();
    each!(lattice, |x| field[x] = 2.0)?;
    let mean = (before + 3.0 * field.sum() - Scalar::new(4.0)) / 8.0;
    assert_eq!(mean.value()?, 9.0);
    each!(lattice, |x| field[x] -= mean[x])?;
    assert_exact(&field, |_| -7.0);
    Ok(())
}
