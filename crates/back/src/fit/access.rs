//! Loads and stores that no C type expresses: those of pointers, and those with too little alignment.

use kerngrad_ir::{Access, Builder, Inst, Op, Scalar, Type, Value};

use crate::memory::declared_number;
use crate::{Dialect, Target};

pub fn fit(b: &mut Builder, inst: Inst, target: &Target) -> Option<Vec<Value>> {
    let args = b.f[inst].args.clone();
    match b.f[inst].op {
        Op::Load(access) => {
            Some(vec![load(b, args[0], b.ty(b.f[inst].results[0]), access, target)])
        }
        Op::Store(access) => {
            store(b, args[0], args[1], access, target);
            Some(Vec::new())
        }
        _ => None,
    }
}

enum Form {
    Whole,
    AsInteger,
    ByLanes,
    AsBytes(Type),
}

fn form(b: &Builder, pointer: Value, ty: Type, access: Access, target: &Target) -> Form {
    let is_aligned = access.align >= ty.align() && ty.lanes() != 3;
    // A driver's `vloadN` reads scalars, to which C's aliasing rules apply.
    let has_vload = || {
        target.dialect == Dialect::OpenCl
            && !access.volatile
            && access.align >= ty.element().align()
            && declared_number(b.f, pointer).is_some_and(|it| it.element() == ty.element())
    };
    match ty {
        Type::Pointer(_) => Form::AsInteger,
        _ if is_aligned || has_vload() => Form::Whole,
        _ if ty.is_vector() => Form::ByLanes,
        _ => Form::AsBytes(Type::Number(Scalar::I8, ty.bytes() as u8)),
    }
}

fn load(b: &mut Builder, pointer: Value, ty: Type, access: Access, target: &Target) -> Value {
    match form(b, pointer, ty, access, target) {
        Form::Whole => b.value(Op::Load(access), &[pointer], ty),
        Form::AsInteger => {
            let integer = load(b, pointer, Type::I64, access, target);
            b.value(Op::IntToPointer, &[integer], ty)
        }
        Form::AsBytes(bytes) => {
            let bytes = load(b, pointer, bytes, access, target);
            b.bitcast(bytes, ty)
        }
        Form::ByLanes => {
            let addresses = lane_addresses(b, pointer, ty, access).into_iter();
            let lanes: Vec<Value> =
                addresses.map(|(at, access)| load(b, at, ty.element(), access, target)).collect();
            b.construct(&lanes)
        }
    }
}

fn store(b: &mut Builder, pointer: Value, value: Value, access: Access, target: &Target) {
    let ty = b.ty(value);
    match form(b, pointer, ty, access, target) {
        Form::Whole => {
            b.effect(Op::Store(access), &[pointer, value]);
        }
        Form::AsInteger => {
            let integer = b.value(Op::PointerToInt, &[value], Type::I64);
            store(b, pointer, integer, access, target);
        }
        Form::AsBytes(bytes) => {
            let bytes = b.bitcast(value, bytes);
            store(b, pointer, bytes, access, target);
        }
        Form::ByLanes => {
            let addresses = lane_addresses(b, pointer, ty, access);
            for ((at, access), lane) in addresses.into_iter().zip(b.lanes(value)) {
                store(b, at, lane, access, target);
            }
        }
    }
}

/// Where each lane of a `ty` at `pointer` is, and how it is aligned.
pub fn lane_addresses(
    b: &mut Builder,
    pointer: Value,
    ty: Type,
    access: Access,
) -> Vec<(Value, Access)> {
    let size = ty.element().bytes();
    let access = Access { align: access.align.min(size), ..access };
    let address = |lane: u8| match lane {
        0 => (pointer, access),
        _ => (b.offset_bytes(pointer, i64::from(lane) * size as i64), access),
    };
    (0..ty.lanes()).map(address).collect()
}
