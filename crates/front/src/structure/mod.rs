//! Turns any control-flow graph into nested regions, without copying code.
//!
//! Every cycle is first made a loop with one header. Each block is then placed in the innermost
//! region from which all its predecessors have been placed. If control may also be on its way to
//! another block at that point, an `If` guards it. The guard's condition is true exactly when the
//! source reaches the block, so barriers keep their control, and it is computed by the results of
//! the `If`s and `Loop`s before it, so nothing is added where the source is already structured.

mod cfg;
mod conditions;
mod escapes;
mod graph;
mod loops;
mod place;
mod shortcuts;
#[cfg(test)]
mod tests;

pub use cfg::{Block, BlockId, Cfg, Terminator};
use kerngrad_ir::{Diagnostic, Function, Location, MAX_NESTING};

/// Appends the code of `cfg` to the body of `f`, and makes the body yield what it returns.
/// Fails only if the result would be nested deeper than [`MAX_NESTING`].
pub fn structure(f: &mut Function, cfg: Cfg) -> Result<(), Diagnostic> {
    let mut graph = graph::Graph::new(f, &cfg);
    loops::find(f, &mut graph)?;
    shortcuts::skip_empty_nodes(f, &mut graph);
    shortcuts::join_conditions(f, &mut graph);
    place::fill_body(f, &graph, &cfg.returns)?;
    check_nesting(f)?;
    escapes::route_through_yields(f);
    Ok(())
}

fn check_nesting(f: &Function) -> Result<(), Diagnostic> {
    let mut pending = vec![(f.body, 0)];
    while let Some((region, depth)) = pending.pop() {
        for inst in f[region].insts.iter().map(|&inst| &f[inst]) {
            if depth == MAX_NESTING && inst.op.has_regions() {
                return Err(too_deep(inst.location));
            }
            pending.extend(inst.regions.iter().map(|&inner| (inner, depth + 1)));
        }
    }
    Ok(())
}

fn too_deep(location: Location) -> Diagnostic {
    Diagnostic::new(location, format!("control flow is nested more than {MAX_NESTING} levels deep"))
        .with_help("nest fewer loops and branches")
}
