//! Reads a configuration: each rank takes its own rows from the file.

use std::fmt;
use std::fs::File;
use std::io::{self, BufReader, Cursor, Read, Seek};
use std::path::Path;

use super::checksum::Checksum;
use super::contents::Contents;
use super::lime::{Input, fault};
use crate::lattice::geometry::number;
use crate::{Error, ErrorKind, Field, Float, Lattice, Result, Su3};

/// How far from one `U U†` may be, in a file that has no checksum. `f32` comes to about 1e-6.
const UNITARITY: f64 = 1e-4;

/// An ILDG file whose records have been checked, but whose links are not yet read.
pub struct Reader<'a> {
    name: String,
    input: Box<dyn Input + 'a>,
    contents: Contents,
}

impl<'a> Reader<'a> {
    /// Opens a file. With several ranks, each must be able to see it.
    pub fn open(path: impl AsRef<Path>) -> Result<Self> {
        let name = format!("`{}`", path.as_ref().display());
        let file = File::open(path).map_err(|cause| unreadable(&name, &cause))?;
        Self::new(name, Box::new(file))
    }

    /// Opens the contents of a file.
    pub fn from_bytes(bytes: &'a [u8]) -> Result<Self> {
        Self::new("these bytes".into(), Box::new(Cursor::new(bytes)))
    }

    fn new(name: String, mut input: Box<dyn Input + 'a>) -> Result<Self> {
        let contents = Contents::of(&mut *input).map_err(|cause| unreadable(&name, &cause))?;
        Ok(Self { name, input, contents })
    }

    /// The extents of its lattice, in x, y, z and t.
    pub fn extents(&self) -> [usize; 4] {
        self.contents.format.extents
    }

    /// The bits of each number in the file: 32 or 64.
    pub fn precision(&self) -> u32 {
        self.contents.format.precision
    }

    /// The name under which the data grid knows the configuration, if the file gives one.
    pub fn logical_name(&self) -> Option<&str> {
        self.contents.logical_name.as_deref().filter(|name| !name.is_empty())
    }

    /// Reads the links onto a lattice of the file's extents, in either precision.
    ///
    /// They must match the file's SciDAC checksum. If it has none, they must be unitary.
    pub fn read<R: Float>(mut self, lattice: &Lattice) -> Result<[Field<Su3<R>>; 4]> {
        let (links, checksum) = lattice.ranks().agree(self.read_own(lattice))?;
        let found = checksum.over(lattice.ranks())?;
        match self.contents.checksum {
            Some(due) if due != found => {
                let cause =
                    format!("it is corrupt: its links have the checksum {found}, not {due}");
                Err(unreadable(&self.name, &fault(cause)))
            }
            _ => Ok(links),
        }
    }

    fn read_own<R: Float>(&mut self, lattice: &Lattice) -> Result<([Field<Su3<R>>; 4], Checksum)> {
        let (name, extents) = (&self.name, self.extents());
        if lattice.extents() != extents {
            let given = lattice.extents();
            return Err(Error::usage(format!(
                "cannot read {name}: its lattice is {extents:?}, not {given:?}"
            ))
            .with_help("build the lattice from `Reader::extents`"));
        }
        let zeros = Field::new(lattice)?;
        let mut links = [(); 4].map(|()| zeros.clone());
        let mut views = links.iter_mut().map(Field::write).collect::<Result<Vec<_>>>()?;
        let checksum = self.each_link(lattice, |index, mu, link| views[mu][index] = link);
        drop(views);
        Ok((links, checksum.map_err(|cause| unreadable(&self.name, &cause))?))
    }

    /// Visits this rank's links, each with its index in a view and its direction.
    fn each_link<R: Float>(
        &mut self,
        lattice: &Lattice,
        mut visit: impl FnMut(usize, usize, Su3<R>),
    ) -> io::Result<Checksum> {
        let Contents { format, start, checksum: due, .. } = self.contents;
        let (mut bytes, mut checksum) = (vec![0; format.site_bytes()], Checksum::default());
        self.input.rewind()?;
        let (mut input, mut at) = (BufReader::with_capacity(1 << 16, &mut self.input), 0);
        for (index, site) in lattice.local_sites().enumerate() {
            let number = number(site, format.extents);
            let own = start + number as u64 * bytes.len() as u64;
            input.seek_relative((own - at) as i64)?;
            input.read_exact(&mut bytes)?;
            at = own + bytes.len() as u64;
            checksum.add(number, &bytes);
            for (mu, bytes) in bytes.chunks(format.link_bytes()).enumerate() {
                if due.is_none() && !is_unitary(format.decode(bytes)) {
                    let cause = format!("it is corrupt: link {mu} at {site:?} is not unitary");
                    return Err(fault(cause));
                }
                visit(index, mu, format.decode(bytes));
            }
        }
        Ok(checksum)
    }
}

fn is_unitary(link: Su3) -> bool {
    let defect = link * link.adjoint() - Su3::identity();
    defect.0.as_flattened().iter().all(|entry| entry.norm() < UNITARITY)
}

fn unreadable(name: &str, cause: &io::Error) -> Error {
    Error::new(ErrorKind::File, format!("cannot read {name}: {cause}"))
}

impl fmt::Debug for Reader<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Reader({}, {:?} in {} bits)", self.name, self.extents(), self.precision())
    }
}
