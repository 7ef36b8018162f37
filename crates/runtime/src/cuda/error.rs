//! The CUDA driver's error codes in words.

use std::fmt::Display;

use cudarc::driver::DriverError;
use cudarc::driver::sys::cudaError_enum::{self, *};

use crate::{Error, Result};

pub trait Explain<T> {
    /// `action` completes "CUDA could not".
    fn explain(self, action: impl Display) -> Result<T>;
}

impl<T> Explain<T> for Result<T, DriverError> {
    fn explain(self, action: impl Display) -> Result<T> {
        self.map_err(|error| {
            let name = error.error_name().unwrap_or(c"an unknown error").to_string_lossy();
            let words = error.error_string().unwrap_or(c"the driver refused").to_string_lossy();
            let cause = likely_cause(error.0).unwrap_or(&words);
            let message = format!("CUDA could not {action}: {cause} ({name})");
            match error.0 {
                CUDA_ERROR_OUT_OF_MEMORY => Error::OutOfMemory(message),
                _ => Error::Driver(message),
            }
        })
    }
}

fn likely_cause(code: cudaError_enum) -> Option<&'static str> {
    Some(match code {
        CUDA_ERROR_OUT_OF_MEMORY => "the device's memory is full",
        CUDA_ERROR_NO_DEVICE => "there is no NVIDIA GPU, or CUDA_VISIBLE_DEVICES hides it",
        CUDA_ERROR_INVALID_CONTEXT => "no context is current on this thread; select a device first",
        CUDA_ERROR_STUB_LIBRARY => "the toolkit's stub libcuda is on the library path",
        CUDA_ERROR_SYSTEM_DRIVER_MISMATCH => {
            "the driver's library and kernel module differ, as they do until a reboot after an update"
        }
        CUDA_ERROR_ILLEGAL_ADDRESS | CUDA_ERROR_LAUNCH_FAILED => {
            "a kernel failed, most likely by going out of bounds; check the buffers' sizes"
        }
        CUDA_ERROR_MISALIGNED_ADDRESS => "a kernel used an address that is not aligned to its type",
        CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES => {
            "the kernel needs too many registers for work-groups this large; use a smaller local size"
        }
        CUDA_ERROR_LAUNCH_TIMEOUT => "a kernel ran for longer than a GPU with a display allows",
        CUDA_ERROR_INVALID_IMAGE
        | CUDA_ERROR_NO_BINARY_FOR_GPU
        | CUDA_ERROR_UNSUPPORTED_PTX_VERSION => {
            "NVRTC is newer than the driver; update the driver, or set KERNGRAD_NVRTC to an older one"
        }
        _ => return None,
    })
}
