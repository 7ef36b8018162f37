//! What a recording of several launches needs to know of each kernel, and the few kernels that it
//! needs of its own.

mod flows;
mod helpers;
mod order;
#[cfg(test)]
mod tests;
mod writes;

pub use flows::Flow;
pub use helpers::{addition, filling};
use kerngrad_ir::*;
use kerngrad_plan::Expr;

use crate::index::{Geometry, Indexing, Trust};
use crate::memory::{only_scalar, touches};
use crate::{Request, arguments};

/// What a launch does with one argument.
#[derive(Clone, Debug)]
pub struct Usage {
    /// Its contents may be read.
    pub reads: bool,
    /// Its contents may change.
    pub writes: bool,
    /// How many bytes from the start are overwritten before anything can read them.
    pub replaced: Expr,
    /// The final contents are the initial ones plus terms that do not depend on them.
    pub only_adds: bool,
    /// The atomic that may make another run leave other contents.
    pub disorder: Option<Location>,
}

/// What a recording must know of a kernel to order, replay and reverse its launches.
#[derive(Clone, Debug)]
pub struct Summary {
    /// One for each parameter.
    pub usages: Vec<Usage>,
    /// The pairs of parameters that a derivative may pass between.
    pub flows: Vec<Flow>,
}

impl Summary {
    /// For launches of `rank` dimensions, with `aliases` as in a [`Request`].
    pub fn of(kernel: &Function, aliases: &[(usize, usize)], rank: u8) -> Result<Self, Diagnostic> {
        let mut f = kernel.clone();
        arguments::resolve(&mut f, &Request { aliases: aliases.into(), ..Request::default() })?;
        kerngrad_opt::simplify(&mut f);
        refuse_hidden_state(&f)?;
        let touches = touches(&f);
        let indexing = Indexing::of(&f, Geometry::new(&f, Trust::Arguments, rank));
        let usage = |&root: &Value| {
            let mut own = touches.iter().filter(|touch| touch.root == root);
            let writes = is_buffer(&f, root) && own.clone().any(|touch| touch.writes);
            let reads = own.any(|touch| f[touch.inst].op.effects().reads);
            // The children of a launch have ranges of their own.
            let replaced = (writes && !f.enqueues())
                .then(|| writes::replaced_bytes(&indexing, root))
                .flatten();
            Usage {
                reads: reads || !is_buffer(&f, root),
                writes,
                replaced: replaced.unwrap_or(0.into()),
                only_adds: writes && writes::only_adds(&f, root),
                disorder: writes.then(|| order::disorder(&f, root)).flatten(),
            }
        };
        let usages: Vec<Usage> = f.param_values().iter().map(usage).collect();
        let written = (0..usages.len()).filter(|&position| usages[position].writes);
        Ok(Self { flows: flows::into(&f, &Vec::from_iter(written)), usages })
    }
}

/// For each parameter of a finished kernel, whether its memory may be read.
pub fn loads(kernel: &Function) -> Vec<bool> {
    let mut read = touches(kernel);
    read.retain(|touch| kernel[touch.inst].op.effects().reads);
    let is_traced = |root| kernel.root_layout(root).is_some() || !is_buffer(kernel, root);
    let is_read = |&param: &Value| read.iter().any(|it| it.root == param || !is_traced(it.root));
    kernel.param_values().iter().map(is_read).collect()
}

/// The layout of the derivative of a buffer's element, or of a value.
pub fn derivative_layout(layout: &Layout) -> Layout {
    match only_scalar(layout) {
        Some(Scalar::F16) => Layout::array(Layout::of(Type::F32), layout.size() / 2),
        _ => layout.clone(),
    }
}

fn is_buffer(f: &Function, root: Value) -> bool {
    matches!(f.ty(root).space(), Some(Space::Global | Space::Constant | Space::Generic))
}

/// A recording moves buffers about, so a kernel must reach them through its arguments alone.
fn refuse_hidden_state(f: &Function) -> Result<(), Diagnostic> {
    let hidden = touches(f).into_iter().find(|touch| {
        let is_table = f.as_variable(touch.root).is_some() && !touch.writes;
        is_buffer(f, touch.root) && f.param_index(touch.root).is_none() && !is_table
    });
    hidden.map_or(Ok(()), |touch| {
        let message = "a recording cannot tell which buffer this access reaches";
        Err(Diagnostic::new(f[touch.inst].location, message)
            .with_help("go through a buffer parameter and an index"))
    })
}
