//! Passes that leave fewer branches.

mod flatten;
mod merge;

pub(crate) use flatten::{flatten_cheap, join_nested};
pub(crate) use merge::merge;
