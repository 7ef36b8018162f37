//! What the source says of a function beyond its code.

use kerngrad_ir::{Diagnostic, Function, Origin};

use super::{Unit, marks};
use crate::llvm::{self, unescape};

/// Damaged text may have scopes that enclose each other.
const MAX_SCOPES: usize = 256;

pub fn of(unit: &Unit, source: &llvm::Function) -> Origin {
    let is_plain = !source.is_kernel;
    Origin {
        name: qualified_name(unit, source)
            .filter(|name| is_plain && *name != unescape(source.name)),
        returns_in_param: source.params.iter().any(|param| param.attributes.returned.is_some()),
        supplied: unit.supplied.reached_from(source.name).len(),
        mark: marks::on_symbol(unit.module, &unescape(source.name)),
        fault: None,
    }
}

/// What stays of a function that cannot be translated, in case it is a rule or is asked for.
pub fn unread(unit: &Unit, source: &llvm::Function, refusal: Diagnostic) -> Function {
    let mut f = Function::new(unescape(source.name), false);
    f.location = refusal.location;
    f.origin = Origin { name: of(unit, source).name, fault: Some(refusal.message), ..f.origin };
    f
}

fn qualified_name(unit: &Unit, source: &llvm::Function) -> Option<String> {
    let metadata = &unit.module.metadata;
    let function = metadata.node(source.attachment("dbg")?)?;
    let scopes = std::iter::successors(Some(function), |node| metadata.child(node, "scope"));
    let mut parts: Vec<String> =
        scopes.take(MAX_SCOPES).filter_map(|node| node.text("name").map(unescape)).collect();
    parts.reverse();
    Some(parts.join("::")).filter(|name| !name.is_empty())
}
