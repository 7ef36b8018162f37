//! The slots of each site's neighbours, and the blocks that need no ghost cells.

use kerngrad::Buffer;
use rustc_hash::FxHashMap;

use super::code::ROWS;
use super::tables::Ghosts;
use super::{Offset, indexable};
use crate::{Lattice, Result};

/// A neighbour's slot is a base for the block, plus the lane's entry in a pattern. Few patterns
/// occur, so the tables cost half a byte or less for each site and offset.
pub(super) struct Stencil {
    /// For each block and offset, the base and the start of the pattern.
    pub links: Buffer<[i32; 2]>,
    pub patterns: Buffer<i32>,
    pub interior: Blocks,
    pub boundary: Blocks,
}

pub(super) struct Blocks {
    /// Filled up to whole work-groups.
    pub list: Buffer<i32>,
    pub count: usize,
}

impl Stencil {
    pub fn new(lattice: &Lattice, ghosts: &mut Ghosts, offsets: &[Offset]) -> Result<Self> {
        let (geometry, lanes) = (lattice.geometry(), lattice.lanes());
        let zeros = geometry.blocks() * lanes;
        let link_count = indexable("a table of neighbours", geometry.blocks() * offsets.len())?;
        let mut sites = vec![None; if offsets.is_empty() { 0 } else { zeros }];
        if !offsets.is_empty() {
            let own = lattice.local_sites().zip(lattice.slots());
            own.for_each(|(site, &slot)| sites[slot as usize] = Some(site));
        }
        let mut links = vec![[0; 2]; link_count];
        let (mut patterns, mut starts) = (Vec::new(), FxHashMap::default());
        let mut needs_ghosts = vec![false; geometry.blocks()];
        for (link, offset) in offsets.iter().enumerate() {
            for (block, sites) in sites.chunks(lanes).enumerate() {
                let slots = sites.iter().enumerate().map(|(lane, site)| {
                    match site.and_then(|site| geometry.neighbour(site, offset.map(i64::from))) {
                        None => zeros + lane,
                        Some(site) if geometry.owner(site) == geometry.rank => geometry.slot(site),
                        Some(site) => {
                            needs_ghosts[block] = true;
                            ghosts.slot(geometry, site)
                        }
                    }
                });
                // A slot past 32 bits wraps here, but no field of that size can be made.
                let mut pattern = Vec::from_iter(slots.map(|slot| slot as i32));
                let base = pattern[0];
                pattern.iter_mut().for_each(|slot| *slot = slot.wrapping_sub(base));
                let start = *starts.entry(pattern).or_insert_with_key(|pattern| {
                    patterns.extend_from_slice(pattern);
                    (patterns.len() - lanes) as i32
                });
                links[block * offsets.len() + link] = [base, start];
            }
        }
        indexable("a table of neighbours", patterns.len())?;
        let queue = lattice.queue();
        let blocks = |wanted| {
            let blocks = (0..).zip(&needs_ghosts).filter(|(_, needs)| **needs == wanted);
            let mut list = Vec::from_iter(blocks.map(|(block, _)| block));
            let count = list.len();
            list.resize(count.next_multiple_of(ROWS), 0);
            queue.upload(&list).map(|list| Blocks { list, count })
        };
        let (links, patterns) = (queue.upload(&links)?, queue.upload(&patterns)?);
        Ok(Self { links, patterns, interior: blocks(false)?, boundary: blocks(true)? })
    }
}
