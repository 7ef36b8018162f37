//! The text of a case: for kerngrad, and in double for the driver.

use crate::case::{Case, Precision};
use crate::grammar::{GRAMMAR, Role, is_word_char, words};
use crate::parameters::{PARAMETERS, Parameter};

pub const KERNEL: &str = "sample";
pub const IN_PLACE: &str = "sample_in_place";
const STAND_INS: &str = include_str!("reference.cl");

pub struct Text {
    /// In single precision, with `word` for the unsigned integer as wide as a float.
    template: String,
    group: usize,
    pub parameters: Vec<&'static Parameter>,
}

fn mentions(text: &str, name: &str) -> bool {
    let is_variable = |(at, _)| {
        !text[..at].ends_with(|c| c == '.' || is_word_char(c))
            && !text[at + name.len()..].starts_with(is_word_char)
    };
    text.match_indices(name).any(is_variable)
}

impl Text {
    pub fn of(case: &Case) -> Self {
        let mut nodes = case.tree.children();
        let body = nodes.next().expect("a case has a body").text();
        let named: Vec<_> = nodes.collect();
        let needed_by = |user: &str, role: Role| {
            let has_role = |name| GRAMMAR.symbol(name).is_some_and(|symbol| symbol.role == role);
            named.iter().rev().filter(|it| has_role(it.symbol)).fold(String::new(), |later, it| {
                match mentions(user, it.symbol) || mentions(&later, it.symbol) {
                    true => format!("{} {later}", it.text()),
                    false => later,
                }
            })
        };
        let body = body.replace("VARIABLES", &needed_by(&body, Role::Declaration));
        let is_used = |it: &&Parameter| ["x", "y"].contains(&it.name) || mentions(&body, it.name);
        let parameters: Vec<_> = PARAMETERS.iter().filter(is_used).collect();
        let list: Vec<_> = parameters.iter().map(|it| it.declaration(case.restrict)).collect();
        let kernel = format!("kernel void {KERNEL}({}) {{ POOL {body} }}", list.join(", "));
        let template = needed_by(&kernel, Role::Definition) + &kernel;
        Self { template, group: case.sizes.group(), parameters }
    }

    pub fn len(&self) -> usize {
        self.template.len()
    }

    /// Those of `names` that are parameters of this kernel.
    pub fn present(&self, names: &[&str]) -> Vec<&'static str> {
        self.parameters.iter().map(|it| it.name).filter(|name| names.contains(name)).collect()
    }

    pub fn has_tickets(&self) -> bool {
        mentions(&self.template, "kept")
    }

    pub fn has_sub_groups(&self) -> bool {
        self.template.contains("sub_group")
    }

    /// Oclgrind takes the plain first read of a compare-and-swap loop for a race.
    pub fn source(&self, precision: Precision, plain_first_read: bool) -> String {
        let mut head = String::new();
        if precision == Precision::Double {
            head += "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n";
            head += "#pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n";
        }
        if mentions(&self.template, "G") {
            head += &format!("#define G {}\n", self.group);
        }
        if mentions(&self.template, "FIRST_READ") {
            let read = if plain_first_read { "(*(at))" } else { "atomic_add(at, (word)0)" };
            head += &format!("#define FIRST_READ(at) {read}\n");
        }
        let text = head + &lay_out(&self.template.replace("POOL", ""));
        respell(&text, |word| spell(word, precision))
    }

    /// A second kernel, to follow the source, whose parameters are the first's and then the shadows.
    pub fn in_place_caller(&self, precision: Precision, has_shadow: &[bool]) -> String {
        let each = || self.parameters.iter().zip(has_shadow);
        let shadows =
            each().filter(|(_, has_shadow)| **has_shadow).map(|(it, _)| it.shadow_declaration());
        let list: Vec<_> =
            self.parameters.iter().map(|it| it.declaration(false)).chain(shadows).collect();
        let argument = |(parameter, has_shadow): (&&Parameter, &bool)| match has_shadow {
            true => format!(", enzyme_dup, {0}, d_{0}", parameter.name),
            false => format!(", enzyme_const, {}", parameter.name),
        };
        let text = format!(
            "#pragma OPENCL EXTENSION __cl_clang_function_pointers : enable\n\
             extern void __enzyme_autodiff(void*, ...);\n\
             extern constant int enzyme_dup, enzyme_const;\n\
             kernel void {IN_PLACE}({}) {{\n  __enzyme_autodiff(*{KERNEL}{});\n}}\n",
            list.join(", "),
            each().map(argument).collect::<String>(),
        );
        let text =
            "#pragma OPENCL EXTENSION __cl_clang_variadic_functions : enable\n".to_owned() + &text;
        respell(&text, |word| spell(word, precision))
    }

    pub fn reference(&self, sub_group_size: usize) -> String {
        let stand_ins: Vec<_> =
            words(STAND_INS).filter_map(|it| it.strip_prefix("reference_")).collect();
        let pool = if self.template.contains("_group_") { "local double pool[G];" } else { "" };
        let text = format!(
            "#define FIRST_READ(at) atomic_add(at, (word)0)\n{}",
            lay_out(&self.template.replace("POOL", pool))
        );
        let text = respell(&text, |word| match spell(word, Precision::Double) {
            word if word == "half" => "double".into(),
            word if stand_ins.contains(&word.as_str()) => format!("reference_{word}"),
            word => word,
        });
        format!(
            "#pragma OPENCL EXTENSION cl_khr_fp64 : enable\n\
             #pragma OPENCL EXTENSION cl_khr_int64_base_atomics : enable\n\
             #define G {}\n#define S {sub_group_size}\n{}{text}",
            self.group,
            if text.contains("reference_") { STAND_INS } else { "" },
        )
    }
}

fn spell(word: &str, precision: Precision) -> String {
    match (word, precision) {
        ("word" | "as_word", Precision::Single) => word.replace("word", "uint"),
        (_, Precision::Single) => word.into(),
        ("word" | "as_word", _) => word.replace("word", "ulong"),
        ("atomic_add" | "atomic_xchg" | "atomic_cmpxchg", _) => word.replace("atomic", "atom"),
        _ if word.starts_with(|c: char| c.is_ascii_digit()) => word.trim_end_matches('f').into(),
        _ => word.replace("float", "double"),
    }
}

fn respell(text: &str, spell: impl Fn(&str) -> String) -> String {
    let piece = |piece: &str| {
        let word = piece.trim_end_matches(|c| !is_word_char(c));
        spell(word) + &piece[word.len()..]
    };
    text.split_inclusive(|c| !is_word_char(c)).map(piece).collect()
}

/// Breaks and indents lines. Backquotes enclose a preprocessor directive.
fn lay_out(text: &str) -> String {
    let (mut lines, mut line) = (String::new(), String::new());
    // For each open bracket, whether it is a block.
    let mut open: Vec<bool> = Vec::new();
    let mut flush = |line: &mut String, depth: usize| {
        if !line.trim().is_empty() {
            lines += &format!("{}{}\n", "  ".repeat(depth), line.trim());
        }
        line.clear();
    };
    for (at, c) in text.char_indices() {
        let (depth, in_block) = (open.len(), open.last() != Some(&false));
        match c {
            '`' if line.contains('#') => flush(&mut line, 0),
            '`' => line.push('#'),
            '}' if in_block => {
                open.pop();
                flush(&mut line, depth);
                flush(&mut "}".into(), depth - 1);
            }
            _ => line.push(c),
        }
        match c {
            '{' if text[at + 1..].starts_with(' ') => {
                flush(&mut line, depth);
                open.push(true);
            }
            '{' | '(' => open.push(false),
            '}' | ')' if !in_block => _ = open.pop(),
            ';' if in_block => flush(&mut line, depth),
            _ => {}
        }
    }
    lines
}
