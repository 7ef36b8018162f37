//! The types of the generated C, laid out as in the back end's `vector/preamble.h`.

use std::ffi::{CStr, c_char, c_void};
use std::sync::atomic::{AtomicI64, AtomicPtr, Ordering};

pub const ALIGN: usize = 128;

pub const VALUE: usize = 0;
pub const BUFFER: usize = 1;
pub const LOCAL: usize = 2;

#[repr(C)]
pub struct Parameter {
    pub kind: usize,
    /// Those of a value, or of the floats of a buffer that is only added to.
    pub bytes: usize,
    pub additions: usize,
}

#[repr(C)]
#[derive(Clone, Copy)]
pub struct Argument {
    pub address: *mut c_void,
    pub bytes: usize,
    pub is_alone: bool,
}

// SAFETY: a launch's arguments outlive its threads, whose accesses are the kernel's to answer for.
unsafe impl Sync for Argument {}

#[repr(C)]
#[derive(Default)]
pub struct Fault {
    report: AtomicPtr<c_char>,
    /// The offset, the size of the memory and that of an element.
    facts: [AtomicI64; 3],
}

#[repr(C)]
pub struct Launch {
    pub groups: [usize; 3],
    pub local: [usize; 3],
    pub dimensions: usize,
    pub arguments: *const Argument,
    pub fault: *const Fault,
}

#[repr(C)]
pub struct Kernel {
    pub run: unsafe extern "C" fn(*const Launch, memory: *mut u8, first: usize, end: usize),
    pub local_bytes: usize,
    frame_bytes: usize,
    has_one_frame: usize,
    lanes: usize,
    by_rows: usize,
    pub group_size: [usize; 3],
    count: usize,
    parameters: *const Parameter,
}

// SAFETY: it and what it points to are constants of a library.
unsafe impl Sync for Kernel {}

impl Kernel {
    pub fn parameters(&self) -> &[Parameter] {
        // SAFETY: only generated C makes a `Kernel`, with so many parameters.
        unsafe { std::slice::from_raw_parts(self.parameters, self.count) }
    }

    /// The bytes of the frames of a group's gangs.
    pub fn frames(&self, [x, y, z]: [usize; 3]) -> usize {
        let (span, spans) = if self.by_rows != 0 { (x, y * z) } else { (x * y * z, 1) };
        let frames = if self.has_one_frame != 0 { 1 } else { span.div_ceil(self.lanes) * spans };
        self.frame_bytes.saturating_mul(frames)
    }
}

impl Fault {
    pub fn has_happened(&self) -> bool {
        !self.report.load(Ordering::Relaxed).is_null()
    }

    /// # Safety
    /// The launch must be over, and its library still loaded.
    pub unsafe fn message(&self) -> Option<String> {
        let report = self.has_happened().then(|| self.report.load(Ordering::Relaxed))?;
        // SAFETY: a kernel sets it to one of its string literals.
        let report = unsafe { CStr::from_ptr(report) }.to_string_lossy();
        let (what, place) = report.split_once('\n')?;
        let [offset, bytes, unit] = self.facts.each_ref().map(|it| it.load(Ordering::Relaxed));
        let (index, count) = (offset.div_euclid(unit), bytes / unit);
        Some(format!("{what}: index {index} of {count} elements\n{place}"))
    }
}
