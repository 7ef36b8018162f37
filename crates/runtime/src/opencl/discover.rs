//! The devices of all OpenCL platforms, and their facts.

use std::ffi::CStr;
use std::sync::OnceLock;

use opencl3::device::{CL_DEVICE_TYPE_ALL, CL_DEVICE_TYPE_CPU, CL_DEVICE_TYPE_GPU, Device};
use opencl3::error_codes::{ClError, DLOPEN_RUNTIME_LOAD_FAILED};
use opencl3::platform::{Platform, get_platforms};
use opencl3::types::cl_device_id;

use super::Explain;
use super::environment::keeping_drivers;
use crate::{Api, Class, DeviceInfo, Error, Result, Vendor};

/// Drivers are asked once: some do not survive being initialised from two threads.
pub fn devices() -> Result<&'static [(Device, DeviceInfo)]> {
    static DEVICES: OnceLock<Result<Vec<(Device, DeviceInfo)>>> = OnceLock::new();
    DEVICES.get_or_init(discover).as_deref().map_err(Error::clone)
}

fn discover() -> Result<Vec<(Device, DeviceInfo)>> {
    let unavailable = |cause| {
        Error::Unavailable(format!(
            "{cause}; install your GPU's OpenCL driver, or PoCL (`pocl-opencl-icd`) for the CPU"
        ))
    };
    let platforms = match keeping_drivers(get_platforms) {
        Err(ClError(DLOPEN_RUNTIME_LOAD_FAILED)) => {
            return Err(unavailable("the OpenCL loader (libOpenCL.so.1) was not found"));
        }
        platforms => platforms.unwrap_or_default(),
    };
    // A broken driver must not hide the others.
    let mut found = Vec::new();
    for platform in platforms {
        for id in platform.get_devices(CL_DEVICE_TYPE_ALL).unwrap_or_default() {
            let device = Device::new(id);
            found.extend(describe(&platform, &device, found.len()).map(|info| (device, info)));
        }
    }
    if found.is_empty() { Err(unavailable("no OpenCL driver offers a device")) } else { Ok(found) }
}

/// The facts of a device that the caller found. A sub-device has the index of its root.
pub fn describe_foreign(device: &Device) -> Result<DeviceInfo> {
    let parent =
        |id: &cl_device_id| Device::new(*id).parent_device().ok().filter(|id| !id.is_null());
    let lineage = Vec::from_iter(std::iter::successors(Some(device.id()), parent));
    let index = devices()?.iter().position(|(known, _)| lineage.contains(&known.id()));
    let platform = device.platform().map(Platform::new);
    let info = platform.and_then(|platform| describe(&platform, device, index.unwrap_or(0)));
    info.explain("describe a device")
}

fn describe(platform: &Platform, device: &Device, index: usize) -> Result<DeviceInfo, ClError> {
    let major = major_version(&device.version()?);
    let extensions = extensions(device, major)?;
    let has = |name: &str| extensions.iter().any(|extension| extension == name);
    let sub_groups =
        ["cl_khr_subgroups", "cl_intel_subgroups", "__opencl_c_subgroups"].into_iter().any(has);
    let needs_newer_language = major >= 2 && (sub_groups || has("cl_ext_float_atomics"));
    let shape = device.max_work_item_sizes()?;
    Ok(DeviceInfo {
        api: Api::OpenCl,
        index,
        name: device.name()?.trim().into(),
        platform: platform.name()?.trim().into(),
        vendor: vendor(&platform.vendor()?),
        class: class(device.dev_type()?),
        opencl_c: Some(if needs_newer_language { (major.min(3), 0) } else { (1, 2) }),
        compute_capability: has("cl_nv_device_attribute_query")
            .then(|| compute_capability(device))
            .flatten(),
        sub_groups,
        double: has("cl_khr_fp64"),
        spirv: major >= 2 && device.il_version().is_ok_and(|names| names.contains("SPIR-V")),
        max_group_size: device.max_work_group_size()? as u64,
        max_group_shape: std::array::from_fn(|axis| shape.get(axis).map_or(1, |&n| n as u64)),
        local_memory: device.local_mem_size()?,
        global_memory: device.global_mem_size()?,
        max_allocation: device.max_mem_alloc_size()?,
        extensions,
    })
}

/// Of a text such as "OpenCL 3.0 CUDA".
fn major_version(version: &str) -> u32 {
    version.split([' ', '.']).nth(1).and_then(|major| major.parse().ok()).unwrap_or(1)
}

fn extensions(device: &Device, major: u32) -> Result<Vec<String>, ClError> {
    let mut names: Vec<String> = device.extensions()?.split_whitespace().map(Into::into).collect();
    if major >= 3 {
        let features = device.opencl_c_features().unwrap_or_default();
        let texts = features.iter().flat_map(|feature| CStr::from_bytes_until_nul(&feature.name));
        names.extend(texts.map(|name| name.to_string_lossy().into_owned()));
    }
    Ok(names)
}

fn compute_capability(device: &Device) -> Option<(u32, u32)> {
    device.compute_capability_major_nv().ok().zip(device.compute_capability_minor_nv().ok())
}

fn vendor(platform_vendor: &str) -> Vendor {
    let known =
        [("NVIDIA", Vendor::Nvidia), ("Advanced Micro", Vendor::Amd), ("Intel", Vendor::Intel)];
    let found = known.into_iter().find(|(name, _)| platform_vendor.starts_with(name));
    found.map_or(Vendor::Other, |(_, vendor)| vendor)
}

/// Simulators claim to be every kind of device at once.
fn class(device_type: u64) -> Class {
    match device_type & (CL_DEVICE_TYPE_CPU | CL_DEVICE_TYPE_GPU) {
        CL_DEVICE_TYPE_GPU => Class::Gpu,
        CL_DEVICE_TYPE_CPU => Class::Cpu,
        _ => Class::Other,
    }
}
