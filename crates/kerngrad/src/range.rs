//! The geometry of a launch.

use kerngrad_opt::Partial;
use kerngrad_runtime::{DeviceInfo, Geometry};

use crate::error::from_runtime;
use crate::{Error, Result};

/// How many work-items a launch has, in one to three dimensions, and how they are grouped.
///
/// Without [`local`](Self::local), groups have the kernel's `reqd_work_group_size`, or else a size
/// that divides the global one. A kernel and its derivatives get the same.
///
/// ```
/// let image = kerngrad::Range::new([640, 480]).local([16, 16]);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Range {
    global: Vec<u64>,
    local: Option<Vec<u64>>,
}

impl Range {
    /// So many work-items in each dimension, on CUDA devices too.
    pub fn new(global: impl AsRef<[usize]>) -> Self {
        Self { global: widened(global.as_ref()), local: None }
    }

    /// One work-item, as SYCL's `single_task` has.
    pub fn single_task() -> Self {
        Self::new([1]).local([1])
    }

    /// Sets the size of a work-group, which must divide the global size. Kernels in SPIR-V, or
    /// built as OpenCL C 2.0 or later, may also end each dimension in a smaller group.
    #[must_use]
    pub fn local(self, local: impl AsRef<[usize]>) -> Self {
        Self { local: Some(widened(local.as_ref())), ..self }
    }

    /// The global size along a dimension.
    pub(crate) fn extent(&self, dimension: u8) -> u64 {
        self.global.get(usize::from(dimension)).copied().unwrap_or(1)
    }

    /// The range that ends in whole groups, if this one is valid but for ending in partial ones.
    pub(crate) fn rounded_up(&self, required: Option<[u32; 3]>) -> Option<(Partial, Self)> {
        let required = required.map(|size| size.map(u64::from));
        let local =
            self.local.as_deref().or_else(|| required.as_ref()?.get(..self.global.len()))?;
        let whole = |(all, own): (&u64, &u64)| all.checked_next_multiple_of(*own);
        let global: Vec<u64> = self.global.iter().zip(local).map(whole).collect::<Option<_>>()?;
        (global.len() == self.global.len() && Geometry::new(&global, local).is_ok())
            .then_some(())?;
        Some((Partial::of(&self.global, local)?, Self { global, local: Some(local.into()) }))
    }

    /// Decides the groups of a kernel that may require a size.
    pub(crate) fn resolve(&self, required: Option<[u32; 3]>, on: &DeviceInfo) -> Result<Geometry> {
        let required = required.map(|size| size.map(u64::from));
        let geometry = match (&self.local, &required) {
            (Some(local), _) => Geometry::new(&self.global, local),
            (None, Some(local)) => Geometry::new(&self.global, &local[..self.global.len().min(3)]),
            (None, None) => Geometry::with_default_groups(&self.global, on),
        }
        .map_err(from_runtime)?;
        match required {
            Some(required) if required != geometry.local() => Err(Error::usage(format!(
                "cannot launch {geometry}: the kernel requires groups of {required:?}"
            ))),
            _ => Ok(geometry),
        }
    }
}

fn widened(sizes: &[usize]) -> Vec<u64> {
    sizes.iter().map(|&size| size as u64).collect()
}
