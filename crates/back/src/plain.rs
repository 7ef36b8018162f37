//! Source for a function that the user's own kernels call.

use kerngrad_ir::{Diagnostic, Function, Layout, Op, ParamKind, Scalar, Space, Type};

use crate::memory::BYTE;
use crate::prelude::Prelude;
use crate::{Dialect, Target, fit, print};

const PREFIX: &str = "kg_";

pub fn emit(f: &Function, target: &Target) -> Result<String, Diagnostic> {
    check(f)?;
    let (mut f, mut prelude) = (f.clone(), Prelude::new(*target));
    for param in &mut f.params {
        if let ParamKind::Buffer { element, .. } = &mut param.kind
            && !is_spelled_alike(element, target)
        {
            *element = BYTE;
        }
    }
    let definition = print::kernel(&fit::fit(&f, target)?, &mut prelude);
    let text = [prelude.finish(), vec![definition]].concat().join("\n\n") + "\n";
    Ok(with_own_names(&text, &f.name))
}

/// Whether the caller's source has this very type. Any other is reached as bytes.
fn is_spelled_alike(element: &Layout, target: &Target) -> bool {
    matches!(*element, Layout::Number { scalar, lanes, .. }
        if scalar != Scalar::F16 && (lanes == 1 || target.dialect == Dialect::OpenCl))
}

fn check(f: &Function) -> Result<(), Diagnostic> {
    let refusal = |location, what: &str| {
        Err(Diagnostic::new(location, format!("a function that is written out cannot {what}"))
            .with_help("differentiate the kernel that calls it"))
    };
    let values = f.param_values().iter().chain(&f[f.body].yields);
    if values.map(|&value| f.ty(value)).any(|ty| ty.scalar() == Some(Scalar::F16)) {
        return refusal(f.location, "take or return a `half`");
    }
    if f.variables().into_iter().any(|variable| f.ty(variable) == Type::Pointer(Space::Local)) {
        return refusal(f.location, "have local memory of its own");
    }
    match f.walk(f.body).into_iter().find(|&inst| matches!(f[inst].op, Op::Collective(..))) {
        Some(inst) => refusal(f[inst].location, "use a collective"),
        None => Ok(()),
    }
}

/// Puts the function's name into those of its helpers, so that one source can hold several outputs.
fn with_own_names(text: &str, function: &str) -> String {
    let is_letter = |letter: char| letter.is_alphanumeric() || letter == '_';
    let rename = |word: &str| match word.strip_prefix(PREFIX) {
        Some(rest) if word.trim_end_matches(|it| !is_letter(it)) != function => {
            format!("{PREFIX}{function}_{rest}")
        }
        _ => word.to_owned(),
    };
    text.split_inclusive(|letter| !is_letter(letter)).map(rename).collect()
}
