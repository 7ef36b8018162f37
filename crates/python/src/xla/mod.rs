//! Handlers for XLA's foreign function interface, through which JAX runs prepared calls.
//!
//! A compiled program holds only the name of each call, which Python has [`register`]ed while it
//! lowered the program. The handlers run on XLA's threads, and never touch the interpreter.

#![expect(unsafe_code, reason = "XLA calls through a C interface")]

mod abi;
mod batch;
mod context;
mod floats;
mod request;

use std::collections::BTreeMap;
use std::sync::{Arc, PoisonError, RwLock};

use pyo3::prelude::*;

use self::context::Context;
use self::floats::Environment;
use self::request::Request;
use crate::error::{Error, Result};
use crate::guard::caught;
use crate::operation::Operation;
use crate::prepared::Prepared;
use crate::queue;

struct Target {
    prepared: Arc<Prepared>,
    /// XLA's threads flush subnormal floats to zero, and a kernel must not depend on its caller.
    floats: Environment,
}

/// Nothing is removed, since XLA does not tell which programs may still run or be loaded.
static TARGETS: RwLock<BTreeMap<String, Arc<Target>>> = RwLock::new(BTreeMap::new());

/// Lets programs call an operation by a name, which must stand for all that it does.
#[pyfunction(name = "xla_register")]
pub fn register(name: String, operation: &Operation) {
    let target = Target { prepared: operation.0.clone(), floats: Environment::current() };
    TARGETS.write().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert(target.into());
}

/// The address of the handler for each of JAX's platforms.
#[pyfunction(name = "xla_handlers")]
pub fn handlers() -> BTreeMap<&'static str, usize> {
    let all: [(_, abi::Handler); 2] = [("cpu", on_host), ("cuda", on_cuda)];
    all.into_iter().map(|(platform, handler)| (platform, handler as usize)).collect()
}

unsafe extern "C" fn on_host(frame: *mut abi::CallFrame) -> abi::Status {
    // SAFETY: XLA passes a valid frame, whose buffers are in the host's memory.
    unsafe {
        handle(&*frame, |request, prepared, _| batch::run(request, prepared, &queue::host()?))
    }
}

unsafe extern "C" fn on_cuda(frame: *mut abi::CallFrame) -> abi::Status {
    // SAFETY: XLA passes a valid frame. It keeps the buffers until the stream's work is done, and
    // the stream and its context for as long as it runs programs on that device.
    unsafe {
        handle(&*frame, |request, prepared, context| {
            let queue = kerngrad::Queue::from_cuda(context.stream()?)?;
            context.lend_memory(&queue, |queue| batch::run(request, prepared, queue))
        })
    }
}

/// # Safety
///
/// `frame` must be one that XLA has passed to the running handler.
unsafe fn handle(
    frame: &abi::CallFrame,
    run: impl FnOnce(&Request<'_>, &Prepared, Context) -> Result<()>,
) -> abi::Status {
    // SAFETY: passed on.
    let context = unsafe { Context::of(frame) };
    // SAFETY: passed on.
    if unsafe { describe_handler(frame) } {
        return std::ptr::null_mut();
    }
    let outcome = caught(|| {
        // SAFETY: passed on.
        let request = unsafe { Request::read(frame) }?;
        let target = find(request.name)?;
        target.floats.apply(|| run(&request, &target.prepared, context))
    });
    outcome.map_or_else(|error| context.status(&error), |()| std::ptr::null_mut())
}

fn find(name: &str) -> Result<Arc<Target>> {
    let targets = TARGETS.read().unwrap_or_else(PoisonError::into_inner);
    targets.get(name).cloned().ok_or_else(|| {
        Error::usage(
            format!("the program calls `{name}`, which this process has not lowered"),
            "lower the same function for the same shapes before running a serialised executable",
        )
    })
}

/// Answers if XLA only asks for the handler's version and traits, as it does to register it.
///
/// # Safety
///
/// As for [`handle`].
unsafe fn describe_handler(frame: &abi::CallFrame) -> bool {
    let extension = frame.header.extension_start;
    // SAFETY: an extension is null or valid, and is the struct that its type tells.
    let (metadata, api) = unsafe {
        if extension.as_ref().is_none_or(|it| it.r#type != abi::EXTENSION_METADATA) {
            return false;
        }
        (&mut *(*extension.cast::<abi::MetadataExtension>()).metadata, &*frame.api)
    };
    // XLA refuses a version newer than its own, and nothing here needs one.
    let minor_version = abi::API_MINOR.min(api.api_version.minor_version);
    let header = abi::Header::of::<abi::Version>();
    metadata.api_version = abi::Version { header, major_version: abi::API_MAJOR, minor_version };
    // Not fit for CUDA graphs: a run may compile, allocate, and read the size of a tape back.
    metadata.traits = 0;
    true
}
