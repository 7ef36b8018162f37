//! CUDA memory: ours, and the caller's.

use std::sync::Arc;

use cudarc::driver::result::{self, device};
use cudarc::driver::sys::CUdevice_attribute_enum::CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS;
use cudarc::driver::sys::CUpointer_attribute_enum::CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
use cudarc::driver::sys::{self, CUdeviceptr};

use super::{Explain, Session};
use crate::memory::Memory;
use crate::{Error, Handle, Result};

struct Allocation {
    address: CUdeviceptr,
    session: Arc<Session>,
}

impl Drop for Allocation {
    fn drop(&mut self) {
        // SAFETY: nothing is queued on the memory any more.
        self.session.when_idle(|| unsafe { result::free_sync(self.address) });
    }
}

pub(super) fn allocate(session: Arc<Session>, bytes: usize) -> Result<Memory> {
    let _current = session.enter()?;
    // SAFETY: the host never sees the memory except as bytes.
    let address = unsafe { result::malloc_sync(bytes) };
    let address = address.explain(format_args!("allocate {bytes} bytes"))?;
    let handle = Handle::Pointer(std::ptr::without_provenance_mut(address as usize));
    Ok(Memory::at(handle).owned_by(Allocation { address, session }))
}

/// A kernel that follows a pointer that the device cannot reach ruins the caller's whole context.
pub(super) fn borrow(session: &Session, handle: Handle) -> Result<Memory> {
    let Handle::Pointer(pointer) = handle else {
        return Err(Error::Invalid("a CUDA device takes pointers, not a `cl_mem`".into()));
    };
    let (_current, mut kind) = (session.enter()?, 0_u32);
    let (answer, address) = ((&raw mut kind).cast(), pointer.addr() as CUdeviceptr);
    // SAFETY: any address may be asked about, the answer has four bytes, and the driver gave out
    // the device.
    let is_reachable = unsafe {
        sys::cuPointerGetAttribute(answer, CU_POINTER_ATTRIBUTE_MEMORY_TYPE, address)
            .result()
            .is_ok()
            || device::get_attribute(session.device, CU_DEVICE_ATTRIBUTE_PAGEABLE_MEMORY_ACCESS)
                == Ok(1)
    };
    if !is_reachable {
        return Err(Error::Invalid(format!(
            "{pointer:p} is not memory that CUDA knows\nhelp: copy it to the device first"
        )));
    }
    Ok(Memory::at(handle))
}
