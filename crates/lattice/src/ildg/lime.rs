//! LIME: records with a header of 144 bytes, each padded to a multiple of 8.
//!
//! A header holds, big-endian: a magic number of 4 bytes, a version of 2, flags in 2, the length
//! in 8, and the record's type as text.

use std::io::{self, Read, Seek, SeekFrom, Write};

const MAGIC: [u8; 4] = [0x45, 0x67, 0x89, 0xab];
const VERSION: [u8; 2] = [0, 1];
const HEADER: usize = 144;
/// The most that is read of a record of text.
const MAX_TEXT: u64 = 1 << 16;

/// The flags of a record that begins a message, lies within one, or ends one.
pub(super) const BEGINS: u8 = 0x80;
pub(super) const CONTINUES: u8 = 0;
pub(super) const ENDS: u8 = 0x40;

pub(super) trait Input: Read + Seek + Send {}

impl<T: Read + Seek + Send> Input for T {}

/// What is wrong with a file, as the end of a sentence about it.
pub(super) fn fault(cause: impl Into<String>) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, cause.into())
}

#[derive(Clone, Debug)]
pub(super) struct Record {
    pub kind: String,
    pub start: u64,
    pub length: u64,
}

impl Record {
    /// The record at byte `at` of a file of `size`, all of which is there.
    pub fn at(input: &mut dyn Input, at: u64, size: u64) -> io::Result<Self> {
        let mut header = Vec::with_capacity(HEADER);
        input.seek(SeekFrom::Start(at))?;
        input.take(HEADER as u64).read_to_end(&mut header)?;
        if !MAGIC.starts_with(&header[..header.len().min(MAGIC.len())]) {
            return Err(fault(match at {
                0 => "it is not a LIME file".into(),
                _ => format!("it is corrupt: no LIME record starts at byte {at}"),
            }));
        }
        let Ok::<[u8; HEADER], _>(header) = header.try_into() else {
            return Err(fault(format!("it is truncated within the record's header at byte {at}")));
        };
        if header[4..6] != VERSION {
            let version = u16::from_be_bytes([header[4], header[5]]);
            return Err(fault(format!(
                "the record at byte {at} has LIME version {version}, not 1"
            )));
        }
        let length = u64::from_be_bytes(std::array::from_fn(|byte| header[8 + byte]));
        let (kind, start) = (text(&header[16..]), at + HEADER as u64);
        match size.saturating_sub(start) {
            left if left >= length => Ok(Self { kind, start, length }),
            left => Err(fault(format!(
                "it is truncated: the record `{}` has {left} of its {length} bytes",
                kind.escape_debug()
            ))),
        }
    }

    /// Where the next record starts.
    pub fn end(&self) -> u64 {
        self.start + self.length.next_multiple_of(8)
    }

    pub fn text(&self, input: &mut dyn Input) -> io::Result<String> {
        let mut bytes = Vec::new();
        input.seek(SeekFrom::Start(self.start))?;
        input.take(self.length.min(MAX_TEXT)).read_to_end(&mut bytes)?;
        Ok(text(&bytes))
    }
}

/// Writers in C may count the terminating null.
fn text(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).trim().into()
}

/// The caller writes the data, and pads it.
pub(super) fn write_header(
    output: &mut impl Write,
    flags: u8,
    kind: &str,
    length: u64,
) -> io::Result<()> {
    let mut header =
        [&MAGIC[..], &VERSION, &[flags, 0], &length.to_be_bytes(), kind.as_bytes()].concat();
    header.resize(HEADER, 0);
    output.write_all(&header)
}

pub(super) fn write_text(
    output: &mut impl Write,
    flags: u8,
    kind: &str,
    text: &str,
) -> io::Result<()> {
    write_header(output, flags, kind, text.len() as u64)?;
    output.write_all(text.as_bytes())?;
    output.write_all(&[0; 8][..text.len().next_multiple_of(8) - text.len()])
}
