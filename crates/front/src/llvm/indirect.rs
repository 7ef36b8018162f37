//! C++'s pointers to functions.
//!
//! The address of a function is that of a constant which holds its number, so it is chosen, stored
//! and compared like any other pointer.

use super::lexer::Token;
use super::{CONSTANT_SPACE, Global, Module, Type, Value};

/// The callee of a call through a pointer, which is then its last argument.
pub const INDIRECT: &str = "a pointer";

/// The globals and functions whose address a statement takes.
pub fn addresses_in<'a>(statement: &[Token<'a>]) -> Vec<&'a str> {
    let address = |(at, token): (usize, &Token<'a>)| match (token, statement.get(at + 1)) {
        (_, Some(Token::Mark('('))) => None,
        (&Token::Global(name), _) => Some(name),
        _ => None,
    };
    statement.iter().enumerate().filter_map(address).collect()
}

/// Gives each function among `addresses` its constant. A call through a pointer may reach any.
pub fn number_functions<'a>(module: &mut Module<'a>, addresses: &[&'a str]) {
    let names = module.functions.iter().map(|function| function.name);
    let targets = Vec::from_iter(names.filter(|name| addresses.contains(name)));
    for (number, &name) in (1..).zip(&targets) {
        let (ty, initial) = (Type::Int(32), Some(Value::Bits(number)));
        let global = Global { space: CONSTANT_SPACE, ty, initial, align: Some(4), debug: None };
        module.globals.insert(name, Ok(global));
    }
    for function in module.functions.iter().filter(|function| function.calls(INDIRECT)) {
        module.mentions.entry(function.name).or_default().extend(&targets);
    }
    module.pointed_to = targets;
}
