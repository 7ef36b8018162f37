//! Launch plans: the guards, scratch sizes and launches that make up a derivative, as data.
//!
//! Everything in a plan is named. The host supplies the [`Binding`]s and the launch geometry, and
//! runs the [`Step`]s in order on one in-order queue. Launches have no global offset.

#![warn(missing_docs)]

mod expr;
mod json;

use std::collections::BTreeMap;

pub use expr::{Expr, Fact, Operator};
pub use json::ParseError;
use serde::{Deserialize, Serialize};

/// The version of the JSON format that most plans have.
pub const FORMAT_VERSION: u32 = 1;

/// The version of a plan with [parts](Step::Part), and the newest that this crate reads.
pub const VERSION_WITH_PARTS: u32 = 2;

/// All that a host does to run one derivative.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    /// [`FORMAT_VERSION`], or [`VERSION_WITH_PARTS`] if it has parts.
    pub version: u32,
    /// The kernel that the plan was derived from.
    pub kernel: String,
    /// The kernel's arguments in order, then the seeds, the results, the tangents and the gradients.
    pub bindings: Vec<Binding>,
    /// What to run; in split mode, the half that needs no seed.
    pub steps: Vec<Step>,
    /// In split mode, the steps to run once the seeds are known. They see the scratch buffers and
    /// variables that `steps` left, and leave them fit to be run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resume: Vec<Step>,
}

/// Something that the host supplies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    /// How steps and expressions refer to it.
    pub name: String,
    /// What it is to the derivative.
    pub role: Role,
    /// The position of the kernel parameter that this is, or is a derivative of.
    pub parameter: usize,
    /// How a kernel takes it.
    pub kind: Kind,
    /// Whether the plan may change it. A written buffer must overlap no other binding, its
    /// aliases aside.
    pub written: bool,
    /// The earlier binding that must be the very same buffer.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub alias: Option<String>,
    /// The bytes that a seed or result buffer must have.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bytes: Option<Expr>,
}

/// What a binding is to the derivative.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    /// What the primal kernel takes.
    Argument,
    /// The derivatives that are given: of inputs in forward mode, and of outputs in reverse.
    Seed,
    /// The derivatives that the plan computes.
    Result,
    /// The direction that a Hessian multiplies.
    Tangent,
    /// The gradient that comes with that product.
    Gradient,
}

/// How a kernel takes a binding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// Global or constant memory.
    Buffer,
    /// A size of local memory.
    Local,
    /// A scalar, vector or struct passed by value.
    Value,
}

/// One thing that the host does. What a step inside `If` or a loop names stays named after it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// Names a number for later expressions.
    Let {
        /// What [`Fact::Variable`] then finds.
        name: String,
        /// Evaluated once, here.
        value: Expr,
    },
    /// Names a scratch buffer of undefined contents. A size of zero is legal.
    Allocate {
        /// Its name, which it takes from any scratch buffer that had it.
        buffer: String,
        /// Its size.
        bytes: Expr,
    },
    /// Zeroes a buffer from byte `start` to its end; nothing if `start` is past the end.
    Clear {
        /// A binding or scratch buffer.
        buffer: String,
        /// In bytes.
        start: Expr,
    },
    /// Copies `from` to the same offsets of `to`, from byte `start` to the end of `to`.
    Copy {
        /// The binding or scratch buffer that is read.
        from: String,
        /// The one that is written, whose size ends the copy.
        to: String,
        /// In bytes.
        start: Expr,
    },
    /// Launches a kernel, on the caller's geometry unless `grid` says otherwise.
    Launch {
        /// Its name in the source that comes with the plan.
        kernel: String,
        /// One for each of its parameters.
        arguments: Vec<Argument>,
        /// Its own geometry, if it has one.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grid: Option<Box<Grid>>,
    },
    /// Waits for the steps before it, and names the `index`th unsigned 32-bit word of a buffer.
    Read {
        /// What [`Fact::Variable`] then finds.
        name: String,
        /// A binding or scratch buffer.
        buffer: String,
        /// In words, not bytes.
        index: u32,
    },
    /// Fails with `message` if `condition` is zero.
    Require {
        /// What the later steps rely on.
        condition: Expr,
        /// For the user.
        message: String,
    },
    /// Runs one of two lists of steps.
    If {
        /// Evaluated once, before either.
        condition: Expr,
        /// Run unless the condition is zero.
        then: Vec<Step>,
        /// Run if it is zero.
        otherwise: Vec<Step>,
    },
    /// Runs `body` with `name` as 0, `stride`, 2 × `stride`, … below `end`.
    For {
        /// The variable that counts.
        name: String,
        /// Evaluated once, before the first trip.
        end: Expr,
        /// Evaluated once too.
        stride: Expr,
        /// The steps of one trip.
        body: Vec<Step>,
    },
    /// Runs `body` for as long as `condition` is not zero.
    While {
        /// Evaluated before each trip.
        condition: Expr,
        /// The steps of one trip.
        body: Vec<Step>,
    },
    /// Does nothing, but names steps that may be [run](Step::Run) from anywhere, themselves
    /// included. It stands directly in the plan's `steps`.
    Part {
        /// What a `Run` calls it.
        name: String,
        /// What a `Run` runs.
        steps: Vec<Step>,
        /// What an `Unwind` runs, in the scope that `steps` left.
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        resume: Vec<Step>,
    },
    /// Runs the `steps` of a part in a new scope, which has the names `with`, and `grid` as its
    /// geometry. What a scope does not name, it takes from the scope that runs it. If the part has
    /// `resume` steps, its scope is kept.
    Run {
        /// The name of a `Part` of this plan.
        part: String,
        /// Evaluated in the scope that runs it.
        with: BTreeMap<String, Argument>,
        /// If there is none, the present geometry stays.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grid: Option<Box<Grid>>,
    },
    /// Resumes the parts that this scope has kept, from the last to the first. Each gains the names
    /// `with`.
    Unwind {
        /// Evaluated in the present scope.
        with: BTreeMap<String, Argument>,
    },
}

impl Plan {
    /// The `steps` and the `resume` steps of a part.
    pub fn part(&self, wanted: &str) -> Option<[&[Step]; 2]> {
        self.steps.iter().find_map(|step| match step {
            Step::Part { name, steps, resume } if name == wanted => Some([&steps[..], resume]),
            _ => None,
        })
    }
}

/// A launch geometry in work-items, with as many dimensions as the caller's.
/// An empty grid launches nothing.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Grid {
    /// The work-items of the launch; one in the dimensions that it does not have.
    pub global: [Expr; 3],
    /// The work-items of each group, which divide those of the launch.
    pub local: [Expr; 3],
}

/// What a launch passes for one parameter, or a scope gives to another.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Argument {
    /// A binding or scratch buffer.
    Named(String),
    /// So many bytes of local memory.
    Local(Expr),
    /// A signed 64-bit integer.
    Long(Expr),
}
