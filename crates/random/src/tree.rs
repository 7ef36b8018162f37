//! Source text as a tree, and the smaller trees that are just as free of races.

use crate::grammar::{GRAMMAR, Piece, words};

#[derive(Clone, Debug, Default)]
pub struct Node {
    pub symbol: &'static str,
    pub parts: Vec<Part>,
    /// Whether any of its parts may be left out.
    pub is_list: bool,
    /// The words and tags of its own production.
    pub needs: Vec<String>,
    /// What its parent allows or declares for it. A node that needs any of it cannot move out.
    pub granted: Vec<String>,
}

#[derive(Clone, Debug)]
pub enum Part {
    Text(String),
    Node(Node),
}

impl Node {
    pub fn text_only(symbol: &'static str, text: &str) -> Self {
        let needs = words(text).map(String::from).collect();
        Self { symbol, parts: vec![Part::Text(text.into())], needs, ..Self::default() }
    }

    pub fn text(&self) -> String {
        let part = |part: &Part| match part {
            Part::Text(text) => text.clone(),
            Part::Node(node) => node.text(),
        };
        self.parts.iter().map(part).collect::<Vec<_>>().join(if self.is_list { " " } else { "" })
    }

    pub fn children(&self) -> impl Iterator<Item = &Self> {
        self.parts.iter().filter_map(|part| match part {
            Part::Node(node) => Some(node),
            Part::Text(_) => None,
        })
    }

    fn children_mut(&mut self) -> impl Iterator<Item = &mut Self> {
        self.parts.iter_mut().filter_map(|part| match part {
            Part::Node(node) => Some(node),
            Part::Text(_) => None,
        })
    }

    fn needs_any(&self, granted: &[&String]) -> bool {
        self.needs.iter().any(|word| granted.contains(&word))
            || self.children().any(|child| child.needs_any(granted))
    }

    /// The node at this position in the order of breadth, so that large parts come first.
    pub fn nth_mut(&mut self, position: usize) -> Option<&mut Self> {
        let mut queue = std::collections::VecDeque::from([self]);
        for _ in 0..position {
            let node = queue.pop_front()?;
            queue.extend(node.children_mut());
        }
        queue.pop_front()
    }

    /// What may take this node's place.
    pub fn replacements(&self) -> Vec<Self> {
        let mut found = Vec::new();
        if self.is_list {
            found.push(Self { parts: Vec::new(), ..self.clone() });
            found.extend((0..self.parts.len()).map(|position| {
                let mut shorter = self.clone();
                shorter.parts.remove(position);
                shorter
            }));
        } else {
            found.extend(self.simplest());
            self.collect_movable(self.symbol, &[], &mut found);
        }
        found.iter_mut().for_each(|node| node.granted.clone_from(&self.granted));
        found
    }

    fn simplest(&self) -> Vec<Self> {
        if matches!(self.symbol, "statement" | "simple" | "together") {
            return vec![Self::text_only(self.symbol, ";")];
        }
        let productions = GRAMMAR.symbol(self.symbol).into_iter().flat_map(|it| &it.productions);
        let plain = productions.filter_map(|it| match it.pieces[..] {
            [Piece::Text(text)] if it.weight == 0 => Some(Self::text_only(self.symbol, text)),
            _ => None,
        });
        plain.collect()
    }

    /// The nearest descendants of this symbol that can do without the nodes between.
    fn collect_movable(&self, symbol: &str, granted: &[&String], found: &mut Vec<Self>) {
        for child in self.children() {
            let granted: Vec<&String> = granted.iter().copied().chain(&child.granted).collect();
            if child.symbol == symbol && !child.needs_any(&granted) {
                found.push(child.clone());
            } else {
                child.collect_movable(symbol, &granted, found);
            }
        }
    }
}
