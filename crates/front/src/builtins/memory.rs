//! Vector loads and stores, and asynchronous copies.

use kerngrad_ir::{
    Access, Builder, Conversion, Counting, Fenced, LaunchQuery, Op, Rounding, Scalar, Space, Type,
    Value,
};

use super::Builtin;
use super::convert::split_rounding;

/// What the rest of a name such as `vstorea_half4_rtz` says about the memory.
struct Storage {
    ty: Type,
    stride: u64,
    access: Access,
    rounding: Rounding,
}

impl Storage {
    /// `ty` is the type of the value that is loaded or stored.
    fn from_suffix(suffix: &str, ty: Type) -> Option<Self> {
        let (stem, rounding) = split_rounding(suffix);
        let (ty, is_aligned) = match stem.trim_end_matches(|last: char| last.is_ascii_digit()) {
            "" => (ty, false),
            "_half" => (ty.with_scalar(Scalar::F16), false),
            "a_half" => (ty.with_scalar(Scalar::F16), true),
            _ => return None,
        };
        let (stride, align) =
            if is_aligned { (ty.align(), ty.align()) } else { (ty.bytes(), ty.element().align()) };
        Some(Self { ty, stride, access: Access::aligned(align), rounding })
    }
}

pub fn vector_access(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    match call.args[..] {
        [index, base] => {
            let result = call.result?;
            let storage = Storage::from_suffix(call.name.strip_prefix("vload")?, result)?;
            let pointer = b.offset(base, index, storage.stride);
            let stored = b.value(Op::Load(storage.access), &[pointer], storage.ty);
            Some(vec![b.convert(stored, result.scalar()?)])
        }
        [value, index, base] => {
            let storage = Storage::from_suffix(call.name.strip_prefix("vstore")?, b.ty(value))?;
            let pointer = b.offset(base, index, storage.stride);
            let conversion = Conversion { rounding: storage.rounding, ..Conversion::SIGNED };
            let stored = b.convert_with(conversion, value, storage.ty.scalar()?);
            b.effect(Op::Store(storage.access), &[pointer, stored]);
            Some(Vec::new())
        }
        _ => None,
    }
}

/// Each work-item copies its share at once, so waiting is a barrier and events carry nothing.
pub fn async_copy(b: &mut Builder, call: &Builtin) -> Option<Vec<Value>> {
    let (to, from, count, stride) = match (call.name, &call.args[..]) {
        ("prefetch", [_, _]) => return Some(Vec::new()),
        ("wait_group_events", [_, _]) => {
            b.barrier(Fenced::ALL);
            return Some(Vec::new());
        }
        ("async_work_group_copy", &[to, from, count, _]) => (to, from, count, None),
        ("async_work_group_strided_copy", &[to, from, count, stride, _]) => {
            (to, from, count, Some(stride))
        }
        _ => return None,
    };
    // Three lanes are copied as four.
    let element = call.element.map(|ty| ty.with_lanes(ty.lanes().next_power_of_two()))?;
    let first = b.linear(LaunchQuery::LocalId, LaunchQuery::LocalSize);
    let step = b.volume(LaunchQuery::LocalSize);
    b.for_loop(Counting::default(), [first, count, step], &[], |b, index, _| {
        let [to, from] = [to, from].map(|base| {
            let stride = stride.filter(|_| b.ty(base).space() != Some(Space::Local));
            let index = stride.map_or(index, |stride| b.mul(index, stride));
            b.offset(base, index, element.bytes())
        });
        let value = b.load(from, element);
        b.store(to, value);
        Vec::new()
    });
    Some(vec![b.zero(call.result?)])
}
