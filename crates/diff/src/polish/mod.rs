//! The last passes over a generated kernel. They suit its code to how GPUs run it, and would only
//! get in the way of analyses that came after them.

mod abandon;
mod early_loads;
mod lockstep;
mod nan;
mod reciprocals;
mod speculate;

use kerngrad_ir::Function;

use crate::{Note, Request, barriers};

type Pass = fn(&mut Function, &Request, &mut Vec<Note>);

const PASSES: [(&str, Pass); 5] = [
    ("barriers", barriers::remove_idle),
    ("share-reciprocals", reciprocals::share),
    ("lockstep", lockstep::align_descending_loops),
    ("early-loads", early_loads::hoist),
    ("speculate", speculate::plain_products),
];

pub(crate) fn names() -> impl Iterator<Item = &'static str> {
    PASSES.iter().map(|(name, _)| *name)
}

pub(crate) fn run(f: &mut Function, request: &Request, notes: &mut Vec<Note>) {
    abandon::leave_together(f);
    for (_, pass) in PASSES.iter().filter(|(name, _)| request.allows(name)) {
        pass(f, request, notes);
    }
}
