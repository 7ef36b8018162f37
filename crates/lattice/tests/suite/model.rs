//! Fields as plain arrays on the host: the oracle of loops, and by differences of gradients.

use bytemuck::{cast_slice, cast_slice_mut};
use kerngrad_lattice::{Element, Field, Float, Lattice};

/// Coordinates, which may lie beyond the lattice.
pub type Point = [i32; 4];

pub fn step(mut point: Point, axis: usize, steps: i32) -> Point {
    point[axis] += steps;
    point
}

/// All of a field, on every rank.
#[derive(Clone)]
pub struct Model<T> {
    lattice: Lattice,
    elements: Vec<T>,
}

/// The sites of all ranks.
pub fn sites(lattice: &Lattice) -> impl Iterator<Item = Point> {
    (0..lattice.volume()).map(|mut number| {
        let mut point = [0; 4];
        for (at, extent) in point.iter_mut().zip(lattice.extents()) {
            (*at, number) = ((number % extent) as i32, number / extent);
        }
        point
    })
}

impl<T: Element> Model<T> {
    pub fn new(lattice: &Lattice, element: impl FnMut(Point) -> T) -> Self {
        Self { lattice: lattice.clone(), elements: sites(lattice).map(element).collect() }
    }

    pub fn at(&self, point: Point) -> T {
        let mut number = 0;
        for (axis, &extent) in self.lattice.extents().iter().enumerate().rev() {
            let wrapped = point[axis].rem_euclid(extent as i32);
            if wrapped != point[axis] && self.lattice.is_open(axis) {
                return T::zeroed();
            }
            number = number * extent + wrapped as usize;
        }
        self.elements[number]
    }

    pub fn field(&self) -> Field<T> {
        Field::from_fn(&self.lattice, |site| self.at(site.map(|it| it as i32))).unwrap()
    }
}

impl<T: Element<Real: Float>> Model<T> {
    /// Its numbers are uniform from −1 to 1.
    pub fn random(lattice: &Lattice, seed: u64) -> Self {
        let (mut model, mut random) =
            (Self::new(lattice, |_| T::zeroed()), fastrand::Rng::with_seed(seed));
        model.numbers().fill_with(|| T::Real::from_f64(2.0 * random.f64() - 1.0));
        model
    }

    fn numbers(&mut self) -> &mut [T::Real] {
        cast_slice_mut(&mut self.elements)
    }
}

impl<T: Element<Real = f64>> Model<T> {
    /// The derivative of `function` by each real and imaginary part.
    pub fn differences(&self, function: impl Fn(&Self) -> f64) -> Self {
        let mut gradient = self.clone();
        for (position, result) in gradient.numbers().iter_mut().enumerate() {
            *result = slope(|change| {
                let mut changed = self.clone();
                changed.numbers()[position] += change;
                function(&changed)
            });
        }
        gradient
    }
}

/// The derivative at zero, from five points.
pub fn slope(function: impl Fn(f64) -> f64) -> f64 {
    const H: f64 = 1e-4;
    (8.0 * (function(H) - function(-H)) - (function(2.0 * H) - function(-2.0 * H))) / (12.0 * H)
}

/// The tolerance is absolute for numbers up to one, and relative beyond.
pub fn is_near<T: Element<Real: Float>>(found: T, expected: T, tolerance: f64) -> bool {
    let pair = [found, expected];
    let (found, expected) =
        cast_slice::<T, T::Real>(&pair).split_at(size_of::<T>() / size_of::<T::Real>());
    found.iter().zip(expected).all(|(&found, &expected)| {
        let (found, expected): (f64, f64) = (found.into(), expected.into());
        (found - expected).abs() <= tolerance * expected.abs().max(1.0)
    })
}

#[track_caller]
pub fn assert_near<T: Element<Real: Float>>(found: T, expected: T, tolerance: f64) {
    assert!(is_near(found, expected, tolerance), "found {found:?}, expected {expected:?}");
}

#[track_caller]
pub fn assert_field<T: Element<Real: Float>>(
    field: &Field<T>,
    tolerance: f64,
    expected: impl Fn(Point) -> T,
) {
    compare(field, expected, |found, expected| is_near(found, expected, tolerance));
}

#[track_caller]
pub fn assert_exact<T: Element>(field: &Field<T>, expected: impl Fn(Point) -> T) {
    compare(field, expected, |found, expected| found == expected);
}

#[track_caller]
fn compare<T: Element>(
    field: &Field<T>,
    expected: impl Fn(Point) -> T,
    agree: impl Fn(T, T) -> bool,
) {
    let lattice = field.lattice();
    for (&found, site) in field.read().unwrap().iter().zip(lattice.local_sites()) {
        let expected = expected(site.map(|it| it as i32));
        assert!(
            agree(found, expected),
            "at {site:?} of {lattice:?}:\n   found {found:?}\nexpected {expected:?}"
        );
    }
}
