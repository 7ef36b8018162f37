//! Checks of what the host supplies against what a plan expects.

use kerngrad_plan::{Binding, Kind};

use crate::{Arg, Error, Result};

pub fn check_kind(binding: &Binding, arg: &Arg) -> Result<()> {
    let expected = match (binding.kind, arg) {
        (Kind::Buffer, Arg::Buffer(_))
        | (Kind::Local, Arg::Local(_))
        | (Kind::Value, Arg::Value(_)) => return Ok(()),
        (Kind::Buffer, _) => "a buffer",
        (Kind::Local, _) => "a size of local memory",
        (Kind::Value, _) => "passed by value",
    };
    Err(Error::Invalid(format!("`{}` must be {expected}", binding.name)))
}

pub fn check_size(binding: &Binding, arg: &Arg, expected: u64) -> Result<()> {
    let (name, given) = (&binding.name, arg.bytes());
    if given == expected {
        return Ok(());
    }
    Err(Error::Invalid(format!("`{name}` must have {expected} bytes, but has {given}")))
}

/// Aliases must be one buffer, and nothing else may overlap a written buffer.
pub fn check_overlaps(bound: &[(&Binding, &Arg)]) -> Result<()> {
    for (position, &(later, later_arg)) in bound.iter().enumerate() {
        for &(first, first_arg) in &bound[..position] {
            let same = first_arg.as_buffer().is_some() && first_arg == later_arg;
            let buffers = first_arg.as_buffer().zip(later_arg.as_buffer());
            let overlap = buffers.is_some_and(|(first, later)| first.overlaps(later));
            let problem = match (same, original(first) == original(later)) {
                (false, true) => "must be one buffer, because the plan was made for that",
                (true, false) if first.written || later.written => {
                    "are one buffer, which the plan writes; give each its own"
                }
                (false, false) if overlap && (first.written || later.written) => {
                    "overlap, and the plan writes one of them; give each its own memory"
                }
                _ => continue,
            };
            let (first, later) = (&first.name, &later.name);
            return Err(Error::Invalid(format!("`{first}` and `{later}` {problem}")));
        }
    }
    Ok(())
}

fn original(binding: &Binding) -> &str {
    binding.alias.as_deref().unwrap_or(&binding.name)
}
