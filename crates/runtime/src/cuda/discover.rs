//! The CUDA driver's devices, and their facts.

use std::sync::OnceLock;

use cudarc::driver::result::{self, device};
use cudarc::driver::sys::CUdevice_attribute_enum::*;
use cudarc::driver::sys::{self, CUdevice};

use super::Explain;
use crate::{Api, Class, DeviceInfo, Error, Result, Vendor};

/// Drivers from this version on have every function that is called through cudarc.
const OLDEST_DRIVER: u32 = 12;

pub fn devices() -> Result<&'static [(CUdevice, DeviceInfo)]> {
    static DEVICES: OnceLock<Result<Vec<(CUdevice, DeviceInfo)>>> = OnceLock::new();
    let found = DEVICES.get_or_init(discover).as_deref();
    found.map_err(|error| Error::Unavailable(error.to_string()))
}

/// The newest major version of CUDA that the driver runs, if there is a driver.
pub fn driver_version() -> Option<u32> {
    let mut version = 0;
    // SAFETY: NVIDIA's library is fit to load, and every version has `cuDriverGetVersion`, which
    // needs no initialisation. cudarc keeps the library only if it is there.
    let present = unsafe { sys::is_culib_present() };
    present.then(|| {
        // SAFETY: as above. A failure leaves zero, and `cuInit` then gives the reason.
        unsafe { sys::cuDriverGetVersion(&raw mut version) };
        version as u32 / 1000
    })
}

fn discover() -> Result<Vec<(CUdevice, DeviceInfo)>> {
    let unavailable = |message: &str| Err(Error::Unavailable(message.into()));
    let Some(version) = driver_version() else {
        return unavailable("NVIDIA's driver (libcuda.so.1) was not found");
    };
    result::init().explain("start")?;
    if version < OLDEST_DRIVER {
        return unavailable("NVIDIA's driver is older than CUDA 12; update it, or use `opencl`");
    }
    match device::get_count().explain("count its devices")? {
        0 => unavailable("NVIDIA's driver offers no device"),
        count => (0..count).map(|ordinal| describe(ordinal, version)).collect(),
    }
}

fn describe(ordinal: i32, version: u32) -> Result<(CUdevice, DeviceInfo)> {
    const ACTION: &str = "describe a device";
    let handle = device::get(ordinal).explain(ACTION)?;
    let attribute = |attribute| {
        // SAFETY: the driver gave out `handle`.
        unsafe { device::get_attribute(handle, attribute) }.map(|n| n as u32).explain(ACTION)
    };
    // SAFETY: the driver gave out `handle`.
    let memory = unsafe { device::total_mem(handle) }.explain(ACTION)? as u64;
    let info = DeviceInfo {
        api: Api::Cuda,
        index: ordinal as usize,
        name: device::get_name(handle).explain(ACTION)?,
        platform: format!("NVIDIA CUDA {version}"),
        vendor: Vendor::Nvidia,
        class: Class::Gpu,
        extensions: Vec::new(),
        opencl_c: None,
        compute_capability: Some((
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)?,
            attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR)?,
        )),
        sub_groups: true,
        double: true,
        spirv: false,
        max_group_size: attribute(CU_DEVICE_ATTRIBUTE_MAX_THREADS_PER_BLOCK)?.into(),
        max_group_shape: [
            attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X)?.into(),
            attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y)?.into(),
            attribute(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)?.into(),
        ],
        local_memory: attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN)?
            .max(attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK)?)
            .into(),
        global_memory: memory,
        max_allocation: memory,
    };
    Ok((handle, info))
}
