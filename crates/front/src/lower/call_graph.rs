//! Spreads refusals from functions to their callers, and refuses recursion.

use kerngrad_ir::{Diagnostic, Function, Location, Op};
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;
use rustc_hash::FxHashMap;

use crate::builtins::Name;

pub type Outcome = Result<Function, Diagnostic>;

/// Afterwards, a function that is not refused reaches neither itself nor one that is.
pub fn settle(names: &[String], mut outcomes: Vec<Outcome>) -> Vec<Outcome> {
    let calls = call_graph(names, &mut outcomes);
    // Callees come before their callers.
    for cycle in kosaraju_scc(&calls) {
        for &caller in &cycle {
            let refusal = calls.edges(caller).find_map(|call| {
                if cycle.contains(&call.target()) {
                    Some(recursion(&names[call.target().index()], *call.weight()))
                } else {
                    let mut refusal = outcomes[call.target().index()].as_ref().err()?.clone();
                    if !refusal.location.is_known() {
                        refusal.location = *call.weight();
                    }
                    Some(refusal)
                }
            });
            if let Some(diagnostic) = refusal {
                outcomes[caller.index()] = Err(diagnostic);
            }
        }
    }
    outcomes
}

/// A function that calls one which is not defined is refused.
fn call_graph(names: &[String], outcomes: &mut [Outcome]) -> DiGraph<(), Location> {
    let mut graph = DiGraph::new();
    let nodes: FxHashMap<&str, NodeIndex> =
        names.iter().map(|name| (name.as_str(), graph.add_node(()))).collect();
    for (caller, outcome) in outcomes.iter_mut().enumerate() {
        let Ok(f) = outcome else { continue };
        let mut refusal = None;
        // The graph lists the newest edge first.
        for inst in f.walk(f.body).into_iter().rev() {
            let callee = match &f[inst].op {
                Op::Call(callee) => callee,
                Op::CallDerivative(call) => &call.callee,
                _ => continue,
            };
            if let Some(&node) = nodes.get(&**callee) {
                graph.add_edge(NodeIndex::new(caller), node, f[inst].location);
            } else {
                let message = format!("`{callee}` is called but not defined");
                refusal = Some(Diagnostic::new(f[inst].location, message));
            }
        }
        if let Some(refusal) = refusal {
            *outcome = Err(refusal);
        }
    }
    graph
}

fn recursion(callee: &str, location: Location) -> Diagnostic {
    let callee = Name::demangle(callee).map_or(callee, |name| name.plain);
    Diagnostic::new(location, format!("this call of `{callee}` is recursive"))
        .with_help("kernels cannot recurse: write it as a loop")
}
