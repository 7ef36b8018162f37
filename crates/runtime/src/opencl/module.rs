//! OpenCL programs and launches.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ptr::null;
use std::sync::{Arc, Mutex};

use opencl3::command_queue::enqueue_nd_range_kernel;
use opencl3::error_codes::{CL_BUILD_PROGRAM_FAILURE, CL_INVALID_KERNEL_NAME, ClError};
use opencl3::kernel::{Kernel, set_kernel_arg};
use opencl3::program::Program;

use super::memory::Allocation;
use super::{Explain, Session};
use crate::driver::{Module, check_argument_count, check_local_memory, lock, unknown_kernel};
use crate::{Arg, DeviceInfo, Error, Geometry, Result};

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
    pub(super) fn new(session: &Arc<Session>, source: &str, options: &[&str]) -> Result<Self> {
        let device = session.device.id();
        let mut program =
            Program::create_from_source(&session.context, source).explain("create a program")?;
        match program.build(&[device], &command_line(&session.info, options)) {
            Err(ClError(CL_BUILD_PROGRAM_FAILURE)) => {
                let log = program.get_build_log(device).explain("read the build log")?;
                return Err(Error::Build { log: log.trim_end().into() });
            }
            outcome => outcome.explain("build a program")?,
        }
        Ok(Self { kernels: Mutex::default(), program, session: session.clone() })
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
}

/// Warnings are off because some drivers print them to the process's standard error.
fn command_line(info: &DeviceInfo, options: &[&str]) -> String {
    let mut line = [&["-w"], options].concat().join(" ");
    // Oclgrind misreads some of what its own optimiser writes, such as a `switch` on two bits.
    if info.platform == "Oclgrind" {
        line += " -cl-opt-disable";
    }
    if let Some((major, minor)) = info.opencl_c.filter(|_| !line.contains("-cl-std=")) {
        line += &format!(" -cl-std=CL{major}.{minor}");
        if major >= 2 {
            line += " -cl-uniform-work-group-size";
        }
    }
    line
}

impl Module for Built {
    fn launch(&self, name: &str, args: &[Arg], geometry: &Geometry) -> Result<()> {
        let mut kernels = lock(&self.kernels);
        let entrypoint = match kernels.entry(name.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.entrypoint(name)?),
        };
        check_argument_count(name, entrypoint.parameters, args.len())?;
        // PoCL aborts the process where others return an error.
        let locals = args.iter().filter(|arg| matches!(arg, Arg::Local(_))).map(Arg::bytes);
        let local_bytes = locals.fold(entrypoint.static_local_bytes, u64::saturating_add);
        check_local_memory(name, local_bytes, self.session.info.local_memory)?;
        for (index, arg) in (0..).zip(args) {
            set_argument(&entrypoint.kernel, index, arg)?
                .explain(format_args!("set argument {index} of `{name}`"))?;
        }
        let [global, local] = [geometry.global(), geometry.local()].map(|s| s.map(|n| n as usize));
        let (global, local) = (global.as_ptr(), local.as_ptr());
        let (kernel, dimensions) = (entrypoint.kernel.get(), geometry.dimensions() as u32);
        // SAFETY: the arrays cover every dimension. What the kernel does is its author's to answer.
        self.session.submit(format_args!("launch `{name}` on {geometry}"), |queue| unsafe {
            enqueue_nd_range_kernel(queue, kernel, dimensions, null(), global, local, 0, null())
        })
    }
}

fn set_argument(kernel: &Kernel, index: u32, arg: &Arg) -> Result<Result<(), i32>> {
    let handle;
    let (size, value) = match arg {
        Arg::Buffer(buffer) => {
            handle = buffer.memory().downcast::<Allocation>()?.handle();
            (size_of_val(&handle), (&raw const handle).cast())
        }
        Arg::Local(bytes) => ((*bytes as usize).max(1), null()),
        Arg::Value(bytes) => (bytes.len(), bytes.as_ptr().cast()),
    };
    // SAFETY: `value` is null or points to `size` bytes, which the driver copies.
    Ok(unsafe { set_kernel_arg(kernel.get(), index, size, value) })
}
