//! Pointers to shared virtual memory and to Intel's unified shared memory.
//!
//! They only ever become arguments. Kernels clear and copy them, since no command of OpenCL copies
//! between a pointer and a `cl_mem`.

use std::ffi::{CStr, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Mutex, OnceLock};

use cl3::ext::{CL_MEM_ALLOC_TYPE_INTEL, CL_MEM_TYPE_UNKNOWN_INTEL};
use opencl3::command_queue::enqueue_nd_range_kernel;
use opencl3::device::Device;
use opencl3::kernel::{Kernel, set_kernel_arg, set_kernel_arg_svm_pointer};
use opencl3::types::{cl_context, cl_int, cl_kernel};

use super::{CommandStream, Explain, Session, build};
use crate::driver::lock;
use crate::{DeviceInfo, Error, Handle, Result, Unit};

const MOVER: &str = "
kernel void move(global uchar* to, global const uchar* from, ulong4 span) {
  ulong to_start = span.x, from_start = span.y, bytes = span.z, is_copy = span.w;
  ulong first = 16 * (ulong)get_global_id(0);
  if (first + 16 <= bytes) {
    vstore16(is_copy ? vload16(0, from + from_start + first) : (uchar16)(0), 0, to + to_start + first);
  } else {
    for (ulong i = first; i < bytes; i++) to[to_start + i] = is_copy ? from[from_start + i] : 0;
  }
}";

pub struct Support {
    has_svm: bool,
    usm: Option<Usm>,
    /// Locked from the first argument to the launch.
    mover: OnceLock<Result<Mutex<Kernel>>>,
}

/// The signatures are those of `cl_intel_unified_shared_memory`.
struct Usm {
    describe: unsafe extern "system" fn(
        cl_context,
        *const c_void,
        u32,
        usize,
        *mut u32,
        *mut usize,
    ) -> cl_int,
    set_argument: unsafe extern "system" fn(cl_kernel, u32, *const c_void) -> cl_int,
}

impl Support {
    pub fn of(device: &Device, info: &DeviceInfo) -> Self {
        let has_usm = info.has_extension("cl_intel_unified_shared_memory");
        let usm = has_usm.then(|| Usm::load(device)).flatten();
        Self { has_svm: device.svm_mem_capability() != 0, usm, mover: OnceLock::new() }
    }
}

impl Usm {
    fn load(device: &Device) -> Option<Self> {
        // SAFETY: each field has the signature of the function that it is given.
        unsafe {
            Some(Self {
                describe: extension(device, c"clGetMemAllocInfoINTEL")?,
                set_argument: extension(device, c"clSetKernelArgMemPointerINTEL")?,
            })
        }
    }
}

/// # Safety
/// `F` must be the type of a pointer to that function.
unsafe fn extension<F>(device: &Device, name: &CStr) -> Option<F> {
    let (loader, platform) = (cl3::load_library().as_ref().ok()?, device.platform().ok()?);
    let address = loader.clGetExtensionFunctionAddressForPlatform(platform, name.as_ptr())?;
    // SAFETY: passed on.
    (!address.is_null()).then(|| unsafe { std::mem::transmute_copy(&address) })
}

impl Session {
    /// The functions for USM, if that is what `pointer` points to.
    fn usm_for(&self, pointer: *const c_void) -> Option<&Usm> {
        let (usm, context) = (self.pointers.usm.as_ref()?, self.context.get());
        let mut kind = CL_MEM_TYPE_UNKNOWN_INTEL;
        // SAFETY: any pointer may be asked about, and the answer has four bytes.
        unsafe {
            (usm.describe)(context, pointer, CL_MEM_ALLOC_TYPE_INTEL, 4, &raw mut kind, null_mut())
        };
        (kind != CL_MEM_TYPE_UNKNOWN_INTEL).then_some(usm)
    }

    pub(super) fn check_pointer(&self, pointer: *const c_void) -> Result<()> {
        if self.pointers.has_svm || self.usm_for(pointer).is_some() {
            return Ok(());
        }
        let device = &self.info;
        Err(Error::Invalid(format!("{device} has no shared virtual memory\nhelp: pass a `cl_mem`")))
    }

    pub(super) fn set_memory(
        &self,
        kernel: &Kernel,
        index: u32,
        handle: Handle,
    ) -> Result<(), i32> {
        let kernel = kernel.get();
        // SAFETY: a handle is valid while its memory lives, and the driver copies the argument.
        unsafe {
            match handle {
                Handle::OpenCl(object) => {
                    set_kernel_arg(kernel, index, size_of_val(&object), (&raw const object).cast())
                }
                Handle::Pointer(pointer) if pointer.is_null() => {
                    set_kernel_arg(kernel, index, size_of_val(&pointer), null())
                }
                Handle::Pointer(pointer) => match self.usm_for(pointer) {
                    Some(usm) => match (usm.set_argument)(kernel, index, pointer) {
                        0 => Ok(()),
                        code => Err(code),
                    },
                    None => set_kernel_arg_svm_pointer(kernel, index, pointer),
                },
            }
        }
    }

    fn mover(&self) -> Result<&Mutex<Kernel>> {
        let build = || {
            let program = build::program(self, &Unit::Source(MOVER.into()), &[])?;
            Kernel::create(&program, "move").map(Mutex::new).explain("load its copying kernel")
        };
        self.pointers.mover.get_or_init(build).as_ref().map_err(Error::clone)
    }
}

impl CommandStream {
    /// Queues filling `bytes` of a handle, from an offset on: with those of another, or with zeros.
    pub(super) fn fill_by_kernel(
        &self,
        to: (Handle, usize),
        from: Option<(Handle, usize)>,
        bytes: usize,
    ) -> Result<()> {
        const ACTION: &str = "move memory that a pointer names";
        let kernel = lock(self.session.mover()?);
        let source = from.unwrap_or(to);
        self.session.set_memory(&kernel, 0, to.0).explain(ACTION)?;
        self.session.set_memory(&kernel, 1, source.0).explain(ACTION)?;
        let span = [to.1, source.1, bytes, from.is_some().into()].map(|number| number as u64);
        // SAFETY: the parameter is a `ulong4`.
        unsafe { kernel.set_arg(2, &span) }.explain(ACTION)?;
        let local = self.session.info.max_group_size.min(64) as usize;
        let global = bytes.div_ceil(16).next_multiple_of(local);
        // SAFETY: there is one dimension, and the kernel keeps within the checked ranges.
        self.submit(ACTION, |queue| unsafe {
            enqueue_nd_range_kernel(queue, kernel.get(), 1, null(), &global, &local, 0, null())
        })
    }
}
