//! Checks what one run is given, before anything is queued.

use std::collections::BTreeMap;

use kerngrad_runtime::{Arg, Buffer};

use super::script::{Named, Script};
use super::strategy::Strategy;
use crate::arguments::{Given, missing};
use crate::{Argument, Arguments, Error, ImageFormat, Parameter, Result};

/// By object.
pub(super) struct Ports {
    pub seeds: BTreeMap<usize, Arg>,
    pub results: BTreeMap<usize, Buffer>,
}

/// The home of each object: what was recorded, unless another is given under its name.
pub(super) fn homes(
    script: &Script,
    signature: &[Parameter],
    arguments: &Arguments,
) -> Result<Vec<Arg>> {
    let mut homes = Vec::from_iter(script.objects.iter().map(|object| object.arg.clone()));
    let given = arguments.args.latest(signature)?;
    (0..given.len()).filter(|&at| given[at].is_some()).try_for_each(|at| script.check_used(at))?;
    let args = arguments.args.lower("argument", signature, signature)?;
    let given = script.named.iter().zip(given).zip(args);
    let given = Vec::from_iter(given.filter_map(|((named, it), arg)| Some((named, it?, arg?))));
    for (Named { name, object, argument }, new, arg) in &given {
        if arg.bytes() != homes[*object].bytes() || texels(new) != texels(argument) {
            let message = format!("`{name}` must have the size and format it was recorded with");
            return Err(Error::usage(message).with_help("make another recording for the new one"));
        }
        homes[*object] = arg.clone();
    }
    let is_written = |object: usize| script.objects[object].writers.is_some();
    for (&Named { ref name, object, .. }, _, arg) in given {
        let clashes = |other: usize| {
            (is_written(object) || is_written(other)) && overlap(&arg, &homes[other])
        };
        if (0..homes.len()).any(|other| other != object && clashes(other)) {
            return Err(shared("argument", name));
        }
    }
    Ok(homes)
}

fn texels(argument: &Argument) -> Option<(ImageFormat, &[usize])> {
    argument.image().map(|image| (image.format(), image.extent()))
}

pub(super) fn ports(strategy: &Strategy, homes: &[Arg], arguments: &Arguments) -> Result<Ports> {
    let Strategy { script, goal, .. } = strategy;
    let lower = |role: &str, given: &Given, expected: &[Parameter]| {
        let mut args = given.lower(role, &goal.signature, expected)?;
        let ports = expected.iter().map(|parameter| {
            let arg = args[parameter.position].take().ok_or_else(|| missing(role, parameter))?;
            let Named { name, object, .. } = &script.named[parameter.position];
            let (due, given) = (script.objects[*object].shadow_bytes(), arg.bytes());
            if given != due {
                let message =
                    format!("the {role} of `{name}` must have {due} bytes, but has {given}");
                return Err(Error::usage(message));
            }
            Ok((name, *object, arg))
        });
        ports.collect::<Result<Vec<_>>>()
    };
    let seeds = lower("seed", &arguments.seeds, &goal.seeds)?;
    let results = lower("result", &arguments.results, &goal.results)?;

    for (at, (name, _, result)) in results.iter().enumerate() {
        let ports = seeds.iter().chain(&results[..at]).map(|(.., arg)| arg);
        if ports.chain(homes).any(|other| overlap(result, other)) {
            return Err(shared("result", name));
        }
    }
    for (name, _, seed) in &seeds {
        let mut written = homes.iter().zip(&script.objects).filter(|(_, it)| it.writers.is_some());
        if written.any(|(home, _)| overlap(seed, home)) {
            return Err(shared("seed", name));
        }
    }
    let buffer = |(_, object, arg): (_, usize, Arg)| Some((object, arg.as_buffer()?.clone()));
    Ok(Ports {
        seeds: seeds.into_iter().map(|(_, object, arg)| (object, arg)).collect(),
        results: results.into_iter().filter_map(buffer).collect(),
    })
}

fn overlap(a: &Arg, b: &Arg) -> bool {
    a.as_buffer().zip(b.as_buffer()).is_some_and(|(a, b)| a.overlaps(b))
}

fn shared(role: &str, name: &str) -> Error {
    Error::usage(format!(
        "the {role} for `{name}` overlaps other memory, and one of them is written"
    ))
    .with_help("give each its own memory")
}
