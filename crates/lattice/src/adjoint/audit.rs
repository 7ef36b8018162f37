//! Refuses a gradient that would be other than it seems, because a path to the sum is not known.

use std::collections::{BTreeMap, BTreeSet};

use super::{Variable, Wanted};
use crate::history::{Key, Origin, Step, Writer};
use crate::lattice::lock;
use crate::{Error, Result};

/// `steps` are all that the seeds depend on.
pub(super) fn audit(seeds: &[(&Origin, f64)], steps: &[&Step], wanted: &Wanted) -> Result<()> {
    let ids = BTreeSet::from_iter(wanted.variables().map(|variable| variable.key.0));
    steps.iter().try_for_each(|step| audit_step(step, &ids))?;

    let mut versions = BTreeMap::<Key, BTreeSet<u64>>::new();
    for origin in steps.iter().flat_map(|step| step.inputs()).chain(seeds.iter().map(|it| it.0)) {
        if let Origin::Given { version, .. } = origin {
            versions.entry(origin.key()).or_default().insert(*version);
        }
    }
    if wanted.variables().any(|it| versions.get(&it.key).is_some_and(|all| all.len() > 1)) {
        return Err(Error::refused("the field was changed between two of its uses, unrecorded")
            .with_help("run all the loops that lead to the sum inside one `record`"));
    }
    let is_read = |variable: &Variable| versions.contains_key(&variable.key);
    if wanted.variables().any(|variable| variable.is_recorded && !is_read(variable)) {
        return Err(Error::refused("there is no gradient by a field that a recording computed")
            .with_help("make the variable, or the clone, before `record`"));
    }
    if !wanted.groups.iter().all(|group| group.is_empty() || group.iter().any(is_read)) {
        return Err(Error::usage("the sum does not depend on this variable")
            .with_help("run the loops that lead from it to the sum inside `record`"));
    }
    Ok(())
}

fn audit_step(step: &Step, wanted: &BTreeSet<u64>) -> Result<()> {
    let own = step.recording.as_ref();
    if own.is_some_and(|own| wanted.iter().any(|id| lock(&own.escaped).contains(id))) {
        let message = "during the recording, the host read a value that depends on this variable";
        return Err(Error::refused(message).with_help(
            "use a sum in later loops as `total[x]`, take values and gradients after `record`, \
             or wrap what is only reported in `unrecorded`",
        ));
    }
    for (origin, (name, _)) in step.origins.iter().zip(&step.program.function.fields) {
        let Some(Origin::Given { id, writer, .. }) = origin else { continue };
        // A new recording may start from the variable as an earlier one left it.
        let starts_afresh = if own.is_some() { wanted.contains(id) } else { step.seal.is_some() };
        let (message, help) = match writer {
            Writer::Recording(other)
                if !starts_afresh && wanted.iter().any(|id| lock(&other.sources).contains(id)) =>
            {
                (
                    format!("`{name}` is read outside the recording that wrote it"),
                    "read it inside that `record`, or leave those loops out by cloning it between the two",
                )
            }
            Writer::Loop { time } if own.is_some_and(|own| own.start < *time) => (
                format!("another thread's loop wrote `{name}` during the recording"),
                "run it on the recording's thread, or inside `unrecorded` to leave it out",
            ),
            _ => continue,
        };
        return Err(Error::refused(message).with_help(help).at(step.location));
    }
    Ok(())
}
