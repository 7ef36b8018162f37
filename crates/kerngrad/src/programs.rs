//! Kernels in the IR, and their builds for each context.

use std::path::Path;
use std::sync::{Arc, Mutex, PoisonError};

use kerngrad_back as back;
use kerngrad_ir::{Diagnostic, Function};
use kerngrad_runtime::{self as runtime, Api, DeviceInfo, Executable, Program, Unit};

use crate::error::from_runtime;
use crate::files::Files;
use crate::{Error, ErrorKind, Queue, Result, Target};

pub(crate) struct Programs {
    pub kernels: Arc<[Function]>,
    built: Mutex<Vec<(Form, Executable)>>,
    /// The same kernels, for one size of group each.
    sized: Mutex<Vec<([u32; 3], Arc<Programs>)>>,
}

/// Launches with further sizes of group share the build that takes any.
const MAX_SIZED: usize = 4;

/// How kernels are handed to a driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Form {
    Source,
    SpirV,
    /// C that tests the bounds of each access, for the `cpu` device.
    Checked,
}

impl Programs {
    pub fn new(kernels: Vec<Function>) -> Self {
        Self { kernels: kernels.into(), built: Mutex::default(), sized: Mutex::default() }
    }

    pub fn emit(&self, target: Target, files: Files<'_>) -> Result<String> {
        target.text(|| self.emit_bytes(target, files))
    }

    pub fn emit_bytes(&self, target: Target, files: Files<'_>) -> Result<Vec<u8>> {
        target.emit(&self.kernels).map_err(|diagnostic| files.refusal(diagnostic))
    }

    /// As [`on`](Self::on), for launches in groups of this size. The `cpu` device needs no masks
    /// for vectors that are known to be full.
    pub fn for_groups(&self, queue: &Queue, size: [u64; 3], files: Files<'_>) -> Result<Program> {
        let device = queue.0.info();
        let is_open = self.kernels.iter().all(|kernel| kernel.required_group_size.is_none());
        let fits = size.iter().product::<u64>() <= device.max_group_size;
        if device.api != Api::Cpu || !is_open || !fits {
            return self.on(queue, files);
        }
        let size = size.map(|extent| extent as u32);
        let mut sized = self.sized.lock().unwrap_or_else(PoisonError::into_inner);
        if sized.len() < MAX_SIZED && sized.iter().all(|(other, _)| *other != size) {
            let mut kernels = self.kernels.to_vec();
            kernels.iter_mut().for_each(|kernel| kernel.required_group_size = Some(size));
            sized.push((size, Arc::new(Self::new(kernels))));
        }
        let found = sized.iter().find(|(other, _)| *other == size).map(|it| it.1.clone());
        drop(sized);
        found.as_deref().unwrap_or(self).on(queue, files)
    }

    /// The program for this queue. Of several kernels, only those that are launched get compiled.
    pub fn on(&self, queue: &Queue, files: Files<'_>) -> Result<Program> {
        let &Queue(ref device, form) = queue;
        let mut built = self.built.lock().unwrap_or_else(PoisonError::into_inner);
        let mut alike = built.iter().filter(|(other, _)| *other == form);
        if let Some(program) = alike.find_map(|(_, executable)| executable.on(device)) {
            return Ok(program);
        }
        let writer = Writer::new(form, device.info(), files)?;
        // A refusal comes now, whichever kernels the launches go on to need.
        let whole = writer.write(&self.kernels).map_err(|it| files.refusal(it))?;
        let kernels = self.kernels.clone();
        let write = move |names: &[&str]| {
            let named = kernels.iter().filter(|kernel| names.contains(&kernel.name.as_str()));
            let unit = writer.write(&Vec::from_iter(named.cloned()));
            unit.map_err(|diagnostic| runtime::Error::Refused(diagnostic.message))
        };
        // SAFETY: generated code runs nothing when it is loaded, and every public function that
        // launches it is `unsafe`.
        #[expect(unsafe_code, reason = "the driver runs the caller's kernel unchecked")]
        let program = unsafe {
            match self.kernels.len() {
                1 => device.build(&whole, &[]).map_err(from_runtime)?,
                _ => device.build_on_demand(write),
            }
        };
        built.push((form, program.executable()));
        Ok(program)
    }
}

/// Turns kernels into what one device builds.
enum Writer {
    Source(back::Target),
    SpirV(back::Target),
    /// A checked build has the paths that its reports name.
    Native {
        clang: &'static Path,
        checked: Option<Vec<String>>,
    },
}

impl Writer {
    fn new(form: Form, device: &DeviceInfo, files: Files<'_>) -> Result<Self> {
        Ok(match (form, device.api) {
            (Form::SpirV, _) => Self::SpirV(target_for(device)),
            (_, Api::Cpu) => Self::Native {
                clang: kerngrad_front::clang_path()
                    .map_err(|error| Error::from_report(ErrorKind::Build, &error.to_string()))?,
                checked: (form == Form::Checked).then(|| files.paths.to_vec()),
            },
            _ => Self::Source(target_for(device)),
        })
    }

    fn write(&self, kernels: &[Function]) -> Result<Unit, Diagnostic> {
        match self {
            Self::Source(target) => back::emit(kernels, target).map(Unit::Source),
            Self::SpirV(target) => back::emit_spirv(kernels, target).map(Unit::Il),
            Self::Native { clang, checked } => {
                let source = back::emit_c(kernels, checked.as_deref())?;
                Ok(Unit::Native { source, clang: clang.into() })
            }
        }
    }
}

fn target_for(device: &DeviceInfo) -> back::Target {
    let target = match device.api {
        Api::Cpu => back::Target::C,
        Api::Cuda => back::Target::CUDA,
        Api::Sycl => {
            back::Target { max_group_size: Some(device.max_group_size), ..back::Target::SYCL }
        }
        Api::OpenCl => back::Target {
            max_group_size: Some(device.max_group_size),
            ..back::Target::opencl_with(&device.extensions.join(" "))
        },
    };
    back::Target { has_flat_memory: device.class == runtime::Class::Cpu, ..target }
}
