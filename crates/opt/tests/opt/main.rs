//! Each kernel is run before and after it is simplified, and the shape that it ends in is checked.

mod atomics;
mod control;
mod interpreter;
mod loops;
mod memory;
mod restore;
mod support;
mod text;
