//! Stacks: history that the forward sweep pushes and the reverse sweep pops.
//!
//! Each work-item has one stack for each scalar type. Here a stack is a private array of unknown
//! length; whoever asked for the sweep then gives it a length, or moves it to scratch memory.

use std::sync::Arc;

use kerngrad_ir::*;
use kerngrad_plan::{Expr, Operator};

pub(crate) struct Stack {
    pub scalar: Scalar,
    /// Every access is one `Offset` from it, by an `i64` slot.
    pub storage: Value,
    /// The variable that holds the number of slots in use.
    pub top: Value,
    /// A bound on what each push adds to that number, if the host can know them all.
    pushes: Option<Vec<Expr>>,
    /// The first place whose values are pushed.
    pub location: Location,
}

impl Stack {
    /// A bound on the number of slots in use.
    pub fn slots(&self) -> Option<Expr> {
        Some(Expr::combine(Operator::Add, self.pushes.clone()?).unwrap_or(0.into()))
    }

    /// Leaves the stacks in private memory, if their bounds are static and fit in `limit` bytes.
    /// Otherwise returns the place that pushes to the first that does not fit.
    pub fn make_private(f: &mut Function, stacks: &[Self], limit: u64) -> Result<(), Location> {
        let (mut layouts, mut left) = (Vec::new(), limit);
        for stack in stacks {
            let Some(Expr::Number(slots)) = stack.slots() else { return Err(stack.location) };
            let layout = Layout::array(Layout::of(stack.scalar.into()), slots.max(1) as u64);
            left = left.checked_sub(layout.size()).ok_or(stack.location)?;
            layouts.push(layout);
        }
        for (stack, layout) in stacks.iter().zip(layouts) {
            f[stack.storage].def = Def::Variable(Arc::new(Variable::new(layout)));
        }
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct Stacks(pub Vec<Stack>);

impl Stacks {
    fn of(&mut self, b: &mut Builder, scalar: Scalar) -> &mut Stack {
        let position =
            self.0.iter().position(|stack| stack.scalar == scalar).unwrap_or_else(|| {
                let mut variable = |name: &str, layout| {
                    b.f.add_variable(
                        &format!("{name}_{scalar}"),
                        Space::Private,
                        Variable::new(layout),
                    )
                };
                let storage = variable("tape", Layout::array(Layout::of(scalar.into()), 1 << 30));
                let top = variable("top", Layout::of(Type::I64));
                self.0.push(Stack {
                    scalar,
                    storage,
                    top,
                    pushes: Some(Vec::new()),
                    location: b.location,
                });
                self.0.len() - 1
            });
        &mut self.0[position]
    }

    /// Pushes `value` at a place that a work-item reaches at most `times` times.
    pub fn push(&mut self, b: &mut Builder, value: Value, times: Option<&Expr>) {
        let stored = to_storage(b, value);
        for lane in b.lanes(stored) {
            let stack = self.of(b, storage_scalar(b.ty(value)));
            match (&mut stack.pushes, times) {
                (Some(pushes), Some(times)) => pushes.push(times.clone()),
                _ => stack.pushes = None,
            }
            let (slot, one) = (b.load(stack.top, Type::I64), b.int(Type::I64, 1));
            let place = b.offset(stack.storage, slot, stack.scalar.bytes());
            b.store(place, lane);
            let next = b.add(slot, one);
            b.store(stack.top, next);
        }
    }

    pub fn pop(&mut self, b: &mut Builder, ty: Type) -> Value {
        let stack = self.of(b, storage_scalar(ty));
        let mut lanes: Vec<Value> = (0..ty.lanes())
            .map(|_| {
                let (top, one) = (b.load(stack.top, Type::I64), b.int(Type::I64, 1));
                let slot = b.sub(top, one);
                b.store(stack.top, slot);
                let place = b.offset(stack.storage, slot, stack.scalar.bytes());
                b.load(place, stack.scalar.into())
            })
            .collect();
        lanes.reverse();
        let stored = b.construct(&lanes);
        from_storage(b, stored, ty)
    }
}

/// The scalar type in which memory holds a value of type `ty`.
pub(super) fn storage_scalar(ty: Type) -> Scalar {
    match ty.scalar() {
        Some(Scalar::Bool) => Scalar::I8,
        Some(Scalar::I16) => Scalar::I32,
        Some(Scalar::F16) => Scalar::F32,
        Some(scalar) => scalar,
        None => Scalar::I64,
    }
}

pub(super) fn storage_bytes(ty: Type) -> u64 {
    ty.with_scalar(storage_scalar(ty)).bytes()
}

pub(super) fn to_storage(b: &mut Builder, value: Value) -> Value {
    match b.ty(value) {
        Type::Pointer(_) => b.value(Op::PointerToInt, &[value], Type::I64),
        ty => b.convert_with(Conversion::UNSIGNED, value, storage_scalar(ty)),
    }
}

pub(super) fn from_storage(b: &mut Builder, stored: Value, ty: Type) -> Value {
    match ty.scalar() {
        Some(scalar) => b.convert_with(Conversion::UNSIGNED, stored, scalar),
        None => b.value(Op::IntToPointer, &[stored], ty),
    }
}
