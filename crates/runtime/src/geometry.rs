//! The shape of a launch.

use std::fmt;

use crate::{DeviceInfo, Error, Result};

/// The work-items in a group, where the caller leaves the choice open.
const PREFERRED_GROUP_SIZE: u64 = 256;

/// Global and local sizes in work-items, for CUDA too. The latter divide the former.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Geometry {
    dimensions: usize,
    global: [u64; 3],
    local: [u64; 3],
}

impl Geometry {
    /// Takes one to three dimensions, and refuses groups that are empty or do not divide `global`.
    /// A device's limits are checked only at a launch.
    pub fn new(global: &[u64], local: &[u64]) -> Result<Self> {
        let dimensions = global.len();
        let problem = if !(1..=3).contains(&dimensions) {
            "a launch has one to three dimensions"
        } else if local.len() != dimensions {
            "they must have as many dimensions as each other"
        } else if local.contains(&0) {
            "a work-group cannot be empty"
        } else if global.iter().zip(local).any(|(global, local)| global % local != 0) {
            "the global size must be a multiple of the local size"
        } else if isize::try_from(product(global)).is_err() {
            "there are too many work-items to count"
        } else {
            return Ok(Self { dimensions, global: padded(global), local: padded(local) });
        };
        Err(Error::Invalid(format!("global size {global:?} and local size {local:?}: {problem}")))
    }

    /// Chooses the largest groups of up to 256 work-items that divide `global`, widest first.
    pub fn with_default_groups(global: &[u64], device: &DeviceInfo) -> Result<Self> {
        let mut room = PREFERRED_GROUP_SIZE.min(device.max_group_size);
        let choose = |(global, widest): (&u64, u64)| {
            let size = (1..=room.min(widest)).rfind(|size| global % size == 0).unwrap_or(1);
            room /= size;
            size
        };
        let local: Vec<u64> = global.iter().zip(device.max_group_shape).map(choose).collect();
        Self::new(global, &local)
    }

    /// One, two or three: what `get_work_dim` gives.
    pub fn dimensions(&self) -> usize {
        self.dimensions
    }

    /// One in the dimensions that the launch does not have.
    pub fn global(&self) -> [u64; 3] {
        self.global
    }

    /// One in the dimensions that the launch does not have.
    pub fn local(&self) -> [u64; 3] {
        self.local
    }

    pub(crate) fn groups(&self) -> [u64; 3] {
        std::array::from_fn(|axis| self.global[axis] / self.local[axis])
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.global.contains(&0)
    }

    pub(crate) fn check_fits(&self, device: &DeviceInfo) -> Result<()> {
        let (total, shape) = (device.max_group_size, device.max_group_shape);
        if product(&self.local) <= total && self.local.iter().zip(&shape).all(|(a, b)| a <= b) {
            return Ok(());
        }
        Err(Error::Driver(format!(
            "cannot launch {self}: the device's work-groups hold at most {total} work-items, \
             and at most {shape:?} along each dimension; use a smaller local size"
        )))
    }
}

impl fmt::Display for Geometry {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (global, local) = (&self.global[..self.dimensions], &self.local[..self.dimensions]);
        write!(f, "{global:?} work-items in groups of {local:?}")
    }
}

fn padded(sizes: &[u64]) -> [u64; 3] {
    std::array::from_fn(|axis| sizes.get(axis).copied().unwrap_or(1))
}

fn product(sizes: &[u64]) -> u64 {
    sizes.iter().fold(1, |product, &size| product.saturating_mul(size))
}
