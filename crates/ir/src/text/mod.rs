//! The text form, which docs/ir.md describes. `{:#}` prints source locations, and `{}` omits them.

mod lexer;
mod mnemonic;
mod parse;
mod parse_types;
mod print;
mod print_types;

pub(crate) use print::describe;
pub(crate) use print_types::list;

const MAGIC: &str = "kerngrad-ir";
const VERSION: u32 = 1;
