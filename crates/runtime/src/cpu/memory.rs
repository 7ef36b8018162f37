//! Blocks of the host's memory.

use std::alloc::{Layout, alloc_zeroed, dealloc};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::abi::ALIGN;
use crate::{Error, Result};

const PAGE: usize = 4096;
/// Blocks of this size start at different places in their pages. Otherwise the streams of a kernel
/// would all fall into the same sets of the cache.
const LARGE: usize = 16 * PAGE;

pub struct Block {
    allocation: NonNull<u8>,
    layout: Layout,
    skipped: usize,
    pub bytes: usize,
}

// SAFETY: it owns plain bytes.
unsafe impl Send for Block {}
// SAFETY: as for `Send`.
unsafe impl Sync for Block {}

impl Block {
    pub fn new(bytes: usize) -> Result<Self> {
        static MADE: AtomicUsize = AtomicUsize::new(0);
        let stagger = match bytes {
            LARGE.. => MADE.fetch_add(5, Ordering::Relaxed) % (PAGE / ALIGN) * ALIGN,
            _ => 0,
        };
        let no_room = || Error::OutOfMemory(format!("the host could not allocate {bytes} bytes"));
        // With no alignment asked for, the system gives fresh pages without touching them.
        let layout = Layout::array::<u8>(bytes.saturating_add(stagger + 2 * ALIGN));
        let layout = layout.map_err(|_| no_room())?;
        // SAFETY: the size is not zero.
        let allocation = NonNull::new(unsafe { alloc_zeroed(layout) }).ok_or_else(no_room)?;
        ask_for_huge_pages(allocation, bytes);
        Ok(Self { allocation, layout, skipped: allocation.align_offset(ALIGN) + stagger, bytes })
    }

    pub fn start(&self) -> *mut u8 {
        self.allocation.as_ptr().wrapping_add(self.skipped)
    }
}

/// Kernels that walk a column would otherwise miss the page tables at each step.
#[cfg(target_os = "linux")]
fn ask_for_huge_pages(start: NonNull<u8>, bytes: usize) {
    const HUGE: usize = 2 << 20;
    if bytes >= 2 * HUGE {
        let skipped = start.align_offset(HUGE);
        let (first, whole) =
            (start.as_ptr().wrapping_add(skipped), (bytes - skipped) / HUGE * HUGE);
        // SAFETY: the range is within the block, and the advice changes no contents.
        unsafe { libc::madvise(first.cast(), whole, libc::MADV_HUGEPAGE) };
    }
}

#[cfg(not(target_os = "linux"))]
fn ask_for_huge_pages(_: NonNull<u8>, _: usize) {}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: it was allocated with this layout, and every command on it is done.
        unsafe { dealloc(self.allocation.as_ptr(), self.layout) }
    }
}
