//! Kernels in the IR, and their builds for each context.

use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_back as back;
use kerngrad_ir::{Diagnostic, Function};
use kerngrad_runtime::{self as runtime, Api, DeviceInfo, Executable, Program, Unit};

use crate::error::from_runtime;
use crate::source::Files;
use crate::{Queue, Result, Target};

pub(crate) struct Programs {
    pub kernels: Arc<[Function]>,
    built: Mutex<Vec<(Form, Executable)>>,
}

/// How kernels are handed to a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Source,
    SpirV,
}

impl Programs {
    pub fn new(kernels: Vec<Function>) -> Self {
        Self { kernels: kernels.into(), built: Mutex::default() }
    }

    pub fn emit(&self, target: Target, files: Files<'_>) -> Result<String> {
        target.text(|| self.emit_bytes(target, files))
    }

    pub fn emit_bytes(&self, target: Target, files: Files<'_>) -> Result<Vec<u8>> {
        target.emit(&self.kernels).map_err(|diagnostic| files.refusal(diagnostic))
    }

    /// The program for this queue. Of several kernels, only those that are launched get compiled.
    pub fn on(&self, queue: &Queue, files: Files<'_>) -> Result<Program> {
        let &Queue(ref device, form) = queue;
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let mut alike = built.iter().filter(|(other, _)| *other == form);
        if let Some(program) = alike.find_map(|(_, executable)| executable.on(device)) {
            return Ok(program);
        }
        let target = target_for(device.info());
        // A refusal comes now, whichever kernels the launches go on to need.
        let whole = form.write(&self.kernels, &target).map_err(|it| files.refusal(it))?;
        let program = if self.kernels.len() == 1 {
            device.build_unit(&whole).map_err(from_runtime)?
        } else {
            let kernels = self.kernels.clone();
            device.build_on_demand(move |names| {
                let named = kernels.iter().filter(|kernel| names.contains(&kernel.name.as_str()));
                let unit = form.write(&Vec::from_iter(named.cloned()), &target);
                unit.map_err(|diagnostic| runtime::Error::Refused(diagnostic.message))
            })
        };
        built.push((form, program.executable()));
        Ok(program)
    }
}

impl Form {
    fn write(self, kernels: &[Function], target: &back::Target) -> Result<Unit, Diagnostic> {
        match self {
            Self::Source => back::emit(kernels, target).map(Unit::Source),
            Self::SpirV => back::emit_spirv(kernels, target).map(Unit::Il),
        }
    }
}

fn target_for(device: &DeviceInfo) -> back::Target {
    match device.api {
        Api::Cuda => back::Target::CUDA,
        Api::Sycl => {
            back::Target { max_group_size: Some(device.max_group_size), ..back::Target::SYCL }
        }
        Api::OpenCl => back::Target {
            max_group_size: Some(device.max_group_size),
            ..back::Target::opencl_with(&device.extensions.join(" "))
        },
    }
}
