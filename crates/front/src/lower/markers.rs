//! Enzyme's markers: variables such as `enzyme_dup`, which mean something by their names.

use kerngrad_ir::Passing;

use super::body::Body;
use super::enzyme::spaced_marker;
use super::{Lowered, Refusal};
use crate::llvm;

/// The marker whose address this is, without its `enzyme_`.
pub fn marker_at<'a>(address: &llvm::Value<'a>) -> Option<&'a str> {
    let (llvm::Value::Global(name) | llvm::Value::Local(name)) = address.without_casts() else {
        return None;
    };
    // Clang numbers the later locals of one name, and reads a constant through a copy, `NAME.const`.
    let name = name.split('.').next()?.trim_end_matches(|last: char| last.is_ascii_digit());
    let marker = name.strip_prefix("enzyme_")?;
    (address.symbol().is_some() || is_known(marker)).then_some(marker)
}

pub fn is_known(marker: &str) -> bool {
    marker == "width" || Passing::from_name(spaced_marker(marker).unwrap_or(marker)).is_some()
}

impl<'a> Body<'a, '_> {
    pub fn marker(&self, value: &llvm::Value<'a>) -> Option<&'a str> {
        match value {
            llvm::Value::Local(name) => self.markers.get(name).copied(),
            _ => marker_at(value),
        }
    }

    /// Clang replaces a `const` marker by its value, which would pass for an argument.
    pub fn check_markers(&self) -> Lowered<()> {
        let metadata = &self.unit.module.metadata;
        let Some(function) = self.source.attachment("dbg").and_then(|id| metadata.node(id)) else {
            return Ok(());
        };
        let globals =
            metadata.child(&function, "unit").map(|unit| metadata.children(&unit, "globals"));
        let globals = globals.iter().flatten().filter_map(|global| metadata.child(global, "var"));
        for variable in globals.chain(metadata.children(&function, "retainedNodes")) {
            if let Some(name) = variable.text("name")
                && name.strip_prefix("enzyme_").is_some_and(is_known)
                && self.unit.debug_types.bare(variable.reference("type")).is_const
            {
                return Err(Refusal::new(format!(
                    "the marker `{name}` is `const`, so its uses are lost"
                ))
                .with_help(format!("declare it as `extern int {name};`")));
            }
        }
        Ok(())
    }
}
