//! The language to write, and what is known of the device that will run it.

/// A language of the C family.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Dialect {
    /// OpenCL C 1.2.
    OpenCl,
    /// CUDA C++ that includes no header, for NVRTC and nvcc.
    ///
    /// Parameters have OpenCL's sizes. A `local` pointer parameter is a 32-bit unsigned byte offset
    /// into the launch's dynamic shared memory.
    Cuda,
    /// SYCL 2020 without extensions. Each kernel gets a function of its name that queues it.
    ///
    /// Parameters have OpenCL's sizes, and a `local` pointer parameter is a `size_t` of bytes.
    Sycl,
    /// C for clang and GCC in which work-items are the lanes of vectors. Each kernel gets an entry
    /// point that runs it under OpenMP.
    C,
}

impl Dialect {
    /// Whether it is C++ or C, which have no address spaces, and only structs for vectors.
    pub(crate) fn is_cpp(self) -> bool {
        self != Self::OpenCl
    }
}

/// Where a device's sub-groups come from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum SubGroups {
    /// Groups of 32 work-items that meet in local memory. Works on any device.
    Emulated,
    /// NVIDIA's warps.
    Warps,
    /// `cl_intel_subgroups`.
    Intel,
    /// `cl_khr_subgroups` with `cl_khr_subgroup_shuffle`. The source must be built as OpenCL C 2.0
    /// or later.
    Khronos,
    /// The vectors of [`Dialect::C`].
    Vectors,
}

/// What a kernel is written for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Target {
    /// The language.
    pub dialect: Dialect,
    /// What collectives are made of.
    pub sub_groups: SubGroups,
    /// No work-group is larger. Collectives are shorter, and build faster, where this is known.
    pub max_group_size: Option<u64>,
    /// Whether any pointer can be cast to any address space, as on a CPU.
    pub has_flat_memory: bool,
}

impl Target {
    /// Source that runs on any OpenCL 1.2 driver.
    pub const OPENCL: Self = Self {
        dialect: Dialect::OpenCl,
        sub_groups: SubGroups::Emulated,
        max_group_size: None,
        has_flat_memory: false,
    };
    /// Source that runs on any of NVIDIA's GPUs.
    pub const CUDA: Self = Self {
        dialect: Dialect::Cuda,
        sub_groups: SubGroups::Warps,
        max_group_size: Some(1024),
        has_flat_memory: false,
    };
    /// Source that runs on any SYCL device.
    pub const SYCL: Self = Self { dialect: Dialect::Sycl, ..Self::OPENCL };
    /// Source for the built-in CPU device.
    pub const C: Self = Self {
        dialect: Dialect::C,
        sub_groups: SubGroups::Vectors,
        max_group_size: Some(8192),
        has_flat_memory: true,
    };

    /// The best target for an OpenCL device with this `CL_DEVICE_EXTENSIONS` string. Its source
    /// needs no build option.
    pub fn opencl_with(extensions: &str) -> Self {
        let has = |name| extensions.split_whitespace().any(|extension| extension == name);
        let sub_groups = if has("cl_nv_device_attribute_query") {
            SubGroups::Warps
        } else if has("cl_intel_subgroups") {
            SubGroups::Intel
        } else {
            SubGroups::Emulated
        };
        let max_group_size = Self::CUDA.max_group_size.filter(|_| sub_groups == SubGroups::Warps);
        Self { sub_groups, max_group_size, ..Self::OPENCL }
    }
}

impl Default for Target {
    fn default() -> Self {
        Self::OPENCL
    }
}
