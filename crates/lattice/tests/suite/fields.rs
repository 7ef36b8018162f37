//! Lattices, fields and their views.

use kerngrad_lattice::{Complex, ErrorKind, Field, Lattice, LatticeBuilder, Matrix, Su3};
use kerngrad_lattice::{Expr, Site, Vector, each, sum};

use crate::common::{builder, lattices};

#[test]
fn views_follow_the_local_sites() {
    for lattice in lattices(&[4, 3, 2]) {
        let label = |[x, y, z, t]: [usize; 4]| (x + 10 * y + 100 * z + 1000 * t) as i32;
        let mut field = Field::from_fn(&lattice, label).unwrap();
        assert!(field.read().unwrap().iter().copied().eq(lattice.local_sites().map(label)));

        let before = field.clone();
        field.read_write().unwrap().iter_mut().for_each(|it| *it += 1);
        field.set([0, 2, 1], -5).unwrap();
        assert_eq!([[3, 2, 1], [0, 2, 1]].map(|at| field.get(at).unwrap()), [124, -5]);
        assert_eq!(before.get([3, 2, 1]).unwrap(), 123);
        assert!(field.write().unwrap().iter().all(|&it| it == 0));
    }
}

#[test]
fn wrong_descriptions_are_refused() {
    let refusal = |builder: LatticeBuilder| {
        let error = builder.build().unwrap_err();
        assert_eq!((error.kind(), error.location().unwrap().file()), (ErrorKind::Usage, file!()));
        error.message().to_owned()
    };
    for (builder, message) in [
        (builder(&[]), "there is no lattice with the extents []"),
        (builder(&[4, 0]), "there is no lattice with the extents [4, 0]"),
        (builder(&[2; 5]), "there is no lattice with the extents [2, 2, 2, 2, 2]"),
        (builder(&[usize::MAX, 4]), "is too large"),
        (builder(&[1 << 20, 1 << 20]), "is too large"),
        (builder(&[4, 4]).open(2), "the lattice [4, 4] has no axis 2"),
        (builder(&[4, 6]).rank_grid([1, 4]), "does not divide the lattice [4, 6] along axis 1"),
        (builder(&[4, 6]).rank_grid([0, 1]), "does not divide the lattice [4, 6] along axis 0"),
        (builder(&[4, 6]).rank_grid([1, 3]), "the rank grid [1, 3] is for 3 ranks"),
        (builder(&[4, 6]).rank_grid([1]), "has 1 axes, and the lattice has 2"),
        (builder(&[4, 4]).simd_grid([3, 1]), "the SIMD grid [3, 1] does not divide a rank's box"),
    ] {
        let found = refusal(builder);
        assert!(found.contains(message), "{found}");
    }
}

#[test]
fn wrong_sites_and_sizes_are_refused() {
    let lattice = builder(&[4, 4]).build().unwrap();
    let mut field = Field::<f32>::new(&lattice).unwrap();
    for site in [&[4, 0][..], &[1], &[0, 0, 1], &[0; 5]] {
        let message = format!("the lattice [4, 4] has no site {site:?}");
        assert_eq!(field.get(site).unwrap_err().message(), message);
        assert_eq!(field.set(site, 1.0).unwrap_err().message(), message);
    }
    assert!(Field::<Matrix<f32, 0>>::new(&lattice).unwrap_err().message().contains("size zero"));
    let vast = builder(&[1 << 15, 1 << 15]).build().unwrap();
    assert!(Field::<Su3>::new(&vast).unwrap_err().message().contains("too large for a rank"));
}

#[test]
fn random_fields_depend_on_neither_ranks_nor_layout() {
    let spread = builder(&[8, 4]).build().unwrap();
    let alone = Lattice::builder([8, 4]).queue(spread.queue()).simd_grid([1, 2]).build().unwrap();
    let [a, b] = [&spread, &alone].map(|it| Field::<Complex<f64>>::gaussian(it, 7).unwrap());
    for site in alone.local_sites() {
        assert_eq!(a.get(site).unwrap(), b.get(site).unwrap());
    }
}

#[test]
fn random_fields_have_their_moments() {
    let lattice = Lattice::builder([200, 200]).build().unwrap();
    let mean = |terms: Vec<f64>| terms.iter().sum::<f64>() / terms.len() as f64;
    let [a, b] = [0, 1].map(|seed| Field::<f64>::gaussian(&lattice, seed).unwrap());
    let (a, b) = (a.read().unwrap(), b.read().unwrap());
    // The bounds are four standard errors.
    for (power, moment, bound) in [(1, 0.0, 0.02), (2, 1.0, 0.029), (4, 3.0, 0.2)] {
        assert!((mean(a.iter().map(|x| x.powi(power)).collect()) - moment).abs() < bound);
    }
    for other in [&a[1..], &b[..], &b[1..]] {
        assert!(mean(a.iter().zip(other).map(|(x, y)| x * y).collect()).abs() < 0.02);
    }
    let uniform = Field::<f32>::uniform(&lattice, 0).unwrap();
    let uniform = Vec::from_iter(uniform.read().unwrap().iter().map(|&x| f64::from(x)));
    assert!(uniform.iter().all(|x| (0.0..1.0).contains(x)));
    assert!((mean(uniform) - 0.5).abs() < 0.006);
}

#[test]
fn matrices_become_special_unitary() {
    let field = Field::<Su3>::gaussian(&builder(&[8, 8]).build().unwrap(), 3).unwrap();
    for u in field.read().unwrap().iter().map(|m| m.special_unitary()) {
        let defect = u * u.adjoint() - Su3::identity();
        assert!((defect * defect.adjoint()).trace().re < 1e-29);
        let minor = |j: usize, k: usize| u[(1, j)] * u[(2, k)] - u[(1, k)] * u[(2, j)];
        let det: Complex<f64> = (0..3).map(|i| u[(0, i)] * minor((i + 1) % 3, (i + 2) % 3)).sum();
        assert!((det - 1.0).norm() < 1e-14);
    }
}

/// The `cpu` device writes an output of 32 MiB or more past its caches.
#[test]
fn a_field_larger_than_the_caches_is_written_whole() {
    let lattice = builder(&[512, 1024]).build().unwrap();
    let mut field = Field::<Vector<i64, 9>>::new(&lattice).unwrap();
    let entry =
        |x: Site, i| ((x.coordinate(0) + 512 * x.coordinate(1)) * 9 + i as i32).cast::<i64>();
    each!(lattice, |x| field[x] = Expr::vector(|i| entry(x, i))).unwrap();
    let wrong = sum!(lattice, |x| (field[x] - Expr::vector(|i| entry(x, i))).norm2());
    let count = 9 * lattice.volume() as i64;
    let total: i64 = field.sum().value().unwrap().0.iter().sum();
    assert_eq!((wrong.value().unwrap(), total), (0, count * (count - 1) / 2));
}
