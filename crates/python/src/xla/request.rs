//! What a call frame asks for.

use std::ffi::{c_int, c_void};

use super::abi;
use crate::error::{Error, Result};

/// The form of the attributes and buffers, which `kerngrad/_jax/primitive.py` writes.
const FORMAT: i64 = 1;

pub struct Request<'a> {
    pub name: &'a str,
    /// How many leading axes of every array `vmap` has added.
    pub batch_axes: usize,
    pub operands: Vec<Array<'a>>,
    pub results: Vec<Array<'a>>,
}

/// Dense, with the last axis the fastest.
pub struct Array<'a> {
    pub data: *mut c_void,
    pub shape: &'a [i64],
    pub number_bytes: usize,
}

impl<'a> Request<'a> {
    /// # Safety
    ///
    /// `frame` must be one that XLA has passed to the running handler.
    pub unsafe fn read(frame: &'a abi::CallFrame) -> Result<Self> {
        // SAFETY: passed on.
        unsafe { Self::try_read(frame) }.ok_or_else(|| {
            Error::usage(
                "the program was not made by this version of kerngrad",
                "lower and compile it again",
            )
        })
    }

    unsafe fn try_read(frame: &'a abi::CallFrame) -> Option<Self> {
        // SAFETY: passed on.
        unsafe {
            integer(&frame.attrs, "format").filter(|&format| format == FORMAT)?;
            let name = attribute::<abi::ByteSpan>(&frame.attrs, "name", abi::ATTR_TYPE_STRING)?;
            Some(Self {
                name: str::from_utf8(slice(name.ptr, name.len)).ok()?,
                batch_axes: integer(&frame.attrs, "batch_axes")?.try_into().ok()?,
                operands: arrays(&frame.args)?,
                results: arrays(&frame.rets)?,
            })
        }
    }
}

unsafe fn arrays(buffers: &abi::Buffers) -> Option<Vec<Array<'_>>> {
    let array = |&buffer: &*const abi::Buffer| {
        // SAFETY: XLA passes nothing but buffers, which are valid during the call.
        let (buffer, shape) = unsafe { (&*buffer, slice((*buffer).dims, (*buffer).rank)) };
        Some(Array { data: buffer.data, shape, number_bytes: abi::data_type_size(buffer.dtype)? })
    };
    // SAFETY: the list has that length.
    unsafe { slice(buffers.args, buffers.size) }.iter().map(array).collect()
}

unsafe fn integer(all: &abi::Attributes, name: &str) -> Option<i64> {
    // SAFETY: a scalar points to a number of its type.
    unsafe {
        let scalar = attribute::<abi::Scalar>(all, name, abi::ATTR_TYPE_SCALAR)?;
        (scalar.dtype == abi::DATA_TYPE_S64).then(|| scalar.value.cast::<i64>().read())
    }
}

/// `T` must be the struct of attributes of this kind.
unsafe fn attribute<'a, T>(all: &'a abi::Attributes, name: &str, kind: c_int) -> Option<&'a T> {
    // SAFETY: the three lists have that length, and valid entries.
    unsafe {
        let mut names = slice(all.names, all.size).iter().map(|&it| slice((*it).ptr, (*it).len));
        let index = names.position(|it| it == name.as_bytes())?;
        (*all.types.add(index) == kind).then(|| &*(*all.attrs.add(index)).cast())
    }
}

/// An empty list of C's may be null.
unsafe fn slice<'a, T>(start: *const T, length: impl TryInto<usize>) -> &'a [T] {
    match length.try_into() {
        // SAFETY: the caller vouches for the length.
        Ok(length @ 1..) => unsafe { std::slice::from_raw_parts(start, length) },
        _ => &[],
    }
}
