//! The structured intermediate representation of kerngrad. These doc comments are its specification.
//!
//! A [`Function`] is a tree of regions in SSA form. Control flow is only [`Op::If`], [`Op::For`] and
//! [`Op::Loop`]. A region may use any value defined earlier in itself or in a region around it;
//! values leave a region only through its yields. Constants and the addresses of variables have no
//! position, and are usable everywhere.
//!
//! Integers are signless and pointers untyped: operations say how they read their operands.
//! Arrays and structs exist only in memory, where a [`Layout`] describes them.

#![warn(missing_docs)]

pub mod analysis;
mod builder;
mod copy;
mod diagnostic;
mod function;
mod keywords;
mod layout;
mod math;
mod nesting;
mod op;
mod origin;
mod pipe;
mod pointer;
mod printf;
mod queue;
mod text;
mod types;
mod verify;

pub use builder::Builder;
pub use copy::ValueMap;
pub use diagnostic::{Diagnostic, Location};
pub use function::*;
pub use layout::{Field, Layout, Leaf, StructLayout};
pub use math::{Accuracy, IntOp, MathFn};
pub use nesting::{MAX_NESTING, Nesting};
pub use op::*;
pub use origin::{Mark, Origin, SourceName, StandIn};
pub use pipe::{PipeSlot, PipeWord};
pub use pointer::Address;
pub use printf::{Format, Specifier};
pub use queue::{QueueOp, RANGE_WORDS, USER_EVENT};
pub use types::*;
pub use verify::verify;
