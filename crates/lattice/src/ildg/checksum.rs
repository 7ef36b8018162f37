//! SciDAC's checksum: each site's CRC-32, rotated by its number in two ways, and joined by XOR.

use std::{fmt, io};

use super::format::{XML, element};
use super::lime::fault;
use crate::{Ranks, Result};

pub(super) const CHECKSUM: &str = "scidac-checksum";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) struct Checksum([u32; 2]);

impl Checksum {
    pub fn add(&mut self, site: usize, bytes: &[u8]) {
        let crc = crc32fast::hash(bytes);
        self.join([29, 31].map(|period| crc.rotate_left((site % period) as u32)));
    }

    fn join(&mut self, [a, b]: [u32; 2]) {
        self.0 = [self.0[0] ^ a, self.0[1] ^ b];
    }

    pub fn over(self, ranks: &Ranks) -> Result<Self> {
        let mut whole = Self::default();
        for part in ranks.gather("joining checksums", bytemuck::bytes_of(&self.0).into())? {
            whole.join(bytemuck::pod_read_unaligned(&part));
        }
        Ok(whole)
    }

    pub fn parse(xml: &str) -> io::Result<Self> {
        let [a, b] = ["suma", "sumb"].map(|name| {
            let digits = element(xml, name).map(|it| it.trim_start_matches("0x"));
            let sum = digits.and_then(|digits| u32::from_str_radix(digits, 16).ok());
            sum.ok_or_else(|| fault(format!("it is corrupt: `{CHECKSUM}` has no valid <{name}>")))
        });
        Ok(Self([a?, b?]))
    }

    pub fn xml(self) -> String {
        let [a, b] = self.0;
        format!(
            "{XML}<scidacChecksum><version>1.0</version>\
             <suma>{a:x}</suma><sumb>{b:x}</sumb></scidacChecksum>"
        )
    }
}

impl fmt::Display for Checksum {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:08x} {:08x}", self.0[0], self.0[1])
    }
}
