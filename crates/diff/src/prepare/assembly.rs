//! Refuses inline assembly that a derivative would have to pass through, or to reverse.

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

/// No pass would know that work-items meet there: the reverse sweep would not wait, and a warp might
/// be split.
pub fn refuse_barriers(f: &Function) -> Result<(), Diagnostic> {
    let waits = |&inst: &Inst| matches!(&f[inst].op, Op::Assembly(text) if is_meeting(text));
    f.walk(f.body).into_iter().find(waits).map_or(Ok(()), |inst| {
        let message =
            "this assembly is not understood, and the meeting of its threads has no reverse";
        Err(Diagnostic::new(f[inst].location, message)
            .with_help("use `__syncthreads()`, `__syncwarp()` or the warp's functions"))
    })
}

fn is_meeting(ptx: &str) -> bool {
    let words = ptx.split(|c: char| c.is_whitespace() || ";:{}".contains(c));
    let mut opcodes = words.filter_map(|word| word.split_once('.'));
    opcodes.any(|(opcode, modifiers)| {
        matches!(opcode, "bar" | "barrier" | "mbarrier" | "activemask" | "shfl" | "vote")
            || modifiers.split('.').any(|modifier| modifier == "sync")
    })
}
