//! Finding devices, and choosing one by a selector.

use crate::driver::{BACKENDS, Backend, Queue};
use crate::{DeviceInfo, Error, Result};

/// Every device of every driver that is installed.
pub fn devices() -> Vec<DeviceInfo> {
    listed().flat_map(|backend| backend.devices().unwrap_or_default()).collect()
}

fn listed() -> impl Iterator<Item = &'static dyn Backend> {
    BACKENDS.into_iter().filter(|backend| backend.is_listed())
}

pub fn open(selector: Option<&str>) -> Result<Box<dyn Queue>> {
    let Some(selector) = selector else { return open_default() };
    let (api, part) = selector.split_once(':').unwrap_or((selector, ""));
    let backend = backend_named(api)?;
    let devices = backend.devices()?;
    let Some(info) = choose(&devices, part) else {
        let list: String = devices.iter().map(|info| format!("\n  {info}")).collect();
        return Err(Error::Unavailable(format!(
            "no device matches `{selector}`; there are:{list}"
        )));
    };
    backend.open(info)
}

fn backend_named(name: &str) -> Result<&'static dyn Backend> {
    let found = BACKENDS.iter().find(|backend| backend.api().name().eq_ignore_ascii_case(name));
    found.copied().ok_or_else(|| {
        let known = BACKENDS.map(|backend| format!("`{}`", backend.api().name())).join(" or ");
        Error::Invalid(format!(
            "`{name}` is not a kind of device that this kerngrad has; \
             use {known}, then optionally `:INDEX` or `:PART-OF-NAME`"
        ))
    })
}

/// The most preferred device that opens: a GPU without NVRTC may still work through OpenCL.
/// A wrong setting of the user's is no reason to take another.
fn open_default() -> Result<Box<dyn Queue>> {
    let mut reasons = String::new();
    let mut candidates = Vec::new();
    for backend in listed() {
        match backend.devices() {
            Ok(devices) => candidates.extend(devices.into_iter().map(|info| (info, backend))),
            Err(error @ Error::Invalid(_)) => return Err(error),
            Err(error) => reasons += &format!("\n  {error}"),
        }
    }
    candidates.sort_by_key(|(info, _)| info.class);
    for (info, backend) in candidates {
        match backend.open(&info) {
            outcome @ (Ok(_) | Err(Error::Invalid(_))) => return outcome,
            Err(error) => reasons += &format!("\n  {info}: {error}"),
        }
    }
    Err(Error::Unavailable(format!("there is no device to run on:{reasons}")))
}

/// Platforms match before devices, because PoCL names its device after the processor, and
/// `opencl:intel` should not mean PoCL on a Xeon.
fn choose<'a>(devices: &'a [DeviceInfo], part: &str) -> Option<&'a DeviceInfo> {
    // A short number is an index and nothing else; a long one may be a model, as in `cuda:4090`.
    if let Ok(index @ 0..100) = part.parse::<usize>() {
        return devices.get(index);
    }
    let part = part.to_lowercase();
    let best = |text: fn(&DeviceInfo) -> &str| {
        let matches = devices.iter().filter(|info| text(info).to_lowercase().contains(&part));
        matches.min_by_key(|info| info.class)
    };
    best(|info| &info.platform).or_else(|| best(|info| &info.name))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Api, Class, Vendor};

    fn device(index: usize, platform: &str, name: &str, class: Class) -> DeviceInfo {
        DeviceInfo {
            api: Api::OpenCl,
            index,
            name: name.into(),
            platform: platform.into(),
            vendor: Vendor::Other,
            class,
            extensions: Vec::new(),
            opencl_c: Some((1, 2)),
            compute_capability: None,
            sub_groups: false,
            double: true,
            spirv: false,
            max_group_size: 256,
            max_group_shape: [256; 3],
            local_memory: 1 << 15,
            global_memory: 1 << 30,
            max_allocation: 1 << 28,
        }
    }

    #[test]
    fn chooses_by_class_index_platform_and_name() {
        let devices = [
            device(0, "Oclgrind", "Oclgrind Simulator", Class::Other),
            device(1, "Portable Computing Language", "pthread-Intel(R) Xeon 8", Class::Cpu),
            device(2, "Intel(R) OpenCL", "Intel(R) Xeon 8", Class::Cpu),
            device(3, "NVIDIA CUDA", "GeForce RTX 4090", Class::Gpu),
        ];
        let chosen = |part| choose(&devices, part).map(|info| info.index);
        let parts = ["", "0", "INTEL", "xeon", "4090", "8", "radeon"];
        assert_eq!(parts.map(chosen), [Some(3), Some(0), Some(2), Some(1), Some(3), None, None]);
        assert_eq!(choose(&devices[..3], "").map(|info| info.index), Some(1));
    }

    #[test]
    fn the_budget_is_a_capped_quarter() {
        let budget = |global_memory, max_allocation| {
            DeviceInfo { global_memory, max_allocation, ..device(0, "", "", Class::Gpu) }
                .default_memory_budget()
        };
        assert_eq!(budget(4 << 30, 2 << 30), 1 << 30);
        assert_eq!(budget(80 << 30, 20 << 30), 1536 << 20);
        assert_eq!(budget(4 << 30, 1 << 20), 1 << 20);
    }
}
