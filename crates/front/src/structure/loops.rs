//! Finds the loops, and gives each a single header.

use std::collections::BTreeMap;

use kerngrad_ir::{Diagnostic, Function, Layout, MAX_NESTING, Space, Type, Value, Variable};
use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::DiGraph;
use rustc_hash::{FxHashMap, FxHashSet};

use super::graph::{Exit, Graph, NodeId};
use super::too_deep;

/// Nodes that can all reach each other.
struct Cycle {
    members: Vec<NodeId>,
    /// The members that other nodes lead to, each with those nodes.
    entries: BTreeMap<NodeId, Vec<NodeId>>,
}

/// Sets `parent` and `is_header` on every node.
pub(super) fn find(f: &mut Function, graph: &mut Graph) -> Result<(), Diagnostic> {
    let mut bodies = vec![(graph.reachable(), None, 0)];
    while let Some((body, parent, depth)) = bodies.pop() {
        for mut cycle in cycles(graph, &body, parent) {
            let header = match cycle.entries.first_key_value() {
                Some((&entry, _)) if cycle.entries.len() == 1 => entry,
                _ => add_header(f, graph, &mut cycle, parent),
            };
            if depth == MAX_NESTING {
                return Err(too_deep(graph.nodes[header].location));
            }
            cycle.members.iter().for_each(|&id| graph.nodes[id].parent = Some(header));
            graph.nodes[header].parent = parent;
            graph.nodes[header].is_header = true;
            bodies.push((cycle.members, Some(header), depth + 1));
        }
    }
    Ok(())
}

/// The largest cycles in `body` that do not pass its header.
fn cycles(graph: &Graph, body: &[NodeId], header: Option<NodeId>) -> Vec<Cycle> {
    let mut flow = DiGraph::<NodeId, ()>::new();
    let indices: FxHashMap<_, _> = body.iter().map(|&id| (id, flow.add_node(id))).collect();
    for &from in body {
        for to in graph.nodes[from].exit.targets().iter().filter(|&&to| Some(to) != header) {
            if let Some(&to) = indices.get(to) {
                flow.add_edge(indices[&from], to, ());
            }
        }
    }
    let mut components = kosaraju_scc(&flow);
    components.retain(|nodes| nodes.len() > 1 || flow.contains_edge(nodes[0], nodes[0]));
    let cycle = |nodes: &Vec<_>| {
        let inside: FxHashSet<_> = nodes.iter().collect();
        let mut entries = BTreeMap::<_, Vec<_>>::new();
        for &to in nodes {
            for from in flow.neighbors_directed(to, Incoming).filter(|from| !inside.contains(from))
            {
                entries.entry(flow[to]).or_default().push(flow[from]);
            }
        }
        Cycle { members: nodes.iter().map(|&index| flow[index]).collect(), entries }
    };
    components.iter().map(cycle).collect()
}

/// Makes every edge to an entry pass a new header, with a variable that says where it was going.
fn add_header(
    f: &mut Function,
    graph: &mut Graph,
    cycle: &mut Cycle,
    parent: Option<NodeId>,
) -> NodeId {
    let cases: Vec<(i64, NodeId)> = (0..).zip(cycle.entries.keys().copied()).collect();
    let (&(_, default), tested) = cases.split_last().expect("a reachable cycle has an entry");
    let location = graph.nodes[default].location;
    let variable = f.add_variable("entry", Space::Private, Variable::new(Layout::of(Type::I32)));
    let header = graph.add(f, Exit::Unreachable, location);
    let number = graph.nodes[header].builder(f).load(variable, Type::I32);
    graph.nodes[header].exit = graph.switch(f, number, tested, default, location);

    let from_inside = add_detours(f, graph, header, variable, &cases);
    for &id in &cycle.members {
        graph.nodes[id].exit.retarget(|to| from_inside.get(&to).copied().unwrap_or(to));
    }
    cycle.members.extend(header..graph.nodes.len());

    let from_outside = add_detours(f, graph, header, variable, &cases);
    from_outside.values().for_each(|&id| graph.nodes[id].parent = parent);
    for &id in cycle.entries.values().flatten() {
        graph.nodes[id].exit.retarget(|to| from_outside.get(&to).copied().unwrap_or(to));
    }
    header
}

/// For each entry, a new node that sets `variable` to the entry's number and goes to `header`.
fn add_detours(
    f: &mut Function,
    graph: &mut Graph,
    header: NodeId,
    variable: Value,
    cases: &[(i64, NodeId)],
) -> FxHashMap<NodeId, NodeId> {
    let detour = |&(number, entry): &(i64, NodeId)| {
        let id = graph.add(f, Exit::Jump(header), graph.nodes[entry].location);
        let mut b = graph.nodes[id].builder(f);
        let number = b.int(Type::I32, number);
        b.store(variable, number);
        (entry, id)
    };
    cases.iter().map(detour).collect()
}
