//! Makes the [outline](kerngrad_ir::QueueOp) of a kernel that enqueues blocks.
//!
//! A block gets a stage for each way in which its captured pointers are rooted, so that every access
//! in every stage has a known root. Those ways are finite, even if the block enqueues itself.

mod stage;

use kerngrad_ir::*;

use self::stage::{Stage, captures, record_layout};
use crate::inline::inline_calls;
use crate::simplify;

const MAX_STAGES: usize = 64;
/// The queue, the flags and the event come before the range.
const SCHEDULE_OPERANDS: usize = 3;

/// `f` is simplified, and calls nothing.
pub(crate) fn make(module: &Module, f: &mut Function) -> Result<(), Diagnostic> {
    settle_user_events(f)?;
    let Some(first) = f.first_enqueue() else { return Ok(()) };
    if !f.is_kernel {
        let message = "a function that enqueues a kernel has no derivative of its own";
        return Err(Diagnostic::new(f[first].location, message)
            .with_help("differentiate the kernel that calls it"));
    }
    let (body, parent) = (f.body, f.add_region());
    f[parent].insts = std::mem::take(&mut f[body].insts);
    let b = &mut Builder::new(f, body);
    let (runs, other) = (b.value(Op::Queue(QueueOp::Runs(0)), &[], Type::BOOL), b.f.add_region());
    b.branch(runs, [parent, other]);

    let mut stages = Vec::new();
    loop {
        let known = stages.len();
        post_all(module, f, &mut stages)?;
        for (index, stage) in stages.iter().enumerate().skip(known) {
            stage.add_arm(module, f, index as u32 + 1);
        }
        // A block may call the kernel itself, and that is no recursion of the outline.
        let name = std::mem::take(&mut f.name);
        inline_calls(module, f)?;
        f.name = name;
        simplify(f);
        settle_user_events(f)?;
        if stages.len() == known {
            return Ok(());
        }
    }
}

/// Children start once their parent has finished, so an event that it completes holds none back.
fn settle_user_events(f: &mut Function) -> Result<(), Diagnostic> {
    let is_setting = |f: &Function, inst: Inst| f[inst].op == Op::Queue(QueueOp::SetEvent);
    for inst in f.walk(f.body).into_iter().filter(|&inst| is_setting(f, inst)) {
        let [event, status] = [0, 1].map(|index| number(f, f[inst].args[index]));
        if event != Some(USER_EVENT) || status != Some(0) {
            let message =
                "a user event can only be set to `CL_COMPLETE`, by the kernel that made it";
            return Err(Diagnostic::new(f[inst].location, message)
                .with_help("wait for the event that `enqueue_kernel` returns"));
        }
    }
    f.retain(f.body, &mut |f, inst| !is_setting(f, inst));
    Ok(())
}

/// An integer constant, which may have been a handle in between.
fn number(f: &Function, value: Value) -> Option<i64> {
    match f.definition(value) {
        Some((Op::PointerToInt | Op::IntToPointer, &[inner])) => number(f, inner),
        _ => f.as_int(value),
    }
}

/// Turns each enqueue into stores to a record and a post, and adds the stages that are new.
fn post_all(module: &Module, f: &mut Function, stages: &mut Vec<Stage>) -> Result<(), Diagnostic> {
    let (insts, mut targets) = (f.walk(f.body), Vec::new());
    let used = Vec::from_iter(insts.iter().flat_map(|&inst| f.uses(inst)));
    for &inst in &insts {
        let Op::Queue(QueueOp::Enqueue(launcher)) = f[inst].op.clone() else { continue };
        let captures = captures(module, f, &launcher, inst)?;
        let is_same = |stage: &Stage| stage.launcher == launcher && stage.captures == captures;
        let index = stages.iter().position(is_same).unwrap_or(stages.len());
        if index == MAX_STAGES {
            let message = format!("this kernel has over {MAX_STAGES} kinds of child");
            return Err(Diagnostic::new(f[inst].location, message)
                .with_help("let blocks capture indices in place of pointers that change buffers"));
        } else if index == stages.len() {
            let record = Variable::new(record_layout(&captures));
            let record = f.add_variable("captures", Space::Private, record);
            stages.push(Stage { launcher, captures, record });
        }
        targets.push((inst, index));
    }

    // The round of a work-item's next child. A stage runs alone, so each finds it at zero.
    let next_round = f.add_variable("round", Space::Private, Variable::new(Layout::of(Type::I64)));
    let has_events = targets.iter().any(|&(inst, _)| used.contains(&f[inst].results[1]));
    f.rewrite(|b, inst| {
        if let Op::Queue(QueueOp::Runs(_)) = b.f[inst].op {
            let zero = b.zero(Type::I64);
            b.store(next_round, zero);
        }
        // Across a barrier, a work-item may be handed another's event.
        if has_events && matches!(b.f[inst].op, Op::Barrier(Scope::WorkGroup, _)) {
            let own = b.load(next_round, Type::I64);
            let latest = b.collective(Scope::WorkGroup, Collective::Reduce(Combine::Max), &[own]);
            b.store(next_round, latest);
        }
        let &(_, index) = targets.iter().find(|(other, _)| *other == inst)?;
        let (InstData { args, results, .. }, stage) = (b.f[inst].clone(), &stages[index]);
        let (schedule, given) = args.split_at(SCHEDULE_OPERANDS);
        stage.fill_record(b, given);
        let (earliest, one) = (b.load(next_round, Type::I64), b.int(Type::I64, 1));
        let round = b.int_op(IntOp::SMax, &[earliest, schedule[2]]);
        let event = b.add(round, one);
        // A later child may capture the event and wait for it, so all that follow come after it.
        if used.contains(&results[1]) {
            b.store(next_round, event);
        }
        let operands = [schedule, &[round, stage.record]].concat();
        Some(vec![b.value(Op::Queue(QueueOp::Post(index as u32 + 1)), &operands, Type::I32), event])
    });
    Ok(())
}
