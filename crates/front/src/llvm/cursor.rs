//! A position among the tokens of one statement.

use std::str::FromStr;

use super::lexer::Token;
use super::{Machine, Parsed};

/// Types and constants nested deeper are refused, to bound the stack.
const MAX_DEPTH: u32 = 64;

pub struct Cursor<'t, 'a> {
    rest: &'t [Token<'a>],
    depth: u32,
    pub machine: Machine,
}

impl<'t, 'a> Cursor<'t, 'a> {
    pub fn new(tokens: &'t [Token<'a>], machine: Machine) -> Self {
        Self { rest: tokens, depth: 0, machine }
    }

    pub fn rest(&self) -> &'t [Token<'a>] {
        self.rest
    }

    pub fn peek(&self) -> Option<Token<'a>> {
        self.rest.first().copied()
    }

    pub fn peek_word(&self) -> Option<&'a str> {
        match self.peek()? {
            Token::Word(word) => Some(word),
            _ => None,
        }
    }

    pub fn advance(&mut self) -> Parsed<Token<'a>> {
        self.take(Some)
    }

    /// Takes the next token if `pick` makes something of it.
    pub fn take<T>(&mut self, pick: impl FnOnce(Token<'a>) -> Option<T>) -> Parsed<T> {
        let picked = self.peek().and_then(pick).ok_or_else(|| unexpected(self.peek()))?;
        self.rest = &self.rest[1..];
        Ok(picked)
    }

    fn eat_token(&mut self, token: Token) -> bool {
        let found = self.peek() == Some(token);
        self.rest = &self.rest[usize::from(found)..];
        found
    }

    pub fn eat(&mut self, mark: char) -> bool {
        self.eat_token(Token::Mark(mark))
    }

    pub fn eat_word(&mut self, word: &str) -> bool {
        self.eat_token(Token::Word(word))
    }

    pub fn expect(&mut self, mark: char) -> Parsed<()> {
        self.take(|token| (token == Token::Mark(mark)).then_some(()))
    }

    pub fn expect_word(&mut self, word: &str) -> Parsed<()> {
        self.take(|token| (token == Token::Word(word)).then_some(()))
    }

    pub fn word(&mut self) -> Parsed<&'a str> {
        let word = self.peek_word();
        self.take(|_| word)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        let word = self.peek_word();
        self.take(|_| word?.parse().ok())
    }

    pub fn local(&mut self) -> Parsed<&'a str> {
        self.take(|token| if let Token::Local(name) = token { Some(name) } else { None })
    }

    pub fn global(&mut self) -> Parsed<&'a str> {
        self.take(|token| if let Token::Global(name) = token { Some(name) } else { None })
    }

    pub fn text(&mut self) -> Parsed<&'a str> {
        self.take(|token| if let Token::Text(text) = token { Some(text) } else { None })
    }

    /// Takes a comma, unless only the alignment or metadata of the statement follows it.
    pub fn another(&mut self) -> bool {
        !matches!(self.rest.get(1), Some(Token::Meta(_) | Token::Word("align"))) && self.eat(',')
    }

    /// Items separated by commas, up to and including `close`.
    pub fn list<T>(
        &mut self,
        close: char,
        mut item: impl FnMut(&mut Self) -> Parsed<T>,
    ) -> Parsed<Vec<T>> {
        let mut items = Vec::new();
        while !self.eat(close) {
            if !items.is_empty() {
                self.expect(',')?;
            }
            items.push(item(self)?);
        }
        Ok(items)
    }

    pub fn parenthesised<T>(&mut self, inner: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        self.expect('(')?;
        let inner = inner(self)?;
        self.expect(')')?;
        Ok(inner)
    }

    /// Skips a group in parentheses, if one is next.
    pub fn skip_group(&mut self) -> Parsed<()> {
        let mut open = u32::from(self.eat('('));
        while open > 0 {
            match self.advance()? {
                Token::Mark('(') => open += 1,
                Token::Mark(')') => open -= 1,
                _ => {}
            }
        }
        Ok(())
    }

    /// Runs one level of a recursive rule.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.depth == MAX_DEPTH {
            return Err(format!("a type or constant nested over {MAX_DEPTH} deep"));
        }
        self.depth += 1;
        let parsed = rule(self);
        self.depth -= 1;
        parsed
    }

    /// The number after `align`, anywhere in the rest of the statement.
    pub fn alignment(&self) -> Option<u64> {
        self.rest.windows(2).find_map(|pair| match pair {
            [Token::Word("align"), Token::Word(bytes)] => alignment(bytes),
            _ => None,
        })
    }
}

pub fn alignment(word: &str) -> Option<u64> {
    word.parse().ok().filter(|bytes: &u64| bytes.is_power_of_two())
}

pub fn unexpected(token: Option<Token>) -> String {
    use Token::*;
    match token {
        Some(Word(text) | Local(text) | Global(text) | Meta(text) | Hash(text) | Text(text)) => {
            format!("`{text}` in clang's output")
        }
        Some(Mark(mark)) => format!("`{mark}` in clang's output"),
        None => "an unfinished line in clang's output".into(),
    }
}
