//! Cuts preprocessed C++ into declarations and statements, by its brackets alone.

use std::ops::Range;

/// Bodies nested deeper are taken as a whole, to bound the stack.
const MAX_DEPTH: u32 = 64;

/// A declaration or a statement.
pub struct Item {
    pub span: Range<usize>,
    /// Where its first brace or its semicolon is.
    pub head_end: usize,
    pub inner: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    Namespace,
    Class,
    Function,
    Other,
}

pub fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

pub fn kind(head: &str) -> Kind {
    let plain = without_attributes(head);
    let after_params = plain.rsplit_once(')').map(|(_, rest)| rest);
    let has_initialiser = plain.split('(').next().is_some_and(|it| {
        it.rsplit('>').next().is_some_and(|it| it.contains('=')) && !it.contains("operator")
    });
    match Vec::from_iter(words(&plain))[..] {
        ["extern"] | ["namespace", ..] | ["inline", "namespace", ..] if !has_initialiser => {
            Kind::Namespace
        }
        _ if has_initialiser
            || plain.contains("(*")
            || plain.contains("](") && plain.contains('=') =>
        {
            Kind::Other
        }
        _ if after_params.is_some_and(|rest| {
            !rest.contains(']') && words(rest).all(is_specifier) || rest.contains("->")
        }) =>
        {
            Kind::Function
        }
        ref all if all.iter().any(|&word| matches!(word, "class" | "struct" | "union")) => {
            Kind::Class
        }
        _ => Kind::Other,
    }
}

fn is_specifier(word: &str) -> bool {
    matches!(word, "const" | "noexcept" | "override" | "final" | "default" | "delete" | "try")
}

fn without_attributes(head: &str) -> String {
    let mut plain = head.to_owned();
    while let Some(start) = ["__attribute__", "alignas"].iter().find_map(|word| plain.find(word)) {
        let mut depth = 0;
        let is_last = |c| {
            depth += i32::from(c == '(') - i32::from(c == ')');
            c == ')' && depth == 0
        };
        let end = plain[start..].find(is_last).map_or(plain.len(), |end| start + end + 1);
        plain.replace_range(start..end, " ");
    }
    plain
}

/// The items of [`only_code`].
pub fn outline(code: &str) -> Vec<Item> {
    items(code.as_bytes(), &mut 0, 0)
}

/// The items from `at` up to the brace that closes their scope.
fn items(code: &[u8], at: &mut usize, depth: u32) -> Vec<Item> {
    let next_mark = |from: usize| (from..code.len()).find(|&at| !code[at].is_ascii_whitespace());
    let mut found = Vec::new();
    while let Some(start) = next_mark(*at).filter(|&start| code[start] != b'}') {
        let (mut head_end, mut inner, mut open) = (None, Vec::new(), 0);
        *at = start;
        while let Some(&byte) = code.get(*at).filter(|&&byte| byte != b'}' || open > 0) {
            *at += 1;
            match byte {
                b';' if open == 0 => break,
                b'{' if open == 0 && depth < MAX_DEPTH => {
                    let head = *head_end.get_or_insert(*at - 1);
                    inner = items(code, at, depth + 1);
                    *at = next_mark(*at).map_or(code.len(), |close| close + 1);
                    let is_class =
                        kind(&String::from_utf8_lossy(&code[start..head])) == Kind::Class;
                    if !is_class
                        && !next_mark(*at).is_some_and(|next| b";,{.(".contains(&code[next]))
                    {
                        break;
                    }
                }
                b'(' | b'{' => open += 1,
                b')' | b'}' => open = 0.max(open - 1),
                _ => {}
            }
        }
        found.push(Item { span: start..*at, head_end: head_end.unwrap_or(*at), inner });
    }
    found
}

/// `text` with a blank for each byte of a directive, of a literal, or outside ASCII.
pub fn only_code(text: &str) -> String {
    let bytes = text.as_bytes();
    let mut code = String::with_capacity(bytes.len());
    while let Some(&byte) = bytes.get(code.len()) {
        let (before, rest) = bytes.split_at(code.len());
        let until = |end: &[u8]| {
            rest[1..]
                .windows(end.len())
                .position(|it| it == end)
                .map_or(rest.len(), |at| 1 + at + end.len())
        };
        let length = match byte {
            b'#' => until(b"\n"),
            b'"' if before.ends_with(b"R") => {
                let delimiter = rest[1..].split(|&byte| byte == b'(').next().unwrap_or_default();
                until(&[b")", delimiter, b"\""].concat())
            }
            // A quote may also separate digits.
            b'\'' if before.last().is_some_and(u8::is_ascii_hexdigit) => 1,
            b'"' | b'\'' => quoted_length(rest),
            0x80.. => 1,
            _ => {
                code.push(byte.into());
                continue;
            }
        };
        code.extend(rest[..length].iter().map(|&byte| if byte == b'\n' { '\n' } else { ' ' }));
    }
    code
}

fn quoted_length(literal: &[u8]) -> usize {
    let mut at = 1;
    while let Some(&byte) = literal.get(at).filter(|&&byte| byte != literal[0] && byte != b'\n') {
        at += if byte == b'\\' { 2 } else { 1 };
    }
    literal.len().min(at + 1)
}
