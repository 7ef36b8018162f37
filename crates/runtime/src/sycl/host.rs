//! The functions of `host.cpp`, and the devices that they report.

use std::ffi::{CStr, c_char, c_void};
use std::fmt::Display;
use std::sync::OnceLock;

use libloading::Library;

use super::compiler;
use crate::{Api, Class, DeviceInfo, Error, Result, Vendor};

/// Null, or a message that lasts until this thread's next call.
pub type Outcome = *const c_char;
pub type Object = *mut c_void;

macro_rules! functions {
    ($($name:ident($($parameter:ty),*) -> $result:ty;)*) => {
        pub struct Host {
            $(pub $name: unsafe extern "C" fn($($parameter),*) -> $result,)*
        }

        impl Host {
            fn bind(library: &'static Library) -> Result<Self, libloading::Error> {
                // SAFETY: these are the signatures in `host.cpp`, and the library stays loaded.
                unsafe { Ok(Self { $($name: *library.get(concat!("kg_", stringify!($name)))?,)* }) }
            }
        }
    };
}

functions! {
    count_devices(*mut usize) -> Outcome;
    describe(usize, *mut Facts) -> Outcome;
    open(usize, Object, *mut Object) -> Outcome;
    close(Object) -> ();
    allocate(Object, usize, *mut Object) -> Outcome;
    free(Object, Object) -> Outcome;
    is_known(Object, Object, *mut bool) -> Outcome;
    copy(Object, Object, *const c_void, usize) -> Outcome;
    clear(Object, Object, usize) -> Outcome;
    finish(Object) -> Outcome;
    mark(Object, Object, *mut Object) -> Outcome;
    is_complete(Object, bool, *mut bool) -> Outcome;
    forget(Object) -> ();
}

#[repr(C)]
pub struct Facts {
    name: [u8; 256],
    platform: [u8; 256],
    is_gpu: u64,
    is_cpu: u64,
    has_double: u64,
    max_group_size: u64,
    max_group_shape: [u64; 3],
    local_memory: u64,
    global_memory: u64,
    max_allocation: u64,
}

/// `action` completes "SYCL could not".
///
/// # Safety
/// `outcome` must be what this thread's last call returned.
pub unsafe fn check(action: impl Display, outcome: Outcome) -> Result<()> {
    if outcome.is_null() {
        return Ok(());
    }
    // SAFETY: passed on.
    let cause = unsafe { CStr::from_ptr(outcome) }.to_string_lossy();
    Err(Error::Driver(format!("SYCL could not {action}: {cause}")))
}

impl Host {
    pub fn get() -> Result<&'static Self> {
        static HOST: OnceLock<Result<Host>> = OnceLock::new();
        let load = || {
            let bound = Self::bind(compiler::load(include_str!("host.cpp"), &[])?);
            bound.map_err(|error| Error::Unavailable(format!("SYCL could not start: {error}")))
        };
        HOST.get_or_init(load).as_ref().map_err(Error::clone)
    }

    pub fn devices(&self) -> Result<Vec<DeviceInfo>> {
        let mut count = 0;
        // SAFETY: the result has a place.
        unsafe { check("count its devices", (self.count_devices)(&raw mut count)) }?;
        if count == 0 {
            return Err(Error::Unavailable("SYCL's runtime offers no device".into()));
        }
        (0..count).map(|index| self.device(index)).collect()
    }

    fn device(&self, index: usize) -> Result<DeviceInfo> {
        // SAFETY: `Facts` is plain numbers, laid out as in `host.cpp`.
        let facts = unsafe {
            let mut facts: Facts = std::mem::zeroed();
            check("describe a device", (self.describe)(index, &raw mut facts))?;
            facts
        };
        let text = |bytes| CStr::from_bytes_until_nul(bytes).unwrap_or_default().to_string_lossy();
        Ok(DeviceInfo {
            api: Api::Sycl,
            index,
            name: text(&facts.name).trim().into(),
            platform: text(&facts.platform).trim().into(),
            vendor: Vendor::Other,
            class: match (facts.is_gpu, facts.is_cpu) {
                (0, 0) => Class::Other,
                (0, _) => Class::Cpu,
                _ => Class::Gpu,
            },
            extensions: Vec::new(),
            opencl_c: None,
            compute_capability: None,
            sub_groups: false,
            double: facts.has_double != 0,
            spirv: false,
            max_group_size: facts.max_group_size,
            max_group_shape: facts.max_group_shape,
            local_memory: facts.local_memory,
            global_memory: facts.global_memory,
            max_allocation: facts.max_allocation,
        })
    }
}
