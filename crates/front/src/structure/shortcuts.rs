//! Changes to the graph that save conditions in the result. Each keeps the loops as they are.

use kerngrad_ir::Function;

use super::graph::{Exit, Graph, NodeId};

/// Leads edges past nodes that only jump, so that a `break` leaves by the loop's own exit, and drops
/// ways that go straight to an unreachable end.
pub(super) fn skip_empty_nodes(f: &Function, graph: &mut Graph) {
    let reachable = graph.reachable();
    let is_empty = |graph: &Graph, id: NodeId| {
        !graph.nodes[id].is_header && f[graph.nodes[id].region].insts.is_empty()
    };
    for id in reachable.into_iter().rev() {
        let mut exit = graph.nodes[id].exit.clone();
        exit.retarget(|mut to| {
            while let (Exit::Jump(next), true) = (&graph.nodes[to].exit, is_empty(graph, to)) {
                to = *next;
            }
            to
        });
        let is_dead = |to| is_empty(graph, to) && matches!(graph.nodes[to].exit, Exit::Unreachable);
        graph.nodes[id].exit = match exit {
            Exit::Branch(_, [live, other] | [other, live]) if is_dead(other) || live == other => {
                Exit::Jump(live)
            }
            _ => exit,
        };
    }
}

/// Makes one branch of the two in `a && b` or `a || b`, where the target they share would
/// otherwise need a guard of its own.
pub(super) fn join_conditions(f: &mut Function, graph: &mut Graph) {
    let predecessors = graph.forward_predecessors();
    let only_tests_lead_to = |(to, from): (NodeId, &Vec<NodeId>)| {
        let is_test = |&from: &NodeId| {
            matches!(graph.nodes[from].exit, Exit::Branch(..))
                && graph.innermost_loop(from) == graph.nodes[to].parent
        };
        from.iter().all(is_test) && !matches!(graph.nodes[to].exit, Exit::Return(_))
    };
    let mut joiner = Joiner {
        may_share: predecessors.iter().enumerate().map(only_tests_lead_to).collect(),
        predecessors,
    };
    let mut pending = graph.reachable();
    pending.reverse();
    while let Some(first) = pending.pop() {
        if joiner.join(f, graph, first, 0) || joiner.join(f, graph, first, 1) {
            if let [before] = joiner.predecessors[first][..] {
                pending.push(before);
            }
            pending.push(first);
        }
    }
}

struct Joiner {
    predecessors: Vec<Vec<NodeId>>,
    may_share: Vec<bool>,
}

impl Joiner {
    /// Absorbs the test on that side of `first`, if one of its targets is `first`'s other one.
    fn join(&mut self, f: &mut Function, graph: &mut Graph, first: NodeId, side: usize) -> bool {
        let Exit::Branch(condition, targets) = graph.nodes[first].exit else { return false };
        let (second, shared) = (targets[side], targets[1 - side]);
        let Exit::Branch(mut inner, mut ways) = graph.nodes[second].exit else { return false };
        let level = graph.innermost_loop(first);
        if !(ways.contains(&shared)
            && self.may_share[shared]
            && graph.nodes[shared].parent == level)
            || (self.predecessors[second] != [first] || graph.innermost_loop(second) != level)
            || graph.nodes[second].is_header
        {
            return false;
        }
        if ways[side] == shared {
            inner = graph.nodes[second].builder(f).not(inner);
            ways.reverse();
        }
        let mut b = graph.nodes[first].builder(f);
        let mut arms = [b.region(&[], |b, _| vec![b.bool(side == 1)]); 2];
        arms[side] = graph.nodes[second].region;
        b.f[arms[side]].yields = vec![inner];
        graph.nodes[first].exit = Exit::Branch(b.branch(condition, arms)[0], ways);
        graph.nodes[second].exit = Exit::Unreachable;

        self.predecessors[shared].retain(|&from| from != second);
        for from in self.predecessors[ways[side]].iter_mut().filter(|from| **from == second) {
            *from = first;
        }
        true
    }
}
