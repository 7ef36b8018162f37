//! The record `ildg-format`, and the links that it describes.
//!
//! The data is big-endian, and runs from slowest to fastest over t, z, y, x, the direction, the row,
//! the column, and the real and imaginary part.

use std::io;

use super::lime::fault;
use crate::lattice::geometry::Point;
use crate::{Complex, Float, Su3};

pub(super) const FORMAT: &str = "ildg-format";
pub(super) const LINKS: &str = "ildg-binary-data";
pub(super) const NAME: &str = "ildg-data-lfn";
pub(super) const SCIDAC_RECORD: &str = "scidac-private-record-xml";
pub(super) const XML: &str = r#"<?xml version="1.0" encoding="UTF-8"?>"#;

#[derive(Clone, Copy, Debug)]
pub(super) struct Format {
    pub extents: Point,
    /// 32 or 64.
    pub precision: u32,
    /// 3, or 2 where the last is left out.
    pub rows: usize,
}

/// The text of an element. This is no XML parser, since such records are flat and often malformed.
pub(super) fn element<'a>(xml: &'a str, name: &str) -> Option<&'a str> {
    let (_, rest) = xml.split_once(&format!("<{name}>"))?;
    Some(rest.split_once(&format!("</{name}>"))?.0.trim())
}

impl Format {
    pub fn parse(xml: &str) -> io::Result<Self> {
        let wrong = |name, due| {
            fault(match element(xml, name) {
                Some(found) => format!("`{FORMAT}` gives <{name}> as {found:?}, and not as {due}"),
                None => format!("it is corrupt: `{FORMAT}` has no <{name}>"),
            })
        };
        let number = |name| element(xml, name)?.parse::<usize>().ok();
        if element(xml, "field") != Some("su3gauge") {
            return Err(wrong("field", "su3gauge"));
        }
        let precision = number("precision").filter(|bits| [32, 64].contains(bits));
        let precision = precision.ok_or_else(|| wrong("precision", "32 or 64"))? as u32;
        let rows = if element(xml, "rows").is_some() { number("rows") } else { Some(3) };
        let rows =
            rows.filter(|rows| [2, 3].contains(rows)).ok_or_else(|| wrong("rows", "2 or 3"))?;
        let [x, y, z, t] = ["lx", "ly", "lz", "lt"].map(|name| {
            number(name).filter(|&it| it > 0).ok_or_else(|| wrong(name, "a positive number"))
        });
        Ok(Self { extents: [x?, y?, z?, t?], precision, rows })
    }

    pub fn xml(&self) -> String {
        let Self { extents: [x, y, z, t], precision, .. } = self;
        format!(
            "{XML}<ildgFormat xmlns=\"http://www.lqcd.org/ildg\" \
             xmlns:xsi=\"http://www.w3.org/2001/XMLSchema-instance\" \
             xsi:schemaLocation=\"http://www.lqcd.org/ildg/filefmt.xsd\">\
             <version>1.0</version><field>su3gauge</field><precision>{precision}</precision>\
             <lx>{x}</lx><ly>{y}</ly><lz>{z}</lz><lt>{t}</lt></ildgFormat>"
        )
    }

    pub fn link_bytes(&self) -> usize {
        self.rows * 6 * self.precision as usize / 8
    }

    pub fn site_bytes(&self) -> usize {
        4 * self.link_bytes()
    }

    /// The size of all links. It saturates, at a size that no record has.
    pub fn bytes(&self) -> u64 {
        self.extents.iter().fold(self.site_bytes() as u64, |all, &it| all.saturating_mul(it as u64))
    }

    pub fn decode<R: Float>(&self, bytes: &[u8]) -> Su3<R> {
        let number = |index: usize| match self.precision {
            32 => R::from_f64(f32::from_be_bytes(bytes.as_chunks().0[index]).into()),
            _ => R::from_f64(f64::from_be_bytes(bytes.as_chunks().0[index])),
        };
        let entry = |i, j: usize| Complex::new(number(6 * i + 2 * j), number(6 * i + 2 * j + 1));
        Su3::from_fn(|i, j| {
            if i < self.rows {
                return entry(i, j);
            }
            let (k, l) = ((j + 1) % 3, (j + 2) % 3);
            (entry(0, k) * entry(1, l) - entry(0, l) * entry(1, k)).conj()
        })
    }

    pub fn encode<R: Float>(&self, link: &Su3<R>, bytes: &mut Vec<u8>) {
        for number in link.0.as_flattened().iter().flat_map(|entry| [entry.re, entry.im]) {
            let number: f64 = number.into();
            match self.precision {
                32 => bytes.extend((number as f32).to_be_bytes()),
                _ => bytes.extend(number.to_be_bytes()),
            }
        }
    }
}
