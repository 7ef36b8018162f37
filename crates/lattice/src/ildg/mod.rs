//! SU(3) gauge configurations in the format of the International Lattice Data Grid.
//!
//! Axes 0 to 3 are the file's x, y, z and t, and `links[mu]` points along axis `mu`.
//!
//! ```
//! use kerngrad_lattice::{Field, Lattice, Su3, ildg};
//!
//! # let folder = tempfile::tempdir().unwrap();
//! # let path = folder.path().join("unit.lime");
//! let lattice = Lattice::new([4, 4, 4, 8])?;
//! let unit = Field::from_fn(&lattice, |_| Su3::<f64>::identity())?;
//! ildg::write(&path, &[(); 4].map(|()| unit.clone()))?;
//!
//! let file = ildg::Reader::open(&path)?;
//! assert_eq!((file.extents(), file.precision()), ([4, 4, 4, 8], 64));
//! let links: [Field<Su3<f32>>; 4] = file.read(&lattice)?;
//! assert_eq!(links[3].get([1, 2, 3, 7])?, Su3::identity());
//! # Ok::<(), kerngrad_lattice::Error>(())
//! ```

mod checksum;
mod contents;
mod format;
mod lime;
mod reader;
mod writer;

use std::path::Path;

pub use reader::Reader;
pub use writer::Writer;

use crate::{Field, Float, Lattice, Result, Su3};

/// Reads the file's links onto a lattice of its extents. Short for [`Reader::read`].
pub fn read<R: Float>(path: impl AsRef<Path>, lattice: &Lattice) -> Result<[Field<Su3<R>>; 4]> {
    lattice.ranks().agree(Reader::open(path))?.read(lattice)
}

/// Writes the links in their own precision. Short for [`Writer::write`].
pub fn write<R: Float>(path: impl AsRef<Path>, links: &[Field<Su3<R>>; 4]) -> Result<()> {
    Writer::new().write(path, links)
}
