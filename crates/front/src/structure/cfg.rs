//! The control-flow graph that a reader hands to [`structure`](super::structure).

use kerngrad_ir::{Location, Region, Type, Value};

/// A position in [`Cfg::blocks`].
pub type BlockId = usize;

/// A value may be used in any block that its definition dominates. There are no phis.
#[derive(Clone, Debug, Default)]
pub struct Cfg {
    /// The first is the entry. Those that it does not reach are ignored.
    pub blocks: Vec<Block>,
    /// The types of what every `Return` gives.
    pub returns: Vec<Type>,
}

#[derive(Clone, Debug)]
pub struct Block {
    /// A region that no instruction holds, without parameters or yields.
    pub region: Region,
    pub terminator: Terminator,
    /// Where the terminator is.
    pub location: Location,
}

#[derive(Clone, Debug)]
pub enum Terminator {
    Jump(BlockId),
    Branch {
        condition: Value,
        then: BlockId,
        otherwise: BlockId,
    },
    /// Each case's number is wrapped to the width of the integer `value`.
    Switch {
        value: Value,
        cases: Vec<(i64, BlockId)>,
        default: BlockId,
    },
    Return(Vec<Value>),
    /// Control never gets here.
    Unreachable,
}
