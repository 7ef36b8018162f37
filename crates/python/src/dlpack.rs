//! Arrays that arrive by DLPack.

#![expect(unsafe_code, reason = "a capsule holds a C struct")]

use std::ffi::c_void;

use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::Error;

const MAJOR_VERSION: u32 = 1;
const READ_ONLY: u64 = 1;

#[repr(C)]
struct DlTensor {
    data: *mut c_void,
    device: [i32; 2],
    rank: i32,
    code: u8,
    bits: u8,
    lanes: u16,
    shape: *const i64,
    /// In elements. Null stands for row-major order.
    strides: *const i64,
    byte_offset: u64,
}

#[repr(C)]
struct Versioned {
    version: [u32; 2],
    manager: *mut c_void,
    deleter: *mut c_void,
    flags: u64,
    tensor: DlTensor,
}

/// What a capsule describes. The capsule is held and never consumed, so its own destructor
/// releases the memory.
#[pyclass(frozen, get_all, module = "kerngrad._native")]
pub struct Tensor {
    capsule: Py<PyCapsule>,
    address: usize,
    dtype: String,
    shape: Vec<i64>,
    strides: Option<Vec<i64>>,
    is_read_only: bool,
}

#[pymethods]
impl Tensor {
    #[new]
    fn new(capsule: Bound<'_, PyCapsule>) -> PyResult<Self> {
        let name = Some(c"dltensor_versioned");
        // SAFETY: the protocol gives a capsule of each name that struct, an unversioned one starts
        // with its tensor, and every version starts with its number.
        let (tensor, flags) = unsafe {
            if capsule.is_valid_checked(name) {
                let managed = capsule.pointer_checked(name)?;
                let major = managed.cast::<u32>().read();
                if major != MAJOR_VERSION {
                    let message = format!("an array uses version {major} of DLPack");
                    return Err(Error::usage(message, "kerngrad reads version 1").into());
                }
                let managed = managed.cast::<Versioned>().as_ref();
                (&managed.tensor, managed.flags)
            } else {
                (capsule.pointer_checked(Some(c"dltensor"))?.cast::<DlTensor>().as_ref(), 0)
            }
        };
        let axes = |first: *const i64| {
            let rank = tensor.rank.max(0) as usize;
            // SAFETY: each list that is not null has a number for each axis.
            (!first.is_null()).then(|| unsafe { std::slice::from_raw_parts(first, rank) }.to_vec())
        };
        Ok(Self {
            address: tensor.data.expose_provenance().wrapping_add(tensor.byte_offset as usize),
            dtype: dtype(tensor),
            shape: axes(tensor.shape).unwrap_or_default(),
            strides: axes(tensor.strides),
            is_read_only: flags & READ_ONLY != 0,
            capsule: capsule.unbind(),
        })
    }
}

/// NumPy's name, where it has one.
fn dtype(&DlTensor { code, bits, lanes, .. }: &DlTensor) -> String {
    match (code, lanes) {
        (0, 1) => format!("int{bits}"),
        (1, 1) => format!("uint{bits}"),
        (2, 1) => format!("float{bits}"),
        (4, 1) => format!("bfloat{bits}"),
        (5, 1) => format!("complex{bits}"),
        (6, 1) => "bool".into(),
        _ => format!("DLPack's type {code} of {lanes} × {bits} bits"),
    }
}
