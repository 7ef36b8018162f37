//! What code generation and plans need to know about a device.

use std::fmt;

/// The interface through which a device is driven, which decides the language of its programs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Api {
    /// The built-in device, which needs no driver.
    Cpu,
    /// NVIDIA's driver API, with NVRTC for CUDA C++.
    Cuda,
    /// Any installed OpenCL driver, which takes OpenCL C and perhaps SPIR-V.
    OpenCl,
    /// The runtime of the user's SYCL compiler.
    Sycl,
}

impl Api {
    /// How a [selector](DeviceInfo::selector) starts.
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
    /// Discrete or integrated.
    Gpu,
    /// The host's own processor, through a driver or built in.
    Cpu,
    /// Accelerators and simulators.
    Other,
}

/// Whose compiler builds the programs: PoCL is `Other` on any hardware.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Vendor {
    /// CUDA, or NVIDIA's OpenCL.
    Nvidia,
    /// AMD's OpenCL.
    Amd,
    /// Intel's runtimes, for CPUs or GPUs.
    Intel,
    /// Any compiler that nothing is specially generated for.
    Other,
}

/// Sizes of memory are in bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// How it is driven. One piece of hardware may be a device under each of several.
    pub api: Api,
    /// The position among the devices of its API.
    pub index: usize,
    /// As the driver reports it.
    pub name: String,
    /// The name of the driver.
    pub platform: String,
    /// Decides which extensions and ways round faults the generated code uses.
    pub vendor: Vendor,
    /// Ranks it when no device is named.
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
    /// Whether kernels may use `double`.
    pub double: bool,
    /// Whether it builds programs from SPIR-V.
    pub spirv: bool,
    /// The most work-items in a group.
    pub max_group_size: u64,
    /// The most work-items along each dimension of a group.
    pub max_group_shape: [u64; 3],
    /// For one work-group. CUDA gives more than 48 KiB only to `local` arguments.
    pub local_memory: u64,
    /// All that it has, free or not.
    pub global_memory: u64,
    /// The size of the largest single buffer.
    pub max_allocation: u64,
}

impl DeviceInfo {
    pub(crate) fn has_extension(&self, name: &str) -> bool {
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
