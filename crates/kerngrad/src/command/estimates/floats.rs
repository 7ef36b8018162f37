//! The floating-point numbers of an argument on the device.

use kerngrad::{Numbers, Result, Scalar};

use crate::command::array::Slot;
use crate::command::launch::Resident;

impl Resident {
    pub fn floats(&self) -> Vec<Slot> {
        self.array().floats(self.parameter.layout())
    }

    /// Gives it its initial contents, but for these.
    pub fn write_floats(&mut self, values: impl Iterator<Item = (usize, f64)>) -> Result<()> {
        let (slots, mut bytes) = (self.floats(), self.array().bytes.clone());
        values.for_each(|(at, value)| slots[at].set(&mut bytes, value));
        self.set(&bytes)
    }

    /// Its floats as they now are.
    pub fn numbers(&self) -> Result<Numbers> {
        let (slots, bytes) = (self.floats(), self.read()?.bytes);
        let scalar = slots.iter().map(|slot| slot.scalar).min_by_key(|scalar| scalar.size());
        Ok(Numbers {
            name: self.parameter.name().into(),
            scalar: scalar.unwrap_or(Scalar::F64),
            values: slots.iter().map(|slot| slot.get(&bytes)).collect(),
        })
    }
}
