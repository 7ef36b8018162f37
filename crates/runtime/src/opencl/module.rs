//! OpenCL programs and launches.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr::null;
use std::sync::{Arc, Mutex};

use opencl3::command_queue::enqueue_nd_range_kernel;
use opencl3::error_codes::{CL_INVALID_KERNEL_NAME, ClError};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::program::Program;

use super::{CommandStream, Explain, Session};
use crate::driver::{Call, Module, check_argument_count, check_local_memory, lock, unknown_kernel};
use crate::{Arg, Result};

pub struct Built {
    /// Locked from the first argument to the launch, because arguments are state of the kernel.
    kernels: Mutex<HashMap<String, Entrypoint>>,
    program: Program,
    session: Arc<Session>,
}

struct Entrypoint {
    kernel: Kernel,
    parameters: usize,
    static_local_bytes: u64,
}

impl Built {
    pub(super) fn new(session: Arc<Session>, program: Program) -> Self {
        Self { kernels: Mutex::default(), program, session }
    }

    fn entrypoint(&self, name: &str) -> Result<Entrypoint> {
        let kernel = match Kernel::create(&self.program, name) {
            Err(ClError(CL_INVALID_KERNEL_NAME)) => return Err(unknown_kernel(name)),
            kernel => kernel.explain(format_args!("load `{name}`"))?,
        };
        Ok(Entrypoint {
            parameters: kernel.num_args().explain("count a kernel's parameters")? as usize,
            static_local_bytes: kernel.get_local_mem_size(self.session.device.id()).unwrap_or(0),
            kernel,
        })
    }

    pub(super) fn launch(&self, stream: &CommandStream, call: &Call<'_>) -> Result<()> {
        let Call { kernel: name, args, geometry } = *call;
        let mut kernels = lock(&self.kernels);
        let entrypoint = match kernels.entry(name.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.entrypoint(name)?),
        };
        check_argument_count(name, entrypoint.parameters, args.len())?;
        // PoCL aborts the process where others return an error.
        let local_bytes = call.local_bytes(entrypoint.static_local_bytes);
        check_local_memory(name, local_bytes, self.session.info.local_memory)?;
        for (index, arg) in (0..).zip(args) {
            set_argument(&self.session, &entrypoint.kernel, index, arg)
                .explain(format_args!("set argument {index} of `{name}`"))?;
        }
        let [global, local] = [geometry.global(), geometry.local()].map(|s| s.map(|n| n as usize));
        let (global, local) = (global.as_ptr(), local.as_ptr());
        let (kernel, dimensions) = (entrypoint.kernel.get(), geometry.dimensions() as u32);
        // SAFETY: the arrays cover every dimension. What the kernel does is its author's to answer.
        stream.submit(format_args!("launch `{name}` on {geometry}"), |queue| unsafe {
            enqueue_nd_range_kernel(queue, kernel, dimensions, null(), global, local, 0, null())
        })
    }
}

impl Module for Built {}

fn set_argument(session: &Session, kernel: &Kernel, index: u32, arg: &Arg) -> Result<(), i32> {
    let (size, value) = match arg {
        Arg::Buffer(buffer) => return session.set_memory(kernel, index, buffer.handle()),
        Arg::Local(bytes) => ((*bytes as usize).max(1), null()),
        Arg::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
    };
    // SAFETY: `value` is null or points to `size` bytes, which the driver copies.
    unsafe { set_kernel_arg(kernel.get(), index, size, value) }
}
