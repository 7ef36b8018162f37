//! Chooses and checks the grids that divide a lattice.

use std::cmp::Reverse;

use super::geometry::{Point, divided, volume};
use crate::{Error, Result};

/// The grid of so many ranks whose boxes have the least surface, dividing later axes first.
pub(super) fn for_ranks(extents: Point, ranks: usize) -> Option<Point> {
    let mut grids = vec![[1; 4]];
    for (axis, extent) in extents.into_iter().enumerate() {
        let parts = Vec::from_iter((1..=ranks).filter(|&parts| extent.is_multiple_of(parts)));
        let refined = grids.into_iter().flat_map(|grid| {
            parts.iter().map(move |&parts| {
                let mut grid = grid;
                grid[axis] = parts;
                grid
            })
        });
        grids = refined.filter(|&grid| ranks.is_multiple_of(volume(grid))).collect();
    }
    let surface = |grid: Point| {
        let local = divided(extents, grid);
        let faces = (0..4).filter(|&axis| grid[axis] > 1).map(|axis| volume(local) / local[axis]);
        faces.sum::<usize>()
    };
    grids.into_iter().filter(|&grid| volume(grid) == ranks).min_by_key(|&it| (surface(it), it))
}

/// Halves the longest axis, so that few steps permute the lanes.
pub(super) fn for_vectors(local: Point, rank_grid: Point, lanes: usize) -> Point {
    halved(local, rank_grid, lanes, |part, axis| Reverse((part[axis], axis)))
}

/// Halves the fastest axis. A warp permutes its lanes for nothing, but parts along a slow axis would
/// multiply the memory that passes through the cache between two reads of a site.
pub(super) fn for_warps(local: Point, rank_grid: Point, lanes: usize) -> Point {
    halved(local, rank_grid, lanes, |_, axis| axis)
}

/// Halves the axis of the least `order` until the lanes are filled.
///
/// Axes that ranks divide come last: there, each halving doubles the blocks that wait for ghosts.
fn halved<K: Ord>(
    local: Point,
    rank_grid: Point,
    lanes: usize,
    order: impl Fn(Point, usize) -> K,
) -> Point {
    let mut grid = [1; 4];
    while volume(grid) < lanes {
        let part = divided(local, grid);
        let even = (0..4).filter(|&axis| part[axis].is_multiple_of(2));
        let Some(axis) = even.min_by_key(|&it| (rank_grid[it] > 1, order(part, it))) else { break };
        grid[axis] *= 2;
    }
    grid
}

/// Pads the user's `grid`, which must divide `size`. The names are for messages.
pub(super) fn given(name: &str, grid: &[usize], whole: &str, size: &[usize]) -> Result<Point> {
    if grid.len() != size.len() {
        return Err(Error::usage(format!(
            "the {name} {grid:?} has {} axes, and the lattice has {}",
            grid.len(),
            size.len()
        )));
    }
    match (0..size.len()).find(|&axis| !size[axis].is_multiple_of(grid[axis])) {
        None => Ok(padded(grid, 1)),
        Some(axis) => Err(Error::usage(format!(
            "the {name} {grid:?} does not divide {whole} {size:?} along axis {axis}"
        ))
        .with_help(format!("give a divisor of {} there, or leave the grid out", size[axis]))),
    }
}

pub(super) fn padded(axes: &[usize], filler: usize) -> Point {
    std::array::from_fn(|axis| axes.get(axis).copied().unwrap_or(filler))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn ranks_get_the_least_surface() {
        assert_eq!(for_ranks([8, 8, 8, 8], 2), Some([1, 1, 1, 2]));
        assert_eq!(for_ranks([32, 4, 4, 4], 4), Some([4, 1, 1, 1]));
        assert_eq!(for_ranks([9, 4, 1, 1], 6), Some([3, 2, 1, 1]));
        assert_eq!(for_ranks([5, 7, 1, 1], 2), None);
    }

    #[test]
    fn lanes_avoid_the_axes_of_ranks() {
        assert_eq!(for_vectors([8, 8, 8, 8], [1; 4], 16), [2, 2, 2, 2]);
        assert_eq!(for_vectors([8, 8, 8, 8], [1, 1, 1, 2], 16), [2, 2, 4, 1]);
        assert_eq!(for_vectors([6, 5, 1, 1], [1; 4], 16), [2, 1, 1, 1]);
        assert_eq!(for_warps([8, 8, 8, 8], [2, 1, 1, 1], 32), [1, 8, 4, 1]);
    }

    #[test]
    fn a_warp_lies_along_the_fastest_axes() {
        assert_eq!(for_warps([32; 4], [1; 4], 32), [32, 1, 1, 1]);
        assert_eq!(for_warps([24, 24, 24, 48], [1; 4], 32), [8, 4, 1, 1]);
    }
}
