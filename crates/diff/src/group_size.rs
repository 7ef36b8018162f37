//! A derivative made for one work-group size, where that size is a constant to every pass.

use kerngrad_ir::{Diagnostic, Function, LaunchQuery, Op, Type};
use kerngrad_plan::{Expr, Fact, Operator, Step};

use crate::Request;

pub(crate) const SPECIALISE: &str = "specialise";
/// The passes count the members of a group in 32 bits, and some visit each.
const MAX_MEMBERS: u32 = 1 << 16;

/// Fixes the size that the kernel or the request names, if any. Returns the step that checks it.
pub(crate) fn fix(f: &mut Function, request: &Request) -> Result<Option<Step>, Diagnostic> {
    kerngrad_opt::assume_whole_groups(f);
    let asked = request.group_size.filter(|_| request.allows(SPECIALISE));
    let Some(size @ [x, y, z]) = f.required_group_size.or(asked) else { return Ok(None) };
    if !(1..=MAX_MEMBERS).contains(&size.into_iter().fold(1, u32::saturating_mul)) {
        let message = format!("no device runs work-groups of {x} × {y} × {z}");
        return Err(Diagnostic::new(f.location, message)
            .with_help(format!("a work-group has from 1 to {MAX_MEMBERS} work-items")));
    }
    f.required_group_size = Some(size);
    fold(f);
    let matches = (0..3).zip(size).map(|(dimension, extent)| {
        Expr::from(Fact::LocalSize(dimension)).apply(Operator::Eq, i64::from(extent))
    });

    let message = format!("this derivative was made for work-groups of {x} × {y} × {z}");
    Ok(Some(Step::Require { condition: Expr::all(matches), message }))
}

/// Replaces each question about the group's shape that the required size answers.
pub(crate) fn fold(f: &mut Function) {
    let Some(size) = f.required_group_size else { return };
    f.rewrite(|b, inst| {
        let answer = match b.f[inst].op {
            Op::Launch(LaunchQuery::LocalSize, dimension) => size[usize::from(dimension)],
            Op::Launch(LaunchQuery::LocalId, dimension) if size[usize::from(dimension)] == 1 => 0,
            _ => return None,
        };
        Some(vec![b.int(Type::I64, answer.into())])
    });
}
