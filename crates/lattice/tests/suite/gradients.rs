//! Gradients of one sum, against differences of the same sum in plain Rust.

use kerngrad::Target;
use kerngrad_lattice::{Complex, Expr, Field, Lattice, Matrix, Result, Scalar, Vector, sum};

use crate::common::{builder, builders, lattices};
use crate::gpu::assert_nvrtc_accepts;
use crate::model::{Model, assert_exact, assert_field, assert_near, sites, slope, step};

type C64 = Complex<f64>;

fn stencil_has_its_gradient(lattice: &Lattice) -> Result<()> {
    let (model, weights) = (Model::<f64>::random(lattice, 1), Model::<f64>::random(lattice, 2));
    let (phi, weight, coupling) = (model.field(), weights.field(), Scalar::new(0.7));
    let action = sum!(lattice, |x| {
        let hops =
            (phi[x + 0] * phi[x - 1] + x.coordinate(1) as f64).sin() + phi[x + [-2, 3]].exp();
        weight[x + 1] * hops + (coupling[x] * phi[x]).powi(4) + (1.0 + phi[x + 1]).ln()
    });
    let expected = |phi: &Model<f64>, coupling: f64| {
        let term = |x: [i32; 4]| {
            let near = phi.at(step(x, 0, 1)) * phi.at(step(x, 1, -1)) + f64::from(x[1]);
            let hops = near.sin() + phi.at(step(step(x, 0, -2), 1, 3)).exp();
            let above = step(x, 1, 1);
            weights.at(above) * hops + (coupling * phi.at(x)).powi(4) + phi.at(above).ln_1p()
        };
        sites(lattice).map(term).sum()
    };
    let (by_phi, by_coupling) = action.gradient((&phi, &coupling))?;
    let differences = model.differences(|phi| expected(phi, 0.7));
    assert_field(&by_phi, 1e-7, |x| differences.at(x));
    assert_near(by_coupling, slope(|change| expected(&model, 0.7 + change)), 1e-8);

    let source = lattice.kernels()[0].emit(Target::Ir)?;
    assert!(!source.contains("atomic") && !source.contains("accumulate"), "{source}");
    Ok(())
}

#[test]
fn a_stencils_adjoint_is_a_gather_on_every_device() -> Result<()> {
    builders(&[4, 6]).into_iter().try_for_each(|it| stencil_has_its_gradient(&it.open(1).build()?))
}

#[test]
fn a_stencil_may_meet_itself_round_a_short_axis() -> Result<()> {
    let all =
        [builder(&[2, 2]), builder(&[1, 4]), builder(&[4, 3]), builder(&[4, 4]).open(0).open(1)];
    all.into_iter().try_for_each(|it| stencil_has_its_gradient(&it.build()?))
}

#[test]
fn partial_derivatives_that_share_much_work_are_stored_and_then_gathered() -> Result<()> {
    const OFFSETS: [[i32; 2]; 4] = [[0, 0], [1, 0], [-1, 1], [0, -5]];
    for builder in builders(&[4, 4]) {
        let lattice = builder.open(0).build()?;
        let model = Model::<f64>::random(&lattice, 1);
        let (phi, rate) = (model.field(), Scalar::new(0.3_f32));
        let action = sum!(lattice, |x| {
            let mut state: Expr<f64> = OFFSETS.iter().map(|&at| 1.0 + phi[x + at]).product();
            for _ in 0..Expr::from(5) {
                state += rate[x] as f64 * state.cos();
            }
            state
        });
        let expected = |phi: &Model<f64>, rate: f64| {
            let term = |[x, y, ..]: [i32; 4]| {
                let start = OFFSETS.iter().map(|[dx, dy]| 1.0 + phi.at([x + dx, y + dy, 0, 0]));
                (0..5).fold(start.product(), |state: f64, _| state + rate * state.cos())
            };
            sites(&lattice).map(term).sum()
        };
        let ((by_phi, by_rate), rate) = (action.gradient((&phi, &rate))?, f64::from(0.3_f32));
        let differences = model.differences(|phi| expected(phi, rate));
        assert_field(&by_phi, 1e-8, |x| differences.at(x));
        assert_near(by_rate.into(), slope(|change| expected(&model, rate + change)), 1e-5);
        assert_eq!(lattice.kernels().len(), 2);
    }
    Ok(())
}

#[test]
fn a_complex_gradient_holds_the_slopes_by_both_parts() -> Result<()> {
    for lattice in lattices(&[4]) {
        let (m, v) = (
            Model::<Matrix<C64, 2>>::random(&lattice, 1),
            Model::<Vector<C64, 2>>::random(&lattice, 2),
        );
        let (matrix, vector, z) = (m.field(), v.field(), C64::new(0.4, -0.9));
        let phase = Scalar::new(z);
        let action = sum!(lattice, |x| {
            let hop = vector[x].inner(matrix[x] * vector[x + 0]);
            (hop * phase[x]).exp().im() + (matrix[x].det() / (phase[x] + 3.0)).abs()
        });
        let expected = |m: &Model<Matrix<C64, 2>>, v: &Model<Vector<C64, 2>>, z: C64| {
            let term = |x| {
                let (hop, Matrix([[a, b], [c, d]])) =
                    (v.at(x).inner(m.at(x) * v.at(step(x, 0, 1))), m.at(x));
                (hop * z).exp().im + ((a * d - b * c) / (z + 3.0)).norm()
            };
            sites(&lattice).map(term).sum()
        };
        let (by_matrix, by_vector, by_phase) = action.gradient((&matrix, &vector, &phase))?;
        let (of_m, of_v) =
            (m.differences(|m| expected(m, &v, z)), v.differences(|v| expected(&m, v, z)));
        assert_field(&by_matrix, 1e-8, |x| of_m.at(x));
        assert_field(&by_vector, 1e-8, |x| of_v.at(x));
        let [re, im] = [C64::ONE, C64::I].map(|way| slope(|by| expected(&m, &v, z + way * by)));
        assert_near(by_phase, C64::new(re, im), 1e-8);
    }
    Ok(())
}

#[test]
fn gradients_pass_through_branches_loops_and_indices() -> Result<()> {
    for lattice in lattices(&[4, 3]) {
        let model = Model::<Vector<f64, 3>>::random(&lattice, 1);
        let v = model.field();
        let action = sum!(lattice, |x| {
            let mut state = v[x][x.coordinate(1)];
            for trip in 0..15 * x.coordinate(0) {
                state += 0.1 * (state * v[x - 0][trip % 3]).cos();
            }
            if v[x + 1][0] > 0.0 { (v[x + 1][0] + 0.2).sqrt() * state } else { state }
        });
        let differences = model.differences(|v| {
            let term = |x: [i32; 4]| {
                let (behind, above) = (v.at(step(x, 0, -1)), v.at(step(x, 1, 1))[0]);
                let trip = |state: f64, trip| state + 0.1 * (state * behind[trip % 3]).cos();
                let state = (0..15 * x[0] as usize).fold(v.at(x)[x[1] as usize], trip);
                if above > 0.0 { (above + 0.2).sqrt() * state } else { state }
            };
            sites(&lattice).map(term).sum()
        });
        assert_field(&action.gradient(&v)?, 1e-7, |x| differences.at(x));
        assert_nvrtc_accepts(&lattice);
    }
    Ok(())
}

#[test]
fn precisions_mix_and_terms_combine() -> Result<()> {
    let lattice = builder(&[8]).build()?;
    let (single, model) =
        (Field::from_fn(&lattice, |[x, ..]| x as f32)?, Model::<f64>::random(&lattice, 1));
    let double = [model.field(), model.field()];
    let action =
        3.0 * sum!(lattice, |x| single[x].powi(2) as f64 * double[0][x]) - double[0].norm2();
    let (by_single, [by_first, by_unused]) = action.gradient((&single, &double))?;
    assert_field(&by_single, 1e-6, |x| (6.0 * f64::from(x[0]) * model.at(x)) as f32);
    assert_field(&by_first, 1e-14, |x| f64::from(3 * x[0] * x[0]) - 2.0 * model.at(x));
    assert_exact(&by_unused, |_| 0.0);
    assert_exact(&single.norm2().gradient(&single)?, |x| 2.0 * x[0] as f32);
    Ok(())
}

#[test]
fn what_does_not_reach_the_sum_gives_zero_and_not_nan() -> Result<()> {
    let lattice = builder(&[4]).open(0).build()?;
    let phi = Field::from_fn(&lattice, |[x, ..]| x as f64)?;
    let action = sum!(lattice, |x| {
        let slope = (phi[x + 0] - phi[x]) / phi[x];
        if phi[x] > 0.0 && (x + 0).is_inside() { slope } else { Expr::zero() }
    });
    assert_exact(&action.gradient(&phi)?, |[x, ..]| [0.0, -2.0, 0.25, 0.5][x as usize]);
    Ok(())
}

#[test]
fn a_variable_that_is_read_to_no_effect_has_the_gradient_zero() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (phi, idle) = (Field::from_fn(&lattice, |[x, ..]| x as f32)?, Scalar::new(2.0_f32));
    let steps = sum!(lattice, |x| {
        let _ = idle[x];
        (phi[x + 0] > 1.5) as i32 as f32
    });
    assert_eq!((steps.value()?, steps.gradient(&idle)?), (2.0, 0.0));
    assert_exact(&steps.gradient(&phi)?, |_| 0.0);
    let off = Complex::new(0.0_f32, 0.0);
    assert_exact(&sum!(lattice, |x| (off * phi[x]).re()).gradient(&phi)?, |_| 0.0);
    let one = Complex::new(1.0_f32, 0.0);
    assert_exact(&sum!(lattice, |x| (one * phi[x]).im()).gradient(&phi)?, |_| 0.0);
    assert_eq!((idle.clone() * 3.0 + sum!(lattice, |_| 1.0_f32)).gradient(&idle)?, 3.0);
    Ok(())
}

/// Generic in the size, as a user's library would be.
fn nested<const N: usize>(v: &Field<Vector<f64, N>>, m: &Scalar<Matrix<f64, N>>) -> Scalar<f64> {
    sum!(v.lattice(), |x| {
        let (mut state, mut ahead) = (v[x], x);
        for _ in 0..2 {
            ahead += 0;
        }
        for outer in 0..x.coordinate(0) {
            for _ in 0..=outer {
                state = m[x] * state / (1.0 + state.norm2()) + v[ahead];
            }
        }
        state.norm2()
    })
}

#[test]
fn nested_loops_have_gradients_by_a_matrix_parameter() -> Result<()> {
    let lattice = builder(&[4]).build()?;
    let (model, m) =
        (Model::<Vector<f64, 2>>::random(&lattice, 1), Matrix([[0.3, -0.8], [0.5, 0.1]]));
    let (v, parameter) = (model.field(), Scalar::new(m));
    let expected = |v: &Model<Vector<f64, 2>>, m: Matrix<f64, 2>| {
        let term = |x: [i32; 4]| {
            let trip =
                |s: Vector<f64, 2>, _| m * s * (1.0 + s.inner(s)).recip() + v.at(step(x, 0, 2));
            let state = (0..x[0] * (x[0] + 1) / 2).fold(v.at(x), trip);
            state.inner(state)
        };
        sites(&lattice).map(term).sum()
    };
    let (by_v, by_m) = nested(&v, &parameter).gradient((&v, &parameter))?;
    let differences = model.differences(|v| expected(v, m));
    assert_field(&by_v, 1e-8, |x| differences.at(x));
    let unit = |entry| Matrix::from_fn(|i, j| f64::from((i, j) == entry));
    assert_near(
        by_m,
        Matrix::from_fn(|i, j| slope(|by| expected(&model, m + unit((i, j)) * by))),
        1e-8,
    );
    Ok(())
}
