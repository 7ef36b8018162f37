//! CUDA modules and launches.
//!
//! A by-value argument has OpenCL's bytes. A `local` argument is a 32-bit offset, a multiple of
//! 128, into the dynamic shared block.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::ffi::{CString, c_void};
use std::sync::{Arc, Mutex};

use cudarc::driver::DriverError;
use cudarc::driver::result::{self, function, module};
use cudarc::driver::sys::CUfunction_attribute_enum::{
    CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES,
};
use cudarc::driver::sys::{self, CUfunction, CUmodule, CUresult, CUstream};

use super::{Explain, Session};
use crate::driver::{Call, Module, check_argument_count, check_local_memory, lock, unknown_kernel};
use crate::{Arg, Error, Geometry, Result};

const LOCAL_ALIGNMENT: u64 = 128;
/// The shared memory that a kernel gets without opting in to more.
const DEFAULT_SHARED_BYTES: u64 = 48 << 10;
const MAX_GROUPS: [u64; 3] = [i32::MAX as u64, 65535, 65535];

pub struct Loaded {
    handle: CUmodule,
    kernels: Mutex<HashMap<String, Entrypoint>>,
    session: Arc<Session>,
}

// SAFETY: modules and their functions belong to the context, not to a thread.
unsafe impl Send for Loaded {}
// SAFETY: as for `Send`; the one mutable attribute is changed under the lock.
unsafe impl Sync for Loaded {}

struct Entrypoint {
    function: CUfunction,
    parameter_sizes: Option<Vec<usize>>,
    static_shared_bytes: u64,
}

impl Loaded {
    pub(super) fn new(session: &Arc<Session>, image: &[u8]) -> Result<Self> {
        let _current = session.enter()?;
        // SAFETY: the image is NVRTC's: a whole cubin, or PTX that ends in a NUL.
        let handle =
            unsafe { module::load_data(image.as_ptr().cast()) }.explain("load a program")?;
        Ok(Self { handle, kernels: Mutex::default(), session: session.clone() })
    }

    fn entrypoint(&self, name: &str) -> Result<Entrypoint> {
        let symbol = CString::new(name).map_err(|_| unknown_kernel(name))?;
        // SAFETY: the module is loaded.
        let function = match unsafe { module::get_function(self.handle, symbol) } {
            Err(DriverError(CUresult::CUDA_ERROR_NOT_FOUND)) => return Err(unknown_kernel(name)),
            function => function.explain(format_args!("load `{name}`"))?,
        };
        // SAFETY: the function is the module's.
        let shared = unsafe {
            function::get_function_attribute(function, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES)
        };
        let static_shared_bytes = shared.explain(format_args!("describe `{name}`"))? as u64;
        Ok(Entrypoint { function, parameter_sizes: parameter_sizes(function), static_shared_bytes })
    }
}

impl Drop for Loaded {
    fn drop(&mut self) {
        // SAFETY: none of its kernels is queued any more.
        self.session.when_idle(|| unsafe { module::unload(self.handle) });
    }
}

impl Module for Loaded {}

impl Loaded {
    pub(super) fn launch(&self, stream: CUstream, call: &Call<'_>) -> Result<()> {
        let Call { kernel: name, args, geometry } = *call;
        let _current = self.session.enter()?;
        let mut kernels = lock(&self.kernels);
        let entrypoint = match kernels.entry(name.into()) {
            Entry::Occupied(entry) => entry.into_mut(),
            Entry::Vacant(entry) => entry.insert(self.entrypoint(name)?),
        };
        let (mut values, shared_bytes) = marshal(args);
        entrypoint.check_arguments(name, &values)?;
        entrypoint.reserve_shared(name, shared_bytes, self.session.info.local_memory)?;
        let (grid, block) = (grid(geometry)?, triple(geometry.local()));
        let mut pointers: Vec<*mut c_void> =
            values.iter_mut().map(|value| value.as_mut_ptr().cast()).collect();
        let function = entrypoint.function;
        // SAFETY: each pointer leads to a parameter's bytes, which the driver copies. What the
        // kernel does is its author's to answer.
        unsafe {
            result::launch_kernel(function, grid, block, shared_bytes as u32, stream, &mut pointers)
        }
        .explain(format_args!("launch `{name}` on {geometry}"))
    }
}

impl Entrypoint {
    fn check_arguments(&self, name: &str, values: &[Vec<u8>]) -> Result<()> {
        let Some(sizes) = &self.parameter_sizes else { return Ok(()) };
        check_argument_count(name, sizes.len(), values.len())?;
        match (0..sizes.len()).find(|&index| sizes[index] != values[index].len()) {
            None => Ok(()),
            Some(index) => Err(Error::Invalid(format!(
                "argument {index} of `{name}` must have {} bytes, but has {}",
                sizes[index],
                values[index].len()
            ))),
        }
    }

    fn reserve_shared(&self, name: &str, dynamic_bytes: u64, limit: u64) -> Result<()> {
        let total = dynamic_bytes.saturating_add(self.static_shared_bytes);
        check_local_memory(name, total, limit)?;
        if total <= DEFAULT_SHARED_BYTES {
            return Ok(());
        }
        let attribute = CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES;
        // SAFETY: the function's module is loaded.
        unsafe { function::set_function_attribute(self.function, attribute, dynamic_bytes as i32) }
            .explain(format_args!("give `{name}` {total} bytes of local memory"))
    }
}

/// The bytes of each parameter, and the size of the dynamic shared block.
fn marshal(args: &[Arg]) -> (Vec<Vec<u8>>, u64) {
    let mut shared_bytes = 0_u64;
    let mut values = Vec::with_capacity(args.len());
    for arg in args {
        values.push(match arg {
            Arg::Buffer(buffer) => buffer.memory().place.start.to_ne_bytes().into(),
            Arg::Local(bytes) => {
                let offset = shared_bytes.div_ceil(LOCAL_ALIGNMENT).saturating_mul(LOCAL_ALIGNMENT);
                shared_bytes = offset.saturating_add(*bytes);
                (offset as u32).to_ne_bytes().into()
            }
            Arg::Value(bytes) => bytes.clone(),
        });
    }
    (values, shared_bytes)
}

fn grid(geometry: &Geometry) -> Result<(u32, u32, u32)> {
    let groups = geometry.groups();
    if groups.iter().zip(&MAX_GROUPS).all(|(groups, limit)| groups <= limit) {
        return Ok(triple(groups));
    }
    Err(Error::Driver(format!(
        "cannot launch {geometry}: CUDA allows {MAX_GROUPS:?} work-groups along each dimension"
    )))
}

fn triple(sizes: [u64; 3]) -> (u32, u32, u32) {
    sizes.map(|size| size as u32).into()
}

/// `None` where the driver does not tell, as before CUDA 12.4.
fn parameter_sizes(function: CUfunction) -> Option<Vec<usize>> {
    type GetParamInfo = unsafe extern "C" fn(CUfunction, usize, *mut usize, *mut usize) -> u32;
    const PAST_THE_END: u32 = CUresult::CUDA_ERROR_INVALID_VALUE as u32;
    // SAFETY: the driver is loaded, and this is the function's signature in `cuda.h`.
    let query = unsafe { sys::culib().get::<GetParamInfo>("cuFuncGetParamInfo") }.ok()?;
    let mut sizes = Vec::new();
    loop {
        let (mut offset, mut size) = (0, 0);
        // SAFETY: the function's module is loaded, and both results have a place.
        match unsafe { query(function, sizes.len(), &raw mut offset, &raw mut size) } {
            0 => sizes.push(size),
            PAST_THE_END => return Some(sizes),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn local_arguments_become_aligned_offsets() {
        let args = [Arg::Local(130), 7_i64.into(), Arg::Local(0), Arg::Local(4)];
        let offset = |offset: u32| offset.to_ne_bytes().to_vec();
        let expected = vec![offset(0), 7_i64.to_ne_bytes().into(), offset(256), offset(256)];
        assert_eq!(marshal(&args), (expected, 260));
    }

    #[test]
    fn the_grid_counts_groups() {
        let of = |global: &[u64], local: &[u64]| grid(&Geometry::new(global, local).unwrap());
        assert_eq!(of(&[1 << 33, 24], &[256, 4]), Ok((1 << 25, 6, 1)));
        assert!(of(&[1, 65536], &[1, 1]).is_err());
    }
}
