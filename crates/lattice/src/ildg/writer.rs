//! Writes a configuration. Rank 0 collects one time slice after another, so that the file has one
//! writer on any file system.

use std::io::{self, Write};
use std::path::Path;

use tempfile::NamedTempFile;

use super::checksum::{CHECKSUM, Checksum};
use super::format::{FORMAT, Format, LINKS, NAME, SCIDAC_RECORD, XML};
use super::lime::{BEGINS, CONTINUES, ENDS, write_header, write_text};
use crate::lattice::geometry::{number, point, volume};
use crate::{Error, ErrorKind, Field, Float, Lattice, Result, Su3};

/// How a configuration is written.
#[derive(Clone, Debug, Default)]
#[must_use]
pub struct Writer {
    precision: Option<u32>,
    logical_name: Option<String>,
}

impl Writer {
    /// Keeps the precision of the links, and takes the file's name as the logical one.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the bits of each number in the file: 32 or 64.
    pub fn precision(self, bits: u32) -> Self {
        Self { precision: Some(bits), ..self }
    }

    /// Sets the name under which the data grid knows the configuration.
    pub fn logical_name(self, name: impl Into<String>) -> Self {
        Self { logical_name: Some(name.into()), ..self }
    }

    /// Writes the links with a SciDAC checksum. Every rank must call it.
    ///
    /// The file appears when it is complete. After a failure, what was at `path` is still there.
    pub fn write<R: Float>(
        &self,
        path: impl AsRef<Path>,
        links: &[Field<Su3<R>>; 4],
    ) -> Result<()> {
        let (path, lattice) = (path.as_ref(), links[0].lattice());
        let format = self.format(links)?;
        let together = |outcome: io::Result<()>| {
            lattice.ranks().agree(outcome.map_err(|cause| {
                Error::new(ErrorKind::File, format!("cannot write `{}`: {cause}", path.display()))
            }))
        };
        let views =
            lattice.ranks().agree(links.iter().map(Field::read).collect::<Result<Vec<_>>>())?;
        let mut draft = None;
        if lattice.ranks().rank() == 0 {
            together(self.begin(path, &format).map(|begun| draft = Some(begun)))?;
        } else {
            together(Ok(()))?;
        }

        let (mut sites, mut checksum) =
            (lattice.local_sites().enumerate().peekable(), Checksum::default());
        for t in 0..format.extents[3] {
            let mut own = Vec::new();
            while let Some((index, site)) = sites.next_if(|(_, site)| site[3] == t) {
                let start = own.len();
                views.iter().for_each(|view| format.encode(&view[index], &mut own));
                checksum.add(number(site, format.extents), &own[start..]);
            }
            let slice = collect_slice(lattice, &format, t, own)?;
            together(draft.as_mut().map_or(Ok(()), |draft| draft.write_all(&slice)))?;
        }
        let checksum = checksum.over(lattice.ranks())?;
        together(draft.map_or(Ok(()), |draft| finish(draft, checksum, path)))
    }

    fn format<R: Float>(&self, links: &[Field<Su3<R>>; 4]) -> Result<Format> {
        let lattice = links[0].lattice();
        if links.iter().any(|field| field.lattice() != lattice) {
            return Err(Error::usage("the links are fields of different lattices"));
        }
        let extents = lattice.extents().try_into().map_err(|_| {
            Error::usage(format!("ILDG has four axes, and the lattice is {:?}", lattice.extents()))
        })?;
        match self.precision.unwrap_or(8 * size_of::<R>() as u32) {
            precision @ (32 | 64) => Ok(Format { extents, precision, rows: 3 }),
            other => {
                Err(Error::usage(format!("ILDG has numbers of 32 or 64 bits, not of {other}")))
            }
        }
    }

    /// A file beside `path`, with all that comes before the links. The records are those of QIO.
    fn begin(&self, path: &Path, format: &Format) -> io::Result<NamedTempFile> {
        let mut options = tempfile::Builder::new();
        #[cfg(unix)]
        options.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o666));
        let mut draft = options.tempfile_in(path.parent().unwrap_or(path))?;

        let [x, y, z, t] = format.extents;
        let file = format!(
            "{XML}<scidacFile><version>1.1</version><spacetime>4</spacetime>\
             <dims>{x} {y} {z} {t} </dims><volfmt>0</volfmt></scidacFile>"
        );
        // There is no date, so that the same links give the same file.
        let (letter, size) = (if format.precision == 32 { 'F' } else { 'D' }, format.link_bytes());
        let record = format!(
            "{XML}<scidacRecord><version>1.1</version><date>unknown</date>\
             <recordtype>0</recordtype><datatype>QDP_{letter}3_ColorMatrix</datatype>\
             <precision>{letter}</precision><colors>3</colors><spins>1</spins>\
             <typesize>{size}</typesize><datacount>4</datacount></scidacRecord>"
        );
        let about = format!("{XML}<info>SU(3) gauge configuration from kerngrad</info>");
        let own_name = path.file_name().unwrap_or_default().to_string_lossy();
        for (flags, kind, text) in [
            (BEGINS, "scidac-private-file-xml", file.as_str()),
            (ENDS, "scidac-file-xml", &about),
            (BEGINS, SCIDAC_RECORD, &record),
            (CONTINUES, "scidac-record-xml", &about),
            (CONTINUES, FORMAT, &format.xml()),
            (CONTINUES, NAME, self.logical_name.as_deref().unwrap_or(&own_name)),
        ] {
            write_text(&mut draft, flags, kind, text)?;
        }
        write_header(&mut draft, CONTINUES, LINKS, format.bytes())?;
        Ok(draft)
    }
}

/// Gives rank 0 the links of time `t` in the file's order, and the others nothing.
fn collect_slice(lattice: &Lattice, format: &Format, t: usize, own: Vec<u8>) -> Result<Vec<u8>> {
    let (geometry, ranks, purpose) = (lattice.geometry(), lattice.ranks(), "writing a file");
    if ranks.rank() != 0 {
        let letters = Vec::from_iter((!own.is_empty()).then_some((0, own)));
        return ranks.exchange(purpose, letters, &[]).map(|_| Vec::new());
    }
    let ([x, y, z, _], site_bytes) = (geometry.local, format.site_bytes());
    let holds_slice = |&rank: &usize| geometry.origin(rank)[3] == t - t % geometry.local[3];
    let others = (1..ranks.count()).filter(holds_slice);
    let sources = Vec::from_iter(others.map(|rank| (rank, Some(x * y * z * site_bytes))));
    let parts = sources.iter().map(|it| it.0).zip(ranks.exchange(purpose, Vec::new(), &sources)?);
    let mut slice = vec![0; volume(format.extents) / format.extents[3] * site_bytes];
    for (rank, part) in parts.chain([(0, own)]) {
        let origin = geometry.origin(rank);
        for (index, row) in part.chunks(x * site_bytes).enumerate() {
            let within = point(index * x, geometry.local);
            let first = [origin[0], origin[1] + within[1], origin[2] + within[2], 0];
            slice[number(first, format.extents) * site_bytes..][..row.len()].copy_from_slice(row);
        }
    }
    Ok(slice)
}

fn finish(mut draft: NamedTempFile, checksum: Checksum, path: &Path) -> io::Result<()> {
    write_text(&mut draft, ENDS, CHECKSUM, &checksum.xml())?;
    draft.as_file().sync_all()?;
    draft.persist(path)?;
    Ok(())
}
