//! Computes again the fields that steps let go of after a [checkpoint](crate::checkpoint).

use std::collections::BTreeMap;

use super::{Key, Step};
use crate::Result;
use crate::field::RawField;

/// What replayed steps wrote. Steps are asked for from the last to the first, so each runs at most
/// once, and no more is held than lies between two checkpoints.
#[derive(Default)]
pub(crate) struct Replay(BTreeMap<Key, RawField>);

impl Replay {
    /// The fields of a step as it found them.
    pub fn fields(&mut self, step: &Step) -> Result<Vec<Option<RawField>>> {
        self.0.split_off(&(step.id, 0));
        for writer in self.missing_writers(step).into_values() {
            let mut fields = self.completed(writer);
            writer.launch(&mut fields).map_err(|error| error.at(writer.location))?;
            let written = fields.into_iter().enumerate();
            let written = written.filter(|(field, _)| writer.program.function.writes(*field));
            self.0.extend(written.filter_map(|(field, it)| Some(((writer.id, field), it?))));
        }
        Ok(self.completed(step))
    }

    /// The steps that must run for `step` to have all its fields, by id.
    fn missing_writers<'a>(&self, step: &'a Step) -> BTreeMap<u64, &'a Step> {
        let (mut pending, mut found) = (vec![step], BTreeMap::new());
        while let Some(reader) = pending.pop() {
            for (_, writer, key) in reader.replayable() {
                if !self.0.contains_key(&key) && found.insert(writer.id, writer).is_none() {
                    pending.push(writer);
                }
            }
        }
        found
    }

    fn completed(&self, step: &Step) -> Vec<Option<RawField>> {
        let mut fields = step.fields();
        for (field, _, key) in step.replayable() {
            fields[field] = Some(self.0[&key].snapshot());
        }
        fields
    }
}

#[cfg(test)]
mod tests {
    use kerngrad::Queue;

    use super::*;
    use crate::history::ancestry;
    use crate::{Field, Lattice, checkpoint, each, record};

    #[test]
    fn a_hundred_loops_hold_ten_checkpoints_and_the_fields_between_two() -> Result<()> {
        let lattice = Lattice::builder([4]).queue(&Queue::open("cpu")?).build()?;
        let mut state = Field::from_fn(&lattice, |_| 1.0)?;
        let last = record(|| -> Result<_> {
            for time in 0..100 {
                if time % 10 == 0 {
                    checkpoint();
                }
                each!(lattice, |x| state[x] += 1.0)?;
            }
            Ok(state.raw.stamp.origin())
        })?;
        let steps = ancestry([&last], |_| false);
        assert_eq!(steps.values().flat_map(|step| step.fields()).flatten().count(), 10);

        let mut replay = Replay::default();
        for (time, step) in steps.values().enumerate().rev() {
            let found = replay.fields(step)?.remove(0).map(Field::<f64>::from_raw);
            assert_eq!(found.unwrap().get([0])?, 1.0 + time as f64);
            assert_eq!(replay.0.len(), time % 10);
        }
        Ok(())
    }
}
