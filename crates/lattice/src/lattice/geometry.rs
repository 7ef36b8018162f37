//! Where each site lives: on which rank, and in which slot there.
//!
//! A rank's box is cut by the SIMD grid into equal parts, and the sites at the same position in
//! every part take consecutive *slots*. A step to a neighbour then moves whole runs of slots, and
//! permutes them only where it leaves a part. Each `lanes` slots are a *block*, which memory holds
//! component by component.
//!
//! After the blocks of the rank's own sites comes one that is always zero, which stands for all
//! that lies beyond an open boundary. Ghost cells follow it.

use std::array::from_fn;

use crate::site::Offset;

/// A position or a size. Axes that the lattice lacks have position 0 and size 1.
pub(crate) type Point = [usize; 4];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Geometry {
    pub dimensions: usize,
    pub extents: Point,
    pub open: [bool; 4],
    pub rank_grid: Point,
    pub simd_grid: Point,
    pub lanes: usize,
    /// Whether kernels load a neighbouring block whole, and then permute its lanes.
    pub permutes: bool,
    pub rank: usize,
    /// The size of each rank's box.
    pub local: Point,
}

pub(crate) fn volume(size: Point) -> usize {
    size.iter().product()
}

/// The number of `point` within `size`, with axis 0 fastest.
pub(crate) fn number(point: Point, size: Point) -> usize {
    point[0] + size[0] * (point[1] + size[1] * (point[2] + size[2] * point[3]))
}

/// The inverse of [`number`].
pub(crate) fn point(number: usize, [x, y, z, _]: Point) -> Point {
    [number % x, number / x % y, number / (x * y) % z, number / (x * y * z)]
}

pub(crate) fn divided(size: Point, grid: Point) -> Point {
    from_fn(|axis| size[axis] / grid[axis])
}

fn remainder(site: Point, size: Point) -> Point {
    from_fn(|axis| site[axis] % size[axis])
}

impl Geometry {
    /// The number of sites on each rank.
    pub fn sites(&self) -> usize {
        volume(self.local)
    }

    /// The number of blocks that hold them, which is also the number of the block of zeros.
    pub fn blocks(&self) -> usize {
        self.sites().div_ceil(self.lanes)
    }

    /// The first site of a rank's box.
    pub fn origin(&self, rank: usize) -> Point {
        let position = point(rank, self.rank_grid);
        from_fn(|axis| position[axis] * self.local[axis])
    }

    /// The sites of this rank, in the order of its views.
    pub fn own_sites(&self) -> impl ExactSizeIterator<Item = Point> + use<> {
        let (origin, local) = (self.origin(self.rank), self.local);
        (0..self.sites()).map(move |index| {
            let within = point(index, local);
            from_fn(|axis| origin[axis] + within[axis])
        })
    }

    pub fn owner(&self, site: Point) -> usize {
        number(divided(site, self.local), self.rank_grid)
    }

    /// The position of a site in its owner's views.
    pub fn index(&self, site: Point) -> usize {
        number(remainder(site, self.local), self.local)
    }

    /// The slot of a site on its owner.
    pub fn slot(&self, site: Point) -> usize {
        let (within, part) = (remainder(site, self.local), divided(self.local, self.simd_grid));
        number(remainder(within, part), part) * volume(self.simd_grid)
            + number(divided(within, part), self.simd_grid)
    }

    /// The site at `offset` from another, unless that is beyond an open boundary.
    pub fn neighbour(&self, mut site: Point, offset: [i64; 4]) -> Option<Point> {
        for axis in (0..4).filter(|&axis| offset[axis] != 0) {
            let (moved, extent) = (site[axis] as i64 + offset[axis], self.extents[axis] as i64);
            if self.open[axis] && !(0..extent).contains(&moved) {
                return None;
            }
            site[axis] = moved.rem_euclid(extent) as usize;
        }
        Some(site)
    }

    /// Whether the neighbours of each block's sites, at `offset`, are the sites of one block.
    pub fn keeps_blocks(&self, offset: Offset) -> bool {
        let meets_boundary = (0..4).any(|axis| offset[axis] != 0 && self.open[axis]);
        volume(self.simd_grid) == self.lanes && !meets_boundary && !self.crosses_ranks(offset)
    }

    /// Whether `offset` can lead from one part of the SIMD grid to another.
    pub fn crosses_parts(&self, offset: Offset) -> bool {
        (0..4).any(|axis| offset[axis] != 0 && self.simd_grid[axis] > 1)
    }

    /// Whether `offset` runs along an axis that ranks divide. All ranks agree on this.
    pub fn crosses_ranks(&self, offset: Offset) -> bool {
        (0..4).any(|axis| offset[axis] != 0 && self.rank_grid[axis] > 1)
    }
}
