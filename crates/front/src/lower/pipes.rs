//! The built-ins of pipes, as atomics and copies on the [buffer](kerngrad_ir::PipeSlot) behind each.
//!
//! A reservation is an `i64`: its number of packets above its first position. A launch uses one end
//! of a pipe, and others see its work only once it has finished, so committing does nothing.

use kerngrad_ir::*;

use super::body::Body;
use super::{Lowered, Refusal};

/// `CLK_NULL_RESERVE_ID`.
const NO_RESERVATION: i64 = -1;

#[derive(Clone, Copy, PartialEq, Eq)]
enum End {
    Read,
    Write,
}

impl Body<'_, '_> {
    pub fn pipe_builtin(
        &mut self,
        name: &str,
        args: &[Value],
        result: Option<Type>,
    ) -> Lowered<Vec<Value>> {
        lower(&mut self.b, name, args, result)
            .ok_or_else(|| Refusal::unsupported(format!("this use of `{name}`")))
    }
}

pub fn is_builtin(name: &str) -> bool {
    name == "is_valid_reserve_id" || (name.starts_with("__") && name.contains("_pipe"))
}

/// Clang 16 has pointers for opaque objects, where later versions have what is read as `i64`.
pub fn from_handle(b: &mut Builder, handle: Value) -> Value {
    if b.ty(handle).is_pointer() { b.value(Op::PointerToInt, &[handle], Type::I64) } else { handle }
}

pub fn to_handle(b: &mut Builder, number: Value, ty: Type) -> Value {
    if ty.is_pointer() { b.value(Op::IntToPointer, &[number], ty) } else { number }
}

fn lower(b: &mut Builder, name: &str, args: &[Value], result: Option<Type>) -> Option<Vec<Value>> {
    if let ("is_valid_reserve_id", &[id]) = (name, args) {
        let (id, none) = (from_handle(b, id), b.int(Type::I64, NO_RESERVATION));
        return Some(vec![b.compare(Predicate::Ne, id, none)]);
    }
    let &[buffer, ref operands @ .., size, align] = args else { return None };
    let [size, align] = [size, align].map(|number| b.f.as_constant(number).map(|it| it.bits));
    let pipe = Pipe { buffer, size: size?, align: align? };
    let name = name.strip_prefix("__")?;
    let grouped = [("work_group_", Scope::WorkGroup), ("sub_group_", Scope::SubGroup)];
    let grouped = grouped.iter().find_map(|&(word, scope)| Some((name.strip_prefix(word)?, scope)));
    let (name, scope) = grouped.map_or((name, None), |(name, scope)| (name, Some(scope)));
    let end = if name.contains("read") { End::Read } else { End::Write };
    Some(vec![match (name, operands) {
        ("read_pipe_2" | "write_pipe_2", &[packet]) => {
            let (zero, one) = (b.zero(Type::I32), b.int(Type::I32, 1));
            let (is_granted, first) = pipe.reserve(b, end, one, None);
            pipe.transfer(b, end, is_granted, [first, zero], packet)
        }
        ("read_pipe_4" | "write_pipe_4", &[id, index, packet]) => {
            let (id, shift) = (from_handle(b, id), b.int(Type::I64, 32));
            let count = b.int_op(IntOp::SShr, &[id, shift]);
            let wide = b.convert_with(Conversion::UNSIGNED, index, Scalar::I64);
            let (is_inside, first) =
                (b.compare(Predicate::Lt, wide, count), b.convert(id, Scalar::I32));
            pipe.transfer(b, end, is_inside, [first, index], packet)
        }
        ("reserve_read_pipe" | "reserve_write_pipe", &[count]) => {
            let id = pipe.reservation(b, end, count, scope);
            to_handle(b, id, result?)
        }
        ("commit_read_pipe" | "commit_write_pipe", [_]) => return Some(Vec::new()),
        ("get_pipe_max_packets_ro" | "get_pipe_max_packets_wo", []) => {
            pipe.fixed(b, PipeWord::Capacity)
        }
        ("get_pipe_num_packets_ro" | "get_pipe_num_packets_wo", []) => {
            // A request that is about to be turned down takes the count out of its range.
            let (count, zero) = (pipe.count(b), b.zero(Type::I32));
            let (count, capacity) =
                (b.int_op(IntOp::SMax, &[count, zero]), pipe.fixed(b, PipeWord::Capacity));
            b.int_op(IntOp::SMin, &[count, capacity])
        }
        _ => return None,
    }])
}

struct Pipe {
    buffer: Value,
    /// Of a packet, as is the alignment.
    size: u64,
    align: u64,
}

impl Pipe {
    fn slot(&self) -> PipeSlot {
        PipeSlot::for_packet(self.size, self.align)
    }

    fn place(&self, b: &mut Builder, word: PipeWord) -> Value {
        let index = b.int(Type::I32, word as i64);
        b.offset(self.buffer, index, self.slot().size)
    }

    /// A word that no launch changes.
    fn fixed(&self, b: &mut Builder, word: PipeWord) -> Value {
        let place = self.place(b, word);
        b.load(place, Type::I32)
    }

    fn update(&self, b: &mut Builder, op: AtomicOp, word: PipeWord, by: &[Value]) -> Value {
        let args = [&[self.place(b, word)], by].concat();
        b.value(Op::Atomic(op, Ordering::Relaxed), &args, Type::I32)
    }

    fn count(&self, b: &mut Builder) -> Value {
        self.update(b, AtomicOp::Load, PipeWord::Count, &[])
    }

    /// Whether `wanted` packets can pass `end` when the pipe holds `held`.
    fn allows(&self, b: &mut Builder, end: End, held: Value, wanted: Value) -> Value {
        let available = match end {
            End::Read => held,
            End::Write => {
                let capacity = self.fixed(b, PipeWord::Capacity);
                b.int_op(IntOp::WrappingSub, &[capacity, held])
            }
        };
        let (available, wanted) = (
            b.convert(available, Scalar::I64),
            b.convert_with(Conversion::UNSIGNED, wanted, Scalar::I64),
        );
        b.compare(Predicate::Le, wanted, available)
    }

    /// Gives whether the packets are granted, and the position of the first. Only a work-item that
    /// `asks` takes part. The count is settled before a position is drawn, so that a request which
    /// is turned down leaves no gap.
    fn reserve(
        &self,
        b: &mut Builder,
        end: End,
        wanted: Value,
        asks: Option<Value>,
    ) -> (Value, Value) {
        let (take, undo, cursor) = match end {
            End::Read => (AtomicOp::Sub, AtomicOp::Add, PipeWord::Head),
            End::Write => (AtomicOp::Add, AtomicOp::Sub, PipeWord::Tail),
        };
        let refused = |b: &mut Builder| vec![b.bool(false), b.zero(Type::I32)];
        let claim = |b: &mut Builder| {
            let held = self.update(b, take, PipeWord::Count, &[wanted]);
            let is_granted = self.allows(b, end, held, wanted);
            b.if_else(
                is_granted,
                |b| vec![b.bool(true), self.update(b, AtomicOp::Add, cursor, &[wanted])],
                |b| {
                    self.update(b, undo, PipeWord::Count, &[wanted]);
                    refused(b)
                },
            )
        };
        // A hopeless request must not hide room from the others, even for a moment.
        let attempt = |b: &mut Builder| {
            let held = self.count(b);
            let has_hope = self.allows(b, end, held, wanted);
            b.if_else(has_hope, claim, refused)
        };
        let outcome = match asks {
            Some(asks) => b.if_else(asks, attempt, refused),
            None => attempt(b),
        };
        (outcome[0], outcome[1])
    }

    /// The first member of a scope reserves for all.
    fn reservation(&self, b: &mut Builder, end: End, count: Value, scope: Option<Scope>) -> Value {
        let zero = b.zero(Type::I32);
        let asks = scope.map(|scope| {
            let member = b.member(scope);
            b.compare(Predicate::Eq, member, zero)
        });
        let (is_granted, first) = self.reserve(b, end, count, asks);
        let [count, first] =
            [count, first].map(|half| b.convert_with(Conversion::UNSIGNED, half, Scalar::I64));
        let (shift, none) = (b.int(Type::I64, 32), b.int(Type::I64, NO_RESERVATION));
        let high = b.int_op(IntOp::Shl, &[count, shift]);
        let id = b.or(high, first);
        let id = b.select(is_granted, id, none);
        scope.map_or(id, |scope| b.collective(scope, Collective::Broadcast, &[id, zero]))
    }

    /// Moves the packet at the sum of `position`, if that `is_allowed`. Gives the status.
    fn transfer(
        &self,
        b: &mut Builder,
        end: End,
        is_allowed: Value,
        position: [Value; 2],
        packet: Value,
    ) -> Value {
        b.when(is_allowed, |b| {
            let (position, mask) =
                (b.int_op(IntOp::WrappingAdd, &position), self.fixed(b, PipeWord::Mask));
            let index = b.and(position, mask);
            let slot = b.offset(self.buffer, index, self.slot().size);
            let stored = b.offset_bytes(slot, self.slot().packet_offset.cast_signed());
            let [to, from] = if end == End::Read { [packet, stored] } else { [stored, packet] };
            let bytes = b.int(Type::I64, self.size.cast_signed());
            b.effect(Op::CopyBytes(Access::aligned(self.align)), &[to, from, bytes]);
        });
        let [success, failure] = [0, -1].map(|status| b.int(Type::I32, status));
        b.select(is_allowed, success, failure)
    }
}
