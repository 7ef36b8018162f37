//! Devices, buffers and plan execution for kerngrad. This crate knows nothing of the IR.
//!
//! A [`Device`] is one context with one in-order queue. Clears, copies and launches return once
//! they are queued; transfers to and from the host, [`Device::finish`], [`Device::time`] and a
//! plan's `read` step wait. Everything here is `Send + Sync`, and handles are cheap to clone.

mod bindings;
mod buffer;
mod code;
#[allow(unsafe_code)]
mod cuda;
mod device;
mod driver;
mod error;
mod execute;
mod geometry;
mod info;
#[allow(unsafe_code)]
mod opencl;
mod pool;
mod program;
mod select;

pub use buffer::Buffer;
pub use cuda::compile_cuda;
pub use device::Device;
pub use error::{Error, Result};
pub use execute::Run;
pub use geometry::Geometry;
pub use info::{Api, Class, DeviceInfo, Vendor};
pub use program::{Arg, Program};
pub use select::devices;
