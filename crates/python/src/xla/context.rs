//! What XLA offers a handler while it runs: errors, the stream and the device's allocator.

use std::ffi::{CStr, CString, c_void};
use std::ptr::{null, null_mut};
use std::sync::{Arc, PoisonError, RwLock};

use kerngrad::{ErrorKind, Handle, Queue};

use super::abi::{self, Header};
use crate::error::{Error, Result};

/// The most that XLA may be asked for. Its allocators give 256.
const PROMISED_ALIGNMENT: usize = 16;
/// What [`kerngrad::Allocator`] demands.
const NEEDED_ALIGNMENT: usize = 128;

#[derive(Clone, Copy)]
pub struct Context {
    api: &'static abi::Api,
    handle: *mut c_void,
}

// SAFETY: the table never changes, and XLA's allocators may be called from any thread.
unsafe impl Send for Context {}
// SAFETY: as for `Send`.
unsafe impl Sync for Context {}

impl Context {
    /// # Safety
    ///
    /// `frame` must be one that XLA has passed to a handler, and the context must not be used once
    /// that has returned.
    pub unsafe fn of(frame: &abi::CallFrame) -> Self {
        // SAFETY: the table is a static of XLA's.
        Self { api: unsafe { &*frame.api }, handle: frame.ctx }
    }

    /// An error for the handler to return.
    pub fn status(self, error: &Error) -> abi::Status {
        let errc = match error.kind() {
            ErrorKind::Usage => abi::ERROR_CODE_INVALID_ARGUMENT,
            ErrorKind::Device => abi::ERROR_CODE_INTERNAL,
            _ => abi::ERROR_CODE_FAILED_PRECONDITION,
        };
        let text = CString::new(error.to_string().replace('\0', " ")).unwrap_or_default();
        let header = Header::of::<abi::ErrorCreate>();
        let mut args = abi::ErrorCreate { header, message: text.as_ptr(), errc };
        // SAFETY: the arguments are complete, and XLA copies the text.
        unsafe { (self.api.error_create)(&raw mut args) }
    }

    /// The `CUstream` on which XLA has queued the operands, and will queue what reads the results.
    pub fn stream(self) -> Result<*mut c_void> {
        let header = Header::of::<abi::StreamGet>();
        let mut args = abi::StreamGet { header, ctx: self.handle, stream: null_mut() };
        // SAFETY: the arguments are complete, and the status is XLA's.
        unsafe { self.check("give its stream", (self.api.stream_get)(&raw mut args)) }?;
        Ok(args.stream)
    }

    /// Calls `work` with the same queue, but with XLA's allocator, which holds most of the device.
    pub fn lend_memory<T>(self, queue: &Queue, work: impl FnOnce(&Queue) -> T) -> T {
        let loan = Loan(Arc::new(RwLock::new(Some(self))));
        work(&queue.with_allocator(Allocator(loan.0.clone())))
    }

    fn allocate(self, size: usize) -> Result<*mut c_void> {
        let (header, alignment) = (Header::of::<abi::Allocate>(), PROMISED_ALIGNMENT);
        let mut args =
            abi::Allocate { header, ctx: self.handle, size, alignment, data: null_mut() };
        // SAFETY: the arguments are complete, and the status is XLA's.
        unsafe { self.check("allocate", (self.api.device_memory_allocate)(&raw mut args)) }?;
        Ok(args.data)
    }

    /// # Safety
    ///
    /// `allocate` must have given this block, which is freed once.
    unsafe fn free(self, data: *mut c_void, size: usize) {
        let mut args =
            abi::Free { header: Header::of::<abi::Free>(), ctx: self.handle, size, data };
        // SAFETY: passed on. A failure only loses the block.
        let _ = unsafe { self.check("free memory", (self.api.device_memory_free)(&raw mut args)) };
    }

    /// # Safety
    ///
    /// `error` must be what a function of XLA's has returned. It is destroyed.
    unsafe fn check(self, action: &str, error: abi::Status) -> Result<()> {
        if error.is_null() {
            return Ok(());
        }
        let header = Header::of::<abi::ErrorGetDetails>();
        let mut query = abi::ErrorGetDetails { header, error, message: null(), errc: 0 };
        let mut ending = abi::ErrorDestroy { header: Header::of::<abi::ErrorDestroy>(), error };
        // SAFETY: the text is the error's, and is copied before that is destroyed.
        unsafe {
            (self.api.error_get_details)(&raw mut query);
            let cause = CStr::from_ptr(query.message).to_string_lossy().into_owned();
            (self.api.error_destroy)(&raw mut ending);
            Err(Error::Own(ErrorKind::Device, format!("XLA cannot {action}: {cause}")))
        }
    }
}

/// The context until the handler returns. A recording's derivative keeps its first queue for longer.
type Lent = Arc<RwLock<Option<Context>>>;

struct Loan(Lent);

impl Drop for Loan {
    fn drop(&mut self) {
        *self.0.write().unwrap_or_else(PoisonError::into_inner) = None;
    }
}

struct Allocator(Lent);

// SAFETY: the alignment is checked. XLA reuses a freed block in the order of the stream, on which
// its own `ScratchAllocator` relies too.
unsafe impl kerngrad::Allocator for Allocator {
    fn allocate(&self, bytes: usize) -> Option<Handle> {
        let lent = self.0.read().unwrap_or_else(PoisonError::into_inner);
        let context = lent.as_ref()?;
        let block = context.allocate(bytes).ok()?;
        if !block.addr().is_multiple_of(NEEDED_ALIGNMENT) {
            // SAFETY: it was just allocated.
            unsafe { context.free(block, bytes) };
            return None;
        }
        Some(Handle::Pointer(block))
    }

    unsafe fn free(&self, block: Handle, bytes: usize) {
        let lent = self.0.read().unwrap_or_else(PoisonError::into_inner);
        if let (Some(context), Handle::Pointer(block)) = (lent.as_ref(), block) {
            // SAFETY: passed on.
            unsafe { context.free(block, bytes) }
        }
    }
}
