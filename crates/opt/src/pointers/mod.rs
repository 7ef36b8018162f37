//! Passes after which every access is a chain of offsets from a parameter or a variable.

mod foreign;
mod origins;
mod root;
mod spaces;
mod stored;
mod tables;
mod targets;

pub(crate) use foreign::assume_global;
pub(crate) use root::{root_all_pointers, root_pointers};
pub(crate) use spaces::erase_spaces;
pub(crate) use stored::encode_stored;
pub(crate) use tables::expand_tables;
