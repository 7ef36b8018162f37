//! Neighbours, across every kind of boundary.

use kerngrad_lattice::{Expr, Field, Lattice, Matrix, Result, Vector, each};

use crate::common::{builder, builders, lattices};
use crate::model::{Model, Point, assert_exact, assert_field, step};

fn reads_the_right_neighbours(lattice: &Lattice) -> Result<()> {
    let last = lattice.dimensions() - 1;
    let labels = Model::new(lattice, |[x, y, z, t]| 1 + x + 100 * (y + 100 * (z + 100 * t)));
    let (label, mut found) = (labels.field(), Field::<Vector<i32, 8>>::new(lattice)?);
    each!(lattice, |x| {
        let (corner, far) = (x + 0 - last - last, x + [-3]);
        let all = [
            label[x + 0],
            label[x - last],
            label[corner],
            label[far],
            label[x.step(last, 41)],
            far.coordinate(0),
            corner.is_inside() as i32,
            x.parity(),
        ];
        found[x] = Expr::vector(|i| all[i]);
    })?;
    assert_exact(&found, |x| {
        let (corner, far) = (step(step(x, 0, 1), last, -2), step(x, 0, -3));
        let sites = [step(x, 0, 1), step(x, last, -1), corner, far, step(x, last, 41)];
        let [a, b, c, d, e] = sites.map(|site| labels.at(site));
        let wrapped = far[0].rem_euclid(lattice.extents()[0] as i32);
        let coordinate = if lattice.is_open(0) { far[0] } else { wrapped };
        Vector([a, b, c, d, e, coordinate, (c != 0).into(), x.iter().sum::<i32>() % 2])
    });
    Ok(())
}

#[test]
fn neighbours_wrap_or_are_zero_on_every_device() -> Result<()> {
    builders(&[4, 3, 2, 6])
        .into_iter()
        .try_for_each(|it| reads_the_right_neighbours(&it.open(3).build()?))
}

#[test]
fn neighbours_do_not_depend_on_the_dimensions_or_the_layout() -> Result<()> {
    let all = [
        builder(&[4]),
        builder(&[100]).open(0),
        builder(&[8, 8]),
        builder(&[8, 8]).simd_grid([1, 1]),
        builder(&[8, 8]).simd_grid([1, 2]),
        builder(&[12, 5, 1]).open(0),
        builder(&[4, 6, 2, 8]),
        builder(&[12, 16]).open(1),
    ];
    all.into_iter().try_for_each(|it| reads_the_right_neighbours(&it.build()?))
}

#[test]
fn numbers_of_every_size_cross_the_parts_of_a_full_simd_grid() -> Result<()> {
    let lattice = builder(&[12, 16]).build()?;
    let label = |[x, y, ..]: Point| x.rem_euclid(12) + 100 * y.rem_euclid(16);
    let mut floats = Field::from_fn(&lattice, |x| label(x.map(|it| it as i32)) as f32)?;
    let mut longs = Field::from_fn(&lattice, |x| -(label(x.map(|it| it as i32)) as i64) << 33)?;
    let (old_floats, old_longs) = (floats.clone(), longs.clone());
    each!(lattice, |x| {
        floats[x] = old_floats[x + [5, -1]];
        longs[x] = old_longs[x + [-1, 7]];
    })?;
    assert_exact(&floats, |[x, y, ..]| label([x + 5, y - 1, 0, 0]) as f32);
    assert_exact(&longs, |[x, y, ..]| -i64::from(label([x - 1, y + 7, 0, 0])) << 33);
    Ok(())
}

#[test]
fn transport_multiplies_the_links_of_a_path() -> Result<()> {
    for lattice in lattices(&[4, 5]) {
        let u = [1, 2].map(|seed| Model::<Matrix<f32, 2>>::random(&lattice, seed));
        let (links, mut loops) = (u.each_ref().map(Model::field), u[0].field());
        each!(lattice, |x| loops[x] = x.transport(&links, [(0, 2), (1, 1), (0, -2), (1, -1)]))?;
        assert_field(&loops, 1e-5, |[x, y, ..]: Point| {
            let link = |mu: usize, dx, dy| u[mu].at([x + dx, y + dy, 0, 0]);
            let back = link(1, 0, 0) * link(0, 0, 1) * link(0, 1, 1);
            link(0, 0, 0) * link(0, 1, 0) * link(1, 2, 0) * back.adjoint()
        });
    }
    Ok(())
}

#[test]
fn a_clone_lets_a_field_be_shifted_in_place() -> Result<()> {
    let lattice = builder(&[40]).build()?;
    let mut field = Field::from_fn(&lattice, |[x, ..]| x as i32)?;
    for _ in 0..3 {
        let before = field.clone();
        each!(lattice, |x| field[x] += before[x + 0])?;
    }
    assert_exact(&field, |[x, ..]| (0..).zip([1, 3, 3, 1]).map(|(k, n)| n * ((x + k) % 40)).sum());
    Ok(())
}
