//! The compiled code of a program: built whole, or kernel by kernel as launches need it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use crate::driver::{Module, lock};
use crate::{Device, Result};

/// What a driver compiles in one go.
#[derive(Clone, Debug, Hash)]
pub enum Unit {
    /// Text in the language of the device's API.
    Source(String),
    /// A SPIR-V module.
    Il(Vec<u8>),
    /// For the `cpu` device.
    Native {
        /// The back end's C.
        source: String,
        /// The program that is to build it.
        clang: PathBuf,
    },
}

impl From<String> for Unit {
    fn from(source: String) -> Self {
        Self::Source(source)
    }
}

/// Writes one unit with the kernels of these names.
pub(crate) type Writer = dyn Fn(&[&str]) -> Result<Unit> + Send + Sync;

pub(crate) enum Code {
    Whole(Arc<dyn Module>),
    OnDemand { write: Box<Writer>, built: Mutex<HashMap<String, Arc<dyn Module>>> },
}

impl Code {
    /// The module that holds `kernel`. If it must be built, the `expected` kernels that are still
    /// missing share that build, because drivers charge much for each one however small.
    pub fn module<'a>(
        &self,
        device: &Device,
        kernel: &'a str,
        expected: impl FnOnce() -> Vec<&'a str>,
    ) -> Result<Arc<dyn Module>> {
        let (write, mut built) = match self {
            Self::Whole(module) => return Ok(module.clone()),
            Self::OnDemand { write, built } => (write, lock(built)),
        };
        if let Some(module) = built.get(kernel) {
            return Ok(module.clone());
        }
        let mut missing = expected();
        missing.push(kernel);
        missing.retain(|&name| !built.contains_key(name));
        missing.sort_unstable();
        missing.dedup();
        let module = device.compile(&write(&missing)?, &[])?;
        built.extend(missing.into_iter().map(|name| (name.into(), module.clone())));
        Ok(module)
    }
}
