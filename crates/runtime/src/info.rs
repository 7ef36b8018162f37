//! What code generation and plans need to know about a device.

use std::fmt;

/// The interface through which a device is driven, which decides the language of its programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// The built-in device, which needs no driver.
    Cpu,
    Cuda,
    OpenCl,
    Sycl,
}

impl Api {
    pub fn name(self) -> &'static str {
        match self {
            Self::Cpu => "cpu",
            Self::Cuda => "cuda",
            Self::OpenCl => "opencl",
            Self::Sycl => "sycl",
        }
    }
}

/// Kinds of device, the most preferred first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Class {
    Gpu,
    Cpu,
    /// Accelerators and simulators.
    Other,
}

/// Whose compiler builds the programs: PoCL is `Other` on any hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    Nvidia,
    Amd,
    Intel,
    Other,
}

/// Sizes of memory are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    pub api: Api,
    /// The position among the devices of its API.
    pub index: usize,
    pub name: String,
    pub platform: String,
    pub vendor: Vendor,
    pub class: Class,
    /// OpenCL's extensions and optional language features (`__opencl_c_…`).
    pub extensions: Vec<String>,
    /// The version of OpenCL C that programs are built as: 1.2, unless sub-groups or float atomics
    /// need more. `None` under another API.
    pub opencl_c: Option<(u32, u32)>,
    /// Known for NVIDIA's devices, under either API.
    pub compute_capability: Option<(u32, u32)>,
    /// Whether programs may use the API's own sub-group operations.
    pub sub_groups: bool,
    pub double: bool,
    /// Whether it builds programs from SPIR-V.
    pub spirv: bool,
    /// The most work-items in a group, in all and along each dimension.
    pub max_group_size: u64,
    pub max_group_shape: [u64; 3],
    /// For one work-group. CUDA gives more than 48 KiB only to `local` arguments.
    pub local_memory: u64,
    pub global_memory: u64,
    pub max_allocation: u64,
}

impl DeviceInfo {
    pub fn has_extension(&self, name: &str) -> bool {
        self.extensions.iter().any(|extension| extension == name)
    }

    /// The text that selects this device, such as `opencl:1`.
    pub fn selector(&self) -> String {
        format!("{}:{}", self.api.name(), self.index)
    }

    /// The scratch that a plan may spend unless the caller says otherwise: a quarter of the
    /// device's memory, but at most 1.5 GiB and never above the largest allocation.
    pub fn default_memory_budget(&self) -> u64 {
        (self.global_memory / 4).min(3 << 29).min(self.max_allocation)
    }
}

impl fmt::Display for DeviceInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {} ({})", self.selector(), self.name, self.platform)
    }
}
