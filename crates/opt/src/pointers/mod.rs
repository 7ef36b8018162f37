//! Passes after which every access is a chain of offsets from a parameter or a variable.

mod origins;
mod root;
mod tables;

pub(crate) use root::root_pointers;
pub(crate) use tables::expand_tables;
