//! Kernels in the IR, and their builds for each queue.

use std::sync::{Mutex, PoisonError};

use kerngrad_back as back;
use kerngrad_ir::Function;
use kerngrad_runtime::{Api, DeviceInfo, Program};

use crate::error::from_runtime;
use crate::source::Files;
use crate::{Queue, Result, Target};

pub(crate) struct Programs {
    pub kernels: Vec<Function>,
    built: Mutex<Vec<Program>>,
}

impl Programs {
    pub fn new(kernels: Vec<Function>) -> Self {
        Self { kernels, built: Mutex::default() }
    }

    pub fn emit(&self, target: Target, files: Files<'_>) -> Result<String> {
        target.emit(&self.kernels).map_err(|diagnostic| files.refusal(diagnostic))
    }

    /// The program for this queue, built at the first call.
    pub fn on(&self, queue: &Queue, files: Files<'_>) -> Result<Program> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = built.iter().find(|program| *program.device() == queue.0) {
            return Ok(program.clone());
        }
        let source = back::emit(&self.kernels, &target_for(queue.0.info()))
            .map_err(|diagnostic| files.refusal(diagnostic))?;
        let program = queue.0.build(&source).map_err(from_runtime)?;
        built.push(program.clone());
        Ok(program)
    }
}

fn target_for(device: &DeviceInfo) -> back::Target {
    match device.api {
        Api::Cuda => back::Target::CUDA,
        Api::OpenCl => back::Target {
            max_group_size: Some(device.max_group_size),
            ..back::Target::opencl_with(&device.extensions.join(" "))
        },
    }
}
