//! What only a run can check: indices and divisors that differ between sites.
//!
//! The kernel carries on with a harmless value, and leaves the check's number in a field.

use std::panic::Location;

use super::graph::Operation;
use super::{Term, with};
use crate::field::RawField;
use crate::{Error, Field, Result, reduce};

#[derive(Clone, Default)]
pub(crate) struct Checks {
    /// What it means for each to fail, and where it is.
    list: Vec<(String, &'static Location<'static>)>,
    /// The field that is zero at the sites that passed, and counts from one.
    pub field: Option<usize>,
}

impl Term {
    /// Makes the loop fail, once it has run, if this condition is false at any site.
    #[track_caller]
    pub(crate) fn require(self, failure: String) {
        let check = (failure, Location::caller());
        let found = with(|trace| {
            let field = trace.checks.field;
            let field = field.unwrap_or_else(|| trace.add_field("failures", Self::I32, None));
            let Checks { list, field: known } = &mut trace.checks;
            *known = Some(field);
            let position = list.iter().position(|known| *known == check);
            list.extend(position.is_none().then_some(check));
            Ok((field, position.map_or(list.len(), |position| position + 1)))
        });
        if let Some((field, number)) = found {
            let earlier = Self::new(Operation::Read { field, offset: [0; 4] }, &[], Self::I32);
            let failure = self.select(earlier, earlier.number(number as f64));
            Self::effect(Operation::Write { field }, &[failure]);
        }
    }
}

impl Checks {
    /// Reports the first site at which one failed, on every rank.
    pub fn verify(&self, fields: &[Option<RawField>]) -> Result<()> {
        let Some(failures) = self.field.and_then(|field| fields[field].as_ref()) else {
            return Ok(());
        };
        if reduce::total(failures, &"the failures of a loop")? == [0] {
            return Ok(());
        }
        let (lattice, numbers) = (failures.lattice(), Field::<i32>::from_raw(failures.clone()));
        let first = numbers
            .read()?
            .iter()
            .zip(lattice.local_sites())
            .find(|(number, _)| **number != 0)
            .map(|(&number, [x, y, z, t])| [number as usize - 1, x, y, z, t]);
        let own = bytemuck::cast_slice(first.as_slice()).into();
        let all = lattice.ranks().gather("reporting a failed loop", own)?.concat();
        let [number, site @ ..]: [usize; 5] =
            bytemuck::pod_read_unaligned(&all[..size_of::<[usize; 5]>()]);
        let (failure, location) = &self.list[number];
        Err(Error::usage(format!("{failure} at the site {:?}", &site[..lattice.dimensions()]))
            .at(location))
    }
}
