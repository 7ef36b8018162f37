//! The built-ins of device-side enqueue: ranges, events and `enqueue_kernel` itself.

use kerngrad_ir::*;

use super::body::Body;
use super::pipes::{from_handle, to_handle};
use super::{Lowered, Refusal, blocks};
use crate::llvm::{Call, unescape};

/// Where a range gives no local size, groups are the largest power of two up to this that fits.
const DEFAULT_GROUP_SIZE: i64 = 64;
/// What a block is told of its work-groups. Every device runs any kernel with them.
const LARGEST_GROUP: i64 = 256;
const GROUP_MULTIPLE: i64 = 32;
/// `CLK_NULL_EVENT`.
const NO_EVENT: i64 = -1;

pub fn is_builtin(name: &str) -> bool {
    const PREFIXES: [&str; 3] = ["__enqueue_kernel_", "__get_kernel_", "ndrange_"];
    const NAMES: [&str; 8] = [
        "get_default_queue",
        "enqueue_marker",
        "retain_event",
        "release_event",
        "create_user_event",
        "is_valid_event",
        "set_user_event_status",
        "capture_event_profiling_info",
    ];
    NAMES.contains(&name) || PREFIXES.iter().any(|prefix| name.starts_with(prefix))
}

impl<'a> Body<'a, '_> {
    pub fn queue_builtin(
        &mut self,
        name: &str,
        call: &Call<'a>,
        args: &[Value],
        result: Option<Type>,
    ) -> Lowered<Vec<Value>> {
        let b = &mut self.b;
        let handle = |b: &mut Builder, number| {
            let number = b.int(Type::I64, number);
            Vec::from_iter(result.map(|ty| to_handle(b, number, ty)))
        };
        Ok(match (name, args) {
            _ if name.starts_with("__enqueue_kernel_") => vec![self.enqueue(name, call, args)?],
            ("ndrange_1D" | "ndrange_2D" | "ndrange_3D", &[range, ref sizes @ ..]) => {
                let dimensions = i64::from(name.as_bytes()["ndrange_".len()] - b'0');
                fill_range(b, range, dimensions, sizes);
                Vec::new()
            }
            ("get_default_queue", []) => handle(b, i64::MAX),
            ("create_user_event", []) => handle(b, USER_EVENT),
            ("retain_event" | "release_event", [_]) => Vec::new(),
            ("is_valid_event", &[event]) => {
                let (event, none) = (from_handle(b, event), b.int(Type::I64, NO_EVENT));
                vec![b.compare(Predicate::Ne, event, none)]
            }
            ("set_user_event_status", &[event, status]) => {
                let event = from_handle(b, event);
                b.effect(Op::Queue(QueueOp::SetEvent), &[event, status]);
                Vec::new()
            }
            ("enqueue_marker", &[queue, count, list, returned]) => {
                let latest = latest_event(b, count, list, b.ty(queue));
                return_event(b, returned, latest, b.ty(queue));
                vec![b.zero(Type::I32)]
            }
            ("__get_kernel_work_group_size_impl", _) => vec![b.int(Type::I32, LARGEST_GROUP)],
            ("__get_kernel_preferred_work_group_size_multiple_impl", _) => {
                vec![b.int(Type::I32, GROUP_MULTIPLE)]
            }
            _ => {
                let name = name.trim_start_matches('_').trim_end_matches("_impl");
                return Err(Refusal::unsupported(format!("`{name}`")));
            }
        })
    }

    fn enqueue(&mut self, name: &str, call: &Call<'a>, args: &[Value]) -> Lowered<Value> {
        let unknown = || Refusal::unsupported("this form of `enqueue_kernel`");
        let (&[queue, flags, range], rest) = args.split_first_chunk().ok_or_else(unknown)?;
        let (events, rest) = match rest.split_first_chunk::<3>() {
            Some((events, rest)) if name.contains("events") => (Some(events), rest),
            _ => (None, rest),
        };
        let &[_, literal, ref locals @ ..] = rest else { return Err(unknown()) };
        let launcher = &call.arguments[args.len() - rest.len()].operand.value;
        let launcher = launcher.symbol().ok_or_else(unknown)?;

        let b = &mut self.b;
        let after = match events {
            Some(&[count, list, _]) => latest_event(b, count, list, b.ty(queue)),
            None => b.zero(Type::I64),
        };
        let mut operands = vec![from_handle(b, queue), flags, after];
        let dimensions = b.load(range, Type::I32);
        operands.push(b.convert(dimensions, Scalar::I64));
        operands.extend((1..RANGE_WORDS as i64).map(|index| word(b, range, index)));
        for leaf in blocks::captures(self.unit, launcher)?.1 {
            let place = b.offset_bytes(literal, leaf.offset.cast_signed());
            operands.push(b.value(Op::Load(blocks::leaf_access(&leaf)), &[place], leaf.ty));
        }
        if let &[count, sizes] = locals {
            let count = b.f.as_int(count).ok_or_else(unknown)?;
            operands.extend((0..count).map(|index| word(b, sizes, index)));
        }
        let op = Op::Queue(QueueOp::Enqueue(unescape(launcher).into()));
        let inst = b.inst(op, &operands, &[Type::I32, Type::I64], &[]);
        let [status, event] = [0, 1].map(|index| b.f[inst].results[index]);
        if let Some(&[_, _, returned]) = events {
            return_event(b, returned, event, b.ty(queue));
        }
        Ok(status)
    }
}

/// The event that completes last in a wait list. Memory holds events as `ty`.
fn latest_event(b: &mut Builder, count: Value, list: Value, ty: Type) -> Value {
    let (bounds, none) = ([b.zero(Type::I32), count, b.int(Type::I32, 1)], b.zero(Type::I64));
    b.for_loop(Counting::default(), bounds, &[none], |b, index, latest| {
        let place = b.offset(list, index, 8);
        let event = b.load(place, ty);
        let event = from_handle(b, event);
        vec![b.int_op(IntOp::SMax, &[latest[0], event])]
    })[0]
}

fn return_event(b: &mut Builder, place: Value, event: Value, ty: Type) {
    let (event, null) = (to_handle(b, event, ty), b.zero(b.ty(place)));
    let is_wanted = b.compare(Predicate::Ne, place, null);
    b.when(is_wanted, |b| _ = b.store(place, event));
}

fn word(b: &mut Builder, array: Value, index: i64) -> Value {
    let place = b.offset_bytes(array, 8 * index);
    b.load(place, Type::I64)
}

/// Each of `given` is a size in one dimension, and an array of them in more.
fn fill_range(b: &mut Builder, range: Value, dimensions: i64, given: &[Value]) {
    let (offset, global, local) = match *given {
        [offset, global, local] => (Some(offset), Some(global), Some(local)),
        _ => (None, given.first().copied(), given.get(1).copied()),
    };
    let mut read = |sizes: Option<Value>, default| {
        [0, 1, 2].map(|dimension| match sizes.filter(|_| dimension < dimensions) {
            Some(sizes) if b.ty(sizes).is_pointer() => word(b, sizes, dimension),
            Some(size) => size,
            None => b.int(Type::I64, default),
        })
    };
    let mut words = [read(offset, 0), read(global, 1), read(local, 1)];
    if local.is_none() {
        let (zero, most) = (b.zero(Type::I64), b.int(Type::I64, DEFAULT_GROUP_SIZE));
        let bits = b.or(words[1][0], most);
        let negated = b.int_op(IntOp::WrappingSub, &[zero, bits]);
        words[2][0] = b.and(bits, negated);
    }
    let dimensions = b.int(Type::I32, dimensions);
    b.store(range, dimensions);
    for (index, &word) in (1..).zip(words.as_flattened()) {
        let place = b.offset_bytes(range, 8 * index);
        b.store(place, word);
    }
}
