//! Keeps the environment as the process got it.
//!
//! Khronos's loader cuts `OCL_ICD_FILENAMES` apart where it lies. A child process would inherit the
//! first driver alone, and number its devices otherwise.

use std::ffi::{CStr, c_char};

/// Makes a call that may be the loader's first.
pub fn keeping_drivers<T>(call: impl FnOnce() -> T) -> T {
    // SAFETY: the name ends in NUL. Whoever sets variables must see to it that no thread reads them
    // meanwhile, as the loader does, and a driver that it loads has no use for this one.
    unsafe { keeping(libc::getenv(c"OCL_ICD_FILENAMES".as_ptr()), call) }
}

/// # Safety
/// `text` must be null, or end in NUL and stay where it is during the call.
unsafe fn keeping<T>(text: *mut c_char, call: impl FnOnce() -> T) -> T {
    if text.is_null() {
        return call();
    }
    // SAFETY: passed on.
    let before = unsafe { CStr::from_ptr(text) }.to_owned();
    let result = call();
    // SAFETY: passed on. It is written only if the call has written it.
    unsafe {
        if CStr::from_ptr(text) != before.as_c_str() {
            text.copy_from_nonoverlapping(before.as_ptr(), before.count_bytes());
        }
    }
    result
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_list_that_is_cut_apart_is_joined_again() {
        let mut list = *b"a.so:b.so:c.so\0";
        let text: *mut c_char = list.as_mut_ptr().cast();
        // SAFETY: the list ends in NUL, and has these bytes.
        unsafe { keeping(text, || [4, 9].map(|at| text.add(at).write(0))) };
        assert_eq!(&list, b"a.so:b.so:c.so\0");
    }
}
