//! Draws a tree from the grammar.

use std::collections::HashMap;

use fastrand::Rng;

use crate::grammar::{Change, Count, GRAMMAR, Piece, Production, Role, words};
use crate::parameters::PARAMETERS;
use crate::tree::{Node, Part};

/// Words that are denied until a hole allows them.
const CONTEXTUAL: &[&str] = &[
    "in_loop",
    "has_label",
    "may_return",
    "returns_value",
    "peek_tile",
    "peek_y",
    "row",
    "column",
];

/// The names that helper functions have too, or that their holes deny one by one.
const IN_HELPERS: &[&str] = &["x", "n", "v0", "v1", "v2", "k", "p", "tile"];

/// What an offered text weighs against the productions of its symbol.
const OFFER_WEIGHT: u32 = 4;
const COMMON_WEIGHT: u32 = 8;
/// Muting can leave only productions that recur. From this depth on, those with the fewest holes win.
const MAX_DEPTH: usize = 32;

#[derive(Clone)]
struct Scope {
    denied: Vec<&'static str>,
    offers: Vec<(&'static str, String)>,
    /// The symbols being expanded.
    path: Vec<&'static str>,
}

impl Scope {
    /// A starting symbol is drawn because it is needed, so all its productions are allowed.
    fn allows(&self, production: &Production) -> bool {
        self.path.len() == 1 || !production.words.iter().any(|word| self.denied.contains(word))
    }

    fn deny(&mut self, word: &'static str) {
        let variables = GRAMMAR.with_role(Role::Declaration).map(|symbol| symbol.name);
        match word {
            "VARIABLE" => self.denied.extend(variables.chain(["real", "condition"])),
            "KERNEL" => {
                let names = variables.chain(PARAMETERS.iter().map(|parameter| parameter.name));
                self.denied.extend(names.filter(|name| !IN_HELPERS.contains(name)));
            }
            _ => self.denied.push(word),
        }
    }
}

pub struct Expander<'r> {
    rng: &'r mut Rng,
    /// The words that this kernel does without.
    left_out: Vec<&'static str>,
    /// The share of productions that this kernel does without, and those decided so far.
    muted_share: f32,
    muted: HashMap<(&'static str, usize), bool>,
    /// The number that last replaced a `#`, which keeps names apart.
    serial: u32,
}

impl<'r> Expander<'r> {
    pub fn new(rng: &'r mut Rng, left_out: Vec<&'static str>) -> Self {
        let muted_share = [0.0, 0.3, 0.7][rng.usize(..3)];
        Self { rng, left_out, muted_share, muted: HashMap::new(), serial: 0 }
    }

    pub fn start(&mut self, symbol: &'static str) -> Node {
        let denied = [CONTEXTUAL, &self.left_out].concat();
        self.symbol(symbol, &Scope { denied, offers: Vec::new(), path: Vec::new() })
    }

    fn symbol(&mut self, name: &'static str, scope: &Scope) -> Node {
        let symbol = GRAMMAR.symbol(name);
        if let Some((limit, stand_in)) = symbol.and_then(|symbol| symbol.limit)
            && scope.path.iter().filter(|&&outer| outer == name).count() >= limit
        {
            return Node { symbol: name, ..self.symbol(stand_in, scope) };
        }
        let mut scope = scope.clone();
        scope.path.push(name);
        let productions = symbol.map_or(&[][..], |symbol| &symbol.productions);
        let allowed = productions.iter().enumerate().filter(|(_, it)| scope.allows(it));
        let (mut weights, allowed): (Vec<_>, Vec<_>) =
            allowed.map(|(position, it)| (self.weight(name, position, it), it)).unzip();
        let offers: Vec<_> = scope.offers.iter().filter(|(to, _)| *to == name).collect();
        weights.extend(offers.iter().map(|_| OFFER_WEIGHT));
        let plainest = || (0..allowed.len()).min_by_key(|&at| allowed[at].holes());
        let forced = (scope.path.len() > MAX_DEPTH).then(plainest).flatten();
        let choice = forced.unwrap_or_else(|| self.weighted(&weights));
        match allowed.get(choice) {
            Some(production) => self.production(name, production, &scope),
            None => {
                let offer = offers.get(choice - allowed.len());
                Node::text_only(name, &offer.unwrap_or_else(|| panic!("no `{name}` fits")).1)
            }
        }
    }

    /// Only rare productions are muted: the common ones keep trees small.
    fn weight(&mut self, symbol: &'static str, position: usize, production: &Production) -> u32 {
        let decide = || production.weight < COMMON_WEIGHT && self.rng.f32() < self.muted_share;
        if *self.muted.entry((symbol, position)).or_insert_with(decide) {
            0
        } else {
            production.weight
        }
    }

    /// The first if all weights are zero.
    fn weighted(&mut self, weights: &[u32]) -> usize {
        let mut rest = self.rng.u32(..weights.iter().sum::<u32>().max(1));
        let is_hit = |&weight: &u32| rest.checked_sub(weight).map(|left| rest = left).is_none();
        weights.iter().position(is_hit).unwrap_or(0)
    }

    fn production(&mut self, symbol: &'static str, production: &Production, scope: &Scope) -> Node {
        self.serial += u32::from(production.is_numbered());
        let serial = self.serial.to_string();
        let part = |piece: &Piece| match piece {
            Piece::Text(text) => Part::Text(text.replace('#', &serial)),
            Piece::Hole { symbol, count, changes } => {
                let (inner, granted) = changed(scope, changes, &serial);
                Part::Node(Node { granted, ..self.hole(symbol, *count, &inner) })
            }
        };
        let parts = production.pieces.iter().map(part).collect();
        let needs = production.words.iter().map(|&word| word.into()).collect();
        Node { symbol, parts, needs, ..Node::default() }
    }

    fn hole(&mut self, symbol: &'static str, count: Count, scope: &Scope) -> Node {
        let items: Vec<Node> = match count {
            Count::One => return self.symbol(symbol, scope),
            Count::Some => (0..self.rng.usize(1..=3)).map(|_| self.symbol(symbol, scope)).collect(),
            Count::All => {
                let all = GRAMMAR.symbol(symbol).into_iter().flat_map(|it| &it.productions);
                all.filter(|it| scope.allows(it))
                    .map(|it| self.production(symbol, it, scope))
                    .collect()
            }
        };
        let parts = items.into_iter().map(Part::Node).collect();
        Node { symbol, parts, is_list: true, ..Node::default() }
    }
}

/// The scope inside a hole, and the words that it grants.
fn changed(scope: &Scope, changes: &[Change], serial: &str) -> (Scope, Vec<String>) {
    let (mut scope, mut granted) = (scope.clone(), Vec::new());
    for change in changes {
        match *change {
            Change::Deny(word) => scope.deny(word),
            Change::Allow(word) => {
                scope.denied.retain(|&denied| denied != word);
                granted.push(word.into());
            }
            Change::Offer(symbol, text) => {
                let text = text.replace('#', serial);
                granted.extend(words(&text).take(1).map(String::from));
                scope.offers.push((symbol, text));
            }
        }
    }
    (scope, granted)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn expansion_ends_however_much_is_muted() {
        for seed in 0..100 {
            let mut rng = Rng::with_seed(seed);
            let mut expander = Expander::new(&mut rng, vec!["tile", "l", "z", "scratch"]);
            expander.muted_share = 0.9;
            assert!(expander.start("line").text().contains("get_"));
        }
    }
}
