//! The macros of `kerngrad-lattice`, which re-exports and documents them.
//!
//! A loop's body stays Rust, and runs on symbolic values that note what is done to them. Operators
//! and methods need no help for that. `generate` rewrites only what Rust does not let a type
//! overload: comparisons, `&&`, `||`, `as`, `if`, `for` and assignment. It keeps the user's tokens,
//! so that rustc reports errors at them.

mod generate;
mod parse;

use proc_macro::TokenStream;
use syn::parse_macro_input;

use crate::parse::SiteLoop;

/// The macro is defined in `kerngrad-lattice-macros`.
#[proc_macro]
pub fn each(input: TokenStream) -> TokenStream {
    generate::site_loop("each", parse_macro_input!(input as SiteLoop)).into()
}

/// The macro is defined in `kerngrad-lattice-macros`.
#[proc_macro]
pub fn sum(input: TokenStream) -> TokenStream {
    generate::site_loop("sum", parse_macro_input!(input as SiteLoop)).into()
}

/// The macro is defined in `kerngrad-lattice-macros`.
#[proc_macro_attribute]
pub fn per_site(options: TokenStream, item: TokenStream) -> TokenStream {
    parse_macro_input!(options as syn::parse::Nothing);
    generate::helper(parse_macro_input!(item)).into()
}
