//! Devices, buffers and plan execution for kerngrad. This crate knows nothing of the IR.
//!
//! A [`Device`] is one in-order queue in a context. Clears, copies and launches return once
//! they are queued; transfers to and from the host, [`Device::finish`], [`Device::time`] and a
//! plan's `read` step wait. Everything here is `Send + Sync`, and handles are cheap to clone.

#![warn(missing_docs)]

#[allow(unsafe_code)]
mod allocator;
mod bindings;
mod buffer;
#[allow(unsafe_code)]
mod build;
pub mod cache;
mod code;
#[allow(unsafe_code)]
mod cpu;
#[allow(unsafe_code)]
mod cuda;
mod device;
mod driver;
mod error;
mod event;
mod execute;
#[allow(unsafe_code)]
mod foreign;
mod geometry;
mod info;
mod memory;
#[allow(unsafe_code)]
mod native;
#[allow(unsafe_code)]
mod opencl;
mod pool;
mod program;
mod select;
#[allow(unsafe_code)]
mod sycl;

pub use allocator::Allocator;
pub use buffer::Buffer;
pub use code::Unit;
pub use cuda::compile_cuda;
pub use device::Device;
pub use error::{Error, Result};
pub use event::Event;
pub use execute::Run;
pub use geometry::Geometry;
pub use info::{Api, Class, DeviceInfo, Vendor};
pub use memory::Handle;
pub use program::{Arg, Executable, Program};
pub use select::devices;
