//! The kernels of CUDA and SYCL.
//!
//! A kernel is first lowered like any other function, with generic pointers. It then gets an entry
//! with a signature that a launch can fill, and an identifier for a name.

mod annotations;
mod entry;
mod names;
mod supplied;

use kerngrad_ir::{Function, Module, Op};
pub(super) use supplied::Supplied;

use super::call_graph::Outcome;
use super::{Unit, origin};
use crate::Reading;
use crate::llvm::unescape;

/// `lowered` has an outcome for each of the unit's functions.
pub(super) fn with_kernels(mut unit: Unit, lowered: Vec<Outcome>) -> Reading {
    let source = unit.module;
    let (properties, mut reading) = (annotations::kernel_properties(source), Reading::default());
    let (mut entries, mut identifiers) = (Vec::new(), names::Identifiers::default());
    for (function, outcome) in source.functions.iter().zip(&lowered) {
        let Some(properties) = properties.get(function.name) else { continue };
        let spelling = origin::of(&unit, function).name.unwrap_or_else(|| unescape(function.name));
        let name = identifiers.fresh(&spelling);
        let registered = annotations::registered_names(source, function.name);
        let spellings = registered.into_iter().chain([spelling]);
        reading.names.extend(spellings.map(|spelling| (spelling, name.clone())));
        let entry = outcome.as_ref().map_err(Clone::clone).and_then(|body| {
            entry::build(&mut unit, function, body, properties).map_err(|it| it.at(body.location))
        });
        match entry {
            Ok(mut entry) => {
                entry.name = name;
                reading
                    .device_variables
                    .extend(supplied::device_variables(&mut unit, function, &entry));
                entries.push(entry);
            }
            Err(diagnostic) => reading.refused.push((name, diagnostic)),
        }
    }
    let or_unread = |(outcome, function): (Outcome, _)| {
        outcome.unwrap_or_else(|refusal| origin::unread(&unit, function, refusal))
    };
    let mut functions =
        Vec::from_iter(lowered.into_iter().zip(&source.functions).map(or_unread).chain(entries));
    let symbols = source.functions.iter().map(|function| unescape(function.name));
    for symbol in symbols.filter(|symbol| identifiers.is_taken(symbol)) {
        rename(&mut functions, &symbol, &format!("{symbol} as a function"));
    }
    Reading { module: Module { functions, files: unit.locations.into_files() }, ..reading }
}

/// Makes way for the entry of an `extern "C"` kernel.
fn rename(functions: &mut [Function], old: &str, new: &str) {
    for f in functions {
        if !f.is_kernel && f.name == old {
            f.name = new.into();
        }
        for inst in f.walk(f.body) {
            match &mut f[inst].op {
                Op::Call(callee) if **callee == *old => *callee = new.into(),
                Op::CallDerivative(call) if *call.callee == *old => {
                    std::sync::Arc::make_mut(call).callee = new.into();
                }
                _ => {}
            }
        }
    }
}
