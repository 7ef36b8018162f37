//! A request, in terms of a recording's objects.

use std::collections::BTreeSet;

use super::script::Script;
use crate::request::positions;
use crate::{Error, Key, Mode, Parameter, ParameterKind, Request, Result};

pub(super) struct Goal {
    pub mode: Mode,
    pub signature: Vec<Parameter>,
    pub wrt: Vec<usize>,
    pub of: Vec<usize>,
    pub seeds: Vec<Parameter>,
    pub results: Vec<Parameter>,
    pub accumulates: bool,
    pub keeps_primal: bool,
    pub memory_budget: Option<u64>,
    pub disabled: BTreeSet<String>,
}

impl Goal {
    pub fn new(script: &Script, request: &Request) -> Result<Self> {
        check_options(request)?;
        let signature = script.signature();
        let operands = script.steps.iter().flat_map(|step| &step.operands);
        let read = BTreeSet::from_iter(operands.filter(|it| it.reads).map(|it| it.object));
        let is_read = |it: &Parameter| read.contains(&script.named[it.position].object);
        let wrt = match &request.wrt {
            Some(keys) => named(script, &signature, keys, "wrt", |_| true)?,
            None => defaults(&signature, is_read, "reads")?,
        };
        let of = match &request.of {
            Some(keys) => named(script, &signature, keys, "of", Parameter::is_buffer)?,
            None => defaults(&signature, Parameter::is_written, "writes")?,
        };
        let (seeded, answered) =
            if request.mode == Mode::Forward { (&wrt, &of) } else { (&of, &wrt) };
        let result = |&at: &usize| {
            let kind = ParameterKind::Buffer(signature[at].layout().derivative());
            Parameter { kind, written: true, ..signature[at].clone() }
        };
        let objects = |list: &[usize]| list.iter().map(|&at| script.named[at].object).collect();
        Ok(Self {
            mode: request.mode,
            wrt: objects(&wrt),
            of: objects(&of),
            seeds: seeded.iter().map(|&at| signature[at].seed()).collect(),
            results: answered.iter().map(result).collect(),
            signature,
            accumulates: request.accumulate,
            keeps_primal: request.keep_primal || request.mode == Mode::Split,
            memory_budget: request.memory_budget,
            disabled: request.disabled.clone(),
        })
    }

    pub fn is_forward(&self) -> bool {
        self.mode == Mode::Forward
    }

    /// Whether the launches can add straight to what the result of this input holds.
    pub fn adds_in_place(&self, script: &Script, object: usize) -> bool {
        self.accumulates
            && !self.is_forward()
            && script.objects[object].writers.is_none()
            && !self.of.contains(&object)
    }
}

fn check_options(request: &Request) -> Result<()> {
    request.check_passes()?;
    let lacks = [
        (!matches!(request.mode, Mode::Forward | Mode::Reverse | Mode::Split), "this mode"),
        (request.width.is_some() || request.items.is_some(), "vector mode"),
        (request.order.is_some_and(|order| order != 1) || request.gradient, "higher derivatives"),
        (request.mixed, "mixed derivatives"),
        (request.deterministic, "deterministic derivatives"),
        (request.autotune, "autotuning"),
        (request.is_foreign, "another engine"),
    ];
    lacks.iter().find(|(is_asked, _)| *is_asked).map_or(Ok(()), |(_, what)| {
        Err(Error::usage(format!("a recording does not offer {what}"))
            .with_help("it has plain forward, reverse and split mode"))
    })
}

fn named(
    script: &Script,
    signature: &[Parameter],
    keys: &[Key],
    list: &str,
    is_eligible: fn(&Parameter) -> bool,
) -> Result<Vec<usize>> {
    for key in keys {
        script.check_used(key.find(signature)?.position)?;
    }
    positions(signature, keys, list, is_eligible)
}

fn defaults(
    signature: &[Parameter],
    is_chosen: impl Fn(&Parameter) -> bool,
    verb: &str,
) -> Result<Vec<usize>> {
    let chosen = signature.iter().filter(|it| it.is_buffer() && it.layout().has_float());
    let chosen = Vec::from_iter(chosen.filter(|it| is_chosen(it)).map(Parameter::position));
    if chosen.is_empty() {
        return Err(Error::usage(format!("the recording {verb} no named floating-point buffer"))
            .with_help("name its inputs and outputs with `Recording::parameter`"));
    }
    Ok(chosen)
}
