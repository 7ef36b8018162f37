//! OpenCL C's built-in functions, as IR.
//!
//! Each family is a function that gives a call's results, or `None` if the call is not one of its own.

mod atomic;
mod collective;
mod convert;
mod image;
mod integer;
mod math;
mod memory;
mod name;
mod relational;
mod work_item;

pub use collective::ballot;
use kerngrad_ir::{Builder, Op, Predicate, Space, Type, Value};
pub use name::Name;
pub use relational::{is_ordered, less_or_greater};
pub use work_item::to_space;

use crate::lanes;

pub struct Builtin<'a> {
    pub name: &'a str,
    pub args: Vec<Value>,
    /// The type of the first parameter, or of what it points to, if that is a number.
    pub element: Option<Type>,
    /// Whether `element` is unsigned.
    pub unsigned: bool,
    pub result: Option<Type>,
}

type Family = fn(&mut Builder, &Builtin) -> Option<Vec<Value>>;

const FAMILIES: &[Family] = &[
    work_item::query,
    work_item::synchronise,
    math::lower,
    integer::lower,
    relational::lower,
    convert::lower,
    memory::vector_access,
    memory::async_copy,
    atomic::classic,
    atomic::c11,
    collective::lower,
    image::lower,
];

/// `None` if there is no such built-in with these types.
pub fn lower(b: &mut Builder, mut call: Builtin) -> Option<Vec<Value>> {
    call.args.iter_mut().for_each(|arg| *arg = before_generic_cast(b, *arg));
    let results = FAMILIES.iter().find_map(|family| family(b, &call))?;
    (b.types(&results) == call.result.as_slice()).then_some(results)
}

/// The pointer that `value` was cast from, if it was cast to the generic space just for a call.
pub fn before_generic_cast(b: &Builder, value: Value) -> Value {
    match b.f.definition(value) {
        Some((Op::CastSpace, &[named])) if b.ty(value).space() == Some(Space::Generic) => named,
        _ => value,
    }
}

impl Builtin<'_> {
    /// One of two things, by whether the first parameter is signed.
    fn by_sign<T>(&self, signed: T, unsigned: T) -> T {
        if self.unsigned { unsigned } else { signed }
    }
}

/// `args` with each scalar repeated to fill the widest vector among them.
fn widen_all(b: &mut Builder, args: &[Value]) -> Vec<Value> {
    let widest = args.iter().map(|&arg| b.ty(arg).lanes()).max().unwrap_or(1);
    args.iter().map(|&arg| lanes::widen(b, arg, widest)).collect()
}

pub fn is_nonzero(b: &mut Builder, value: Value) -> Value {
    let zero = b.zero(b.ty(value));
    b.compare(Predicate::Ne, value, zero)
}
