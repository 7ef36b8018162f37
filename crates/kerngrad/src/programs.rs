//! Kernels in the IR, and their builds for each queue.

use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_back as back;
use kerngrad_ir::Function;
use kerngrad_runtime::{self as runtime, Api, DeviceInfo, Program};

use crate::error::from_runtime;
use crate::source::Files;
use crate::{Queue, Result, Target};

pub(crate) struct Programs {
    pub kernels: Arc<[Function]>,
    built: Mutex<Vec<Program>>,
}

impl Programs {
    pub fn new(kernels: Vec<Function>) -> Self {
        Self { kernels: kernels.into(), built: Mutex::default() }
    }

    pub fn emit(&self, target: Target, files: Files<'_>) -> Result<String> {
        target.emit(&self.kernels).map_err(|diagnostic| files.refusal(diagnostic))
    }

    /// The program for this queue. Of several kernels, only those that are launched get compiled.
    pub fn on(&self, queue: &Queue, files: Files<'_>) -> Result<Program> {
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(program) = built.iter().find(|program| *program.device() == queue.0) {
            return Ok(program.clone());
        }
        let target = target_for(queue.0.info());
        // A refusal comes now, whichever kernels the launches go on to need.
        let whole = back::emit(&self.kernels, &target).map_err(|it| files.refusal(it))?;
        let program = if self.kernels.len() == 1 {
            queue.0.build(&whole).map_err(from_runtime)?
        } else {
            let kernels = self.kernels.clone();
            queue.0.build_on_demand(move |names| source_of(&kernels, names, &target))
        };
        built.push(program.clone());
        Ok(program)
    }
}

fn source_of(all: &[Function], names: &[&str], target: &back::Target) -> runtime::Result<String> {
    let named = all.iter().filter(|kernel| names.contains(&kernel.name.as_str()));
    let source = back::emit(&Vec::from_iter(named.cloned()), target);
    source.map_err(|diagnostic| runtime::Error::Refused(diagnostic.message))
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
