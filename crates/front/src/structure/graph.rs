//! The graph that the structuriser works on, whose branches all have two ways.

use kerngrad_ir::{Builder, Function, Location, Predicate, Region, Value};
use rustc_hash::FxHashMap;

use super::{BlockId, Cfg, Terminator};

/// A position in [`Graph::nodes`]. The blocks of the [`Cfg`] keep theirs.
pub(super) type NodeId = usize;

pub(super) struct Graph {
    pub nodes: Vec<Node>,
    /// It has no predecessor.
    pub entry: NodeId,
}

pub(super) struct Node {
    pub region: Region,
    pub exit: Exit,
    pub location: Location,
    /// The header of the innermost loop around the node. A header is outside its own loop.
    pub parent: Option<NodeId>,
    pub is_header: bool,
}

#[derive(Clone, Debug)]
pub(super) enum Exit {
    Jump(NodeId),
    /// To the first if the condition holds.
    Branch(Value, [NodeId; 2]),
    /// Only on nodes without code.
    Return(Vec<Value>),
    Unreachable,
}

impl Exit {
    pub fn targets(&self) -> &[NodeId] {
        match self {
            Self::Jump(target) => std::slice::from_ref(target),
            Self::Branch(_, targets) => targets,
            Self::Return(_) | Self::Unreachable => &[],
        }
    }

    pub fn retarget(&mut self, mut new: impl FnMut(NodeId) -> NodeId) {
        match self {
            Self::Jump(target) => *target = new(*target),
            Self::Branch(_, targets) => *targets = targets.map(new),
            Self::Return(_) | Self::Unreachable => {}
        }
    }
}

impl Node {
    pub fn builder<'f>(&self, f: &'f mut Function) -> Builder<'f> {
        Builder { f, region: self.region, location: self.location }
    }
}

impl Graph {
    pub fn new(f: &mut Function, cfg: &Cfg) -> Self {
        let mut graph = Self { nodes: Vec::new(), entry: 0 };
        for block in &cfg.blocks {
            graph.push(block.region, Exit::Unreachable, block.location);
        }
        let mut returns = FxHashMap::default();
        for (id, block) in cfg.blocks.iter().enumerate() {
            graph.nodes[id].exit = match &block.terminator {
                &Terminator::Jump(target) => Exit::Jump(target),
                &Terminator::Branch { condition, then, otherwise } => {
                    Exit::Branch(condition, [then, otherwise])
                }
                Terminator::Switch { value, cases, default } => {
                    graph.switch(f, *value, cases, *default, block.location)
                }
                Terminator::Return(values) => {
                    Exit::Jump(*returns.entry(values).or_insert_with(|| {
                        graph.add(f, Exit::Return(values.clone()), block.location)
                    }))
                }
                Terminator::Unreachable => Exit::Unreachable,
            };
        }
        let start = if cfg.blocks.is_empty() { Exit::Unreachable } else { Exit::Jump(0) };
        graph.entry = graph.add(f, start, f.location);
        graph
    }

    fn push(&mut self, region: Region, exit: Exit, location: Location) -> NodeId {
        self.nodes.push(Node { region, exit, location, parent: None, is_header: false });
        self.nodes.len() - 1
    }

    /// Adds a node that has no code yet.
    pub fn add(&mut self, f: &mut Function, exit: Exit, location: Location) -> NodeId {
        self.push(f.add_region(), exit, location)
    }

    /// The way into a new chain of tests, one for each target.
    pub fn switch(
        &mut self,
        f: &mut Function,
        value: Value,
        cases: &[(i64, BlockId)],
        default: NodeId,
        location: Location,
    ) -> Exit {
        let mut cases: Vec<_> = cases.iter().filter(|&&(_, target)| target != default).collect();
        cases.sort_by_key(|&&(_, target)| target);
        let mut next = default;
        for group in cases.chunk_by(|a, b| a.1 == b.1).rev() {
            let test = self.add(f, Exit::Unreachable, location);
            let mut b = self.nodes[test].builder(f);
            let matches = group.iter().fold(None, |earlier, &&(number, _)| {
                let number = b.int(b.ty(value), number);
                let equal = b.compare(Predicate::Eq, value, number);
                Some(earlier.map_or(equal, |earlier| b.or(earlier, equal)))
            });
            let matches = matches.expect("no group is empty");
            self.nodes[test].exit = Exit::Branch(matches, [group[0].1, next]);
            next = test;
        }
        Exit::Jump(next)
    }

    /// The nodes that the entry reaches, each after the one through which it was found.
    pub fn reachable(&self) -> Vec<NodeId> {
        let mut seen = vec![false; self.nodes.len()];
        let (mut pending, mut found) = (vec![self.entry], Vec::new());
        while let Some(id) = pending.pop() {
            if !std::mem::replace(&mut seen[id], true) {
                found.push(id);
                pending.extend(self.nodes[id].exit.targets());
            }
        }
        found
    }

    /// The header of the innermost loop that repeats the node's code.
    pub fn innermost_loop(&self, id: NodeId) -> Option<NodeId> {
        if self.nodes[id].is_header { Some(id) } else { self.nodes[id].parent }
    }

    /// For each node, the source of every edge to it that does not repeat a loop.
    pub fn forward_predecessors(&self) -> Vec<Vec<NodeId>> {
        let mut predecessors = vec![Vec::new(); self.nodes.len()];
        for from in self.reachable() {
            for &to in self.nodes[from].exit.targets() {
                let mut around = std::iter::successors(Some(from), |&id| self.nodes[id].parent);
                if !(self.nodes[to].is_header && around.any(|header| header == to)) {
                    predecessors[to].push(from);
                }
            }
        }
        predecessors
    }
}
