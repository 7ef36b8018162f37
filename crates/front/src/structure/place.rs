//! Places the nodes of a graph whose loops are known in nested regions.

use std::collections::BTreeMap;

use kerngrad_ir::{
    Builder, Diagnostic, Function, Inst, Location, MAX_NESTING, Op, Region, Type, Value,
};

use super::conditions::{Condition, Conditions};
use super::graph::{Exit, Graph, NodeId};
use super::too_deep;

/// Past this many `If`s inside one loop, a chain of `else if` or of early returns goes on as a
/// sequence of guarded regions. Compilers limit how deeply generated source may nest.
const MAX_BRANCH_DEPTH: usize = 48;

/// The edges to one node that have been placed.
#[derive(Clone, Copy)]
struct Way {
    taken: Condition,
    edges: usize,
}

const NO_WAY: Way = Way { taken: Condition::Never, edges: 0 };

/// Where control may be going at the end of a region. Exactly one way is taken.
type Ways = BTreeMap<NodeId, Way>;

fn only(target: NodeId, edges: usize) -> Ways {
    Ways::from([(target, Way { taken: Condition::Always, edges })])
}

/// Notes that a way without rivals is always taken.
fn settle(mut ways: Ways) -> Ways {
    if ways.len() == 1 {
        ways.values_mut().for_each(|way| way.taken = Condition::Always);
    }
    ways
}

/// The region being filled.
#[derive(Clone, Copy)]
struct Site {
    region: Region,
    header: Option<NodeId>,
    depth: usize,
    /// The number of `If`s between the region and its loop.
    branch_depth: usize,
}

pub(super) fn fill_body(
    f: &mut Function,
    graph: &Graph,
    returns: &[Type],
) -> Result<(), Diagnostic> {
    let site = Site { region: f.body, header: None, depth: 0, branch_depth: 0 };
    let edges = graph.forward_predecessors().iter().map(Vec::len).collect();
    let mut placer = Placer { f, graph, edges, conditions: Conditions::default() };
    let ways = placer.sequence(site, only(graph.entry, 0))?;
    placer.f[site.region].yields = placer.returned(ways, returns);
    Ok(())
}

struct Placer<'a> {
    f: &'a mut Function,
    graph: &'a Graph,
    /// The number of edges to each node, without those that repeat a loop.
    edges: Vec<usize>,
    conditions: Conditions,
}

impl Placer<'_> {
    /// Places nodes for as long as all the edges to one of them are among the ways.
    fn sequence(&mut self, site: Site, mut ways: Ways) -> Result<Ways, Diagnostic> {
        loop {
            ways = settle(ways);
            let has_room = site.branch_depth + usize::from(ways.len() > 1) <= MAX_BRANCH_DEPTH;
            let ready = ways.iter().find(|&(&id, way)| has_room && self.is_ready(site, id, way));
            let Some((&id, &way)) = ready else { return Ok(ways) };
            ways.remove(&id);
            ways = if !ways.is_empty() {
                self.guarded(site, id, way, ways)?
            } else if self.graph.nodes[id].is_header {
                self.repeated(site, id)?
            } else {
                self.node(site, id)?
            };
        }
    }

    fn is_ready(&self, site: Site, id: NodeId, way: &Way) -> bool {
        let node = &self.graph.nodes[id];
        way.edges == self.edges[id]
            && node.parent == site.header
            && !matches!(node.exit, Exit::Return(_))
    }

    fn node(&mut self, site: Site, id: NodeId) -> Result<Ways, Diagnostic> {
        let node = &self.graph.nodes[id];
        let code = std::mem::take(&mut self.f[node.region].insts);
        self.f[site.region].insts.extend(code);
        match node.exit {
            Exit::Jump(target) => Ok(only(target, 1)),
            Exit::Branch(condition, targets) => {
                self.branch(site, condition, targets.map(|target| only(target, 1)), node.location)
            }
            Exit::Return(_) | Exit::Unreachable => Ok(Ways::new()),
        }
    }

    fn branch(
        &mut self,
        site: Site,
        condition: Value,
        [then, otherwise]: [Ways; 2],
        location: Location,
    ) -> Result<Ways, Diagnostic> {
        let (inst, arms) = self.add_if(site, condition, location)?;
        let (mut then, otherwise) =
            (self.sequence(arms[0], then)?, self.sequence(arms[1], otherwise)?);
        for &id in otherwise.keys() {
            then.entry(id).or_insert(NO_WAY);
        }
        Ok(self.join(inst, then, otherwise))
    }

    /// Places a node under an `If`, since control may be taking one of the `others` instead.
    fn guarded(
        &mut self,
        site: Site,
        id: NodeId,
        way: Way,
        others: Ways,
    ) -> Result<Ways, Diagnostic> {
        let condition = self.conditions.value(self.f, way.taken);
        let (then, location) = (only(id, way.edges), self.graph.nodes[id].location);
        if others.len() == 1 {
            return self.branch(site, condition, [then, others], location);
        }
        let (inst, [arm, _]) = self.add_if(site, condition, location)?;
        let then = self.sequence(arm, then)?;
        Ok(self.join(inst, then, others))
    }

    /// The ways after the `If`. Those that `then` does not mention stay as they are in `otherwise`.
    fn join(&mut self, inst: Inst, then: Ways, mut otherwise: Ways) -> Ways {
        for (id, first) in then {
            let way = otherwise.entry(id).or_insert(NO_WAY);
            way.taken = self.conditions.after(self.f, inst, &[first.taken, way.taken]);
            way.edges += first.edges;
        }
        otherwise
    }

    fn repeated(&mut self, site: Site, header: NodeId) -> Result<Ways, Diagnostic> {
        let location = self.graph.nodes[header].location;
        let body = Site { header: Some(header), branch_depth: 0, ..self.inside(site, location)? };
        let inst = self.builder(site, location).inst(Op::Loop, &[], &[], &[body.region]);
        let ways = self.node(body, header)?;
        let mut exits = self.sequence(body, ways)?;
        let again = exits.remove(&header).unwrap_or(NO_WAY).taken;
        self.f[body.region].yields = vec![self.conditions.value(self.f, again)];
        for way in exits.values_mut() {
            way.taken = self.conditions.after(self.f, inst, &[way.taken]);
        }
        Ok(exits)
    }

    fn add_if(
        &mut self,
        site: Site,
        condition: Value,
        location: Location,
    ) -> Result<(Inst, [Site; 2]), Diagnostic> {
        let arms = [self.inside(site, location)?, self.inside(site, location)?];
        let regions = arms.map(|arm| arm.region);
        Ok((self.builder(site, location).inst(Op::If, &[condition], &[], &regions), arms))
    }

    fn inside(&mut self, site: Site, location: Location) -> Result<Site, Diagnostic> {
        if site.depth == MAX_NESTING {
            return Err(too_deep(location));
        }
        let (depth, branch_depth) = (site.depth + 1, site.branch_depth + 1);
        Ok(Site { region: self.f.add_region(), depth, branch_depth, ..site })
    }

    fn builder(&mut self, site: Site, location: Location) -> Builder<'_> {
        Builder { f: self.f, region: site.region, location }
    }

    /// What the function returns, when only returns are left to go to.
    fn returned(&mut self, ways: Ways, types: &[Type]) -> Vec<Value> {
        let mut returned: Option<Vec<Value>> = None;
        for (id, way) in ways {
            let node = &self.graph.nodes[id];
            let Exit::Return(values) = &node.exit else {
                unreachable!("all other nodes are placed")
            };
            returned = Some(match returned {
                None => values.clone(),
                Some(others) => {
                    let taken = self.conditions.value(self.f, way.taken);
                    let mut b = Builder { region: self.f.body, f: self.f, location: node.location };
                    b.if_else(taken, |_| values.clone(), |_| others)
                }
            });
        }
        returned.unwrap_or_else(|| types.iter().map(|&ty| self.f.undefined(ty)).collect())
    }
}
