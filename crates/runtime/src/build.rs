//! Where code that nothing has checked enters a device.

use crate::code::Code;
use crate::{Device, Program, Result, Unit};

impl Device {
    /// Compiles source in the language of the device's API, or a SPIR-V module on a device that
    /// [takes one](crate::DeviceInfo::spirv). `options` go to the driver's compiler.
    ///
    /// # Safety
    ///
    /// A device may load and run the code in this process. The caller answers for that, and for
    /// every launch of the program: each argument is of its parameter's kind, and the kernel stays
    /// within its memory and is free of data races.
    pub unsafe fn build(&self, unit: &Unit, options: &[&str]) -> Result<Program> {
        Ok(Program::new(self, Code::Whole(self.compile(unit, options)?)))
    }

    /// A program whose kernels are compiled at their first launch, those of one run together as far
    /// as its plan shows them. `write` gives one unit with the kernels of the given names.
    ///
    /// # Safety
    ///
    /// As for [`build`](Self::build).
    pub unsafe fn build_on_demand<U: Into<Unit>>(
        &self,
        write: impl Fn(&[&str]) -> Result<U> + Send + Sync + 'static,
    ) -> Program {
        let write = Box::new(move |names: &[&str]| write(names).map(Into::into));
        Program::new(self, Code::OnDemand { write, built: Default::default() })
    }
}
