//! One stage of an outline: what its block captures, its record, and its arm.

use std::sync::Arc;

use kerngrad_ir::*;

use super::SCHEDULE_OPERANDS;
use crate::inline::inline;
use crate::query::{distance_from_root, is_undefined, is_zero, step_size, uncast};

/// Stands for the size of a local argument, which is known only at run time.
const LOCAL_BYTES: u64 = 1 << 16;

/// How an argument of a block reaches it.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Capture {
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

pub(super) struct Stage {
    pub launcher: Arc<str>,
    pub captures: Vec<Capture>,
    pub record: Value,
}

/// How each argument of the block that `inst` enqueues reaches it.
pub(super) fn captures(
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
        let (pointer, ty) = (uncast(f, argument), f.ty(argument));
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
pub(super) fn record_layout(captures: &[Capture]) -> Layout {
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
    pub fn fill_record(&self, b: &mut Builder, given: &[Value]) {
        let (range, arguments) = given.split_at(RANGE_WORDS);
        let mut values = range.to_vec();
        for (index, _) in recorded(&self.captures) {
            let argument = arguments[index];
            values.push(match self.captures[index] {
                Capture::Pointer { unit, .. } => distance_from_root(b, uncast(b.f, argument), unit),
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

    pub fn add_arm(&self, module: &Module, f: &mut Function, number: u32) {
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
