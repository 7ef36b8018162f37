//! Forward and reverse differentiation of kerngrad's IR.
//!
//! [`differentiate`] prepares the kernel, gives its memory shadows, adds the tangents or the reverse
//! sweep with its history, lowers the accumulations, and schedules the launches as a plan.

#![warn(missing_docs)]

pub mod accumulate;
mod arguments;
mod barriers;
pub mod callable;
mod custom;
mod declared;
mod deterministic;
mod edit;
pub mod enqueue;
pub mod enzyme;
mod extremes;
#[cfg(test)]
mod fixture;
pub mod foreign;
mod forward;
mod group_size;
mod higher;
mod history;
pub mod host;
mod in_place;
mod index;
mod interface;
mod kernel;
mod lanes;
pub mod matrix;
mod memory;
mod polish;
pub mod prepare;
mod primal_last;
pub mod recording;
mod request;
mod reverse;
pub mod rounding;
pub mod rules;
mod schedule;
mod shadow;
mod steps;
mod trees;
mod unindex;
mod untile;
mod unwanted;
pub mod widen;
mod winners;
mod wiring;

pub use arguments::{default_of, default_wrt};
pub use custom::apply_rules;
pub use kernel::differentiate;
pub use memory::drop_printing;
pub use request::{Derivative, Mode, Note, Request, Topic};

/// The names of the passes that may be switched off.
pub fn optional_passes() -> Vec<&'static str> {
    let history = [reverse::CHECKPOINT, history::REPLAY, history::RESTORE_TILES];
    let earlier = [group_size::SPECIALISE, trees::PASS, untile::PASS, winners::PASS];
    let later = [schedule::FINITE_FACTORS, lanes::SHARE_FACTORS];
    let listed = [&earlier[..], &history, accumulate::PASSES, &later].concat();
    listed.into_iter().chain(polish::names()).collect()
}
