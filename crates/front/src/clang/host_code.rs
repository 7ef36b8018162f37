//! Removes from preprocessed CUDA or SYCL the host code that clang finds fault with.
//!
//! Device code may then fail to compile, but must never change its meaning. So nothing is taken out
//! of a function that a device can run, and no class loses a data member.

use std::ops::Range;

use super::outline::{Item, Kind, kind, only_code, outline, words};
use super::{Dialect, HEADER_PREFIX};

/// What shows that device code may depend on a declaration, with no error if it is missing.
const DEVICE_MARKS: &[&str] = &[
    "((device))",
    "((global))",
    "annotate(",
    "((shared))",
    "((constant))",
    "constexpr",
    "consteval",
];
/// SYCL does not mark device functions, so host code is known by its use of one of these.
const HOST_ONLY: &str = "queue handler context device platform event buffer kernel_bundle \
    kernel_id exception default_selector_v cpu_selector_v gpu_selector_v malloc_device \
    malloc_host malloc_shared cout cerr ostream string vector chrono try throw";

pub struct Text {
    dialect: Dialect,
    original: String,
    /// The same with blanks for literals and directives, so that every bracket counts.
    code: String,
    items: Vec<Item>,
    removed: Vec<Range<usize>>,
}

impl Text {
    pub fn new(original: String, dialect: Dialect) -> Self {
        let code = only_code(&original);
        let items = outline(&code);
        Self { dialect, original, code, items, removed: Vec::new() }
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
        let faults = faults(log, |name| self.may_be_the_hosts(name));
        for (line, column) in faults {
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
        let names = Vec::from_iter(errors.map(quoted));
        self.removed.retain(|span| {
            let head = self.code[span.clone()].split('{').next().unwrap_or_default();
            !words(head).any(|word| names.contains(&word))
        });
    }

    /// Whether an error about this name can be one in host code.
    fn may_be_the_hosts(&self, name: &str) -> bool {
        let declares = |span: &Range<usize>| {
            let head = self.code[span.clone()].split(['(', '{', '=']).next().unwrap_or_default();
            words(head).last() == Some(name)
        };
        self.dialect == Dialect::Cuda
            || HOST_ONLY.split(' ').any(|known| known == name)
            || self.removed.iter().any(declares)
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

/// The line and column of each error about a name that `counts`, and of what asked for the template
/// that it is in.
fn faults(log: &str, counts: impl Fn(&str) -> bool) -> Vec<(usize, usize)> {
    let position = |line: &str| {
        let mut parts = line.strip_prefix("<stdin>:")?.split(':');
        Some((parts.next()?.parse().ok()?, parts.next()?.parse().ok()?))
    };
    let mut is_counted = false;
    let is_fault = |line: &&str| {
        let is_error = line.contains(": error: ");
        is_counted = if is_error { counts(quoted(line)) } else { is_counted };
        is_counted && (is_error || line.ends_with("requested here"))
    };
    let mut found = Vec::from_iter(log.lines().filter(is_fault).filter_map(position));
    found.dedup();
    found
}

/// The first name that a diagnostic quotes, if any.
fn quoted(line: &str) -> &str {
    line.split('\'').nth(1).unwrap_or_default()
}

fn is_marked(code: &str) -> bool {
    DEVICE_MARKS.iter().any(|mark| code.contains(mark))
}

fn is_specialisation(head: &str) -> bool {
    words(head).next() == Some("template") && head.matches('<').count() > 1
}
