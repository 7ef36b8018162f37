//! Random fields. Each site has a stream of its own, so they depend on neither ranks nor layout.

use std::f64::consts::TAU;

use bytemuck::{Zeroable, cast_slice_mut};

use super::Field;
use crate::lattice::geometry::number;
use crate::{Element, Float, Lattice, Result};

impl<T: Element<Real: Float>> Field<T> {
    /// Independent normal numbers with mean 0 and variance 1, in each real and imaginary part.
    ///
    /// They depend only on the seed and the extents. Different seeds give independent fields.
    pub fn gaussian(lattice: &Lattice, seed: u64) -> Result<Self> {
        Self::random(lattice, seed, |stream| {
            let radius = (-2.0 * (1.0 - stream.uniform(53)).ln()).sqrt();
            radius * (TAU * stream.uniform(53)).cos()
        })
    }

    /// As [`gaussian`](Self::gaussian), but uniform from 0 up to, and without, 1.
    pub fn uniform(lattice: &Lattice, seed: u64) -> Result<Self> {
        let bits = if size_of::<T::Real>() == 4 { f32::MANTISSA_DIGITS } else { 53 };
        Self::random(lattice, seed, |stream| stream.uniform(bits))
    }

    fn random(lattice: &Lattice, seed: u64, draw: impl Fn(&mut Stream) -> f64) -> Result<Self> {
        let (key, extents) = (Stream(seed).next(), lattice.geometry().extents);
        Self::from_fn(lattice, |site| {
            let mut stream = Stream(mixed(key ^ number(site, extents) as u64));
            let mut element: [T; 1] = Zeroable::zeroed();
            cast_slice_mut(&mut element).fill_with(|| T::Real::from_f64(draw(&mut stream)));
            element[0]
        })
    }
}

/// SplitMix64, written out because a seed must give the same field in every release.
struct Stream(u64);

impl Stream {
    fn next(&mut self) -> u64 {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        mixed(self.0)
    }

    fn uniform(&mut self, bits: u32) -> f64 {
        (self.next() >> (64 - bits)) as f64 / (1_u64 << bits) as f64
    }
}

fn mixed(state: u64) -> u64 {
    let state = (state ^ (state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let state = (state ^ (state >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    state ^ (state >> 31)
}
