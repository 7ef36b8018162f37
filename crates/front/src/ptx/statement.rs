//! The syntax of PTX.

use kerngrad_ir::{Scalar, Type};

pub enum Statement<'t> {
    /// `.reg`, with the names.
    Declaration(Vec<&'t str>),
    Instruction(Instruction<'t>),
}

#[derive(Clone)]
pub struct Instruction<'t> {
    /// The predicate after `@`.
    pub guard: Option<&'t str>,
    pub opcode: &'t str,
    /// Those that have not been taken yet.
    pub modifiers: Vec<&'t str>,
    pub operands: Vec<&'t str>,
}

/// A type such as `.s32`. `kind` is its letter.
#[derive(Clone, Copy)]
pub struct Typed {
    pub ty: Type,
    pub kind: char,
}

impl Typed {
    pub fn is_signed(self) -> bool {
        self.kind == 's'
    }
}

/// `text` with a space for each comment.
pub fn without_comments(mut text: &str) -> String {
    let mut plain = String::new();
    while let Some(start) = ["//", "/*"].iter().filter_map(|opener| text.find(opener)).min() {
        let closer = if text[start..].starts_with("//") { "\n" } else { "*/" };
        plain.extend([&text[..start], " "]);
        text = text[start + 2..].split_once(closer).map_or("", |(_, rest)| rest);
    }
    plain + text
}

/// The statements of `text`, with `None` for one that has no known form. Scopes are ignored.
pub fn split(text: &str) -> impl Iterator<Item = Option<Statement<'_>>> {
    let is_padding = |c: char| c.is_whitespace() || c == '{' || c == '}';
    let statements = text.split(';').map(move |it| it.trim_start_matches(is_padding).trim_end());
    statements.filter(|it| !it.is_empty()).map(statement)
}

fn statement(text: &str) -> Option<Statement<'_>> {
    if let Some(declaration) = text.strip_prefix(".reg") {
        return Some(Statement::Declaration(list(first_word(declaration).1)));
    }
    let (guard, text) = match text.strip_prefix('@').map(first_word) {
        Some((guard, rest)) => (Some(guard), rest),
        None => (None, text),
    };
    let (head, operands) = first_word(text);
    let mut words = head.split('.');
    let (opcode, operands) = (words.next()?, list(operands));
    Some(Statement::Instruction(Instruction {
        guard,
        opcode,
        modifiers: words.collect(),
        operands,
    }))
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text.trim_start();
    text.split_at(
        text.find(|c: char| c.is_whitespace() || c == '{' || c == '[').unwrap_or(text.len()),
    )
}

/// Splits at the commas that are not within braces.
fn list(text: &str) -> Vec<&str> {
    let mut depth = 0;
    let is_comma = |c| {
        depth += i32::from(c == '{') - i32::from(c == '}');
        c == ',' && depth == 0
    };
    text.split(is_comma).map(str::trim).filter(|it| !it.is_empty()).collect()
}

/// The registers in `{a, b}` or `a|b`, or the one that `operand` is.
pub fn parts(operand: &str) -> Vec<&str> {
    operand.trim_matches(['{', '}']).split([',', '|']).map(str::trim).collect()
}

impl<'t> Instruction<'t> {
    /// Takes the first modifier that `read` makes something of.
    pub fn take<T>(&mut self, read: impl Fn(&'t str) -> Option<T>) -> Option<T> {
        let index = self.modifiers.iter().position(|&word| read(word).is_some())?;
        read(self.modifiers.remove(index))
    }

    /// Takes all of these modifiers, and says whether there was one.
    pub fn flag(&mut self, words: &[&str]) -> bool {
        let count = self.modifiers.len();
        self.modifiers.retain(|word| !words.contains(word));
        self.modifiers.len() < count
    }

    pub fn ty(&mut self) -> Option<Typed> {
        self.take(|word| {
            let (kind, bits) = (word.chars().next()?, word.get(1..)?.parse().ok());
            let scalar = match kind {
                _ if word == "pred" => Scalar::Bool,
                'f' => Scalar::float_of(bits?)?,
                'b' | 's' | 'u' => Scalar::int_of(bits?)?,
                _ => return None,
            };
            Some(Typed { ty: scalar.into(), kind })
        })
    }
}
