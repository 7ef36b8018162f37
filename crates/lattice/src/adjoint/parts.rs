//! Cuts a large adjoint into one for each field that it writes.
//!
//! The force on four SU(3) fields has more values alive than a GPU's thread has registers. The
//! force on each one fits, and they share little but their loads.

use std::collections::BTreeSet;

use crate::lower::SiteFunction;

/// The 255 registers of a thread.
const REGISTER_BYTES: u64 = 1020;

/// How much the parts may repeat of each other's work.
const MAX_GROWTH: f64 = 1.5;

/// They may run in any order, since an adjoint's results do not read each other.
pub(super) fn for_gpu(whole: SiteFunction) -> Vec<SiteFunction> {
    let fields = BTreeSet::from_iter(whole.outputs.iter().map(|output| output.field));
    if whole.parameters().map(|(_, ty)| ty.bytes()).sum::<u64>() <= REGISTER_BYTES {
        return vec![whole];
    }
    let parts = Vec::from_iter(fields.into_iter().map(|field| {
        let mut part = whole.clone();
        part.keep_fields(|written| written == field);
        part
    }));
    let size = |function: &SiteFunction| function.body.walk(function.body.body).len() as f64;
    let is_worth_it = parts.iter().map(size).sum::<f64>() <= MAX_GROWTH * size(&whole);
    if is_worth_it { parts } else { vec![whole] }
}
