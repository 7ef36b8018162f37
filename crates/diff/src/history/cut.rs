//! Chooses what to keep: a minimum cut between what cannot be recomputed and what is needed.

use std::collections::BTreeMap;

use kerngrad_ir::Value;
use petgraph::Direction::{Incoming, Outgoing};
use petgraph::graph::{DiGraph, NodeIndex};
use petgraph::visit::EdgeRef;

/// More than any cut through values could cost.
pub(super) const NEVER: u64 = 1 << 40;

pub(super) struct Node {
    pub cost: u64,
    /// What recomputing the value takes, if it can be recomputed.
    pub inputs: Option<Vec<Value>>,
}

/// The cheapest values from which all of `needed` can be recomputed; among equals, those that leave
/// least to recompute. `node` describes a value, or says that it is at hand anyway.
pub(super) fn cheapest(
    needed: &[Value],
    mut node: impl FnMut(Value) -> Option<Node>,
) -> Vec<Value> {
    let mut nodes = BTreeMap::new();
    let mut pending = needed.to_vec();
    while let Some(value) = pending.pop() {
        if !nodes.contains_key(&value)
            && let Some(node) = node(value)
        {
            pending.extend(node.inputs.iter().flatten());
            nodes.insert(value, node);
        }
    }
    if nodes.values().all(|node| node.inputs.is_some()) {
        return Vec::new();
    }

    // Each value is an edge, so that cutting it costs what keeping it does.
    let mut graph = DiGraph::<(), u64>::new();
    let [source, sink] = [(); 2].map(|()| graph.add_node(()));
    let ends: BTreeMap<Value, [NodeIndex; 2]> =
        nodes.keys().map(|&value| (value, [(); 2].map(|()| graph.add_node(())))).collect();
    for (value, node) in &nodes {
        let [entry, exit] = ends[value];
        graph.add_edge(entry, exit, node.cost);
        let feeders: Vec<NodeIndex> = match &node.inputs {
            Some(inputs) => inputs.iter().filter_map(|input| Some(ends.get(input)?[1])).collect(),
            None => vec![source],
        };
        for feeder in feeders {
            graph.add_edge(feeder, entry, NEVER);
        }
    }
    for [_, exit] in needed.iter().filter_map(|value| ends.get(value)) {
        graph.update_edge(*exit, sink, NEVER);
    }

    let (_, flows) = petgraph::algo::ford_fulkerson(&graph, source, sink);
    let reaches = reaches_sink(&graph, &flows, sink);
    let is_cut = |[entry, exit]: &[NodeIndex; 2]| !reaches[entry.index()] && reaches[exit.index()];
    ends.into_iter().filter(|(_, ends)| is_cut(ends)).map(|(value, _)| value).collect()
}

/// For each node, whether it could still send more flow to the sink.
fn reaches_sink(graph: &DiGraph<(), u64>, flows: &[u64], sink: NodeIndex) -> Vec<bool> {
    let mut reaches = vec![false; graph.node_count()];
    let mut pending = vec![sink];
    while let Some(node) = pending.pop() {
        if std::mem::replace(&mut reaches[node.index()], true) {
            continue;
        }
        let unfilled = graph.edges_directed(node, Incoming);
        pending
            .extend(unfilled.filter(|e| flows[e.id().index()] < *e.weight()).map(|e| e.source()));
        let reversible = graph.edges_directed(node, Outgoing);
        pending.extend(reversible.filter(|e| flows[e.id().index()] > 0).map(|e| e.target()));
    }
    reaches
}
