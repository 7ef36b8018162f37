//! Makes the [outline](kerngrad_ir::QueueOp) of a kernel that enqueues blocks.
//!
//! A block gets a stage for each way in which its captured pointers are rooted, so that every access
//! in every stage has a known root. Those ways are finite, even if the block enqueues itself.

use std::sync::Arc;

use kerngrad_ir::*;

use crate::inline::{inline, inline_calls};
use crate::query::{distance_from_root, is_undefined, is_zero, step_size};
use crate::simplify;

const MAX_STAGES: usize = 64;
/// Stands for the size of a local argument, which is known only at run time.
const LOCAL_BYTES: u64 = 1 << 16;
/// The queue, the flags and the event come before the range.
const SCHEDULE_OPERANDS: usize = 3;

/// How an argument of a block reaches it.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Capture {
    Number(Type),
    /// The record has its distance from the root in units of so many bytes, unless that is zero.
    /// An image or a sampler is its own root.
    Pointer {
        root: Value,
        unit: u64,
    },
    /// The record has its size.
    Local,
}

struct Stage {
    launcher: Arc<str>,
    captures: Vec<Capture>,
    record: Value,
}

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
    f.rewrite(|b, inst| {
        if let Op::Queue(QueueOp::Runs(_)) = b.f[inst].op {
            let zero = b.zero(Type::I64);
            b.store(next_round, zero);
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

fn captures(
    module: &Module,
    f: &Function,
    launcher: &str,
    inst: Inst,
) -> Result<Vec<Capture>, Diagnostic> {
    let refuse = |message: &str| Diagnostic::new(f[inst].location, message);
    let launcher = module.function(launcher).ok_or_else(|| refuse("this block is missing"))?;
    if let Some(fault) = &launcher.origin.fault {
        return Err(Diagnostic::new(launcher.location, fault));
    }
    let arguments = &f[inst].args[SCHEDULE_OPERANDS + RANGE_WORDS..];
    let capture = |(&param, &argument): (&Value, &Value)| {
        let (pointer, ty) = (specific(f, argument), f.ty(argument));
        let root = f.root(pointer);
        match f.ty(root).space() {
            None if launcher.ty(param).is_pointer() => Ok(Capture::Local),
            None if ty.scalar().is_some() => Ok(Capture::Number(ty)),
            None if f.param_index(root).is_some() || f.as_constant(root).is_some() => {
                Ok(Capture::Pointer { root, unit: 0 })
            }
            None => {
                Err(refuse("this block captures an image or sampler that is chosen at run time")
                    .with_help("enqueue a block for each"))
            }
            _ if is_zero(f, root) || is_undefined(f, root) => {
                Ok(Capture::Pointer { root, unit: 0 })
            }
            _ if is_handle(f, root) => Ok(Capture::Number(Type::I64)),
            Some(Space::Private | Space::Local) => {
                Err(refuse("this block captures the address of private or local memory")
                    .with_help("a child cannot reach it: capture values, or use global memory"))
            }
            _ if f.root_layout(root).is_none() => {
                Err(refuse("this block captures a pointer whose buffer is not known")
                    .with_help("capture the buffer and an index"))
            }
            _ => Ok(Capture::Pointer { root, unit: step_size(f, pointer) }),
        }
    };
    launcher.param_values().iter().zip(arguments).map(capture).collect()
}

/// Whether a pointer is really a queue or an event, as clang 16 has them.
fn is_handle(f: &Function, pointer: Value) -> bool {
    f.ty(pointer) == Type::Pointer(Space::Private)
        && matches!(f.definition(pointer), Some((Op::IntToPointer, _)))
}

fn specific(f: &Function, pointer: Value) -> Value {
    match f.definition(pointer) {
        Some((Op::CastSpace, &[inner])) if f.ty(pointer).space() == Some(Space::Generic) => inner,
        _ => pointer,
    }
}

/// The positions of the captures that the record has a field for, in its order, with their types.
fn recorded(captures: &[Capture]) -> Vec<(usize, Type)> {
    let field = |(index, capture): (usize, &Capture)| match *capture {
        Capture::Pointer { unit: 0, .. } => None,
        Capture::Number(ty) => Some((index, ty)),
        _ => Some((index, Type::I64)),
    };
    let mut fields = Vec::from_iter(captures.iter().enumerate().filter_map(field));
    fields.sort_by_key(|&(index, _)| captures[index] != Capture::Local);
    fields
}

/// Each field has eight bytes.
fn record_layout(captures: &[Capture]) -> Layout {
    let captured = recorded(captures).into_iter().map(|(_, ty)| ty);
    let types = [Type::I64; RANGE_WORDS].into_iter().chain(captured).zip(0..);
    let fields =
        Vec::from_iter(types.map(|(ty, at)| Field { offset: 8 * at, layout: Layout::of(ty) }));
    let (name, size) = ("captures".into(), 8 * fields.len() as u64);
    Layout::Struct(Arc::new(StructLayout { name, size, align: 8, fields, is_union: false }))
}

impl Stage {
    fn field(&self, b: &mut Builder, index: usize) -> Value {
        b.offset_bytes(self.record, 8 * index as i64)
    }

    /// `given` is the range, then the block's arguments.
    fn fill_record(&self, b: &mut Builder, given: &[Value]) {
        let (range, arguments) = given.split_at(RANGE_WORDS);
        let mut values = range.to_vec();
        for (index, _) in recorded(&self.captures) {
            let argument = arguments[index];
            values.push(match self.captures[index] {
                Capture::Pointer { unit, .. } => {
                    distance_from_root(b, specific(b.f, argument), unit)
                }
                _ if b.ty(argument).is_pointer() => {
                    b.value(Op::PointerToInt, &[argument], Type::I64)
                }
                _ => argument,
            });
        }
        for (index, value) in values.into_iter().enumerate() {
            let place = self.field(b, index);
            b.store(place, value);
        }
    }

    fn add_arm(&self, module: &Module, f: &mut Function, number: u32) {
        let launcher = module.function(&self.launcher).expect("its captures were found");
        let b = &mut Builder { region: f.body, location: launcher.location, f };
        let mut operands = vec![self.record];
        let mut start = |capture: &Capture| match *capture {
            Capture::Number(ty) => b.f.undefined(ty),
            Capture::Pointer { root, .. } => root,
            Capture::Local => {
                let bytes = Variable::new(Layout::array(Layout::of(Type::I8), LOCAL_BYTES));
                let local = b.f.add_variable("local", Space::Local, bytes);
                operands.push(local);
                local
            }
        };
        let mut arguments = Vec::from_iter(self.captures.iter().map(&mut start));
        let runs = b.value(Op::Queue(QueueOp::Runs(number)), &operands, Type::BOOL);
        b.when(runs, |b| {
            for (field, (index, ty)) in (RANGE_WORDS..).zip(recorded(&self.captures)) {
                let place = self.field(b, field);
                let value = b.load(place, ty);
                arguments[index] = match self.captures[index] {
                    Capture::Number(_) => value,
                    Capture::Pointer { root, unit } => b.offset(root, value, unit),
                    Capture::Local => continue,
                };
            }
            for (argument, &param) in arguments.iter_mut().zip(launcher.param_values()) {
                let ty = launcher.ty(param);
                if b.ty(*argument) != ty {
                    let op =
                        if b.ty(*argument).is_pointer() { Op::CastSpace } else { Op::IntToPointer };
                    *argument = b.value(op, &[*argument], ty);
                }
            }
            inline(b, launcher, &arguments);
        });
    }
}
