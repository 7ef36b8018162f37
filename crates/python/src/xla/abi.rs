//! The part of `xla/ffi/api/c_api.h` that the handlers use, with the header's names for fields.
//!
//! It is declared here so that the package builds without jaxlib. XLA only ever appends fields, and
//! a struct that it writes to has those of version 0.4, as do the names.
//! `test_jax_abi.py` compares every offset with the header's, so this file must stand alone.

#![allow(dead_code, reason = "XLA reads the fields that we write, and others hold their places")]

use std::ffi::{c_char, c_int, c_void};

pub const API_MAJOR: c_int = 0;
pub const API_MINOR: c_int = 3;

pub const EXTENSION_METADATA: c_int = 1;
pub const ATTR_TYPE_SCALAR: c_int = 3;
pub const ATTR_TYPE_STRING: c_int = 4;
pub const DATA_TYPE_S64: c_int = 5;
pub const ERROR_CODE_INVALID_ARGUMENT: c_int = 3;
pub const ERROR_CODE_FAILED_PRECONDITION: c_int = 9;
pub const ERROR_CODE_INTERNAL: c_int = 13;

/// The bytes of a number, for the types that a kernel takes.
pub fn data_type_size(dtype: c_int) -> Option<usize> {
    match dtype {
        1 | 2 | 6 => Some(1),
        3 | 7 | 10 => Some(2),
        4 | 8 | 11 => Some(4),
        5 | 9 | 12 => Some(8),
        _ => None,
    }
}

/// An `XLA_FFI_Error*`, which its receiver owns. Null is success.
pub type Status = *mut c_void;
pub type Handler = unsafe extern "C" fn(*mut CallFrame) -> Status;
type Unused = *const c_void;

/// `XLA_FFI_InternalExtension`
#[repr(C)]
pub struct Extension {
    pub struct_size: usize,
    pub r#type: c_int,
    pub next: *mut Extension,
}

/// `XLA_FFI_Metadata_Extension`
#[repr(C)]
pub struct MetadataExtension {
    pub extension_base: Extension,
    pub metadata: *mut Metadata,
}

/// `XLA_FFI_Metadata`
#[repr(C)]
pub struct Metadata {
    pub struct_size: usize,
    pub api_version: Version,
    pub traits: u32,
}

/// `XLA_FFI_Api_Version`
#[repr(C)]
pub struct Version {
    pub header: Header,
    pub major_version: c_int,
    pub minor_version: c_int,
}

/// The two fields with which most structs start.
#[repr(C)]
pub struct Header {
    pub struct_size: usize,
    pub extension_start: *mut Extension,
}

impl Header {
    pub fn of<T>() -> Self {
        Self { struct_size: size_of::<T>(), extension_start: std::ptr::null_mut() }
    }
}

/// `XLA_FFI_CallFrame`
#[repr(C)]
pub struct CallFrame {
    pub header: Header,
    pub api: *const Api,
    pub ctx: *mut c_void,
    pub stage: c_int,
    pub args: Buffers,
    pub rets: Buffers,
    pub attrs: Attributes,
}

/// `XLA_FFI_Args`, which is laid out as `XLA_FFI_Rets` is
#[repr(C)]
pub struct Buffers {
    pub header: Header,
    pub size: i64,
    pub types: *const c_int,
    pub args: *const *const Buffer,
}

/// `XLA_FFI_Buffer`
#[repr(C)]
pub struct Buffer {
    pub header: Header,
    pub dtype: c_int,
    pub data: *mut c_void,
    pub rank: i64,
    pub dims: *const i64,
}

/// `XLA_FFI_Attrs`
#[repr(C)]
pub struct Attributes {
    pub header: Header,
    pub size: i64,
    pub types: *const c_int,
    pub names: *const *const ByteSpan,
    pub attrs: *const *const c_void,
}

/// `XLA_FFI_ByteSpan`
#[repr(C)]
pub struct ByteSpan {
    pub ptr: *const u8,
    pub len: usize,
}

/// `XLA_FFI_Scalar`
#[repr(C)]
pub struct Scalar {
    pub dtype: c_int,
    pub value: *const c_void,
}

/// `XLA_FFI_Api`
#[repr(C)]
pub struct Api {
    pub header: Header,
    pub api_version: Version,
    pub internal_api: Unused,
    pub error_create: unsafe extern "C" fn(*mut ErrorCreate) -> Status,
    pub error_get_details: unsafe extern "C" fn(*mut ErrorGetDetails),
    pub error_destroy: unsafe extern "C" fn(*mut ErrorDestroy),
    pub handler_register: Unused,
    pub stream_get: unsafe extern "C" fn(*mut StreamGet) -> Status,
    pub type_register: Unused,
    pub invoke_context_get: Unused,
    pub state_set: Unused,
    pub state_get: Unused,
    pub device_memory_allocate: unsafe extern "C" fn(*mut Allocate) -> Status,
    pub device_memory_free: unsafe extern "C" fn(*mut Free) -> Status,
}

/// `XLA_FFI_Error_Create_Args`
#[repr(C)]
pub struct ErrorCreate {
    pub header: Header,
    pub message: *const c_char,
    pub errc: c_int,
}

/// `XLA_FFI_Error_GetDetails_Args`
#[repr(C)]
pub struct ErrorGetDetails {
    pub header: Header,
    pub error: Status,
    pub message: *const c_char,
    pub errc: c_int,
}

/// `XLA_FFI_Error_Destroy_Args`
#[repr(C)]
pub struct ErrorDestroy {
    pub header: Header,
    pub error: Status,
}

/// `XLA_FFI_Stream_Get_Args`
#[repr(C)]
pub struct StreamGet {
    pub header: Header,
    pub ctx: *mut c_void,
    pub stream: *mut c_void,
}

/// `XLA_FFI_DeviceMemory_Allocate_Args`
#[repr(C)]
pub struct Allocate {
    pub header: Header,
    pub ctx: *mut c_void,
    pub size: usize,
    pub alignment: usize,
    pub data: *mut c_void,
}

/// `XLA_FFI_DeviceMemory_Free_Args`
#[repr(C)]
pub struct Free {
    pub header: Header,
    pub ctx: *mut c_void,
    pub size: usize,
    pub data: *mut c_void,
}
