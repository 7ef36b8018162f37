//! A traced loop. It holds all that the kernel depends on and nothing else, so it is the key of
//! the kernel cache.

use kerngrad_ir as ir;

use crate::element::Shape;
use crate::site::Offset;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Graph {
    /// In the order in which they run.
    pub nodes: Vec<Node>,
    pub fields: Vec<Named>,
    /// The values that all sites share, and that may differ between launches.
    pub arguments: Vec<Named>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Named {
    pub name: &'static str,
    pub shape: Shape,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Node {
    pub operation: Operation,
    /// Positions of earlier nodes.
    pub operands: Vec<usize>,
    pub shape: Shape,
    /// That of the `let` that holds it.
    pub name: Option<&'static str>,
}

/// A node stands for a whole tensor, so that tracing costs little beside a launch. The comments
/// give the operands in parentheses.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Operation {
    /// At the loop's own site, it sees the earlier writes.
    Read {
        field: usize,
        offset: Offset,
    },
    /// `(value)`.
    Write {
        field: usize,
    },
    Argument(usize),
    /// The bits of each component.
    Constant(Vec<u64>),
    Coordinate {
        offset: Offset,
        axis: usize,
    },
    CoordinateSum(Offset),
    Inside(Offset),
    /// `(parts…)`: picks each component from among those of all the operands.
    Arrange(Vec<Pick>),
    /// `(operands…)`, component by component. An operand that has only one gives it to all.
    Map(ir::Op),
    /// `(left, right)`: the matrix product, or a multiple if either is a number.
    Product,
    /// `(value)`: a variable, which the rest of the loop can name whatever region declares it.
    Declare,
    /// `(variable)`.
    Get,
    /// `(variable, value)`.
    Set,
    /// `(condition)`: opens a region that ends at an `Else`, which opens one that ends at an `End`.
    If,
    Else,
    /// `(start, end)`: opens a region that ends at an `End`, and is its index.
    For,
    End,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Pick {
    Zero,
    Same(usize),
    Negated(usize),
}

impl Graph {
    pub fn writes(&self, field: usize) -> bool {
        self.nodes.iter().any(|node| node.operation == Operation::Write { field })
    }

    /// Each axis that it steps along or has a coordinate of, perhaps many times.
    pub fn axes(&self) -> impl Iterator<Item = usize> {
        self.nodes.iter().flat_map(|node| {
            let (offset, own) = match node.operation {
                Operation::Coordinate { offset, axis } => (offset, Some(axis)),
                Operation::Read { offset, .. }
                | Operation::CoordinateSum(offset)
                | Operation::Inside(offset) => (offset, None),
                _ => ([0; 4], None),
            };
            (0..4).filter(move |&axis| offset[axis] != 0).chain(own)
        })
    }
}
