//! OpenCL buffers: ours, and the caller's.

use std::ptr::null_mut;

use opencl3::memory::{Buffer, CL_MEM_OBJECT_BUFFER, CL_MEM_READ_WRITE, ClMem, retain_mem_object};
use opencl3::types::cl_mem;

use super::{Explain, Session};
use crate::driver::foreign_buffer;
use crate::memory::{Memory, Place};
use crate::{Error, Handle, Result};

pub(super) fn allocate(session: &Session, bytes: usize) -> Result<Memory> {
    // SAFETY: no host memory is lent to the driver.
    let buffer =
        unsafe { Buffer::<u8>::create(&session.context, CL_MEM_READ_WRITE, bytes, null_mut()) };
    let buffer = buffer.explain(format_args!("allocate {bytes} bytes"))?;
    Ok(Memory::at(Handle::OpenCl(buffer.get())).owned_by(buffer))
}

/// # Safety
/// `object` must be valid.
pub(super) unsafe fn borrow(session: &Session, object: cl_mem, bytes: usize) -> Result<Memory> {
    const ACTION: &str = "use the caller's buffer";
    // SAFETY: the object is valid, and `Buffer` releases it.
    unsafe { retain_mem_object(object) }.explain(ACTION)?;
    let buffer = Buffer::<u8>::new(object);
    if buffer.context().explain(ACTION)? != session.context.get() {
        return Err(foreign_buffer());
    }
    if buffer.mem_type().explain(ACTION)? != CL_MEM_OBJECT_BUFFER {
        return Err(Error::Invalid("the `cl_mem` is not a buffer".into()));
    }
    let size = buffer.size().explain(ACTION)?;
    if size < bytes {
        return Err(Error::Invalid(format!("the `cl_mem` has {size} bytes, not {bytes}")));
    }
    let mut memory = Memory::at(Handle::OpenCl(object));
    let (host, parent) = (buffer.host_ptr(), buffer.associated_memobject());
    match (host.explain(ACTION)?, parent.explain(ACTION)?.addr()) {
        (0, 0) => {}
        (0, within) => {
            memory.place = Place { within, start: buffer.offset().explain(ACTION)? as u64 }
        }
        (address, _) => memory.place = Place { within: 0, start: address as u64 },
    }
    Ok(memory.owned_by(buffer))
}
