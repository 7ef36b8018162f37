//! Splits LLVM text into statements, and statements into tokens.

/// Names and strings keep their escapes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Token<'a> {
    /// A keyword, number or label.
    Word(&'a str),
    /// After `%`.
    Local(&'a str),
    /// After `@`.
    Global(&'a str),
    /// After `!`; empty before a brace.
    Meta(&'a str),
    /// After `#`.
    Hash(&'a str),
    Text(&'a str),
    Mark(char),
}

/// Each line is a statement, except that a `switch` runs to its closing bracket.
pub fn statements(mut text: &str) -> impl Iterator<Item = &str> {
    std::iter::from_fn(move || {
        text = text.trim_start();
        let end = if text.starts_with("switch ") { text.find("\n  ]") } else { None };
        let last_line = end.map_or(0, |end| end + 1);
        let length = text[last_line..].find('\n').map_or(text.len(), |end| last_line + end);
        let (statement, rest) = text.split_at(length);
        text = rest;
        (!statement.is_empty()).then_some(statement)
    })
}

pub fn tokens(mut text: &str) -> Vec<Token<'_>> {
    let mut tokens = Vec::new();
    while let Some(first) = text.chars().next() {
        let after = &text[first.len_utf8()..];
        let (wrap, start): (fn(_) -> _, _) = match first {
            ';' => break,
            '%' => (Token::Local, after),
            '@' => (Token::Global, after),
            '!' => (Token::Meta, after),
            '#' => (Token::Hash, after),
            '"' => (Token::Text, text),
            _ if first.is_ascii() && is_word_byte(first as u8) => (Token::Word, text),
            _ => {
                tokens.extend((!first.is_whitespace()).then_some(Token::Mark(first)));
                text = after;
                continue;
            }
        };
        let (name, rest) = split_name(start);
        tokens.push(wrap(name));
        text = rest;
    }
    tokens
}

fn is_word_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'.' | b'$' | b'-' | b'+')
}

fn split_name(text: &str) -> (&str, &str) {
    match text.strip_prefix('"') {
        Some(quoted) => quoted.split_once('"').unwrap_or((quoted, "")),
        None => text.split_at(text.bytes().take_while(|&byte| is_word_byte(byte)).count()),
    }
}

/// The bytes that a name or string stands for: `\\` is a backslash and `\XX` any byte.
pub fn unescape_bytes(text: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(text.len());
    let mut at = 0;
    while let Some(&byte) = text.as_bytes().get(at) {
        let hex = || u8::from_str_radix(text.get(at + 1..at + 3)?, 16).ok();
        let (byte, length) = match byte {
            b'\\' => hex().map_or((b'\\', 2), |byte| (byte, 3)),
            _ => (byte, 1),
        };
        bytes.push(byte);
        at += length;
    }
    bytes
}

pub fn unescape(text: &str) -> String {
    String::from_utf8_lossy(&unescape_bytes(text)).into_owned()
}
