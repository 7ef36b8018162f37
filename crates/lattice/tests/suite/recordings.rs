//! Gradients of sequences of loops, against differences of the same sequences in plain Rust.

use kerngrad_lattice::{Field, Lattice, Result, Scalar, checkpoint, each, record, sum, unrecorded};

use crate::common::{builder, builders};
use crate::model::{Model, assert_exact, assert_field, assert_near, sites, slope, step};

/// The last heights of a wave, whose loops update in place, swap fields, and write under a mask.
fn wave(start: &Field<f64>, speed: &Field<f64>, dt: &Scalar<f64>) -> Result<Field<f64>> {
    let lattice = start.lattice();
    let (mut now, mut next, mut velocity) =
        (start.clone(), Field::new(lattice)?, Field::<f64>::new(lattice)?);
    for _ in 0..3 {
        each!(lattice, |x| {
            velocity[x] += dt[x] * speed[x] * (now[x + 0] + now[x - 1] - now[x].sin());
            if x.parity() == 0 {
                next[x] = now[x] + dt[x] * velocity[x];
            }
        })?;
        std::mem::swap(&mut now, &mut next);
    }
    Ok(now)
}

fn wave_on_host(lattice: &Lattice, start: &Model<f64>, speed: &Model<f64>, dt: f64) -> f64 {
    let zeros = Model::new(lattice, |_| 0.0);
    let (mut now, mut next, mut velocity) = (start.clone(), zeros.clone(), zeros);
    for _ in 0..3 {
        let pull = |x| now.at(step(x, 0, 1)) + now.at(step(x, 1, -1)) - now.at(x).sin();
        velocity = Model::new(lattice, |x| velocity.at(x) + dt * speed.at(x) * pull(x));
        next = Model::new(lattice, |x| match (x[0] + x[1]) % 2 {
            0 => now.at(x) + dt * velocity.at(x),
            _ => next.at(x),
        });
        std::mem::swap(&mut now, &mut next);
    }
    sites(lattice).map(|x| now.at(x) * now.at(x)).sum()
}

#[test]
fn a_sequence_of_loops_has_gradients_by_its_fields_and_parameters() -> Result<()> {
    for builder in builders(&[4, 4]) {
        let lattice = builder.open(0).build()?;
        let [u, c] = [1, 2].map(|seed| Model::<f64>::random(&lattice, seed));
        let (start, speed, dt) = (u.field(), c.field(), Scalar::new(0.6));
        let size = record(|| wave(&start, &speed, &dt).map(|last| last.norm2()))?;
        assert_near(size.value()?, wave_on_host(&lattice, &u, &c, 0.6), 1e-13);

        let (by_start, by_speed, by_dt) = size.gradient((&start, &speed, &dt))?;
        let of_start = u.differences(|u| wave_on_host(&lattice, u, &c, 0.6));
        let of_speed = c.differences(|c| wave_on_host(&lattice, &u, c, 0.6));
        assert_field(&by_start, 1e-8, |x| of_start.at(x));
        assert_field(&by_speed, 1e-8, |x| of_speed.at(x));
        assert_near(by_dt, slope(|change| wave_on_host(&lattice, &u, &c, 0.6 + change)), 1e-8);
    }
    Ok(())
}

#[test]
fn gradients_pass_through_sums_that_later_loops_use() -> Result<()> {
    let lattice = builder(&[8]).build()?;
    let model = Model::<f64>::random(&lattice, 1);
    let mut phi = model.field();
    let overlap = record(|| -> Result<_> {
        let (norm, mean) = (phi.norm2(), phi.sum() / 8.0);
        assert!(unrecorded(|| norm.value())? > 0.0);
        each!(lattice, |x| phi[x] = (phi[x] - mean[x]) / norm[x].sqrt())?;
        let copy = phi.clone();
        Ok(sum!(lattice, |x| phi[x] * copy[x + 0].exp()))
    })?;
    let differences = model.differences(|phi| {
        let norm: f64 = sites(&lattice).map(|x| phi.at(x).powi(2)).sum();
        let mean = sites(&lattice).map(|x| phi.at(x)).sum::<f64>() / 8.0;
        let scaled = |x| (phi.at(x) - mean) / norm.sqrt();
        sites(&lattice).map(|x| scaled(x) * scaled(step(x, 0, 1)).exp()).sum()
    });
    for _ in 0..2 {
        assert_field(&overlap.gradient(&phi)?, 1e-9, |x| differences.at(x));
    }
    Ok(())
}

#[test]
fn checkpoints_change_no_bit_of_a_gradient() -> Result<()> {
    let lattice = builder(&[4, 4]).open(0).build()?;
    let [start, speed] = [1, 2].map(|seed| Model::<f64>::random(&lattice, seed).field());
    let dt = Scalar::new(0.3);
    let gradient = |checkpoints: &[usize]| {
        let loss = record(|| -> Result<_> {
            let (mut heights, mut loss) = (start.clone(), Scalar::new(0.0));
            for time in 0..6 {
                if checkpoints.contains(&time) {
                    checkpoint();
                }
                heights = wave(&heights, &speed, &dt)?;
                loss = loss + heights.norm2();
            }
            Ok(loss)
        })?;
        let (by_start, by_speed, by_dt) = loss.gradient((&start, &speed, &dt))?;
        Result::<_>::Ok([&*by_start.read()?, &by_speed.read()?, &[by_dt, loss.value()?]].concat())
    };
    let whole = gradient(&[])?;
    for checkpoints in [&[0][..], &[2, 5], &[0, 1, 2, 3, 4, 5]] {
        assert_eq!(gradient(checkpoints)?, whole);
    }
    Ok(())
}

#[test]
fn a_long_history_is_walked_and_dropped_without_recursion() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (source, mut total) = (Field::from_fn(&lattice, |_| 1.0)?, Field::<f64>::new(&lattice)?);
    let sum = record(|| -> Result<_> {
        (0..5000).try_for_each(|_| each!(lattice, |x| total[x] += source[x]))?;
        Ok(total.sum())
    })?;
    assert_exact(&sum.gradient(&source)?, |_| 5000.0);
    Ok(())
}

#[test]
fn what_is_unrecorded_is_a_constant_and_a_recording_may_start_where_another_ended() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let mut state = Field::from_fn(&lattice, |_| 1.0)?;
    for start in [1.0, 4.0] {
        let total = record(|| -> Result<_> {
            let size = unrecorded(|| state.sum());
            assert_eq!(size.value()?, 4.0 * start);
            each!(lattice, |x| state[x] *= size[x])?;
            unrecorded(|| state.sum().gradient(&state).map(|it| assert_exact(&it, |_| 1.0)))?;
            Ok(state.sum() + size)
        })?;
        assert_exact(&total.gradient(&state)?, |_| 4.0 * start);
    }
    Ok(())
}
