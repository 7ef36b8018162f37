//! Reads the files in `grammar/`, whose notation docs/random-kernels.md describes.

use std::sync::LazyLock;

pub static GRAMMAR: LazyLock<Grammar> = LazyLock::new(|| {
    Grammar::read(concat!(
        include_str!("../grammar/expressions.txt"),
        include_str!("../grammar/statements.txt"),
        include_str!("../grammar/cooperation.txt"),
        include_str!("../grammar/idioms.txt"),
        include_str!("../grammar/walks.txt"),
        include_str!("../grammar/rows.txt"),
        include_str!("../grammar/definitions.txt"),
    ))
});

pub struct Grammar {
    pub symbols: Vec<Symbol>,
}

pub struct Symbol {
    pub name: &'static str,
    pub role: Role,
    /// How often it may nest in itself, and the symbol that stands in for it after that.
    pub limit: Option<(usize, &'static str)>,
    pub productions: Vec<Production>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Part,
    /// It defines its name before the kernel.
    Definition,
    /// It declares its name at the start of the kernel.
    Declaration,
}

pub struct Production {
    /// Zero marks a replacement for the shrinker, which is drawn only if nothing else is allowed.
    pub weight: u32,
    pub pieces: Vec<Piece>,
    /// Its identifiers, tags and the symbols of its holes. It is allowed where none is denied.
    pub words: Vec<&'static str>,
}

pub enum Piece {
    Text(&'static str),
    Hole { symbol: &'static str, count: Count, changes: Vec<Change> },
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Count {
    One,
    Some,
    /// Every production that is allowed.
    All,
}

/// How the scope inside a hole differs from that around it.
pub enum Change {
    Allow(&'static str),
    Deny(&'static str),
    /// A symbol gains this text as a production.
    Offer(&'static str, &'static str),
}

pub fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word_char(c)).filter(|word| !word.is_empty())
}

impl Grammar {
    fn read(text: &'static str) -> Self {
        let mut symbols = Vec::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("//")) {
            match line.strip_prefix('[') {
                Some(header) => symbols.push(Symbol::read(header.trim_end_matches(']'))),
                None => {
                    let symbol = symbols.last_mut().expect("the grammar starts with a header");
                    symbol.productions.push(Production::read(line));
                }
            }
        }
        Self { symbols }
    }

    pub fn symbol(&self, name: &str) -> Option<&Symbol> {
        self.symbols.iter().find(|symbol| symbol.name == name)
    }

    pub fn with_role(&self, role: Role) -> impl Iterator<Item = &Symbol> {
        self.symbols.iter().filter(move |symbol| symbol.role == role)
    }
}

impl Symbol {
    fn read(header: &'static str) -> Self {
        let (name, role, limit) = match header.split(' ').collect::<Vec<_>>()[..] {
            ["define", name] => (name, Role::Definition, None),
            ["declare", name] => (name, Role::Declaration, None),
            [name, depth, after] => (name, Role::Part, depth.parse().ok().zip(Some(after))),
            _ => (header, Role::Part, None),
        };
        Self { name, role, limit, productions: Vec::new() }
    }
}

impl Production {
    fn read(line: &'static str) -> Self {
        let (weight, mut rest) = line.split_once(' ').expect("a production follows its weight");
        let weight = weight.parse().expect("a weight is a number");
        let mut production = Self { weight, pieces: Vec::new(), words: Vec::new() };
        if let Some((tag, after)) = rest.strip_prefix('?').and_then(|rest| rest.split_once(' ')) {
            production.words.push(tag);
            rest = after;
        }
        loop {
            let (text, hole) = rest.split_once('$').unwrap_or((rest, ""));
            production.pieces.push(Piece::Text(text));
            // A member's name, as in `q.x`, is not the variable of that name.
            let parts = text.split('.').enumerate();
            let names = parts.flat_map(|(at, part)| words(part).skip(usize::from(at > 0)));
            production.words.extend(names);
            if hole.is_empty() {
                return production;
            }
            rest = production.read_hole(hole);
        }
    }

    pub fn holes(&self) -> usize {
        self.pieces.iter().filter(|piece| matches!(piece, Piece::Hole { .. })).count()
    }

    /// Whether it declares names that end in `#`.
    pub fn is_numbered(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Text(text) if text.contains('#')))
    }

    /// Returns the text after the hole.
    fn read_hole(&mut self, text: &'static str) -> &'static str {
        let (count, text) = match text.split_at(1) {
            ("*", rest) => (Count::Some, rest),
            ("!", rest) => (Count::All, rest),
            _ => (Count::One, text),
        };
        let (symbol, rest) = text.split_at(text.find(|c| !is_word_char(c)).unwrap_or(text.len()));
        let braced = rest.strip_prefix('{').and_then(|rest| rest.split_once('}'));
        let (changes, rest) = braced.unwrap_or(("", rest));
        let change = |text: &'static str| match (text.split_at(1), text.split_once('=')) {
            (_, Some((symbol, offer))) => Change::Offer(symbol, offer),
            (("+", word), _) => Change::Allow(word),
            ((_, word), _) => Change::Deny(word),
        };
        let changes = changes.split_whitespace().map(change).collect();
        self.words.push(symbol);
        self.pieces.push(Piece::Hole { symbol, count, changes });
        rest
    }
}
