//! Compiled kernels and their arguments.

use std::fmt;
use std::sync::Arc;

use kerngrad_plan::Plan;

use crate::code::Code;
use crate::driver::{Call, Context, foreign_buffer, unknown_kernel};
use crate::{Buffer, Device, Geometry, Result, Run};

/// What a launch passes for one parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Arg {
    /// Global or constant memory, in the program's context.
    Buffer(Buffer),
    /// So many bytes of local memory.
    Local(u64),
    /// A scalar, vector or struct, as OpenCL lays it out.
    Value(Vec<u8>),
}

impl Arg {
    /// The size of the buffer, the local memory or the value.
    pub fn bytes(&self) -> u64 {
        match self {
            Self::Buffer(buffer) => buffer.bytes(),
            Self::Local(bytes) => *bytes,
            Self::Value(bytes) => bytes.len() as u64,
        }
    }

    /// The buffer, unless this is local memory or a value.
    pub fn as_buffer(&self) -> Option<&Buffer> {
        match self {
            Self::Buffer(buffer) => Some(buffer),
            _ => None,
        }
    }
}

impl From<&Buffer> for Arg {
    fn from(buffer: &Buffer) -> Self {
        Self::Buffer(buffer.clone())
    }
}

macro_rules! scalar_args {
    ($($scalar:ty),*) => {$(
        impl From<$scalar> for Arg {
            fn from(value: $scalar) -> Self {
                Self::Value(value.to_ne_bytes().into())
            }
        }
    )*};
}

scalar_args!(i32, u32, i64, u64, f32, f64);

/// A program apart from any queue, which it therefore does not keep alive.
pub struct Executable {
    code: Arc<Code>,
    context: Arc<dyn Context>,
}

impl Executable {
    /// The program for a queue, if that is in the context for which it was built.
    pub fn on(&self, device: &Device) -> Option<Program> {
        let program = || Program { code: self.code.clone(), device: device.clone() };
        device.is_in(&self.context).then(program)
    }
}

/// Kernels, and the queue that they are launched on. Clones share the compiled code.
#[derive(Clone)]
pub struct Program {
    code: Arc<Code>,
    device: Device,
}

impl Program {
    pub(crate) fn new(device: &Device, code: Code) -> Self {
        Self { code: Arc::new(code), device: device.clone() }
    }

    /// The queue that its launches go to.
    pub fn device(&self) -> &Device {
        &self.device
    }

    /// The same code without the queue, for a cache to keep.
    pub fn executable(&self) -> Executable {
        Executable { code: self.code.clone(), context: self.device.context().clone() }
    }

    /// Queues one kernel, under the promise that was made when it was [built](Device::build).
    pub fn launch(&self, kernel: &str, args: &[Arg], geometry: &Geometry) -> Result<()> {
        self.launch_among(kernel, args, geometry, Vec::new)
    }

    /// As `launch`. If the kernel must be built, the `expected` ones are built with it.
    pub(crate) fn launch_among<'a>(
        &self,
        kernel: &'a str,
        args: &[Arg],
        geometry: &Geometry,
        expected: impl FnOnce() -> Vec<&'a str>,
    ) -> Result<()> {
        if kernel.contains('\0') {
            return Err(unknown_kernel(kernel));
        }
        args.iter().try_for_each(|arg| self.check_owns(arg))?;
        geometry.check_fits(self.device.info())?;
        if geometry.is_empty() {
            return Ok(());
        }
        let module = self.code.module(&self.device, kernel, expected)?;
        self.device.queue().launch(&*module, &Call { kernel, args, geometry })
    }

    /// Queues the `steps` of a plan whose kernels are this program's.
    ///
    /// `args` follow the plan's bindings; for a split plan, only those in the role of argument.
    /// Without a `memory_budget`, the [default](crate::DeviceInfo::default_memory_budget) holds.
    pub fn run(
        &self,
        plan: &Plan,
        args: &[Arg],
        geometry: &Geometry,
        memory_budget: Option<u64>,
    ) -> Result<Run> {
        let budget = memory_budget.unwrap_or_else(|| self.device.info().default_memory_budget());
        Run::start(self, plan, args, geometry, budget)
    }

    pub(crate) fn check_owns(&self, arg: &Arg) -> Result<()> {
        match arg {
            Arg::Buffer(buffer) if !buffer.device().is_in(self.device.context()) => {
                Err(foreign_buffer())
            }
            _ => Ok(()),
        }
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Program(on {})", self.device.info().selector())
    }
}
