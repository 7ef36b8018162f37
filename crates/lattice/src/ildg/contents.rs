//! Finds the records of a configuration, and checks that they fit together.

use std::io::{self, SeekFrom};

use super::checksum::{CHECKSUM, Checksum};
use super::format::{FORMAT, Format, LINKS, NAME, SCIDAC_RECORD};
use super::lime::{Input, Record, fault};

#[derive(Debug)]
pub(super) struct Contents {
    pub format: Format,
    /// Where the links begin. All of them are in the file.
    pub start: u64,
    pub checksum: Option<Checksum>,
    pub logical_name: Option<String>,
}

impl Contents {
    pub fn of(input: &mut dyn Input) -> io::Result<Self> {
        let size = input.seek(SeekFrom::End(0))?;
        if size == 0 {
            return Err(fault("it is empty"));
        }
        let (mut format, mut links, mut checksum, mut logical_name) = (None, None, None, None);
        let (mut at, mut is_scidac, mut follows_links) = (0, false, false);
        while at < size {
            let record = Record::at(input, at, size)?;
            at = record.end();
            match record.kind.as_str() {
                FORMAT if links.is_none() || format.is_none() => {
                    format = Some(Format::parse(&record.text(input)?)?);
                }
                NAME => logical_name = Some(record.text(input)?),
                LINKS if links.is_some() => return Err(fault("it holds several configurations")),
                LINKS => (links, follows_links) = (Some(record), true),
                SCIDAC_RECORD if links.is_none() => is_scidac = true,
                // A checksum belongs to the last data before it.
                "scidac-binary-data" => follows_links = false,
                CHECKSUM if std::mem::take(&mut follows_links) => {
                    checksum = Some(Checksum::parse(&record.text(input)?)?);
                }
                _ => {}
            }
        }
        let missing =
            |kind| fault(format!("it is truncated, or not ILDG: it has no record `{kind}`"));
        let (format, links) =
            (format.ok_or_else(|| missing(FORMAT))?, links.ok_or_else(|| missing(LINKS))?);
        if links.length != format.bytes() {
            let Format { extents, precision, .. } = format;
            return Err(fault(format!(
                "it is corrupt: `{LINKS}` has {} bytes, but a lattice {extents:?} in {precision} bits takes {}",
                links.length,
                format.bytes()
            )));
        }
        if is_scidac && checksum.is_none() {
            return Err(fault(format!(
                "it is truncated: no record `{CHECKSUM}` follows the links"
            )));
        }
        Ok(Self { format, start: links.start, checksum, logical_name })
    }
}
