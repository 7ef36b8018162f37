//! What the source says of a function, beyond its code.

use crate::keywords::keywords;

/// Rules of differentiation are found by it, and so is a function that the user names.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Origin {
    /// The name in the source, with its scopes and template arguments, if the symbol differs.
    pub name: Option<String>,
    /// The first parameter is not the source's: it points to where a struct is returned.
    pub returns_in_param: bool,
    pub mark: Option<Mark>,
    /// Why it could not be read. It then has no parameters and no body, and nothing calls it.
    pub fault: Option<String>,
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
