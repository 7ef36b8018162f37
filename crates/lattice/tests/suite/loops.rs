//! The arithmetic of loops. Each test is one kernel with many results, since builds take the time.

use std::array::from_fn;

use kerngrad::Target;
use kerngrad_lattice::{Complex, Expr, Field, Matrix, Result, Su3, Vector, each};

use crate::common::{builder, lattices};
use crate::gpu::assert_nvrtc_accepts;
use crate::model::{Model, assert_exact, assert_field};

type C64 = Complex<f64>;

#[test]
fn tensors_follow_the_hosts_algebra() -> Result<()> {
    for lattice in lattices(&[4, 3, 2]) {
        let [a, b] = [1, 2].map(|seed| Model::<Su3>::random(&lattice, seed));
        let v = Model::<Vector<C64, 3>>::random(&lattice, 3);
        let (left, right, vector) = (a.field(), b.field(), v.field());
        let mut m: [_; 4] = from_fn(|_| left.clone());
        let (mut w, mut numbers) = (vector.clone(), Field::<Vector<C64, 4>>::new(&lattice)?);
        let (z, shared) = (C64::new(0.3, -0.7), a.at([0; 4]));
        each!(lattice, |x| {
            m[0][x] = right[x];
            m[1][x] = left[x] * right[x].adjoint() - z * left[x] + 2.0;
            m[2][x] -= shared * vector[x].outer(w[x]) / 4.0;
            m[3][x][(0, 2)] = -right[x].transpose()[1][2].conj();
            w[x] = left[x] * w[x];
            let all =
                [left[x].trace(), vector[x].inner(w[x]), left[x].inner(right[x]), left[x].det()];
            numbers[x] = Expr::vector(|i| all[i]);
        })?;

        assert_exact(&m[0], |x| b.at(x));
        let two = Su3::identity() * C64::from(2.0);
        assert_field(&m[1], 1e-14, |x| a.at(x) * b.at(x).adjoint() - a.at(x) * z + two);
        let outer = |x| Matrix::from_fn(|i, j| v.at(x)[i] * v.at(x)[j].conj() / 4.0);
        assert_field(&m[2], 1e-14, |x| a.at(x) - shared * outer(x));
        assert_exact(&m[3], |x| {
            let mut changed = a.at(x);
            changed[(0, 2)] = -b.at(x)[(2, 1)].conj();
            changed
        });
        assert_field(&w, 1e-14, |x| a.at(x) * v.at(x));
        assert_field(&numbers, 1e-14, |x| {
            let (a, b, v) = (a.at(x), b.at(x), v.at(x));
            let diagonal = |j, by| (0..3).map(|i| a[(i, (j + by * i) % 3)]).product::<C64>();
            let det = (0..3).map(|j| diagonal(j, 1) - diagonal(j, 2)).sum();
            Vector([a.trace(), v.inner(a * v), (a.adjoint() * b).trace(), det])
        });
        assert_exact(&left, |x| a.at(x));
        assert_eq!(lattice.kernels().len(), 1);
    }
    Ok(())
}

/// The same tokens serve the loop and the host.
macro_rules! functions {
    ($a:expr, $b:expr) => {{
        let (a, b, above_one) = ($a, $b, $a * $a + 1.5);
        [
            above_one.sqrt(),
            a.cbrt(),
            a.hypot(b),
            above_one.powf(b),
            a.exp(),
            a.exp2(),
            a.exp_m1(),
            above_one.ln(),
            above_one.log2(),
            above_one.log10(),
            above_one.ln_1p(),
            a.sin(),
            a.cos(),
            a.tan(),
            a.asin(),
            a.acos(),
            a.atan(),
            a.atan2(b),
            a.sinh(),
            a.cosh(),
            a.tanh(),
            a.asinh(),
            above_one.acosh(),
            a.atanh(),
            (a * 4.0).floor(),
            (a * 4.0).ceil(),
            (a * 4.0).round(),
            (a * 4.0).trunc(),
            a.copysign(b),
            above_one.recip(),
            a.powi(5),
            above_one.powi(-2),
            a.powi(0),
            a.abs(),
            a.min(b),
            a.max(0.25),
            a.clamp(-0.5, 0.25),
            a % 0.375,
            a.rem_euclid(0.375),
            a / above_one - b,
            a.signum(),
        ]
    }};
}

#[test]
fn functions_are_rusts_in_both_precisions() -> Result<()> {
    for lattice in lattices(&[20]) {
        let [a, b] = [1, 2].map(|seed| Model::<f64>::random(&lattice, seed));
        let (first, second) = (a.field(), b.field());
        let mut double = Field::<Vector<f64, 41>>::new(&lattice)?;
        let mut single = Field::<Vector<f32, 41>>::new(&lattice)?;
        let mut complex = Field::<Vector<C64, 6>>::new(&lattice)?;
        each!(lattice, |x| {
            let (a, b) = (first[x], second[x]);
            let (narrow_a, narrow_b) = (a as f32, b as f32);
            let (wide, narrow) = (functions!(a, b), functions!(narrow_a, narrow_b));
            (double[x], single[x]) = (Expr::vector(|i| wide[i]), Expr::vector(|i| narrow[i]));
            let z = Expr::complex(a, b);
            let all =
                [z.exp(), z.ln(), z.sqrt(), a.cis() / z, 2.0 / z, Expr::complex(z.abs(), z.arg())];
            complex[x] = Expr::vector(|i| all[i]);
        })?;

        assert_nvrtc_accepts(&lattice);
        assert_field(&double, 1e-14, |x| Vector(functions!(a.at(x), b.at(x))));
        assert_field(&single, 1e-5, |x| Vector(functions!(a.at(x) as f32, b.at(x) as f32)));
        assert_field(&complex, 1e-14, |x| {
            let z = C64::new(a.at(x), b.at(x));
            Vector([
                z.exp(),
                z.ln(),
                z.sqrt(),
                C64::cis(z.re) / z,
                2.0 / z,
                C64::new(z.norm(), z.arg()),
            ])
        });
    }
    Ok(())
}

#[test]
fn integers_wrap_and_casts_saturate() -> Result<()> {
    const DIVIDENDS: [i32; 8] = [i32::MIN, i32::MAX, -7, 7, 0, 100, -100, 1];
    const DIVISORS: [i32; 8] = [-1, 2, 2, -2, 5, 33, -7, i32::MIN];
    const FLOATS: [f64; 8] = [f64::NAN, 1e30, -1e30, 2.9, -2.9, 0.0, 3e9, f64::INFINITY];
    for lattice in lattices(&[8]) {
        let [a, b] = [DIVIDENDS, DIVISORS].map(|all| Field::from_fn(&lattice, |[x, ..]| all[x]));
        let (a, b, floats) = (a?, b?, Field::from_fn(&lattice, |[x, ..]| FLOATS[x])?);
        let mut narrow = Field::<Vector<i32, 11>>::new(&lattice)?;
        let mut wide = Field::<Matrix<i64, 2>>::new(&lattice)?;
        each!(lattice, |x| {
            let (a, b) = (a[x], b[x]);
            let all = [
                a + b,
                a * b,
                -a,
                a / b,
                a % b,
                a.rem_euclid(b),
                (a << b) ^ (a >> b),
                !a & b | 4,
                a.abs().max(b),
                floats[x] as i32,
                (a < b) as i32,
            ];
            narrow[x] = Expr::vector(|i| all[i]);
            let m = Expr::matrix(|i, j| {
                [[a as i64, floats[x] as i64], [Expr::from(3), b as i64]][i][j]
            });
            wide[x] = m * Matrix([[1_i64, 0], [2, -1]]);
        })?;

        assert_nvrtc_accepts(&lattice);
        assert_exact(&narrow, |[x, ..]| {
            let (a, b, float) = (DIVIDENDS[x as usize], DIVISORS[x as usize], FLOATS[x as usize]);
            Vector([
                a.wrapping_add(b),
                a.wrapping_mul(b),
                a.wrapping_neg(),
                a.wrapping_div(b),
                a.wrapping_rem(b),
                a.wrapping_rem_euclid(b),
                a.wrapping_shl(b as u32) ^ a.wrapping_shr(b as u32),
                !a & b | 4,
                a.wrapping_abs().max(b),
                float as i32,
                (a < b).into(),
            ])
        });
        assert_exact(&wide, |[x, ..]| {
            let [a, b] = [DIVIDENDS, DIVISORS].map(|all| i64::from(all[x as usize]));
            let c = FLOATS[x as usize] as i64;
            Matrix([[a.wrapping_add(c.wrapping_mul(2)), c.wrapping_neg()], [3 + 2 * b, -b]])
        });
    }
    Ok(())
}

#[test]
fn a_captured_value_is_an_argument_and_a_captured_flag_picks_a_kernel() -> Result<()> {
    let lattice = builder(&[8]).build()?;
    let mut field = Field::from_fn(&lattice, |_| 1.0)?;
    for (factor, flips) in [(2.0, false), (3.0, false), (5.0, true), (7.0, false)] {
        each!(field.lattice(), |x| field[x] *= if flips { -field[x] } else { Expr::from(factor) })?;
    }
    assert_exact(&field, |_| -252.0);
    assert_eq!(lattice.kernels().len(), 2);
    Ok(())
}

#[test]
fn captured_values_may_exceed_what_a_kernel_takes_as_parameters() -> Result<()> {
    for lattice in lattices(&[4]) {
        let mut found = Field::<Vector<f64, 2>>::new(&lattice)?;
        for first in [2.5, 3.5] {
            let many = Vector::<f64, 130>::from_fn(|i| first + i as f64);
            let (single, int, long) = (first as f32 / 4.0, -7 * first as i32, -(1_i64 << 40));
            each!(lattice, |x| {
                let others = Expr::from(single) as f64 + (int * x.coordinate(0)) as f64;
                let all = [Expr::from(many).norm2(), others + Expr::from(long) as f64];
                found[x] = Expr::vector(|i| all[i]);
            })?;
            let others = |x| f64::from(single) + f64::from(int * x) + long as f64;
            assert_exact(&found, |[x, ..]| Vector([many.inner(many), others(x)]));
        }
        let [kernel] = &lattice.kernels()[..] else { panic!("new values need no new kernel") };
        assert!(kernel.parameters().len() < 10);
    }
    Ok(())
}

#[test]
fn numbers_scale_tensors_on_the_host_as_in_a_loop() {
    let mut m = 3.0 * Matrix::<C64, 2>::identity() / 2.0;
    m += C64::I * Matrix([[C64::ZERO, C64::ONE], [C64::ZERO; 2]]);
    m *= m;
    m /= C64::from(0.25);
    assert_eq!(m, Matrix([[9.0.into(), 12.0 * C64::I], [C64::ZERO, 9.0.into()]]));
    let mut v = 2 * Vector([3, 4]);
    v -= Vector([5, 3]) / 2;
    assert_eq!(v, Vector([4, 7]));
}

#[test]
fn the_kernel_prints_in_every_language_with_the_sources_names() -> Result<()> {
    let lattice = builder(&[4, 4]).build()?;
    let (links, mut moved) = (Field::<Su3>::new(&lattice)?, Field::<Su3>::new(&lattice)?);
    let gain = 0.3;
    each!(lattice, |x| {
        let staple = links[x] * links[x + 1];
        moved[x] = gain * staple * staple;
    })?;
    for target in [Target::OpenCl, Target::Cuda, Target::Sycl, Target::C, Target::Ir] {
        let source = lattice.kernels()[0].emit(target)?;
        for name in ["each_moved", "links", "gain", "staple"] {
            assert!(source.contains(name), "no `{name}` in:\n{source}");
        }
    }
    Ok(())
}

#[test]
fn fields_may_have_the_names_of_keywords_and_built_ins() -> Result<()> {
    for lattice in lattices(&[4]) {
        let one = Field::from_fn(&lattice, |_| 1.0_f32)?;
        let (float, sin, r#type, λ, site_blocks) =
            (&one, one.clone(), one.clone(), one.clone(), one.clone());
        let mut kernel = one.clone();
        each!(lattice, |x| kernel[x] =
            float[x] + sin[x].sin() + r#type[x] + λ[x] + site_blocks[x])?;
        assert_field(&kernel, 1e-6, |_| 4.0 + 1.0_f32.sin());
    }
    Ok(())
}
