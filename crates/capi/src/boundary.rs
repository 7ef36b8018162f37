//! How statuses, reports, strings and objects cross to and from C.

use std::cell::RefCell;
use std::ffi::{CStr, CString, c_char, c_int, c_void};
use std::mem::MaybeUninit;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};

use kerngrad::ErrorKind;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[repr(i32)]
pub enum Status {
    Ok,
    Usage,
    Build,
    Refused,
    Device,
    Internal,
}

pub struct Failure(Status, String);

pub type Result<T = ()> = std::result::Result<T, Failure>;

impl Failure {
    pub fn usage(cause: impl std::fmt::Display) -> Self {
        Self(Status::Usage, format!("error: {cause}"))
    }

    fn internal(cause: &str) -> Self {
        Self(Status::Internal, format!("internal error: {cause}"))
    }

    /// For a number that is none of the header's constants of this type.
    pub fn unknown(kind: &str, number: c_int) -> Self {
        Self::usage(format!("{number} is not a `{kind}`"))
    }
}

impl From<kerngrad::Error> for Failure {
    fn from(error: kerngrad::Error) -> Self {
        let status = match error.kind() {
            ErrorKind::Usage => Status::Usage,
            ErrorKind::Build => Status::Build,
            ErrorKind::Refused => Status::Refused,
            _ => Status::Device,
        };
        Self(status, error.to_string())
    }
}

thread_local! {
    static REPORT: RefCell<CString> = RefCell::default();
}

/// Every function that does work does it in here, so that no panic reaches C.
pub fn attempt(work: impl FnOnce() -> Result) -> Status {
    let outcome = catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str);
        let cause = cause.or(panic.downcast_ref::<&str>().copied()).unwrap_or("a panic");
        Err(Failure::internal(cause))
    });
    let Err(Failure(status, report)) = outcome else { return Status::Ok };
    let report = CString::new(report.replace('\0', "\\0")).unwrap_or_default();
    // A thread that is ending may have no place for it.
    let _ = REPORT.try_with(|place| place.replace(report));
    status
}

/// Where a new object goes.
pub type Out<'a, T> = Option<&'a mut MaybeUninit<Option<Box<T>>>>;

pub fn create<T>(out: Out<'_, T>, make: impl FnOnce() -> Result<T>) -> Status {
    attempt(|| {
        let place = given(out, "the place for the result")?.write(None);
        *place = Some(Box::new(make()?));
        Ok(())
    })
}

/// As [`create`], for the compiler's work: it recurses as deeply as a kernel nests, and the caller's
/// thread may have a small stack.
pub fn compile<T: Send>(out: Out<'_, T>, make: impl FnOnce() -> Result<T> + Send) -> Status {
    const STACK_BYTES: usize = 64 << 20;
    create(out, || {
        std::thread::scope(|scope| {
            let worker =
                std::thread::Builder::new().stack_size(STACK_BYTES).spawn_scoped(scope, make);
            let worker = worker.map_err(|cause| Failure::internal(&cause.to_string()))?;
            worker.join().unwrap_or_else(|panic| resume_unwind(panic))
        })
    })
}

pub fn given<T>(pointer: Option<T>, what: &str) -> Result<T> {
    pointer.ok_or_else(|| Failure::usage(format!("{what} is null")))
}

/// A `const char*` that is null or, as the header requires, a C string that outlasts the call.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Text(*const c_char);

// SAFETY: the string is only read, and the caller waits meanwhile.
unsafe impl Sync for Text {}

impl Text {
    pub fn optional(&self, what: &str) -> Result<Option<&str>> {
        // SAFETY: only C makes a `Text`, under that rule.
        let text = (!self.0.is_null()).then(|| unsafe { CStr::from_ptr(self.0) }.to_str());
        text.transpose().map_err(|_| Failure::usage(format!("{what} is not UTF-8")))
    }

    pub fn get(&self, what: &str) -> Result<&str> {
        given(self.optional(what)?, what)
    }
}

/// # Safety
/// `start` must be null, or point to `count` elements that outlast the call from C.
pub unsafe fn slice<'a, T>(start: *const T, count: usize, what: &str) -> Result<&'a [T]> {
    if count == 0 {
        return Ok(&[]);
    }
    if start.is_null() || isize::try_from(count.saturating_mul(size_of::<T>())).is_err() {
        return Err(Failure::usage(format!("{what} is null, or its size is wrong")));
    }
    // SAFETY: passed on.
    Ok(unsafe { std::slice::from_raw_parts(start, count) })
}

/// Bytes, and a NUL.
pub struct Blob(Vec<u8>);

impl Blob {
    pub fn new(bytes: impl Into<Vec<u8>>) -> Self {
        let mut bytes = bytes.into();
        bytes.push(0);
        Self(bytes)
    }
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_blob_data(blob: Option<&Blob>) -> *const c_void {
    blob.map_or(std::ptr::null(), |blob| blob.0.as_ptr().cast())
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_blob_size(blob: Option<&Blob>) -> usize {
    blob.map_or(0, |blob| blob.0.len() - 1)
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_error() -> *const c_char {
    REPORT.try_with(|report| report.borrow().as_ptr()).unwrap_or(c"".as_ptr())
}

#[unsafe(no_mangle)]
extern "C" fn kerngrad_version() -> *const c_char {
    concat!(env!("CARGO_PKG_VERSION"), "\0").as_ptr().cast()
}

macro_rules! destructors {
    ($($name:ident: $object:ty,)*) => {$(
        #[unsafe(no_mangle)]
        extern "C" fn $name(object: Option<Box<$object>>) {
            attempt(|| {
                drop(object);
                Ok(())
            });
        }
    )*};
}

destructors! {
    kerngrad_blob_free: Blob,
    kerngrad_source_free: kerngrad::Source,
    kerngrad_bundle_free: kerngrad::Bundle,
    kerngrad_kernel_free: kerngrad::Kernel,
    kerngrad_request_free: kerngrad::Request,
    kerngrad_derivative_free: kerngrad::Derivative,
    kerngrad_queue_free: kerngrad::Queue,
    kerngrad_launch_free: crate::launch::Launch,
    kerngrad_tape_free: kerngrad::Tape,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_panic_becomes_a_status_and_a_null_object() {
        let mut place = MaybeUninit::new(None);
        let status = compile::<u8>(Some(&mut place), || panic!("at {}", 7));
        // SAFETY: the place was initialised, and the report is a C string.
        let (object, report) = unsafe { (place.assume_init(), CStr::from_ptr(kerngrad_error())) };
        assert_eq!((status, object, report), (Status::Internal, None, c"internal error: at 7"));
    }
}
