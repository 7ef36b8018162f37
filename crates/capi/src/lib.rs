//! The C API of kerngrad. `include/kerngrad.h` is its manual, and the contract of every function
//! here. Opaque objects are boxes, so a pointer to one arrives as an `Option` of a reference.

#![warn(missing_docs)]
#![expect(unsafe_code, reason = "this crate is a boundary to C")]

mod boundary;
mod compile;
mod launch;
mod queue;
mod request;
