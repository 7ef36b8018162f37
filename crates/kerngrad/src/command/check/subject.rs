//! A function's arguments and its claimed derivative, as the check sees them.

use kerngrad::{Differences, Numbers, Result, Scalar};

/// The floating-point numbers of one argument, in the kernel's own types.
#[derive(Clone)]
pub struct Variable {
    pub numbers: Numbers,
    /// Those to check: all, unless a seed was given with zeros in it.
    pub selected: Vec<bool>,
}

impl Variable {
    /// The inputs and the outputs at the base point.
    pub fn all_of(differences: &Differences) -> [Vec<Self>; 2] {
        let new =
            |it: &Numbers| Self { numbers: it.clone(), selected: vec![true; it.values.len()] };
        [differences.inputs(), differences.outputs()].map(|all| all.iter().map(new).collect())
    }

    pub fn len(&self) -> usize {
        self.selected.len()
    }

    /// The numbers that are selected and finite.
    pub fn usable(&self) -> impl Iterator<Item = usize> {
        (0..self.len()).filter(|&at| self.selected[at] && self.numbers.values[at].is_finite())
    }

    /// Leaves out the numbers that are others in `theirs`, as when atomics hand out their places.
    pub fn keep_common(&mut self, ours: &Numbers, theirs: &Numbers) {
        let tolerance = self.tolerance();
        for ((is_selected, a), b) in self.selected.iter_mut().zip(&ours.values).zip(&theirs.values)
        {
            *is_selected &= (a - b).abs() <= tolerance * a.abs();
        }
    }

    /// The relative error that a right derivative may have from its own rounding.
    pub fn tolerance(&self) -> f64 {
        self.by_type(1e-2, 1e-3, 1e-6)
    }

    /// The share of an output's size that a derivative which should vanish may keep by rounding.
    pub fn residue(&self) -> f64 {
        128.0 * self.by_type(half::f16::EPSILON.into(), f32::EPSILON.into(), f64::EPSILON)
    }

    fn by_type(&self, half: f64, float: f64, double: f64) -> f64 {
        match self.numbers.scalar {
            Scalar::F16 => half,
            Scalar::F32 => float,
            _ => double,
        }
    }
}

/// Numbers that are not zero, each with its index among all the inputs or all the outputs joined.
pub type Sparse = [(usize, f64)];

/// A derivative, as the linear map that it claims to be.
pub trait Subject {
    /// Whether it takes tangents of the inputs, and not cotangents of the outputs.
    fn is_forward(&self) -> bool;

    /// Whether it says only what each input does to the output of the same index.
    fn is_diagonal(&self) -> bool {
        false
    }

    /// All its results, joined.
    fn apply(&mut self, seed: &Sparse) -> Result<Vec<f64>>;

    /// The outputs that its seeds belong to, if it has kept one run of the kernel.
    fn recorded(&self) -> &[Numbers] {
        &[]
    }
}
