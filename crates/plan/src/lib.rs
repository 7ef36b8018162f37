//! Launch plans: the guards, scratch sizes and launches that make up a derivative, as data.
//!
//! Everything in a plan is named. The host supplies the [`Binding`]s and the launch geometry, and
//! runs the [`Step`]s in order on one in-order queue. Launches have no global offset.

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Plan {
    pub version: u32,
    /// The kernel that the plan was derived from.
    pub kernel: String,
    /// The kernel's arguments in order, then the seeds, the results, the tangents and the gradients.
    pub bindings: Vec<Binding>,
    pub steps: Vec<Step>,
    /// In split mode, the steps to run once the seeds are known. They see the scratch buffers and
    /// variables that `steps` left, and leave them fit to be run again.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub resume: Vec<Step>,
}

/// Something that the host supplies.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Binding {
    pub name: String,
    pub role: Role,
    /// The position of the kernel parameter that this is, or is a derivative of.
    pub parameter: usize,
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Role {
    Argument,
    Seed,
    Result,
    /// The direction that a Hessian multiplies.
    Tangent,
    /// The gradient that comes with that product.
    Gradient,
}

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Step {
    /// Names a number for later expressions.
    Let {
        name: String,
        value: Expr,
    },
    /// Names a scratch buffer of undefined contents. A size of zero is legal.
    Allocate {
        buffer: String,
        bytes: Expr,
    },
    /// Zeroes a buffer from byte `start` to its end; nothing if `start` is past the end.
    Clear {
        buffer: String,
        start: Expr,
    },
    /// Copies `from` to the same offsets of `to`, from byte `start` to the end of `to`.
    Copy {
        from: String,
        to: String,
        start: Expr,
    },
    /// Launches a kernel, on the caller's geometry unless `grid` says otherwise.
    Launch {
        kernel: String,
        arguments: Vec<Argument>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grid: Option<Box<Grid>>,
    },
    /// Waits for the steps before it, and names the `index`th unsigned 32-bit word of a buffer.
    Read {
        name: String,
        buffer: String,
        index: u32,
    },
    /// Fails with `message` if `condition` is zero.
    Require {
        condition: Expr,
        message: String,
    },
    If {
        condition: Expr,
        then: Vec<Step>,
        otherwise: Vec<Step>,
    },
    /// Runs `body` with `name` as 0, `stride`, 2 × `stride`, … below `end`.
    For {
        name: String,
        end: Expr,
        stride: Expr,
        body: Vec<Step>,
    },
    /// Runs `body` for as long as `condition` is not zero.
    While {
        condition: Expr,
        body: Vec<Step>,
    },
    /// Does nothing, but names steps that may be [run](Step::Run) from anywhere, themselves
    /// included. It stands directly in the plan's `steps`.
    Part {
        name: String,
        steps: Vec<Step>,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        resume: Vec<Step>,
    },
    /// Runs the `steps` of a part in a new scope, which has the names `with`, and `grid` as its
    /// geometry. What a scope does not name, it takes from the scope that runs it. If the part has
    /// `resume` steps, its scope is kept.
    Run {
        part: String,
        with: BTreeMap<String, Argument>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        grid: Option<Box<Grid>>,
    },
    /// Resumes the parts that this scope has kept, from the last to the first. Each gains the names
    /// `with`.
    Unwind {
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
    pub global: [Expr; 3],
    pub local: [Expr; 3],
}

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
