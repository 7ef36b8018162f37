//! Calls into the library that a caller's thread survives.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Mutex, MutexGuard, PoisonError};

use pyo3::prelude::*;

use crate::error::{Error, Result};

/// The passes recurse as deeply as the user's kernel nests.
const STACK_BYTES: usize = 256 << 20;

/// Turns a panic into an error.
pub fn caught<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| Err(from_panic(&*panic)))
}

/// As [`caught`], on a stack that has room for the compiler.
pub fn on_deep_stack<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    std::thread::scope(|scope| {
        let worker = std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, work);
        let cannot_start = |cause| format!("cannot start a thread: {cause}");
        let worker = worker.map_err(|it| Error::Own(kerngrad::ErrorKind::Device, cannot_start(it)));
        worker?.join().unwrap_or_else(|panic| Err(from_panic(&*panic)))
    })
}

/// As [`on_deep_stack`], while other Python threads run.
pub fn compile<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    py.detach(|| on_deep_stack(work))
}

/// Locks a mutex, even after a panic that was [`caught`] while it was held.
pub fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

fn from_panic(panic: &(dyn Any + Send)) -> Error {
    let text = panic.downcast_ref::<String>().map(String::as_str);
    Error::internal(text.or_else(|| panic.downcast_ref::<&str>().copied()).unwrap_or("a panic"))
}
