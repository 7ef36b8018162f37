//! Refuses inline assembly that a derivative would have to pass through.

use kerngrad_ir::{Diagnostic, Function, Inst, Op, Value};

use super::Activity;

/// Assembly may treat an integer as the bits of a float, so integers count as carrying derivatives.
pub fn refuse_active(f: &Function, wrt: &[Value], of: &[Value]) -> Result<(), Diagnostic> {
    let mut insts = f.walk(f.body);
    insts.retain(|&inst| matches!(f[inst].op, Op::Assembly(_)));
    if insts.is_empty() {
        return Ok(());
    }
    let activity = Activity::through_integers(f, wrt, of);
    let is_active = |&inst: &Inst| {
        let data = &f[inst];
        let reads_input = |&arg: &Value| f.ty(arg).is_pointer() && activity.is_varied(f.root(arg));
        data.args.iter().any(reads_input) || data.results.iter().any(|&it| activity.is_active(it))
    };
    insts.into_iter().find(is_active).map_or(Ok(()), |inst| {
        Err(Diagnostic::new(
            f[inst].location,
            "this assembly is not understood, and has no derivative",
        )
        .with_help("write it in C++, or put it in a function that has a custom rule"))
    })
}
