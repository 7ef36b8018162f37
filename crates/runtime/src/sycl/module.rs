//! SYCL programs and launches. A `local` argument is a `size_t` of bytes.

use libloading::Library;

use super::compiler;
use super::host::{Object, Outcome, check};
use crate::driver::{Call, Module, check_local_memory, unknown_kernel};
use crate::{Arg, DeviceInfo, Result};

pub struct Loaded(&'static Library);

impl Module for Loaded {}

/// This and the next are laid out as in `export.hpp`.
#[repr(C)]
struct RawArgument(*const u8, usize);

#[repr(C)]
struct RawCall {
    queue: Object,
    global: [usize; 3],
    local: [usize; 3],
    count: usize,
    arguments: *const RawArgument,
}

impl Loaded {
    pub fn new(source: &str, options: &[&str]) -> Result<Self> {
        compiler::load(&[include_str!("export.hpp"), source].concat(), options).map(Self)
    }

    /// # Safety
    /// `queue` must be alive.
    pub unsafe fn launch(&self, queue: Object, device: &DeviceInfo, call: &Call<'_>) -> Result<()> {
        type Entrypoint = unsafe extern "C" fn(*const RawCall) -> Outcome;
        let Call { kernel, args, geometry } = *call;
        // SAFETY: this is the signature that `KERNGRAD_EXPORT` gives it.
        let entrypoint = unsafe { self.0.get::<Entrypoint>(format!("kg_launch_{kernel}")) };
        let entrypoint = entrypoint.map_err(|_| unknown_kernel(kernel))?;
        check_local_memory(kernel, call.local_bytes(0), device.local_memory)?;
        let values = Vec::from_iter(args.iter().map(|arg| match arg {
            Arg::Buffer(buffer) => buffer.handle().raw().addr().to_ne_bytes().into(),
            Arg::Local(bytes) => (*bytes as usize).to_ne_bytes().into(),
            Arg::Value(bytes) => bytes.clone(),
        }));
        let arguments = Vec::from_iter(values.iter().map(|it| RawArgument(it.as_ptr(), it.len())));
        let [global, local] = [geometry.global(), geometry.local()].map(|s| s.map(|n| n as usize));
        let raw =
            RawCall { queue, global, local, count: args.len(), arguments: arguments.as_ptr() };
        // SAFETY: the callee checks the number and sizes of the arguments, and copies them. What the
        // kernel does is its author's to answer.
        unsafe {
            check(format_args!("launch `{kernel}` on {geometry}"), entrypoint(&raw const raw))
        }
    }
}
