//! OpenCL's error codes in words.

use std::fmt::Display;

use opencl3::error_codes::*;

use crate::{Error, Result};

pub trait Explain<T> {
    /// `action` completes "OpenCL could not".
    fn explain(self, action: impl Display) -> Result<T>;
}

impl<T, E: Into<ClError>> Explain<T> for Result<T, E> {
    fn explain(self, action: impl Display) -> Result<T> {
        self.map_err(|error| {
            let ClError(code) = error.into();
            let (name, cause) = (error_text(code), likely_cause(code));
            let message = format!("OpenCL could not {action}: {cause} ({name}, {code})");
            match code {
                CL_MEM_OBJECT_ALLOCATION_FAILURE => Error::OutOfMemory(message),
                _ => Error::Driver(message),
            }
        })
    }
}

/// NVIDIA's own code for a fault in a kernel.
const NVIDIA_ILLEGAL_ACCESS: i32 = -9999;

fn likely_cause(code: i32) -> &'static str {
    match code {
        CL_DEVICE_NOT_AVAILABLE => "the device is busy, or held by another process",
        CL_COMPILER_NOT_AVAILABLE => "the driver was installed without its compiler",
        CL_MEM_OBJECT_ALLOCATION_FAILURE => "the device's memory is full",
        CL_OUT_OF_HOST_MEMORY => "the host's memory is full",
        CL_OUT_OF_RESOURCES => {
            "a kernel went out of bounds, or needs more registers or local memory than a \
             work-group of this size can have"
        }
        CL_INVALID_COMMAND_QUEUE
        | CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST
        | NVIDIA_ILLEGAL_ACCESS => {
            "an earlier kernel failed, most likely by going out of bounds; check the buffers' sizes"
        }
        CL_INVALID_WORK_GROUP_SIZE | CL_INVALID_WORK_ITEM_SIZE => {
            "the local size is too large for this kernel, or is not its `reqd_work_group_size`"
        }
        CL_INVALID_GLOBAL_WORK_SIZE => "the global size is too large for the device",
        CL_INVALID_ARG_SIZE | CL_INVALID_ARG_VALUE | CL_INVALID_MEM_OBJECT => {
            "the argument is not of the parameter's kind or size"
        }
        CL_INVALID_BUFFER_SIZE => "the buffer is larger than the device allows",
        CL_INVALID_BUILD_OPTIONS => "the driver does not know one of the build options",
        DLOPEN_FUNCTION_NOT_AVAILABLE => "the OpenCL loader is older than version 1.2",
        _ => "the driver refused",
    }
}
