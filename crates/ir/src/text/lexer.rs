//! Splits text into tokens, and steps through them.

use std::fmt;
use std::iter::Peekable;
use std::str::{CharIndices, FromStr};

use crate::{Diagnostic, Location};

pub(super) type Parsed<T> = Result<T, Diagnostic>;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Token<'t> {
    Word(&'t str),
    Quoted(String),
    Mark(char),
    EndOfLine,
}

pub(super) fn is_word_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || "_.+-$".contains(c)
}

pub(super) struct Tokens<'t> {
    /// The last is the next.
    rest: Vec<(Token<'t>, Location)>,
    end: Location,
}

impl<'t> Tokens<'t> {
    pub fn new(text: &'t str) -> Parsed<Self> {
        let mut rest = Vec::new();
        let mut end = Location { file: 0, line: 1, column: 1 };
        for (line, number) in text.lines().zip(1..) {
            end.line = number;
            split_line(line, number, &mut rest)?;
        }
        rest.reverse();
        Ok(Self { rest, end })
    }

    pub fn location(&self) -> Location {
        self.rest.last().map_or(self.end, |&(_, location)| location)
    }

    pub fn is_empty(&self) -> bool {
        self.rest.is_empty()
    }

    fn peek(&self) -> Option<&Token<'t>> {
        self.rest.last().map(|(token, _)| token)
    }

    pub fn expected(&self, what: impl fmt::Display) -> Diagnostic {
        let found = match self.peek() {
            Some(Token::Word(word)) => format!("`{word}`"),
            Some(Token::Quoted(text)) => format!("{text:?}"),
            Some(Token::Mark(mark)) => format!("`{mark}`"),
            Some(Token::EndOfLine) => "the end of the line".into(),
            None => "the end of the text".into(),
        };
        Diagnostic::new(self.location(), format!("expected {what}, found {found}"))
    }

    fn eat(&mut self, token: &Token<'t>) -> bool {
        self.rest.pop_if(|(next, _)| next == token).is_some()
    }

    pub fn at_mark(&self, mark: char) -> bool {
        self.peek() == Some(&Token::Mark(mark))
    }

    pub fn eat_mark(&mut self, mark: char) -> bool {
        self.eat(&Token::Mark(mark))
    }

    pub fn mark(&mut self, mark: char) -> Parsed<()> {
        if self.eat_mark(mark) { Ok(()) } else { Err(self.expected(format!("`{mark}`"))) }
    }

    pub fn peek_word(&self) -> Option<&'t str> {
        match self.peek() {
            Some(Token::Word(word)) => Some(word),
            _ => None,
        }
    }

    pub fn eat_word(&mut self, word: &'static str) -> bool {
        self.eat(&Token::Word(word))
    }

    pub fn keyword(&mut self, word: &'static str) -> Parsed<()> {
        if self.eat_word(word) { Ok(()) } else { Err(self.expected(format!("`{word}`"))) }
    }

    /// Takes a word that `read` accepts.
    pub fn word<T>(&mut self, what: &str, read: impl FnOnce(&'t str) -> Option<T>) -> Parsed<T> {
        let value = self.peek_word().and_then(read).ok_or_else(|| self.expected(what))?;
        self.rest.pop();
        Ok(value)
    }

    pub fn number<T: FromStr>(&mut self) -> Parsed<T> {
        self.word("a number", |word| word.parse().ok())
    }

    pub fn eat_quoted(&mut self) -> Option<String> {
        match self.rest.pop_if(|(next, _)| matches!(next, Token::Quoted(_))) {
            Some((Token::Quoted(text), _)) => Some(text),
            _ => None,
        }
    }

    pub fn quoted(&mut self) -> Parsed<String> {
        self.eat_quoted().ok_or_else(|| self.expected("a string"))
    }

    /// A word or a string.
    pub fn name(&mut self) -> Parsed<String> {
        self.eat_quoted().map_or_else(|| self.word("a name", |word| Some(word.into())), Ok)
    }

    pub fn skip_line_ends(&mut self) {
        while self.eat(&Token::EndOfLine) {}
    }
}

fn split_line<'t>(
    line: &'t str,
    number: u32,
    tokens: &mut Vec<(Token<'t>, Location)>,
) -> Parsed<()> {
    let at = |index: usize| Location { file: 0, line: number, column: index as u32 + 1 };
    let mut chars = line.char_indices().peekable();
    while let Some((start, c)) = chars.next() {
        let token = match c {
            _ if line[start..].starts_with("//") => break,
            _ if c.is_whitespace() => continue,
            _ if is_word_char(c) => {
                let length = std::iter::from_fn(|| chars.next_if(|&(_, c)| is_word_char(c)));
                Token::Word(&line[start..=start + length.count()])
            }
            '"' => Token::Quoted(
                unquote(&mut chars)
                    .ok_or_else(|| Diagnostic::new(at(start), "malformed string"))?,
            ),
            _ => Token::Mark(c),
        };
        tokens.push((token, at(start)));
    }
    tokens.push((Token::EndOfLine, at(line.len())));
    Ok(())
}

/// Reads the rest of a string that `{:?}` wrote.
fn unquote(chars: &mut Peekable<CharIndices>) -> Option<String> {
    let mut chars = chars.map(|(_, c)| c);
    let mut text = String::new();
    loop {
        text.push(match chars.next()? {
            '"' => return Some(text),
            '\\' => match chars.next()? {
                'n' => '\n',
                'r' => '\r',
                't' => '\t',
                '0' => '\0',
                'u' => {
                    let digits: String = chars.by_ref().take_while(|&c| c != '}').collect();
                    char::from_u32(u32::from_str_radix(digits.strip_prefix('{')?, 16).ok()?)?
                }
                c @ ('\\' | '"') => c,
                _ => return None,
            },
            c => c,
        });
    }
}
