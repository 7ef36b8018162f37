//! Numbered metadata. Most of it is never asked for, so a node is parsed when it is.

use std::str::FromStr;

use rustc_hash::FxHashMap;

use super::lexer::{Token, tokens};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct MetadataId(u32);

#[derive(Debug, Default)]
pub struct Metadata<'a>(FxHashMap<MetadataId, &'a str>);

/// A tuple, or a record such as `!DILocation(line: 3, scope: !8)`.
pub struct Node<'a>(Vec<Token<'a>>);

impl<'a> Metadata<'a> {
    /// Takes in a statement such as `!3 = !{…}`, and ignores one that has a name.
    pub(super) fn define(&mut self, statement: &'a str) {
        let numbered = statement.strip_prefix('!').and_then(|rest| rest.split_once(" = "));
        self.0.extend(numbered.and_then(|(id, body)| Some((MetadataId(id.parse().ok()?), body))));
    }

    pub fn node(&self, id: MetadataId) -> Option<Node<'a>> {
        self.0.get(&id).map(|body| Node(tokens(body)))
    }

    /// The node that the field `name` of `node` refers to.
    pub fn child(&self, node: &Node, name: &str) -> Option<Node<'a>> {
        self.node(node.reference(name)?)
    }

    /// The nodes in the tuple that the field `name` of `node` refers to.
    pub fn children(&self, node: &Node, name: &str) -> Vec<Node<'a>> {
        let items = self.child(node, name).map(|tuple| tuple.references()).unwrap_or_default();
        items.into_iter().filter_map(|id| self.node(id?)).collect()
    }
}

impl<'a> Node<'a> {
    fn field(&self, name: &str) -> Option<&Token<'a>> {
        let key = [Token::Word(name), Token::Mark(':')];
        self.0.windows(3).find(|window| window[..2] == key).map(|window| &window[2])
    }

    /// A field that is a keyword, or a string with its escapes.
    pub fn text(&self, name: &str) -> Option<&'a str> {
        match self.field(name)? {
            Token::Word(text) | Token::Text(text) => Some(text),
            _ => None,
        }
    }

    pub fn number<T: FromStr>(&self, name: &str) -> Option<T> {
        self.text(name)?.parse().ok()
    }

    pub fn reference(&self, name: &str) -> Option<MetadataId> {
        reference(self.field(name)?)
    }

    pub fn has_flag(&self, flag: &str) -> bool {
        self.0.contains(&Token::Word(flag))
    }

    /// The items of a tuple of references; `None` stands for `null`.
    pub fn references(&self) -> Vec<Option<MetadataId>> {
        let is_item = |token: &&Token| **token == Token::Word("null") || reference(token).is_some();
        self.0.iter().filter(is_item).map(reference).collect()
    }

    /// The items of a tuple of integers.
    pub fn numbers(&self) -> Vec<u32> {
        let number =
            |token: &Token| if let Token::Word(word) = token { word.parse().ok() } else { None };
        self.0.iter().filter_map(number).collect()
    }
}

pub(super) fn reference(token: &Token) -> Option<MetadataId> {
    match token {
        Token::Meta(id) => id.parse().ok().map(MetadataId),
        _ => None,
    }
}

/// Every pair such as `!dbg !12`.
pub(super) fn attachments<'a>(tokens: &[Token<'a>]) -> impl Iterator<Item = (&'a str, MetadataId)> {
    tokens.windows(2).filter_map(|pair| match pair {
        [Token::Meta(name), id] => Some((*name, reference(id)?)),
        _ => None,
    })
}
