//! Removes from preprocessed CUDA the host code that clang finds fault with.
//!
//! Device code may then fail to compile, but must never change its meaning. So nothing is taken out
//! of a function that a device can run, and no class loses a data member.

use std::ops::Range;

use super::HEADER_PREFIX;

/// What shows that device code may depend on a declaration, with no error if it is missing.
const DEVICE_MARKS: &[&str] =
    &["((device))", "((global))", "((shared))", "((constant))", "constexpr", "consteval"];
/// Bodies nested deeper are taken as a whole, to bound the stack.
const MAX_DEPTH: u32 = 64;

pub struct Text {
    original: String,
    /// The same with blanks for literals and directives, so that every bracket counts.
    code: String,
    items: Vec<Item>,
    removed: Vec<Range<usize>>,
}

/// A declaration or a statement.
struct Item {
    span: Range<usize>,
    /// Where its first brace or its semicolon is.
    head_end: usize,
    inner: Vec<Item>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Namespace,
    Class,
    Function,
    Other,
}

impl Text {
    pub fn new(original: String) -> Self {
        let code = only_code(&original);
        let items = items(code.as_bytes(), &mut 0, 0);
        Self { original, code, items, removed: Vec::new() }
    }

    /// What is left, with every line and column in its place.
    pub fn remainder(&self) -> String {
        let mut bytes = self.original.clone().into_bytes();
        for span in &self.removed {
            let mut in_directive = false;
            for at in span.clone() {
                let starts_line = at == 0 || bytes[at - 1] == b'\n';
                in_directive =
                    if starts_line { bytes[at..].starts_with(b"# ") } else { in_directive };
                if !in_directive && bytes[at] != b'\n' {
                    bytes[at] = if at + 1 == span.end { b';' } else { b' ' };
                }
            }
        }
        String::from_utf8_lossy(&bytes).into_owned()
    }

    /// Removes what the errors in `log` point at, and says whether there was any such host code.
    /// The log must count the lines of this text.
    pub fn remove_faulty(&mut self, log: &str) -> bool {
        let starts = Vec::from_iter(
            [0].into_iter().chain(self.code.match_indices('\n').map(|(at, _)| at + 1)),
        );
        let count = self.removed.len();
        for (line, column) in faults(log) {
            let at = starts.get(line.wrapping_sub(1)).map(|start| start + column.saturating_sub(1));
            let at = at.filter(|&at| !self.is_ours(at));
            let span = at.and_then(|at| self.removable(&self.items, at));
            self.removed.extend(span.filter(|span| !self.removed.contains(span)));
        }
        self.removed.len() > count
    }

    /// Puts back the declarations that name what `log` quotes, since their errors may be the cause.
    pub fn restore_named_in(&mut self, log: &str) {
        let errors = log.lines().filter(|line| line.contains("error: "));
        let names = Vec::from_iter(errors.flat_map(|line| line.split('\'').nth(1)));
        self.removed.retain(|span| {
            let head = self.code[span.clone()].split('{').next().unwrap_or_default();
            !words(head).any(|word| names.contains(&word))
        });
    }

    /// Whether the last line marker before this place names one of our headers.
    fn is_ours(&self, at: usize) -> bool {
        let marker = self.original.get(..at).and_then(|before| before.rsplit_once("\n# "));
        marker
            .and_then(|(_, rest)| rest.lines().next())
            .is_some_and(|it| it.contains(HEADER_PREFIX))
    }

    fn removable(&self, items: &[Item], at: usize) -> Option<Range<usize>> {
        let item = items.iter().find(|item| item.span.contains(&at))?;
        let (head, whole) = (self.head(item), &self.code[item.span.clone()]);
        match kind(head) {
            Kind::Namespace => self.removable(&item.inner, at),
            Kind::Function if is_marked(head) => None,
            // A launch is kept if it can be, since it may instantiate a template.
            Kind::Function if whole.contains("<<<") => Some(self.innermost(item, at)),
            Kind::Function => Some(item.span.clone()),
            Kind::Class => {
                let member = item.inner.iter().find(|member| member.span.contains(&at));
                match member.filter(|member| kind(self.head(member)) == Kind::Function) {
                    Some(method) => (!is_marked(self.head(method))).then(|| method.span.clone()),
                    // Without a specialisation, its template would be used.
                    None => {
                        (!is_marked(whole) && !is_specialisation(head)).then(|| item.span.clone())
                    }
                }
            }
            Kind::Other => (!is_marked(whole)).then(|| item.span.clone()),
        }
    }

    fn innermost(&self, item: &Item, at: usize) -> Range<usize> {
        let inner = item.inner.iter().find(|inner| inner.span.contains(&at));
        let span = inner.map(|inner| self.innermost(inner, at));
        span.filter(|span| !self.removed.contains(span)).unwrap_or(item.span.clone())
    }

    fn head(&self, item: &Item) -> &str {
        &self.code[item.span.start..item.head_end]
    }
}

/// The line and column of each error, and of what asked for the template that it is in.
fn faults(log: &str) -> Vec<(usize, usize)> {
    let position = |line: &str| {
        let mut parts = line.strip_prefix("<stdin>:")?.split(':');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    };
    let is_fault = |line: &&str| line.contains(": error: ") || line.ends_with("requested here");
    let mut found = Vec::from_iter(log.lines().filter(is_fault).filter_map(position));
    found.dedup();
    found
}

fn is_marked(code: &str) -> bool {
    DEVICE_MARKS.iter().any(|mark| code.contains(mark))
}

fn is_specialisation(head: &str) -> bool {
    words(head).next() == Some("template") && head.matches('<').count() > 1
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty())
}

fn kind(head: &str) -> Kind {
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
fn only_code(text: &str) -> String {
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
