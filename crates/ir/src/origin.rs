//! What the source says of a function, beyond its code.

use std::sync::Arc;

use crate::keywords::keywords;
use crate::{Function, Variable};

/// Rules of differentiation are found by it, and so is a function that the user names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The name in the source, with its scopes and template arguments, if the symbol differs.
    pub name: Option<String>,
    /// The first parameter is not the source's: it points to where a struct is returned.
    pub returns_in_param: bool,
    /// So many last parameters are not the source's either: they point to variables that it reaches.
    pub supplied: usize,
    /// How the source asks for it to be differentiated, if not as usual.
    pub mark: Option<Mark>,
    /// Why it could not be read. It then has no parameters and no body, and nothing calls it.
    pub fault: Option<String>,
}

/// A kernel's buffer parameter that holds a program-scope variable.
#[derive(Clone, Debug)]
pub struct StandIn {
    /// Its index in [`Function::params`].
    pub position: usize,
    /// The variable's own, which the parameter may not be free to take.
    pub name: String,
    /// Its layout, and the bytes that it starts with.
    pub variable: Arc<Variable>,
    /// Whether it is an input or output only where it is named as one.
    pub is_hidden: bool,
}

keywords! {
    /// A function's `annotate` attribute.
    Mark {
        /// What it computes has no derivative.
        NonDifferentiable = "non_differentiable",
        /// Its derivative is taken by finite differences.
        Numerical = "numerical",
    }
}

impl Function {
    /// The name that the user knows it by, for messages: [`Origin::name`], or else the symbol.
    pub fn source_name(&self) -> &str {
        self.origin.name.as_deref().unwrap_or(&self.name)
    }
}

/// A function's name in the source, taken apart.
pub struct SourceName<'n> {
    /// With its scopes, and without any template arguments.
    pub path: String,
    /// The function's own template arguments, in their brackets.
    pub arguments: &'n str,
}

impl<'n> SourceName<'n> {
    /// Takes apart a name such as `ns::Grid<2>::step<float>`, into `ns::Grid::step` and `<float>`.
    pub fn parse(name: &'n str) -> Self {
        let (mut path, mut depth, mut end) = (String::new(), 0_usize, 0);
        for (at, letter) in name.char_indices() {
            match letter {
                '<' => depth += 1,
                '>' => depth = depth.saturating_sub(1),
                _ if depth == 0 => {
                    path.push(letter);
                    end = at + letter.len_utf8();
                }
                _ => {}
            }
        }
        Self { path, arguments: &name[end..] }
    }

    /// Without its scopes.
    pub fn last(&self) -> &str {
        self.path.rsplit("::").next().unwrap_or(&self.path)
    }
}
